//! The keywords that plays, roles, blocks and tasks share.

use rackwright_core::value::{Map, Value, coerce, suggestion};

use super::{Inherited, Loader, Problem};
use crate::modules::control::is_variable_name;

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Keyword {
    AnyErrorsFatal,
    Become,
    BecomeMethod,
    BecomeUser,
    CheckMode,
    Connection,
    DelegateFacts,
    DelegateTo,
    Diff,
    IgnoreErrors,
    IgnoreUnreachable,
    NoLog,
    Notify,
    Port,
    RemoteUser,
    RunOnce,
    Throttle,
    Timeout,
}

const KNOWN: [&str; 25] = [
    "any_errors_fatal",
    "become",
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
const UNSUPPORTED: [&str; 7] = ["async", "async_val", "poll", "debugger", "become_flags", "become_exe", "fact_path"];

impl Loader<'_> {
    /// Takes the shared keywords out of `entries`.
    pub(super) fn inherited(&mut self, entries: &mut Map) -> Inherited {
        let mut inherited = Inherited::default();
        entries.retain(|key, value| {
            let name = key.as_str().unwrap_or_default();
            match name {
                "when" => inherited.when = value.listed(),
                "tags" => inherited.tags = value.listed(),
                "environment" => inherited.environment = value.listed(),
                "module_defaults" => inherited.module_defaults = value.listed(),
                "collections" => inherited.collections = value.listed().iter().map(Value::to_string).collect(),
                "vars" => inherited.vars = self.noting(variables(key, value)).unwrap_or_default(),
                "become_method"
                    if !["sudo", "ansible.builtin.sudo"].contains(&&*value.to_string())
                        && !value.to_string().contains("{{") =>
                {
                    self.problems.push(Problem::unsupported(
                        "keyword",
                        format!("become_method: {value}"),
                        format!("become_method `{value}` is not supported; sudo is"),
                        key.position(),
                    ));
                }
                _ if UNSUPPORTED.contains(&name) => self.problems.push(Problem::unsupported(
                    "keyword",
                    name,
                    format!("the keyword `{name}` is not supported"),
                    key.position(),
                )),
                _ => match coerce::from_value::<Keyword>(key) {
                    Ok(keyword) => inherited.keywords.extend((!value.is_null()).then(|| (keyword, value.clone()))),
                    Err(_) => return true,
                },
            }
            false
        });
        inherited
    }

    /// Refuses what is left in `entries`.
    pub(super) fn refuse_rest(&mut self, entries: &Map, owner: &str, also_known: &[&str]) {
        for key in entries.keys() {
            let hint = suggestion(&key.to_string(), KNOWN.iter().chain(also_known));
            self.problems
                .push(Problem::invalid(format!("`{key}` is not a keyword of a {owner}{hint}"), key.position()));
        }
    }
}

fn variables(key: &Value, value: &Value) -> Result<Map, Problem> {
    let variables = value.as_map().cloned().or(value.is_null().then(Map::new));
    let variables = variables.ok_or_else(|| Problem::invalid("`vars` must be a map", key.position()))?;
    match variables.keys().find(|name| !is_variable_name(&name.to_string())) {
        Some(name) => {
            Err(Problem::invalid(format!("{name:?} is not a valid variable name"), name.position().or(key.position())))
        }
        None => Ok(variables),
    }
}

/// The entries of a play, task or role.
pub fn entries_of(value: &Value, what: &str) -> Result<Map, Problem> {
    value.as_map().cloned().ok_or_else(|| {
        Problem::invalid(format!("a {what} must be a map, not a {}", value.type_name()), value.position())
    })
}
