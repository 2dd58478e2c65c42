//! Hosts, groups and their variables.

mod ini;
mod kubernetes;
mod names;
mod pattern;
mod sources;
mod variables;

use std::collections::HashSet;
use std::path::PathBuf;

use indexmap::{IndexMap, IndexSet};
pub(crate) use kubernetes::ADDED_KINDS;
pub use kubernetes::{Found, HostKind, Options};
use rackwright_core::value::{Map, Position, map};

/// The variable of a host that the inventory has no address for.
pub const UNREACHABLE_BECAUSE: &str = "rackwright_unreachable_because";
pub const ALL: &str = "all";
pub const UNGROUPED: &str = "ungrouped";
const LOCAL_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub position: Option<Position>,
}

impl Error {
    pub fn new(message: impl ToString, position: Option<&Position>) -> Self {
        Self { message: message.to_string(), position: position.cloned() }
    }
}

#[derive(Clone, Default)]
pub struct Group {
    pub vars: Map,
    pub hosts: IndexSet<String>,
    pub children: IndexSet<String>,
}

#[derive(Clone)]
pub struct Inventory {
    pub hosts: IndexMap<String, Map>,
    pub groups: IndexMap<String, Group>,
    /// The folders of the sources, where `group_vars` and `host_vars` may lie.
    folders: Vec<PathBuf>,
}

impl Default for Inventory {
    fn default() -> Self {
        Self {
            hosts: IndexMap::new(),
            groups: [ALL, UNGROUPED].map(|name| (name.to_owned(), Group::default())).into(),
            folders: Vec::new(),
        }
    }
}

impl Inventory {
    pub fn add_host(&mut self, name: &str, group: &str, vars: Map) {
        self.hosts.entry(name.to_owned()).or_default().extend(vars);
        self.group(group).hosts.insert(name.to_owned());
    }

    pub fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.to_owned()).or_default()
    }

    pub fn add_child(&mut self, parent: &str, child: &str) -> Result<(), String> {
        self.group(child);
        if child == ALL || self.descendants(child).contains(parent) {
            return Err(format!("making {child} a child of {parent} gives a circle of groups"));
        }
        self.group(parent).children.insert(child.to_owned());
        Ok(())
    }

    /// Whether `name` is the implicit localhost, which is in no group and is reached without SSH.
    pub fn is_implicit(&self, name: &str) -> bool {
        LOCAL_NAMES.contains(&name) && !self.hosts.contains_key(name)
    }

    fn own_variables(&self, host: &str) -> Map {
        self.hosts.get(host).cloned().unwrap_or_else(|| {
            if self.is_implicit(host) {
                map! { "ansible_connection" => "local" }
            } else {
                Map::new()
            }
        })
    }

    /// A group without a parent is a child of `all`.
    pub fn children(&self, group: &str) -> Vec<&str> {
        let with_parent =
            self.groups.iter().filter(|(parent, _)| *parent != ALL).flat_map(|(_, group)| &group.children);
        let with_parent: HashSet<_> = if group == ALL { with_parent.collect() } else { HashSet::new() };
        let own = self.groups.get(group).into_iter().flat_map(|group| &group.children);
        let orphans =
            self.groups.keys().take_while(|_| group == ALL).filter(|name| *name != ALL && !with_parent.contains(name));
        let ungrouped_first =
            (group == ALL).then_some(UNGROUPED).into_iter().chain(own.chain(orphans).map(String::as_str));
        ungrouped_first.collect::<IndexSet<_>>().into_iter().collect()
    }

    /// The group and all below it, level by level.
    fn descendants<'a>(&'a self, group: &'a str) -> IndexSet<&'a str> {
        let (mut found, mut next) = (IndexSet::from([group]), 0);
        while let Some(group) = found.get_index(next).copied() {
            found.extend(self.children(group));
            next += 1;
        }
        found
    }

    pub fn direct_hosts(&self, group: &str) -> Vec<&str> {
        if group != UNGROUPED {
            return self.groups.get(group).into_iter().flat_map(|group| &group.hosts).map(String::as_str).collect();
        }
        let named = self.groups.iter().filter(|(name, _)| ![ALL, UNGROUPED].contains(&name.as_str()));
        let grouped: HashSet<_> = named.flat_map(|(_, group)| &group.hosts).collect();
        self.hosts.keys().filter(|host| !grouped.contains(host)).map(String::as_str).collect()
    }

    pub fn hosts_of(&self, group: &str) -> Vec<String> {
        let hosts: IndexSet<_> =
            self.descendants(group).into_iter().flat_map(|group| self.direct_hosts(group)).collect();
        hosts.into_iter().map(str::to_owned).collect()
    }

    /// The groups that a host is in, other than `all`, in the order that their variables apply.
    pub fn groups_of(&self, host: &str) -> Vec<String> {
        let parents = |child: &str| {
            self.groups
                .iter()
                .filter(|(name, group)| *name != ALL && group.children.contains(child))
                .map(|(name, _)| name.as_str())
                .collect::<Vec<_>>()
        };
        let direct = self
            .groups
            .iter()
            .filter(|(name, group)| ![ALL, UNGROUPED].contains(&name.as_str()) && group.hosts.contains(host));
        let (mut found, mut next): (IndexSet<&str>, _) = (direct.map(|(name, _)| name.as_str()).collect(), 0);
        while let Some(group) = found.get_index(next).copied() {
            found.extend(parents(group));
            next += 1;
        }
        found.extend((found.is_empty() && self.hosts.contains_key(host)).then_some(UNGROUPED));
        let depth = |group: &str| {
            let above = |level: &Vec<&str>| {
                Some(
                    level
                        .iter()
                        .flat_map(|group| parents(group))
                        .collect::<IndexSet<_>>()
                        .into_iter()
                        .collect::<Vec<_>>(),
                )
                .filter(|level| !level.is_empty())
            };
            std::iter::successors(Some(parents(group)).filter(|level| !level.is_empty()), above).count()
        };
        let priority = |group: &str| {
            self.groups[group]
                .vars
                .get("ansible_group_priority")
                .and_then(rackwright_core::value::coerce::to_int)
                .unwrap_or(1)
        };
        found.sort_by_cached_key(|group| (depth(group), priority(group), *group));
        found.into_iter().map(str::to_owned).collect()
    }
}
