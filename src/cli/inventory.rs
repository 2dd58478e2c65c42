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
use super::run_flags::read_limit;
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
    /// With --graph: also the variables
    #[arg(long)]
    vars: bool,
    /// Show each variable at the group or host that sets it
    #[arg(long)]
    export: bool,
    /// With --list: only these hosts
    #[arg(short, long, value_name = "PATTERN")]
    limit: Option<String>,
    /// Write to this file
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Without effect.
    #[arg(short, long, action = clap::ArgAction::Count, hide = true)]
    verbose: u8,
    /// Without effect, since nothing is kept between runs.
    #[arg(long, hide = true)]
    flush_cache: bool,
}

pub fn inventory(flags: &Flags) -> Result {
    let library = flags.inputs.library(Environment::of_process(), Path::new("."), Gate::new(true))?;
    let inventory = flags.inputs.inventory(&library)?;
    let limit = flags.limit.as_deref().filter(|_| flags.list).map(read_limit).transpose()?;
    let listed = inventory.select(limit.as_deref().unwrap_or(ALL)).map_err(Stopped::because)?;
    let view = View { inventory: &inventory, library: &library, flags, listed: listed.into_iter().collect() };
    let text = view.text()?;
    match &flags.output {
        Some(path) => std::fs::write(path, text)
            .map_err(|error| Stopped::because(format!("cannot write {}: {error}", path.display())))?,
        None => report::data(text.trim_end()),
    }
    Ok(exit::OK)
}

/// An inventory as it is asked for, with its secrets hidden.
struct View<'a> {
    inventory: &'a Inventory,
    library: &'a Library,
    flags: &'a Flags,
    /// The hosts that the limit leaves.
    listed: HashSet<String>,
}

impl View<'_> {
    fn text(&self) -> Result<String> {
        let Flags { graph, group, host, yaml, .. } = self.flags;
        if *graph {
            if !self.inventory.groups.contains_key(group) {
                return Err(Stopped::because(format!("there is no group {group}")));
            }
            return Ok(self.graph(group, 0)?.join("\n"));
        }
        let shown: Value = match host {
            Some(host) if self.inventory.hosts.contains_key(host) || self.inventory.is_implicit(host) => {
                self.of_host(host)?.into()
            }
            Some(host) => return Err(Stopped::because(format!("there is no host {host}"))),
            None if *yaml => map! { ALL => self.nested(ALL, &mut HashSet::new())? }.into(),
            None => self.flat()?.into(),
        };
        if *yaml {
            return Ok(yaml_out::Style { sort_keys: true, ..yaml_out::Style::BLOCK }.write(&shown));
        }
        Ok(json::Style::pretty().write(&shown))
    }

    fn graph(&self, group: &str, depth: usize) -> Result<Vec<String>> {
        let mut lines = vec![graph_line(&format!("@{group}:"), depth)];
        for child in self.inventory.children(group) {
            lines.extend(self.graph(child, depth + 1)?);
        }
        for host in self.hosts_in(group) {
            lines.push(graph_line(host, depth + 1));
            if self.flags.vars {
                lines.extend(variable_lines(&self.of_host(host)?, depth + 2));
            }
        }
        if self.flags.vars {
            lines.extend(variable_lines(&self.of_group(group)?, depth + 1));
        }
        Ok(lines)
    }

    /// As in Ansible, no host is listed directly under `all`.
    fn hosts_in(&self, group: &str) -> Vec<&str> {
        let mut hosts = self.inventory.direct_hosts(group);
        hosts.retain(|host| group != ALL && self.listed.contains(*host));
        hosts
    }

    fn of_host(&self, host: &str) -> Result<Map> {
        let read = |path: &Path| self.library.variables(path, None);
        let playbook_dir = self.flags.playbook_dir.as_deref();
        if self.flags.export {
            return Ok(presentable(self.inventory.set_at_host(host, playbook_dir, &read)?.merged()));
        }
        let mut variables = self.inventory.variables(host, playbook_dir, &read)?.merged();
        variables.shift_remove("ansible_group_priority");
        variables.extend(self.library.extra_vars.clone());
        Ok(presentable(variables))
    }

    fn of_group(&self, group: &str) -> Result<Map> {
        let read = |path: &Path| self.library.variables(path, None);
        Ok(presentable(self.inventory.set_at_group(group, self.flags.playbook_dir.as_deref(), &read)?.merged()))
    }

    fn exported(&self, group: &str) -> Result<Map> {
        if self.flags.export { self.of_group(group) } else { Ok(Map::new()) }
    }

    fn flat(&self) -> Result<Map> {
        let mut groups = Map::new();
        for name in self.inventory.groups.keys() {
            let members = map! {
                "hosts" => self.hosts_in(name),
                "children" => self.inventory.children(name),
                "vars" => self.exported(name)?,
            };
            groups.set(name, without_empty(members));
        }
        let mut of_hosts = Map::new();
        for host in self.inventory.hosts.keys().filter(|host| self.listed.contains(*host)) {
            of_hosts.set(host, self.of_host(host)?);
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
        for host in self.hosts_in(group) {
            let is_first = seen.insert(host.to_owned());
            hosts.set(host, if is_first { self.of_host(host)? } else { Map::new() });
        }
        let variables = self.exported(group)?;
        Ok(without_empty(map! { "children" => without_empty(children), "hosts" => hosts, "vars" => variables }))
    }
}

fn graph_line(name: &str, depth: usize) -> String {
    if depth == 0 { name.to_owned() } else { format!("{}--{name}", "  |".repeat(depth)) }
}

fn variable_lines(variables: &Map, depth: usize) -> Vec<String> {
    let mut entries: Vec<_> = variables.iter().collect();
    entries.sort_by_key(|(name, _)| name.to_string());
    entries.into_iter().map(|(name, value)| graph_line(&format!("{{{name} = {value}}}"), depth)).collect()
}

fn presentable(mut variables: Map) -> Map {
    variables.retain(|name, _| !matches!(name.as_str(), Some("inventory_file" | "inventory_dir")));
    let marked = secret::mark_by_name("", &variables.into());
    marked.map_leaves(&mut hidden_if_marked).as_map().cloned().unwrap_or_default()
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
