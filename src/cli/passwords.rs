//! Passwords from a file or a program.

use std::os::unix::fs::PermissionsExt;

use rackwright_ansible::connection::{Command, Connection, Local};
use rackwright_core::files;
use rackwright_core::value::secret::Secret;

use super::stopped::{Result, Stopped};

/// The content of a file, or if it is a program, its output.
pub fn from_file(source: &str, arguments: &[&str]) -> Result<Secret> {
    let path = files::absolute(&files::expand_home(source));
    let mut content = files::read_parsed(&path)?;
    let is_executable = path.metadata()?.permissions().mode() & 0o111 != 0;
    if is_executable && (content.starts_with(b"#!") || content.starts_with(b"\x7fELF")) {
        let mut argv = vec![path.to_string_lossy().into_owned()];
        argv.extend(arguments.iter().map(ToString::to_string));
        let output = Local::default().run(&Command { argv, ..Command::default() }).map_err(Stopped::because)?;
        if output.status != 0 {
            let complaint = output.stderr_text();
            return Err(Stopped::because(format!("{source} exited with {}: {}", output.status, complaint.trim())));
        }
        content = output.stdout;
    }
    let password = String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').trim().to_owned();
    if password.is_empty() {
        return Err(Stopped::because(format!("{source} gives an empty password")));
    }
    Ok(password.into())
}
