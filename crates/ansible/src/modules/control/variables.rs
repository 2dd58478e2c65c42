//! Modules that set variables.

use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::{Effect, ModuleCall, Result};

/// Jinja would read none of these as a variable.
const WORDS_OF_JINJA: [&str; 7] = ["true", "false", "none", "True", "False", "None", "not"];

pub fn variable_name(written: &Value) -> std::result::Result<String, String> {
    let Some(name) = written.as_str() else {
        return Err(format!("Invalid variable name '{written}' of type '{}'.", written.type_name()));
    };
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
        && !WORDS_OF_JINJA.contains(&name);
    if is_valid { Ok(name.to_owned()) } else { Err(format!("Invalid variable name '{name}'.")) }
}

/// The arguments other than `own`, under their rendered names.
pub(super) fn other_arguments(call: &ModuleCall<'_>, own: &[&str]) -> Result<Map> {
    let mut others = Map::new();
    for (name, value) in &call.arguments {
        if !own.contains(&name.as_str().unwrap_or_default()) {
            others.insert(call.templar.render_known(name)?, secret::mark_by_name(&name.to_string(), value));
        }
    }
    Ok(others)
}

/// Sets variables for the host, for the rest of the run.
#[derive(Deserialize, JsonSchema)]
pub struct SetFact {
    /// Any other argument is a variable to set.
    #[serde(rename = "*")]
    _variables: Option<Value>,
    /// Also put them under `ansible_facts`.
    #[serde(default)]
    cacheable: bool,
}

pub fn set_fact(call: &ModuleCall<'_>) -> Result<Map> {
    let facts = other_arguments(call, &["cacheable"])?;
    for name in facts.keys() {
        variable_name(name)?;
    }
    if facts.is_empty() {
        return Err("No key/value pairs provided, at least one is required for this action to succeed".into());
    }
    if call.parse::<SetFact>()?.cacheable {
        call.journal.report(Effect::GatheredFacts(facts.clone()));
    }
    call.journal.report(Effect::SetFacts(facts.clone()));
    Ok(map! { "ansible_facts" => facts })
}

/// Records data as the job's artifacts.
#[derive(Deserialize, JsonSchema)]
pub struct SetStats {
    data: Option<Value>,
    /// Keep it for each host. Default: no.
    per_host: Option<Value>,
    /// Add it to what is recorded already. Default: yes.
    aggregate: Option<Value>,
}

pub fn set_stats(call: &ModuleCall<'_>) -> Result<Map> {
    let stats: SetStats = call.parse()?;
    let given = stats.data.unwrap_or(Map::new().into());
    let mut data = Map::new();
    for (name, value) in given.as_map().ok_or("The 'data' option needs to be a dictionary/hash")? {
        data.set(&variable_name(&call.templar.render_known(name)?)?, value);
    }
    // Ansible takes anything that is no boolean for "no" here.
    let flag = |given: Option<Value>, default: bool| given.map_or(default, |value| value.to_bool() == Some(true));
    let recorded =
        map! { "data" => data, "per_host" => flag(stats.per_host, false), "aggregate" => flag(stats.aggregate, true) };
    Ok(map! { "ansible_stats" => recorded })
}
