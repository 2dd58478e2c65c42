//! Running a program on a host. Host modules know nothing else about how the host is reached.

mod command;
mod elevated;
mod local;
pub mod powershell;
pub mod ssh;

use std::time::Duration;

pub use command::{Command, LARGEST_FILE, Output};
pub(crate) use elevated::{BecomeMethod, Elevated};
pub use local::Local;
use rackwright_core::runtime::Interrupted;

pub trait Connection: Send + Sync {
    fn run(&self, command: &Command) -> Result<Output, Error>;

    /// Runs a line as the host's login shell reads it, which need not be a POSIX shell.
    fn run_raw(&self, line: &str, stdin: &[u8]) -> Result<Output, Error> {
        self.run(&Command { stdin: stdin.to_vec(), ..Command::shell(line) })
    }

    /// Makes the next command open a new connection, which proves that the host can still be reached.
    fn hang_up(&self) {}

    fn is_windows(&self) -> bool {
        false
    }

    /// Whether something listens at this port, as seen from the host.
    fn reaches(&self, host: &str, port: u16, timeout: Duration) -> Result<bool, Error>;

    fn is_local(&self) -> bool;
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Unreachable(String),
    #[error("{0}")]
    Failed(String),
    /// sudo or su did not let the command start.
    #[error("{0}")]
    Denied(String),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}
