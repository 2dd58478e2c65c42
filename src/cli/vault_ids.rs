//! Vault passwords and their labels, from flags and settings.

use std::path::Path;

use clap::Args;
use rackwright_ansible::modules::control::ask;
use rackwright_ansible::playbook::Settings;
use rackwright_core::value::secret::Secret;
use rackwright_core::value::vault::Vault;

use super::passwords;
use super::stopped::{Result, Stopped};

pub const DEFAULT_LABEL: &str = "default";
const PROMPT: &str = "prompt";

#[derive(Args, Clone, Default)]
pub struct VaultFlags {
    /// A file that holds a vault password, or a program that prints one
    #[arg(long, alias = "vault-pass-file", value_name = "FILE")]
    vault_password_file: Vec<String>,
    /// LABEL@FILE, or LABEL@prompt
    #[arg(long, value_name = "ID")]
    vault_id: Vec<String>,
    /// Ask for the vault password
    #[arg(short = 'J', long, alias = "ask-vault-password")]
    ask_vault_pass: bool,
}

impl VaultFlags {
    pub fn sources(&self, settings: &Settings) -> Sources {
        let mut ids = self.vault_id.clone();
        ids.extend_from_slice(&self.vault_password_file);
        ids.extend(settings.list("DEFAULT_VAULT_IDENTITY_LIST"));
        ids.extend(settings.list("DEFAULT_VAULT_PASSWORD_FILE"));
        if self.ask_vault_pass || settings.get("DEFAULT_ASK_VAULT_PASS").truthy() {
            ids.push(PROMPT.into());
        }
        Sources::of(&ids)
    }
}

/// A password, and the label that a vault made with it carries.
pub struct Identity {
    pub label: String,
    pub password: Secret,
}

pub fn vault_of(identities: &[Identity]) -> Vault {
    Vault { passwords: identities.iter().map(|identity| identity.password.clone()).collect() }
}

/// Where passwords come from. None has been read or asked for yet.
pub struct Sources(Vec<Source>);

impl Sources {
    pub fn of(ids: &[String]) -> Self {
        Self(ids.iter().map(|id| Source::parse(id)).collect())
    }

    pub fn or_prompt(self) -> Self {
        if self.0.is_empty() { Self::of(&[PROMPT.into()]) } else { self }
    }

    pub fn read(&self) -> Result<Vec<Identity>> {
        self.0.iter().map(|source| source.read("Vault password")).collect()
    }

    /// The one to encrypt with. If it is typed, it is asked for twice, since a slip would lock the file for good.
    pub fn read_new(&self, label: Option<&str>) -> Result<Identity> {
        let source = self.choose(label)?;
        if source.label.contains([';', '\n']) {
            return Err(Stopped::because(format!("a vault's header cannot hold the label {:?}", source.label)));
        }
        let identity = source.read("New vault password")?;
        if source.place == PROMPT && source.read("Confirm new vault password")?.password != identity.password {
            return Err(Stopped::because("the passwords do not match"));
        }
        Ok(identity)
    }

    fn choose(&self, label: Option<&str>) -> Result<&Source> {
        let labels = self.0.iter().map(|source| source.label.as_str()).collect::<Vec<_>>().join(", ");
        match (label, &self.0[..]) {
            (None, [only]) => Ok(only),
            (None, _) => Err(Stopped::because(format!("say with --encrypt-vault-id which id encrypts: {labels}"))),
            (Some(label), sources) => {
                let named = sources.iter().find(|source| source.label == label);
                named
                    .ok_or_else(|| Stopped::because(format!("the vault id {label} is not among those given: {labels}")))
            }
        }
    }
}

struct Source {
    label: String,
    /// A file, a program, or the prompt.
    place: String,
}

impl Source {
    /// `id` is `SOURCE` or `LABEL@SOURCE`.
    fn parse(id: &str) -> Self {
        match id.split_once('@') {
            Some((label, place)) if !Path::new(id).exists() => Self { label: label.into(), place: place.into() },
            _ => Self { label: DEFAULT_LABEL.into(), place: id.into() },
        }
    }

    fn read(&self, question: &str) -> Result<Identity> {
        let Self { label, place } = self;
        let password = if place == PROMPT {
            typed(&format!("{question} ({label}): "))?
        } else if place.contains("-client") {
            // Ansible tells a program of such a name which password it wants.
            passwords::from_file(place, &["--vault-id", label])?
        } else {
            passwords::from_file(place, &[])?
        };
        Ok(Identity { label: label.clone(), password })
    }
}

fn typed(prompt: &str) -> Result<Secret> {
    let answer = ask(prompt, false).map_err(|error| {
        Stopped::because(format!("cannot ask for a vault password ({error}): give --vault-password-file or --vault-id"))
    })?;
    match answer.trim() {
        "" => Err(Stopped::because("a vault password cannot be empty")),
        password => Ok(password.to_owned().into()),
    }
}
