//! A program to run, and what it printed.

use std::time::Duration;

use rackwright_core::value::words::shell_quote;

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
pub(super) const LARGEST_OUTPUT: usize = 64 << 20;
pub const LARGEST_FILE: usize = 2 << 30;

/// A program that has ended may have left a child that holds its streams. As in Ansible, they are read until they have
/// been silent for this long.
pub(super) const SILENCE_AFTER_END: Duration = Duration::from_secs(1);

pub(super) fn too_much_output(limit: usize) -> String {
    format!("the command printed more than {} MiB, the limit", limit >> 20)
}

impl Command {
    pub(super) fn output_limit(&self) -> usize {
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
    pub(super) fn inlined(&self) -> Option<String> {
        if !self.leaves_no_process || self.directory.is_some() || !self.environment.is_empty() {
            return None;
        }
        let [_shell, _flag, script, _name, arguments @ ..] = &self.argv[..] else { return None };
        let arguments: Vec<_> = arguments.iter().map(|word| shell_quote(word)).collect();
        Some(format!("set -- {}\n{script}\n", arguments.join(" ")))
    }

    /// The command as one line for a POSIX shell, with every word quoted.
    pub fn line(&self) -> String {
        let mut parts = Vec::new();
        if let Some(directory) = &self.directory {
            parts.push(format!("cd -P -- {} &&", shell_quote(directory)));
        }
        for (name, value) in &self.environment {
            parts.push(format!("export {} &&", shell_quote(&format!("{name}={value}"))));
        }
        parts.push("exec".into());
        parts.extend(self.argv.iter().map(|word| shell_quote(word)));
        parts.join(" ")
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

pub(super) fn after_marker<'a>(bytes: &'a [u8], marker: &str) -> Option<&'a [u8]> {
    let start = bytes.windows(marker.len()).position(|window| window == marker.as_bytes())?;
    Some(&bytes[start + marker.len()..])
}
