//! Running a program on a host. Host modules know nothing else about how the host is reached.

mod command;
mod elevated;
mod knock;
mod local;
mod local_resident;
pub mod powershell;
mod resident;
pub mod ssh;

pub use command::{Command, LARGEST_FILE, Output};
pub(crate) use elevated::{BecomeMethod, Elevated};
pub use knock::Knock;
pub use local::Local;
pub(crate) use local_resident::Attached;
use rackwright_core::runtime::Interrupted;
pub use resident::{Reply, Resident};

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

    /// Whether something answers at this port, as seen from the host.
    fn reaches(&self, knock: &Knock<'_>) -> Result<bool, Error>;

    fn is_local(&self) -> bool;

    /// Gives a message to a program that stays on the host, and starts one if none is waiting.
    fn ask(&self, _resident: &Resident, _message: &[u8]) -> Result<Reply, Error> {
        let output = Output { status: -1, stdout: Vec::new(), stderr: "no program can stay on this host".into() };
        Ok(Reply::Ended { output, was_new: true })
    }

    fn login(&self) -> Option<RemoteLogin<'_>> {
        None
    }

    fn elevation(&self) -> Option<Elevation<'_>> {
        None
    }
}

#[derive(serde::Serialize)]
pub struct RemoteLogin<'a> {
    pub host: &'a str,
    pub port: u16,
    pub user: &'a str,
    pub key_file: Option<String>,
}

/// What `become` adds to a connection.
#[derive(Clone, Copy)]
pub struct Elevation<'a> {
    pub inner: &'a dyn Connection,
    pub method: &'static str,
    pub user: &'a str,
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
