//! SSH, on russh: one connection per host.

mod config;
mod known_hosts;
mod session;
mod shell;
mod target;

use std::sync::Arc;
use std::time::Duration;

pub use config::Options;
use rackwright_core::runtime;
pub use session::Sessions;
use session::{Session, Trouble};
pub use target::{Login, Request, Target};

use super::{Command, Connection, Error, Output};

pub struct Ssh {
    pub sessions: Arc<Sessions>,
    pub target: Target,
    pub is_windows: bool,
}

impl Ssh {
    fn with_session<T>(&self, work: impl AsyncFnOnce(&Session) -> Result<T, Trouble>) -> Result<T, Error> {
        let outcome = runtime::wait(async { work(&*self.sessions.get(&self.target).await?).await })?;
        outcome.map_err(|trouble| {
            self.hang_up();
            Error::Unreachable(format!(
                "Failed to connect to the host via ssh: {} port {}: {trouble}",
                self.target.host, self.target.port
            ))
        })
    }
}

impl Connection for Ssh {
    fn run(&self, command: &Command) -> Result<Output, Error> {
        if self.is_windows {
            return Err(Error::Failed(
                "this module needs a POSIX shell, and the host is Windows: use the win_ modules or raw".into(),
            ));
        }
        if command.line().contains('\0') {
            return Err(Error::Failed("a command cannot hold a NUL character".into()));
        }
        self.with_session(async |session| session.run(command).await)
    }

    fn run_raw(&self, line: &str, stdin: &[u8]) -> Result<Output, Error> {
        self.with_session(async |session| session.run_apart(line, stdin, super::LARGEST_OUTPUT).await)
    }

    fn reaches(&self, host: &str, port: u16, timeout: Duration) -> Result<bool, Error> {
        self.with_session(async |session| {
            match tokio::time::timeout(
                timeout,
                session.handle.channel_open_direct_tcpip(host, port.into(), "127.0.0.1", 0),
            )
            .await
            {
                Ok(Ok(channel)) => Ok(channel.close().await.is_ok()),
                Ok(Err(russh::Error::ChannelOpenFailure(russh::ChannelOpenFailure::ConnectFailed))) | Err(_) => {
                    Ok(false)
                }
                Ok(Err(error)) => {
                    Err(Trouble::Said(format!("testing a port needs sshd's AllowTcpForwarding: {error}")))
                }
            }
        })
    }

    fn hang_up(&self) {
        self.sessions.forget(&self.target);
    }

    fn is_windows(&self) -> bool {
        self.is_windows
    }

    fn is_local(&self) -> bool {
        false
    }
}
