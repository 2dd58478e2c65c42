//! What a module is given.

use std::path::{Path, PathBuf};

use rackwright_clients::{Gate, Rehearsal};
use rackwright_core::value::{Gap, Map, Value, coerce};
use rackwright_core::{Environment, files, runtime};
use serde::de::DeserializeOwned;

use super::failure::Result;
use super::journal::Journal;
use super::mode::Mode;
use super::target::TargetHost;
use super::waiter::Waiter;
use crate::template::Templar;

/// One call of a module: its arguments, and its ways to the host, to services and back to the engine.
pub struct ModuleCall<'a> {
    pub arguments: Map,
    /// The arguments as they were written.
    pub written: &'a Map,
    /// For each of [`Module::choices`](super::Module::choices), its `module_defaults` or why they cannot be had.
    pub defaults_of_choices: &'a Map,
    pub templar: &'a Templar<'a>,
    pub mode: Mode,
    pub verbosity: u8,
    /// `--diff`, or the task's `diff`.
    pub wants_diff: bool,
    pub host: TargetHost<'a>,
    pub gate: Gate,
    /// Present unless the mode is `Apply`.
    pub rehearsal: Option<Rehearsal>,
    pub journal: &'a Journal<'a>,
}

impl ModuleCall<'_> {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        parse_with_aliases(self.arguments.clone()).map_err(|message| {
            let arguments = Value::from(self.arguments.clone());
            match arguments.waits_on() {
                Some(why) => Gap::Unknown(why.to_owned()).into(),
                None => format!("bad argument: {message}").into(),
            }
        })
    }

    /// This call as the chosen module gets it.
    pub fn handed_on_to(&self, choice: &str) -> Result<Self> {
        let defaults = Value::from(self.defaults_of_choices.get(choice));
        if let Some(gap) = defaults.as_gap() {
            return Err(gap.clone().into());
        }
        let mut arguments = defaults.as_map().cloned().unwrap_or_default();
        arguments.extend(self.arguments.clone());
        Ok(Self {
            arguments,
            host: self.host.clone(),
            gate: self.gate.clone(),
            rehearsal: self.rehearsal.clone(),
            ..*self
        })
    }

    pub fn waiter(&self) -> Waiter<'_> {
        Waiter { mode: self.mode, journal: self.journal }
    }

    /// For reads that only save a later task its wait. An error is left to that task, and a dry run reads nothing
    /// ahead.
    pub fn in_background(&self, reads: impl FnOnce() -> Result<()> + Send + 'static) {
        if self.mode == Mode::Apply {
            runtime::spawn_deep(|| drop(reads())).ok();
        }
    }

    pub fn environment(&self) -> Environment {
        let mut environment = self.templar.surroundings.environment.clone();
        environment.0.extend(self.host.environment.iter().cloned());
        environment
    }

    /// A template of the role or playbook, else the built-in one.
    pub fn template_path(&self, name: &str) -> PathBuf {
        files::find(self.templar.search_path, "templates", name)
            .unwrap_or(Path::new(files::BUILT_IN).join("templates").join(name))
    }
}

/// As in Ansible, an alias outranks the argument's own name, which `module_defaults` may have brought along.
fn parse_with_aliases<T: DeserializeOwned>(mut arguments: Map) -> std::result::Result<T, String> {
    loop {
        let message = match coerce::from_value(&arguments.clone().into()) {
            Ok(parsed) => return Ok(parsed),
            Err(message) => message,
        };
        // Only this message of serde's tells which name an alias stands for.
        let given_twice = message.strip_prefix("duplicate field `").and_then(|rest| rest.strip_suffix('`'));
        if given_twice.and_then(|name| arguments.shift_remove(name)).is_none() {
            return Err(message);
        }
    }
}
