//! What a template can reach besides its variables.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_clients::Gate;
use rackwright_core::Environment;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::yaml::{self, Duplicates, SyntaxError};
use rackwright_core::value::{Gap, Map, Value};

use super::Result;
use crate::bridge::{self, Bridge};

#[derive(Default)]
pub struct Surroundings {
    pub vault: Vault,
    /// Ansible's settings by their upper-case names, for the `config` lookup.
    pub settings: Map,
    pub environment: Environment,
    pub gate: Gate,
    /// The lookups that a dry run has held back.
    pub held_lookups: Mutex<Vec<String>>,
    /// Likewise the Python plugins, each as a sentence.
    pub held_plugins: Mutex<Vec<String>>,
    pub bridge: Arc<bridge::State>,
}

impl Surroundings {
    /// The same, where nothing can be contacted or run.
    pub fn offline(&self) -> Self {
        let Self { vault, settings, environment, .. } = self;
        Self {
            vault: vault.clone(),
            settings: settings.clone(),
            environment: environment.clone(),
            gate: Gate::closed(),
            held_lookups: Mutex::default(),
            held_plugins: Mutex::default(),
            bridge: self.bridge.clone(),
        }
    }

    pub fn bridge(&self) -> Bridge<'_> {
        Bridge { state: &self.bridge, environment: &self.environment, settings: &self.settings }
    }

    /// Parses a playbook, an inventory or a file of variables.
    pub fn parse_yaml(&self, text: &str, path: &Path) -> std::result::Result<Value, SyntaxError> {
        let duplicates = match self.settings.get("DUPLICATE_YAML_DICT_KEY").and_then(Value::as_str) {
            Some("error") => Duplicates::Refuse,
            Some("ignore") => Duplicates::Ignore,
            _ => Duplicates::Warn,
        };
        yaml::parse_authored_with(text, path, &self.vault, duplicates)
    }

    /// In a dry run, notes a lookup with side effects, and fails as unknown.
    pub(super) fn hold_lookup(&self, what: &str) -> Result<()> {
        if !self.gate.is_dry_run() {
            return Ok(());
        }
        self.held_lookups.lock().push(what.to_owned());
        Err(Gap::Unknown(format!("the lookup `{what}`")))
    }

    pub fn take_held_lookups(&self) -> Vec<String> {
        std::mem::take(&mut self.held_lookups.lock())
    }
}
