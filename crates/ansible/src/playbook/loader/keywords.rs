//! The keywords that plays, roles, blocks and tasks share.

use rackwright_core::value::{Map, Value, coerce, suggestion};

use super::Loader;
use crate::connection::BecomeMethod;
use crate::modules::control::is_variable_name;
use crate::playbook::problem::Problem;
use crate::playbook::tree::{Inherited, Keyword};

/// For suggestions.
const KNOWN: [&str; 27] = [
    "any_errors_fatal",
    "become",
    "become_exe",
    "become_flags",
    "become_method",
    "become_user",
    "check_mode",
    "connection",
    "delegate_facts",
    "delegate_to",
    "diff",
    "ignore_errors",
    "ignore_unreachable",
    "no_log",
    "notify",
    "port",
    "remote_user",
    "run_once",
    "throttle",
    "timeout",
    "when",
    "tags",
    "vars",
    "environment",
    "module_defaults",
    "collections",
    "name",
];
const UNSUPPORTED: [&str; 2] = ["debugger", "fact_path"];

impl Loader<'_> {
    /// Takes the shared keywords out of `entries`.
    pub(super) fn inherited(&mut self, entries: &mut Map) -> Inherited {
        let mut inherited = Inherited::default();
        entries.retain(|key, value| !self.read_keyword(key, value, &mut inherited));
        inherited
    }

    /// Says whether `key` is a shared keyword.
    fn read_keyword(&mut self, key: &Value, value: &Value, inherited: &mut Inherited) -> bool {
        match key.as_str().unwrap_or_default() {
            "when" => inherited.when = value.listed(),
            "tags" => inherited.tags = value.listed(),
            "environment" => inherited.environment = value.listed(),
            "module_defaults" => inherited.module_defaults = value.listed(),
            "collections" => inherited.collections = value.listed().iter().map(Value::to_string).collect(),
            "vars" => inherited.vars = self.noting(variables(key, value)).unwrap_or_default(),
            "become_method" if let Some(message) = refusal_of_method(value) => {
                let name = format!("become_method: {value}");
                self.problems.push(Problem::unsupported("keyword", name, message, key.position()));
            }
            name if UNSUPPORTED.contains(&name) => {
                let message = format!("the keyword `{name}` is not supported");
                self.problems.push(Problem::unsupported("keyword", name, message, key.position()));
            }
            _ => {
                let Ok(keyword) = coerce::from_value::<Keyword>(key) else { return false };
                if !value.is_null() {
                    inherited.keywords.insert(keyword, value.clone());
                }
            }
        }
        true
    }

    /// Refuses what is left in `entries`.
    pub(super) fn refuse_rest(&mut self, entries: &Map, owner: &str, also_known: &[&str]) {
        for key in entries.keys() {
            let hint = suggestion(&key.to_string(), KNOWN.iter().chain(also_known));
            let message = format!("`{key}` is not a keyword of a {owner}{hint}");
            self.problems.push(Problem::invalid(message, key.position()));
        }
    }
}

fn refusal_of_method(method: &Value) -> Option<String> {
    let name = method.to_string();
    BecomeMethod::named(&name).err().filter(|_| !name.contains("{{") && !method.is_null())
}

fn variables(key: &Value, value: &Value) -> Result<Map, Problem> {
    if value.is_null() {
        return Ok(Map::new());
    }
    let variables = value.as_map().ok_or_else(|| Problem::invalid("`vars` must be a map", key.position()))?;
    if let Some(name) = variables.keys().find(|name| !is_variable_name(&name.to_string())) {
        let position = name.position().or(key.position());
        return Err(Problem::invalid(format!("{name:?} is not a valid variable name"), position));
    }
    Ok(variables.clone())
}

/// The entries of a play, task or role.
pub fn entries_of(value: &Value, what: &str) -> Result<Map, Problem> {
    value.as_map().cloned().ok_or_else(|| {
        Problem::invalid(format!("a {what} must be a map, not a {}", value.type_name()), value.position())
    })
}
