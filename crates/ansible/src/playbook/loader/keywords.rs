//! The keywords that plays, roles, blocks and tasks share.

use rackwright_core::value::{Map, Value, suggestion};

use super::Loader;
use crate::connection::BecomeMethod;
use crate::modules::control::variable_name;
use crate::modules::{self, bridged};
use crate::playbook::problem::Problem;
use crate::playbook::tree::{Inherited, Keyword};

/// For suggestions.
const OTHERS: [&str; 7] = ["when", "tags", "vars", "environment", "module_defaults", "collections", "name"];
const UNSUPPORTED: [&str; 1] = ["debugger"];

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
            "tags" => inherited.tags = tags_in(value),
            "environment" => inherited.environment = value.listed(),
            "module_defaults" => {
                inherited.module_defaults = value.listed();
                self.check_module_defaults(&inherited.module_defaults);
            }
            "collections" => inherited.collections = value.listed().iter().map(Value::to_string).collect(),
            "vars" => inherited.vars = self.noting(variables(key, value)).unwrap_or_default(),
            "become_method" if let Some(message) = refusal_of_method(value) => {
                let name = format!("become_method: {value}");
                self.problems.push(Problem::unsupported("keyword", name, message, key.position()));
            }
            "debugger" if value.as_str() == Some("never") => {}
            name if UNSUPPORTED.contains(&name) => {
                let message = format!("the keyword `{name}` is not supported");
                self.problems.push(Problem::unsupported("keyword", name, message, key.position()));
            }
            name => {
                let Some((_, keyword)) = Keyword::NAMED.into_iter().find(|(own, _)| *own == name) else { return false };
                if keyword != Keyword::Notify && matches!(value, Value::List(_) | Value::Map(_)) {
                    let message = format!("`{name}` takes one value, not a {}", value.type_name());
                    self.problems.push(Problem::invalid(message, key.position()));
                }
                // Even null is kept, since it ends what an outer block has said.
                inherited.keywords.insert(keyword, value.clone());
            }
        }
        true
    }

    /// Under a mistyped name, the defaults would be lost without a word.
    fn check_module_defaults(&mut self, entries: &[Value]) {
        let bridge = self.library.surroundings.bridge();
        for key in entries.iter().filter_map(Value::as_map).flat_map(Map::keys) {
            let name = key.to_string();
            if !name.starts_with("group/")
                && let Err(why) = bridged::choose(bridge, &name, &[], modules::find(&name, &[]))
            {
                self.problems.push(Problem::unsupported("module", name, why, key.position()));
            }
        }
    }

    /// Refuses what is left in `entries`.
    pub(super) fn refuse_rest(&mut self, entries: &Map, owner: &str, also_known: &[&str]) {
        for key in entries.keys() {
            let shared = Keyword::NAMED.iter().map(|(name, _)| name).chain(&OTHERS);
            let hint = suggestion(&key.to_string(), shared.chain(also_known));
            let message = format!("'{key}' is not a valid attribute for a {owner}{hint}");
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
    for name in variables.keys() {
        variable_name(name).map_err(|why| Problem::invalid(why, name.position().or(key.position())))?;
    }
    Ok(variables.clone())
}

/// The entries of a play, task or role.
pub fn entries_of(value: &Value, what: &str) -> Result<Map, Problem> {
    value.as_map().cloned().ok_or_else(|| {
        Problem::invalid(format!("a {what} must be a map, not a {}", value.type_name()), value.position())
    })
}

/// Only plain text is split at commas: an item of a list, or what a template gives, is one tag.
fn tags_in(written: &Value) -> Vec<Value> {
    match written {
        Value::Text(text) if !text.is_template() => text.split(',').map(|tag| text.part(tag.trim()).into()).collect(),
        other => other.listed(),
    }
}
