//! `inventory`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use clap::Args;
use rackwright_ansible::inventory::{ALL, Inventory};
use rackwright_ansible::playbook::Library;
use rackwright_clients::Gate;
use rackwright_core::Environment;
use rackwright_core::value::secret::{self, Secrecy};
use rackwright_core::value::{Map, MapExt, Value, json, map, yaml_out};

use super::exit;
use super::inputs::Inputs;
use super::stopped::{Result, Stopped};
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
    if flags.graph {
        if !inventory.groups.contains_key(&flags.group) {
            return Err(Stopped::because(format!("there is no group {}", flags.group)));
        }
        report::data(&graph(&inventory, &flags.group, 0).join("\n"));
        return Ok(exit::OK);
    }
    let view = View { inventory: &inventory, library: &library, playbook_dir: flags.playbook_dir.as_deref() };
    let shown = match &flags.host {
        Some(host) if inventory.hosts.contains_key(host) || inventory.is_implicit(host) => view.variables(host)?,
        Some(host) => return Err(Stopped::because(format!("there is no host {host}"))),
        None if flags.yaml => map! { ALL => view.nested(ALL, &mut HashSet::new())? }.into(),
        None => view.flat()?.into(),
    };
    let text = if flags.yaml {
        yaml_out::Style { sort_keys: true, ..yaml_out::Style::BLOCK }.write(&shown)
    } else {
        json::Style::pretty().write(&shown)
    };
    report::data(text.trim_end());
    Ok(exit::OK)
}

fn graph(inventory: &Inventory, group: &str, depth: usize) -> Vec<String> {
    let line = |name: &str, depth: usize| {
        if depth == 0 { name.to_owned() } else { format!("{}--{name}", "  |".repeat(depth)) }
    };
    let mut lines = vec![line(&format!("@{group}:"), depth)];
    for child in inventory.children(group) {
        lines.extend(graph(inventory, child, depth + 1));
    }
    for host in listed_hosts(inventory, group) {
        lines.push(line(host, depth + 1));
    }
    lines
}

/// As in Ansible, no host is listed directly under `all`.
fn listed_hosts<'a>(inventory: &'a Inventory, group: &str) -> Vec<&'a str> {
    if group == ALL { Vec::new() } else { inventory.direct_hosts(group) }
}

/// An inventory as data, with its secrets hidden.
struct View<'a> {
    inventory: &'a Inventory,
    library: &'a Library,
    playbook_dir: Option<&'a Path>,
}

impl View<'_> {
    fn variables(&self, host: &str) -> Result<Value> {
        let mut variables =
            self.inventory.variables(host, self.playbook_dir, &|path| self.library.variables(path, None))?;
        variables.retain(|name, _| {
            !matches!(name.as_str(), Some("inventory_file" | "inventory_dir" | "ansible_group_priority"))
        });
        variables.extend(self.library.extra_vars.clone());
        let marked = secret::mark_by_name("", &variables.into());
        Ok(marked.map_leaves(&mut hidden_if_marked))
    }

    fn flat(&self) -> Result<Map> {
        let mut groups = Map::new();
        for name in self.inventory.groups.keys() {
            let hosts = listed_hosts(self.inventory, name);
            let members = map! { "hosts" => hosts, "children" => self.inventory.children(name) };
            groups.set(name, without_empty(members));
        }
        let mut of_hosts = Map::new();
        for host in self.inventory.hosts.keys() {
            of_hosts.set(host, self.variables(host)?);
        }
        let mut listing = without_empty(groups);
        listing.set("_meta", map! { "hostvars" => without_empty(of_hosts), "profile" => "inventory_legacy" });
        Ok(listing)
    }

    /// A host's variables stand only where it first appears.
    fn nested(&self, group: &str, seen: &mut HashSet<String>) -> Result<Map> {
        let mut children = Map::new();
        for child in self.inventory.children(group) {
            children.set(child, self.nested(child, seen)?);
        }
        let mut hosts = Map::new();
        for host in listed_hosts(self.inventory, group) {
            let is_first = seen.insert(host.to_owned());
            let variables = if is_first { self.variables(host)? } else { Map::new().into() };
            hosts.set(host, variables);
        }
        Ok(without_empty(map! { "children" => without_empty(children), "hosts" => hosts }))
    }
}

/// By mark only: an address that is kept out of logs is still what this command is asked for.
fn hidden_if_marked(leaf: &Value) -> Value {
    match leaf {
        Value::Text(text) if text.secrecy() != Secrecy::Public && !text.is_template() => secret::HIDDEN.into(),
        _ => leaf.clone(),
    }
}

fn without_empty(mut map: Map) -> Map {
    map.retain(|_, value| value.truthy());
    map
}
