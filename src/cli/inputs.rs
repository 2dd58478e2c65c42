//! The flags that say what to read: inventories, extra variables and vault passwords.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use clap::Args;
use rackwright_ansible::connection::{Command, Connection, Local};
use rackwright_ansible::inventory::Inventory;
use rackwright_ansible::modules::control::ask;
use rackwright_ansible::playbook::{Library, Problem, Settings};
use rackwright_ansible::template::Surroundings;
use rackwright_clients::Gate;
use rackwright_core::value::secret::{self, Secret};
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Map, Position, Text, Value, words, yaml};
use rackwright_core::{Environment, files};

use super::{Result, Stopped};

/// These hold what a tenant wrote, which must stay text.
pub const JOB_DATA: [&str; 11] = [
    "osac_job_vars",
    "ansible_eda",
    "cluster_order",
    "external_ip_attachment",
    "external_ip",
    "external_ip_pool",
    "public_ip",
    "nat_gateway",
    "virtual_network",
    "subnet",
    "security_group",
];

#[derive(Args, Clone, Default)]
pub struct Inputs {
    /// An inventory: a file, a folder, or hosts apart by commas
    #[arg(short, long, alias = "inventory-file", value_name = "SOURCE")]
    pub inventory: Vec<String>,
    /// Variables, as name=value, YAML, JSON or @FILE. They outrank all others
    #[arg(short, long, value_name = "VARS")]
    pub extra_vars: Vec<String>,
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

impl Inputs {
    /// `folder` is searched for an `ansible.cfg`.
    pub fn library(&self, environment: Environment, folder: &Path, gate: Gate) -> Result<Library> {
        remember_secrets_of(&environment);
        let settings = Settings::load(&environment, folder)?;
        let configured =
            [settings.list("DEFAULT_VAULT_IDENTITY_LIST"), settings.list("DEFAULT_VAULT_PASSWORD_FILE")].concat();
        let sources = self
            .vault_id
            .iter()
            .chain(&self.vault_password_file)
            .chain(&configured)
            .map(String::as_str)
            .chain(self.ask_vault_pass.then_some("prompt"));
        let vault = Vault { passwords: sources.map(vault_password).collect::<Result<_>>()? };
        let mut extra_vars = Map::new();
        for given in &self.extra_vars {
            extra_vars.extend(read_extra_vars(given, &vault)?);
        }
        for (name, value) in &mut extra_vars {
            let name = name.to_string();
            *value = secret::mark_by_name(
                &name,
                &if JOB_DATA.contains(&&*name) && value.as_map().is_some() {
                    yaml::as_data(value)
                } else {
                    value.clone()
                },
            );
        }
        let gate = gate.with_settings(&environment).map_err(Stopped::because)?;
        let surroundings =
            Surroundings { vault, settings: settings.values.clone(), environment, gate, ..Surroundings::default() };
        Ok(Library::new(settings, surroundings, extra_vars))
    }

    pub fn inventory(&self, library: &Library) -> Result<Inventory> {
        let mut configured = library.settings.list("DEFAULT_HOST_LIST");
        configured.retain(|source| source != "/etc/ansible/hosts" || Path::new(source).exists());
        let sources = if self.inventory.is_empty() { &configured } else { &self.inventory };
        Ok(Inventory::load(sources, &library.surroundings)
            .map_err(|error| Problem::missing(error.message, error.position.as_ref()))?)
    }
}

pub fn remember_secrets_of(environment: &Environment) {
    environment
        .0
        .iter()
        .filter(|(name, value)| secret::is_secret(name, value))
        .for_each(|(_, value)| secret::remember(value));
}

fn read_extra_vars(given: &str, vault: &Vault) -> Result<Map> {
    let position = Position::start_of("--extra-vars");
    let parsed = match given.trim().strip_prefix('@') {
        Some(path) => {
            yaml::parse_authored(&files::read_text(&files::expand_home(path))?, &files::absolute(path.as_ref()), vault)
                .map_err(Problem::from)?
        }
        None if given.trim_start().starts_with(['{', '[']) => {
            // The text is not shown with an error: it may hold a password.
            yaml::parse_authored(given, &position.source.path, vault)
                .map_err(|error| Problem::invalid(error, Some(&position)))?
        }
        None => {
            match words::key_values(&Text::authored(given, position.clone()), |_| true).map_err(Stopped::because)? {
                (variables, None) => variables.into(),
                (_, Some(_)) => {
                    return Err(Stopped::because(
                        "--extra-vars takes name=value, YAML, JSON or @FILE, and one word has no `=`",
                    ));
                }
            }
        }
    };
    match parsed {
        Value::Null => Ok(Map::new()),
        other => other
            .as_map()
            .cloned()
            .ok_or_else(|| Stopped::because(format!("--extra-vars must be a map, not a {}", other.type_name()))),
    }
}

fn vault_password(id: &str) -> Result<Secret> {
    let (label, source) = id.split_once('@').filter(|_| !Path::new(id).exists()).unwrap_or(("default", id));
    if source == "prompt" {
        return Ok(ask(&format!("Vault password ({label}): "), false)?.into());
    }
    password_from(source, &["--vault-id", label][..if source.contains("-client") { 2 } else { 0 }])
}

/// The content of a file, or if it is a program, its output.
pub fn password_from(source: &str, arguments: &[&str]) -> Result<Secret> {
    let path = files::absolute(&files::expand_home(source));
    let mut content = files::read_parsed(&path)?;
    if path.metadata()?.permissions().mode() & 0o111 != 0
        && (content.starts_with(b"#!") || content.starts_with(b"\x7fELF"))
    {
        let argv = [&*path.to_string_lossy()].iter().chain(arguments).map(|word| (*word).to_owned()).collect();
        let output = Local::default().run(&Command { argv, ..Command::default() }).map_err(Stopped::because)?;
        if output.status != 0 {
            return Err(Stopped::because(format!(
                "{source} exited with {}: {}",
                output.status,
                output.stderr_text().trim()
            )));
        }
        content = output.stdout;
    }
    let password = String::from_utf8_lossy(&content).trim_start_matches('\u{feff}').trim().to_owned();
    if password.is_empty() {
        Err(Stopped::because(format!("{source} gives an empty password")))
    } else {
        Ok(password.into())
    }
}
