//! `vault`: what `ansible-vault` does, with its flags and its files.

mod editor;
mod file;
mod strings;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::{ArgAction, Args, Subcommand};
use file::{Access, Contents, STREAM, seal};
use rackwright_ansible::playbook::Settings;
use rackwright_core::Environment;

use super::exit;
use super::stopped::{Result, Stopped};
use super::vault_ids::{Identity, Sources, VaultFlags, vault_of};
use crate::report;

#[derive(Args)]
pub struct Flags {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Write a new encrypted file in $EDITOR
    Create {
        file: PathBuf,
        /// Start the editor even with no terminal
        #[arg(long)]
        skip_tty_check: bool,
        #[command(flatten)]
        passwords: Passwords,
    },
    /// Change encrypted files in $EDITOR
    Edit {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        passwords: Passwords,
    },
    /// Print encrypted files
    View {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        passwords: Passwords,
    },
    /// Encrypt files in place, or the standard input
    Encrypt(Conversion),
    /// Decrypt files in place, or the standard input
    Decrypt(Conversion),
    /// Encrypt files again with another password
    Rekey {
        #[arg(required = true)]
        files: Vec<PathBuf>,
        /// LABEL@FILE, LABEL@prompt or FILE. Default: it is asked for
        #[arg(long, visible_alias = "new-vault-password-file", value_name = "ID")]
        new_vault_id: Option<String>,
        #[command(flatten)]
        passwords: Passwords,
    },
    /// Print texts as `!vault` values, for a file of variables
    #[command(name = "encrypt_string", alias = "encrypt-string")]
    EncryptString {
        #[command(flatten)]
        strings: strings::Flags,
        #[command(flatten)]
        passwords: Passwords,
    },
}

#[derive(Args)]
struct Conversion {
    #[arg(default_value = STREAM)]
    files: Vec<PathBuf>,
    /// Write here instead, or with `-` to the standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    passwords: Passwords,
}

#[derive(Args)]
struct Passwords {
    #[command(flatten)]
    given: VaultFlags,
    /// Of several vault ids, the one that encrypts
    #[arg(long, value_name = "LABEL")]
    encrypt_vault_id: Option<String>,
    /// Without effect.
    #[arg(short, long, action = ArgAction::Count, hide = true)]
    verbose: u8,
}

impl Passwords {
    fn for_reading(&self, settings: &Settings) -> Result<Vec<Identity>> {
        self.given.sources(settings).or_prompt().read()
    }

    fn for_writing(&self, settings: &Settings) -> Result<Identity> {
        self.given.sources(settings).or_prompt().read_new(self.chosen_label(settings))
    }

    fn chosen_label<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        self.encrypt_vault_id.as_deref().or(settings.get("DEFAULT_VAULT_ENCRYPT_IDENTITY").as_str())
    }
}

pub fn vault(flags: &Flags) -> Result {
    let settings = &Settings::load(&Environment::of_process(), Path::new("."))?;
    match &flags.action {
        Action::Create { file, skip_tty_check, passwords } => {
            if !skip_tty_check && !std::io::stdout().is_terminal() {
                return Err(Stopped::because("an editor needs a terminal; --skip-tty-check starts it all the same"));
            }
            create(file, &passwords.for_writing(settings)?)?;
        }
        Action::Edit { files, passwords } => {
            let identities = passwords.for_reading(settings)?;
            for file in files {
                edit(file, &identities, passwords.encrypt_vault_id.as_deref())?;
            }
        }
        Action::View { files, passwords } => view(files, &passwords.for_reading(settings)?)?,
        Action::Encrypt(conversion) => {
            let identity = conversion.passwords.for_writing(settings)?;
            conversion.apply(|contents| seal(contents.clear_text()?, &identity))?;
            confirm("Encryption successful");
        }
        Action::Decrypt(conversion) => {
            let vault = vault_of(&conversion.passwords.for_reading(settings)?);
            conversion.apply(|contents| contents.decrypt(&vault))?;
            confirm("Decryption successful");
        }
        Action::Rekey { files, new_vault_id, passwords } => {
            rekey(files, new_vault_id.as_ref(), passwords, settings)?;
            report::err("Rekey successful");
        }
        Action::EncryptString { strings, passwords } => strings.encrypt(&passwords.for_writing(settings)?)?,
    }
    Ok(exit::OK)
}

impl Conversion {
    /// No file changes unless all can be converted.
    fn apply(&self, convert: impl Fn(&Contents) -> Result<Vec<u8>>) -> Result<()> {
        if self.output.is_some() && self.files.len() > 1 {
            return Err(Stopped::because("--output takes one input file"));
        }
        let converted: Vec<_> = self.files.iter().map(|path| convert(&Contents::read(path)?)).collect::<Result<_>>()?;
        for (path, bytes) in self.files.iter().zip(converted) {
            file::write(self.output.as_ref().unwrap_or(path), &bytes, Access::OwnerOnly)?;
        }
        Ok(())
    }
}

fn create(path: &Path, identity: &Identity) -> Result<()> {
    if path.exists() {
        return Err(Stopped::because(format!("{} exists; use `edit`", path.display())));
    }
    file::prepare_folder_of(path)?;
    let written = editor::edit(path, b"")?;
    file::write(path, &seal(&written, identity)?, Access::OwnerOnly)
}

fn edit(path: &Path, identities: &[Identity], new_label: Option<&str>) -> Result<()> {
    let contents = Contents::read(path)?;
    let before = contents.decrypt(&vault_of(identities))?;
    let identity = contents.identity_to_keep(identities, new_label)?;
    file::prepare_folder_of(path)?;
    let after = editor::edit(path, &before)?;
    if after == before && new_label.is_none() {
        return Ok(());
    }
    file::write(path, &seal(&after, &identity)?, Access::AsBefore)
}

fn view(paths: &[PathBuf], identities: &[Identity]) -> Result<()> {
    for path in paths {
        let mut clear = Contents::read(path)?.decrypt(&vault_of(identities))?;
        if !clear.ends_with(b"\n") {
            clear.push(b'\n');
        }
        file::write(STREAM.as_ref(), &clear, Access::OwnerOnly)?;
    }
    Ok(())
}

fn rekey(paths: &[PathBuf], new_id: Option<&String>, passwords: &Passwords, settings: &Settings) -> Result<()> {
    let vault = vault_of(&passwords.for_reading(settings)?);
    let opened: Vec<_> = paths.iter().map(|path| Contents::read(path)?.decrypt(&vault)).collect::<Result<_>>()?;
    let label = passwords.chosen_label(settings);
    let mut new_ids: Vec<_> = new_id.into_iter().cloned().collect();
    if label.is_some() {
        new_ids.extend(settings.list("DEFAULT_VAULT_IDENTITY_LIST"));
    }
    let identity = Sources::of(&new_ids).or_prompt().read_new(label)?;
    for (path, clear) in paths.iter().zip(opened) {
        file::write(path, &seal(&clear, &identity)?, Access::AsBefore)?;
    }
    Ok(())
}

fn confirm(message: &str) {
    if std::io::stdout().is_terminal() {
        report::err(message);
    }
}
