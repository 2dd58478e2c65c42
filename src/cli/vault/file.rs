//! Reading and replacing the files that `vault` works on.

use std::io::Write;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use tempfile::NamedTempFile;

use crate::cli::stopped::{Result, Stopped};
use crate::cli::vault_ids::{DEFAULT_LABEL, Identity, vault_of};

/// In the place of a file: the standard input or output.
pub const STREAM: &str = "-";

pub struct Contents {
    path: PathBuf,
    bytes: Vec<u8>,
}

impl Contents {
    pub fn read(path: &Path) -> Result<Self> {
        let source = if path == Path::new(STREAM) { Path::new("/dev/stdin") } else { path };
        Ok(Self { path: path.to_owned(), bytes: files::read(source)? })
    }

    /// An editor may have put a BOM before it, and a `!vault` value that is pasted in is indented.
    fn envelope(&self) -> Option<&[u8]> {
        let bytes = self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes).trim_ascii_start();
        Vault::is_encrypted(bytes).then_some(bytes)
    }

    pub fn clear_text(&self) -> Result<&[u8]> {
        match self.envelope() {
            Some(_) => Err(self.refusal("it is already encrypted")),
            None => Ok(&self.bytes),
        }
    }

    pub fn decrypt(&self, vault: &Vault) -> Result<Vec<u8>> {
        let envelope = self.envelope().ok_or_else(|| self.refusal("it is not encrypted with Ansible Vault"))?;
        vault.open(envelope.to_vec()).map_err(|error| self.refusal(error))
    }

    /// The identity that `new_label` names, or else the password and the label that the file has now.
    pub fn identity_to_keep(&self, identities: &[Identity], new_label: Option<&str>) -> Result<Identity> {
        let fits = |identity: &&Identity| match new_label {
            Some(label) => identity.label == label,
            None => self.decrypt(&vault_of(std::slice::from_ref(identity))).is_ok(),
        };
        let identity = identities.iter().find(fits).ok_or_else(|| self.refusal("--encrypt-vault-id names no id"))?;
        Ok(Identity {
            label: new_label.map_or_else(|| self.label(), str::to_owned),
            password: identity.password.clone(),
        })
    }

    fn label(&self) -> String {
        let envelope = String::from_utf8_lossy(self.envelope().unwrap_or_default());
        let header = envelope.lines().next().unwrap_or_default();
        header.split(';').nth(3).map_or(DEFAULT_LABEL, str::trim).to_owned()
    }

    fn refusal(&self, why: impl std::fmt::Display) -> Stopped {
        Stopped::because(format!("{}: {why}", self.path.display()))
    }
}

/// Format 1.1, or with a label 1.2, which differs only in its header.
pub fn seal(clear: &[u8], identity: &Identity) -> Result<Vec<u8>> {
    let salt: [u8; 32] = rand::random();
    let sealed = Vault::encrypt(&identity.password, &salt, clear).ok_or_else(|| Stopped::because("cannot encrypt"))?;
    Ok(match identity.label.as_str() {
        DEFAULT_LABEL => sealed.into(),
        label => sealed.replacen("1.1;AES256", &format!("1.2;AES256;{label}"), 1).into(),
    })
}

/// Who may read a file once it is replaced.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    OwnerOnly,
    AsBefore,
}

pub fn write(path: &Path, bytes: &[u8], access: Access) -> Result<()> {
    let written = if path == Path::new(STREAM) {
        std::io::stdout().write_all(bytes).and_then(|()| std::io::stdout().flush())
    } else if path.exists() && !path.is_file() {
        std::fs::write(path, bytes)
    } else {
        replace(path, bytes, access)
    };
    written.map_err(|error| cannot_write(path, &error))
}

/// Before an editor opens, so that nobody types what cannot be saved.
pub fn prepare_folder_of(path: &Path) -> Result<()> {
    let target = behind_links(path);
    let folder = files::parent(&target);
    let probe = std::fs::create_dir_all(folder).and_then(|()| NamedTempFile::new_in(folder));
    probe.map(drop).map_err(|error| cannot_write(path, &error))
}

/// In one step, so that a kill or a full disk leaves the old file whole.
fn replace(path: &Path, bytes: &[u8], access: Access) -> std::io::Result<()> {
    let target = behind_links(path);
    let mut new = NamedTempFile::new_in(files::parent(&target))?;
    new.write_all(bytes)?;
    if let Ok(old) = target.metadata() {
        // Only root may give a file away.
        fchown(new.as_file(), Some(old.uid()), Some(old.gid())).ok();
        if access == Access::AsBefore {
            new.as_file().set_permissions(old.permissions())?;
        }
    }
    new.as_file().sync_all()?;
    new.persist(&target)?;
    Ok(())
}

fn behind_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| files::absolute(path))
}

fn cannot_write(path: &Path, error: &std::io::Error) -> Stopped {
    Stopped::because(format!("cannot write {}: {error}", path.display()))
}
