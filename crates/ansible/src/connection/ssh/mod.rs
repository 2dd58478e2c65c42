//! SSH, on russh: one connection per host.
//!
//! A `request` and OpenSSH's `config` resolve to a `target`. The `pool` keeps a `session` for each target, and commands
//! run in its `channels`.

mod certificates;
mod channels;
mod config;
mod known_hosts;
mod login;
mod pool;
mod request;
mod session;
mod shell;
mod target;
mod trouble;

use std::sync::Arc;

pub use config::Options;
pub(crate) use known_hosts::is_among;
use pool::Lease;
pub(crate) use pool::Sessions;
use rackwright_core::runtime;
pub(crate) use request::Request;
use session::Session;
pub(crate) use target::Login;
use target::Target;
use trouble::Trouble;

use super::command::{Command, LARGEST_OUTPUT, Output};
use super::resident::{Reply, Resident};
use super::{Connection, Error, Knock, RemoteLogin};

pub(crate) struct Ssh {
    sessions: Arc<Sessions>,
    target: Target,
    is_windows: bool,
    _lease: Lease,
}

impl Ssh {
    pub fn new(sessions: Arc<Sessions>, target: Target, is_windows: bool) -> Self {
        Self { _lease: sessions.lease(&target), sessions, target, is_windows }
    }

    fn with_session<T>(&self, work: impl AsyncFnOnce(&Session) -> Result<T, Trouble>) -> Result<T, Error> {
        let outcome = runtime::wait(async {
            let session = self.sessions.get(&self.target).await?;
            work(&session).await
        })?;
        outcome.map_err(|trouble| {
            self.hang_up();
            let Target { host, port, .. } = &self.target;
            Error::Unreachable(format!("Failed to connect to the host via ssh: {host} port {port}: {trouble}"))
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
        self.with_session(async |session| session.run_apart(line, stdin, LARGEST_OUTPUT).await)
    }

    fn ask(&self, resident: &Resident, message: &[u8]) -> Result<Reply, Error> {
        self.with_session(async |session| session.ask(resident, message).await)
    }

    fn login(&self) -> Option<RemoteLogin<'_>> {
        let Target { host, port, user, key_files, .. } = &self.target;
        let key_file = key_files.iter().find(|path| path.is_file()).map(|path| path.to_string_lossy().into_owned());
        Some(RemoteLogin { host, port: *port, user, key_file })
    }

    fn reaches(&self, knock: &Knock<'_>) -> Result<bool, Error> {
        self.with_session(async |session| session.reaches(knock).await)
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
