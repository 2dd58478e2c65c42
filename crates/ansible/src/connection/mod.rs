//! Running a program on a host. Host modules know nothing else about how the host is reached.

mod elevated;
mod local;
pub mod powershell;
pub mod ssh;

use std::time::Duration;

pub use elevated::Elevated;
pub use local::Local;
use rackwright_core::runtime::Interrupted;
use rackwright_core::value::words::shell_quote;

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
    /// sudo did not let the command start.
    #[error("{0}")]
    Denied(String),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}

#[derive(Clone, Default)]
pub struct Command {
    pub argv: Vec<String>,
    pub directory: Option<String>,
    pub environment: Vec<(String, String)>,
    pub stdin: Vec<u8>,
    /// Its output is a file's content, which may be larger than what a program prints.
    pub prints_file: bool,
    /// It is a script whose programs all end with it, so nothing can write to its streams later.
    pub leaves_no_process: bool,
}

pub struct Output {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// On each of the two streams.
pub const LARGEST_OUTPUT: usize = 64 << 20;
pub const LARGEST_FILE: usize = 2 << 30;

fn too_much_output(limit: usize) -> String {
    format!("the command printed more than {} MiB, the limit", limit >> 20)
}

impl Command {
    fn output_limit(&self) -> usize {
        if self.prints_file { LARGEST_FILE } else { LARGEST_OUTPUT }
    }

    pub fn shell(line: &str) -> Self {
        Self { argv: vec!["/bin/sh".into(), "-c".into(), line.into()], ..Self::default() }
    }

    /// A fixed script whose arguments are `$1`, `$2` and so on, so that they never become part of its text.
    pub fn script(script: &'static str, arguments: &[&str]) -> Self {
        let argv = ["/bin/sh", "-c", script, "sh"].iter().chain(arguments).map(|word| (*word).to_owned()).collect();
        Self { argv, ..Self::default() }
    }

    /// The script as lines for a subshell of a `/bin/sh` that is open already, where that does the same.
    fn inlined(&self) -> Option<String> {
        let [_, _, script, _, arguments @ ..] = &self.argv[..] else { return None };
        let arguments: Vec<_> = arguments.iter().map(|word| shell_quote(word)).collect();
        (self.leaves_no_process && self.directory.is_none() && self.environment.is_empty())
            .then(|| format!("set -- {}\n{script}\n", arguments.join(" ")))
    }

    /// The command as one line for a POSIX shell, with every word quoted.
    pub fn line(&self) -> String {
        let enter = self.directory.iter().map(|directory| format!("cd -- {} &&", shell_quote(directory)));
        let assignments = self
            .environment
            .iter()
            .map(|(name, value)| format!("export {} &&", shell_quote(&format!("{name}={value}"))));
        enter
            .chain(assignments)
            .chain(["exec".into()])
            .chain(self.argv.iter().map(|word| shell_quote(word)))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

impl Output {
    pub fn stdout_text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    pub fn stderr_text(&self) -> String {
        String::from_utf8_lossy(&self.stderr).into_owned()
    }
}
