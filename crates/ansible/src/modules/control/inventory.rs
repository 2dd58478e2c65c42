//! Modules that add to the inventory. Unlike most, they convert nothing to text.

use std::net::Ipv6Addr;

use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::variables::other_arguments;
use crate::modules::{Effect, ModuleCall, Result};

/// Adds a host to the inventory for later plays.
#[derive(Deserialize, JsonSchema)]
pub struct AddHost {
    #[serde(rename = "name", alias = "host", alias = "hostname")]
    _name: String,
    #[serde(default, rename = "groups", alias = "group", alias = "groupname")]
    _groups: Vec<String>,
    /// Any other argument is a variable of the host.
    #[serde(rename = "*")]
    _variables: Option<Value>,
}

/// Several names of one argument may be given, since `host` and `group` are variables of the host too.
pub fn add_host(call: &ModuleCall<'_>) -> Result<Map> {
    let first_of = |names: [&str; 3]| names.into_iter().find_map(|name| call.arguments.get(name));
    let given_name = first_of(["name", "hostname", "host"]).ok_or("name, host or hostname needs to be provided")?;
    let mut name = name_of("host", given_name)?;
    let groups = group_names(&first_of(["groupname", "groups", "group"]).into())?;
    let mut variables = other_arguments(call, &["name", "hostname", "groups", "groupname"])?;
    if let Some((host, port)) = split_port(name) {
        name = host;
        if port != 0 {
            variables.set("ansible_ssh_port", port);
        }
    }
    let added = map! { "host_name" => name, "groups" => groups.clone(), "host_vars" => variables.clone() };
    call.journal.report(Effect::AddHost { name: name.to_owned(), groups, variables });
    Ok(map! { "add_host" => added })
}

/// Of `host:22` or `[host]:22`. What is no host name or address has no port either.
fn split_port(written: &str) -> Option<(&str, u32)> {
    let (host, port) = written.rsplit_once(':')?;
    let port = port.parse().ok()?;
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    let is_name = |host: &str| host.split('.').all(is_label);
    match host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(inner) => (is_name(inner) || inner.parse::<Ipv6Addr>().is_ok()).then_some((inner, port)),
        None => is_name(host).then_some((host, port)),
    }
}

/// From a list, or from text with commas.
fn group_names(given: &Value) -> Result<Vec<String>> {
    let listed = match given {
        Value::Text(text) if !text.is_empty() => text.split(',').map(Value::from).collect(),
        _ if given.truthy() || given.as_gap().is_some() => given.listed(),
        _ => Vec::new(),
    };
    let mut names = Vec::new();
    for group in &listed {
        let name = name_of("group", group)?.trim().to_owned();
        if name.is_empty() {
            return Err(format!("a group's name is empty in {given:?}").into());
        }
        if !names.contains(&name) {
            names.push(name);
        }
    }
    Ok(names)
}

/// Puts the host in a group for later plays.
#[derive(Deserialize, JsonSchema)]
pub struct GroupBy {
    #[serde(rename = "key")]
    _key: String,
    /// One group, or a list of them. Default: `all`.
    parents: Option<Value>,
}

pub fn group_by(call: &ModuleCall<'_>) -> Result<Map> {
    let GroupBy { parents, .. } = call.parse()?;
    let without_spaces = |given: &Value| name_of("group", given).map(|name| name.replace(' ', "-"));
    let group = without_spaces(&call.arguments.get("key").into())?;
    let parents = parents.unwrap_or("all".into()).listed();
    let parents = parents.iter().map(without_spaces).collect::<Result<Vec<_>>>()?;
    let result = map! { "add_group" => &group, "parent_groups" => parents.clone() };
    call.journal.report(Effect::JoinGroup { group, parents });
    Ok(result)
}

fn name_of<'a>(kind: &str, given: &'a Value) -> Result<&'a str> {
    if let Some(gap) = given.as_gap() {
        return Err(gap.clone().into());
    }
    match given.as_str() {
        Some("") => Err(format!("a {kind}'s name is empty").into()),
        Some(name) => Ok(name),
        None => Err(format!("a {kind}'s name must be text, not the {} {given}", given.type_name()).into()),
    }
}
