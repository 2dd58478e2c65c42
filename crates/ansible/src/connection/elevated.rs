//! `become`, through sudo.

use std::sync::Arc;
use std::time::Duration;

use rackwright_core::value::secret::Secret;

use super::command::{Command, Output};
use super::{Connection, Error};

/// The command comes on standard input, so it is in no process list or sudo log. sudo takes the password line only
/// when it wants one, so the shell skips to a marker. Its first output proves that sudo let it in.
const SCRIPT: &str = r#"while IFS= read -r line && [ "$line" != "$1" ]; do :; done
printf %s "$1"; line=
while IFS= read -r part && [ "$part" != "$1" ]; do line="$line$part
"; done; eval "$line""#;

pub struct Elevated {
    pub inner: Arc<dyn Connection>,
    pub user: String,
    pub password: Option<Secret>,
}

impl Elevated {
    fn through_sudo(&self, command: &Command, marker: &str) -> Command {
        let asking: &[&str] = if self.password.is_some() { &["-k", "-S", "-p", ""] } else { &["-n"] };
        let sudo = [&["sudo", "-H"], asking, &["-u", &self.user, "--"]].concat();
        let mut argv: Vec<String> = sudo.into_iter().map(str::to_owned).collect();
        argv.extend(Command::script(SCRIPT, &[marker]).argv);
        let password = self.password.as_ref().map_or("", Secret::expose);
        let preamble = format!("{password}\n{marker}\n{}\n{marker}\n", command.line());
        Command { argv, stdin: [preamble.as_bytes(), &command.stdin].concat(), ..Command::default() }
    }
}

impl Connection for Elevated {
    fn reaches(&self, host: &str, port: u16, timeout: Duration) -> Result<bool, Error> {
        self.inner.reaches(host, port, timeout)
    }

    fn hang_up(&self) {
        self.inner.hang_up();
    }

    fn is_local(&self) -> bool {
        self.inner.is_local()
    }

    fn run(&self, command: &Command) -> Result<Output, Error> {
        let marker = format!("rackwright-{}", uuid::Uuid::new_v4().simple());
        let output = self.inner.run(&self.through_sudo(command, &marker))?;
        match output.stdout.strip_prefix(marker.as_bytes()) {
            Some(stdout) => Ok(Output { stdout: stdout.to_vec(), ..output }),
            None => Err(Error::Denied(format!(
                "cannot become {}: {}. Check ansible_become_password or -K, and the host's sudoers",
                self.user,
                output.stderr_text().split_whitespace().collect::<Vec<_>>().join(" ")
            ))),
        }
    }
}
