//! The flags that say what to read: inventories, extra variables and vault passwords.

use std::path::Path;

use clap::Args;
use rackwright_ansible::inventory::Inventory;
use rackwright_ansible::playbook::{Library, Problem, Settings};
use rackwright_ansible::template::Surroundings;
use rackwright_clients::Gate;
use rackwright_core::Environment;
use rackwright_core::value::secret;

use super::extra_vars;
use super::stopped::{Result, Stopped};
use super::vault_ids::{VaultFlags, vault_of};

#[derive(Args, Clone, Default)]
pub struct Inputs {
    /// An inventory: a file, a folder, or hosts apart by commas
    #[arg(short, long, alias = "inventory-file", value_name = "SOURCE")]
    pub inventory: Vec<String>,
    /// Variables, as name=value, YAML, JSON or @FILE. They outrank all others
    #[arg(short, long, value_name = "VARS")]
    pub extra_vars: Vec<String>,
    #[command(flatten)]
    vault: VaultFlags,
}

impl Inputs {
    /// `folder` is searched for an `ansible.cfg`.
    pub fn library(&self, environment: Environment, folder: &Path, gate: Gate) -> Result<Library> {
        remember_secrets_of(&environment);
        let settings = Settings::load(&environment, folder)?;
        let vault = vault_of(&self.vault.sources(&settings).read()?);
        let extra_vars = extra_vars::read(&self.extra_vars, &vault)?;
        let gate = gate.with_settings(&environment).map_err(Stopped::because)?;
        let surroundings =
            Surroundings { vault, settings: settings.values.clone(), environment, gate, ..Surroundings::default() };
        Ok(Library::new(settings, surroundings, extra_vars))
    }

    pub fn inventory(&self, library: &Library) -> Result<Inventory> {
        let mut configured = library.settings.list("DEFAULT_HOST_LIST");
        configured.retain(|source| source != "/etc/ansible/hosts" || Path::new(source).exists());
        let sources = if self.inventory.is_empty() { &configured } else { &self.inventory };
        let loaded = Inventory::load(sources, &library.surroundings);
        loaded.map_err(|error| Problem::missing(error.message, error.position.as_ref()).into())
    }
}

pub fn remember_secrets_of(environment: &Environment) {
    for (name, value) in &environment.0 {
        if secret::is_secret(name, value) {
            secret::remember(value);
        }
    }
}
