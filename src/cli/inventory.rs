//! `inventory`.

use std::path::{Path, PathBuf};

use clap::Args;
use rackwright_ansible::inventory::{ALL, Inventory};
use rackwright_clients::Gate;
use rackwright_core::Environment;
use rackwright_core::value::secret::{self, Secrecy};
use rackwright_core::value::{Map, MapExt, Value, json, map, yaml_out};

use super::inputs::Inputs;
use super::{Result, Stopped, exit};
use crate::report;

#[derive(Args)]
#[command(group = clap::ArgGroup::new("view").required(true))]
pub struct Flags {
    #[command(flatten)]
    inputs: Inputs,
    /// All groups, and each host's variables
    #[arg(long, group = "view")]
    list: bool,
    /// The tree of groups and hosts
    #[arg(long, group = "view")]
    graph: bool,
    /// One host's variables
    #[arg(long, group = "view")]
    host: Option<String>,
    /// The group to start the graph at
    #[arg(default_value = ALL)]
    group: String,
    /// YAML instead of JSON
    #[arg(short, long)]
    yaml: bool,
    /// Also read the group_vars and host_vars in this folder
    #[arg(long, value_name = "DIR")]
    playbook_dir: Option<PathBuf>,
}

pub fn inventory(flags: &Flags) -> Result {
    let library = flags.inputs.library(Environment::of_process(), Path::new("."), Gate::new(true))?;
    let inventory = flags.inputs.inventory(&library)?;
    let variables = |host: &str| -> Result<Value> {
        let mut variables =
            inventory.variables(host, flags.playbook_dir.as_deref(), &|path| library.variables(path, None))?;
        variables.retain(|name, _| {
            !matches!(name.as_str(), Some("inventory_file" | "inventory_dir" | "ansible_group_priority"))
        });
        variables.extend(library.extra_vars.clone());
        // By mark only: an address that is kept out of logs is still what this command is asked for.
        let is_secret = |leaf: &Value| matches!(leaf, Value::Text(text) if text.secrecy() != Secrecy::Public && !text.is_template());
        Ok(secret::mark_by_name("", &variables.into())
            .map_leaves(&mut |leaf| if is_secret(leaf) { secret::HIDDEN.into() } else { leaf.clone() }))
    };
    let shown = match &flags.host {
        _ if flags.graph && !inventory.groups.contains_key(&flags.group) => {
            return Err(Stopped::because(format!("there is no group {}", flags.group)));
        }
        _ if flags.graph => {
            report::data(&graph(&inventory, &flags.group, 0).join("\n"));
            return Ok(exit::OK);
        }
        Some(host) if inventory.hosts.contains_key(host) || inventory.is_implicit(host) => variables(host)?,
        Some(host) => return Err(Stopped::because(format!("there is no host {host}"))),
        None if flags.yaml => map! { ALL => nested(&inventory, ALL, &variables, &mut Vec::new())? }.into(),
        None => flat(&inventory, &variables)?,
    };
    let yaml = yaml_out::Style { sort_keys: true, ..yaml_out::Style::BLOCK };
    report::data(if flags.yaml { yaml.write(&shown) } else { json::Style::pretty().write(&shown) }.trim_end());
    Ok(exit::OK)
}

fn graph(inventory: &Inventory, group: &str, depth: usize) -> Vec<String> {
    let line = |name: &str, depth: usize| {
        if depth == 0 { name.to_owned() } else { format!("{}--{name}", "  |".repeat(depth)) }
    };
    let children = inventory.children(group).into_iter().flat_map(|child| graph(inventory, child, depth + 1));
    let hosts = inventory.direct_hosts(group).into_iter().filter(|_| group != ALL).map(|host| line(host, depth + 1));
    [line(&format!("@{group}:"), depth)].into_iter().chain(children).chain(hosts).collect()
}

fn without_empty(mut map: Map) -> Map {
    map.retain(|_, value| value.truthy());
    map
}

fn flat(inventory: &Inventory, variables: &dyn Fn(&str) -> Result<Value>) -> Result<Value> {
    let groups = inventory.groups.keys().map(|name| {
        let hosts = (name != ALL).then(|| inventory.direct_hosts(name));
        (name.into(), without_empty(map! { "hosts" => hosts, "children" => inventory.children(name) }).into())
    });
    let mut listing = without_empty(groups.collect());
    let of_hosts = inventory.hosts.keys().map(|host| Ok((host.into(), variables(host)?))).collect::<Result<Map>>()?;
    listing.set("_meta", map! { "hostvars" => without_empty(of_hosts), "profile" => "inventory_legacy" });
    Ok(listing.into())
}

/// A host's variables stand only where it first appears.
fn nested(
    inventory: &Inventory,
    group: &str,
    variables: &dyn Fn(&str) -> Result<Value>,
    seen: &mut Vec<String>,
) -> Result<Map> {
    let children = inventory
        .children(group)
        .into_iter()
        .map(|child| Ok((child.into(), nested(inventory, child, variables, seen)?.into())))
        .collect::<Result<Map>>()?;
    let mut hosts = Map::new();
    for host in inventory.direct_hosts(group).into_iter().filter(|_| group != ALL) {
        hosts.set(host, if seen.iter().any(|known| known == host) { Map::new().into() } else { variables(host)? });
        seen.push(host.to_owned());
    }
    Ok(without_empty(map! { "children" => without_empty(children), "hosts" => hosts }))
}
