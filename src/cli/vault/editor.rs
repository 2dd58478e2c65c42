//! Clear text in the user's editor. It is never on a disk, and does not outlive this process.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rackwright_core::{Environment, files};
use tempfile::TempDir;

use crate::cli::stopped::{Result, Stopped};

/// Its input ends when this process does, however that comes about. The second try gets what an editor wrote meanwhile.
const SWEEPER: &str = r#"trap '' HUP INT TERM; read -r _; rm -rf -- "$1" || rm -rf -- "$1""#;

/// `original` only lends its name, by which an editor knows the syntax.
pub fn edit(original: &Path, text: &[u8]) -> Result<Vec<u8>> {
    let scratch = Scratch::new()?;
    let path = scratch.folder.path().join(original.file_name().unwrap_or("vault".as_ref()));
    std::fs::write(&path, text)?;
    let editor = Environment::of_process().first(&["ANSIBLE_EDITOR", "EDITOR"]).unwrap_or("vi".into());
    // The setting is a command line, such as `code --wait`.
    let status = Command::new("/bin/sh").args(["-c", &format!("exec {editor} \"$1\""), "sh"]).arg(&path).status()?;
    if !status.success() {
        return Err(Stopped::because(format!("{editor} ended with {status}, so {} is as it was", original.display())));
    }
    Ok(files::read(&path)?)
}

/// A private folder in memory, which also takes the editor's swap and backup files.
struct Scratch {
    folder: TempDir,
    sweeper: Child,
}

impl Scratch {
    fn new() -> std::io::Result<Self> {
        let private = std::fs::Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("rackwright-vault").permissions(private).tempdir_in("/dev/shm")?;
        let sweeper = Command::new("/bin/sh")
            .args(["-c", SWEEPER, "sh"])
            .arg(folder.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // A kill of the whole job must spare it.
            .process_group(0)
            .spawn()?;
        Ok(Self { folder, sweeper })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Waiting closes its input first.
        self.sweeper.wait().ok();
    }
}
