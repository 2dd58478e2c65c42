//! `become`, through sudo or su.

use std::sync::Arc;

use rackwright_core::value::secret::Secret;

use super::command::{Command, Output, after_marker};
use super::resident::{Reply, Resident};
use super::{Connection, Elevation, Error, Knock};

/// The command comes on standard input, so it is in no process list or sudo log. The password line is taken only when
/// one is wanted, so the shell skips to a marker. Its first output proves that it was let in.
const SCRIPT: &str = r#"while IFS= read -r line && [ "$line" != "$1" ]; do :; done
printf %s "$1"; printf %s "$1" >&2; line=
while IFS= read -r part && [ "$part" != "$1" ]; do line="$line$part
"; done; eval "$line""#;

/// These say how sudo gets the password, which is for us to say.
const SUDO_PASSWORD_FLAGS: [&str; 4] = ["-n", "--non-interactive", "-S", "--stdin"];

#[derive(Clone, Copy, PartialEq)]
pub enum BecomeMethod {
    Sudo,
    Su,
}

impl BecomeMethod {
    pub fn named(name: &str) -> Result<Self, String> {
        match name.trim_start_matches("ansible.builtin.").trim_start_matches("ansible.legacy.") {
            "sudo" => Ok(Self::Sudo),
            "su" => Ok(Self::Su),
            _ => Err(format!("become_method `{name}` is not supported; sudo and su are")),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Sudo => "sudo",
            Self::Su => "su",
        }
    }
}

pub struct Elevated {
    pub inner: Arc<dyn Connection>,
    pub method: BecomeMethod,
    /// `become_exe`, which may be several words, as in `sudo su -`.
    pub program: Vec<String>,
    pub flags: Option<Vec<String>>,
    pub user: String,
    pub password: Option<Secret>,
}

impl Elevated {
    fn wrapped(&self, command: &Command, marker: &str) -> Command {
        let arguments = match self.method {
            BecomeMethod::Sudo => self.sudo_arguments(marker),
            BecomeMethod::Su => self.su_arguments(marker),
        };
        let password = self.password.as_ref().map_or("", Secret::expose);
        let preamble = format!("{password}\n{marker}\n{}\n{marker}\n", command.line());
        Command {
            argv: [self.program.clone(), arguments].concat(),
            stdin: [preamble.as_bytes(), &command.stdin].concat(),
            prints_file: command.prints_file,
            ..Command::default()
        }
    }

    /// The program and its flags.
    pub fn command_start(&self) -> String {
        let flags = match self.method {
            BecomeMethod::Sudo => self.sudo_flags(),
            BecomeMethod::Su => self.flags.clone().unwrap_or_default(),
        };
        [self.program.clone(), flags].concat().join(" ")
    }

    fn sudo_flags(&self) -> Vec<String> {
        let mut flags = self.flags.clone().unwrap_or(vec!["-H".into()]);
        flags.retain(|flag| !SUDO_PASSWORD_FLAGS.contains(&flag.as_str()));
        let asking: &[&str] = if self.password.is_some() { &["-k", "-S", "-p", ""] } else { &["-S", "-n"] };
        flags.extend(asking.iter().map(ToString::to_string));
        flags
    }

    fn sudo_arguments(&self, marker: &str) -> Vec<String> {
        let mut arguments = self.sudo_flags();
        let script = if self.flags.is_some() { script_for_second_shell() } else { SCRIPT.to_owned() };
        let command = ["-u", &self.user, "--", "/bin/sh", "-c", &script, "sh", marker];
        arguments.extend(command.map(str::to_owned));
        arguments
    }

    fn su_arguments(&self, marker: &str) -> Vec<String> {
        let mut arguments = self.flags.clone().unwrap_or_default();
        arguments.extend([self.user.clone(), "-c".into(), Command::script(SCRIPT, &[marker]).line()]);
        arguments
    }

    fn refusal(&self, output: &Output) -> Error {
        let stderr = output.stderr_text();
        let complaint = stderr.split_whitespace().collect::<Vec<_>>().join(" ");
        let rules = if self.method == BecomeMethod::Sudo { ", and the host's sudoers" } else { "" };
        Error::Denied(format!("cannot become {}: {complaint}. Check ansible_become_password or -K{rules}", self.user))
    }
}

fn new_marker() -> String {
    format!("rackwright-{}", uuid::Uuid::new_v4().simple())
}

/// With `-i` or `-s`, sudo hands the words to the user's shell, and protects all in them but `$` and line ends.
fn script_for_second_shell() -> String {
    let encoded = SCRIPT.replace('%', "%%").replace('$', r"\044").replace('\n', r"\n").replace('"', r"\042");
    format!("eval \"`printf '{encoded}'`\"")
}

impl Connection for Elevated {
    fn reaches(&self, knock: &Knock<'_>) -> Result<bool, Error> {
        self.inner.reaches(knock)
    }

    fn hang_up(&self) {
        self.inner.hang_up();
    }

    fn is_local(&self) -> bool {
        self.inner.is_local()
    }

    fn elevation(&self) -> Option<Elevation<'_>> {
        Some(Elevation { inner: &*self.inner, method: self.method.name(), user: &self.user })
    }

    fn ask(&self, resident: &Resident, message: &[u8]) -> Result<Reply, Error> {
        let marker = new_marker();
        let password = self.password.as_ref().map(Secret::expose);
        let key = format!("{:?}", (&self.program, &self.flags, &self.user, password, &resident.key));
        match self.inner.ask(&Resident { key, start: self.wrapped(&resident.start, &marker) }, message)? {
            Reply::Ended { output, was_new: true } if after_marker(&output.stdout, &marker).is_none() => {
                Err(self.refusal(&output))
            }
            reply => Ok(reply),
        }
    }

    fn run(&self, command: &Command) -> Result<Output, Error> {
        let marker = new_marker();
        let output = self.inner.run(&self.wrapped(command, &marker))?;
        // What comes before the markers is a prompt, or a login's own chatter.
        let stdout = after_marker(&output.stdout, &marker).ok_or_else(|| self.refusal(&output))?;
        let stderr = after_marker(&output.stderr, &marker).unwrap_or(&output.stderr);
        Ok(Output { status: output.status, stdout: stdout.to_vec(), stderr: stderr.to_vec() })
    }
}
