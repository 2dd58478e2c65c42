//! Hosts, groups and their variables.
//!
//! This file has the graph of groups. [`Inventory::load`] fills it, and [`Inventory::select`] picks hosts from it.

mod bridged;
mod ini;
mod kubernetes;
mod names;
mod pattern;
mod script;
mod sources;
mod variables;
mod yaml;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use indexmap::{IndexMap, IndexSet};
pub(crate) use kubernetes::ADDED_KINDS;
pub use kubernetes::{Found, HostKind, Options};
pub(crate) use pattern::terms_of;
use rackwright_core::value::{Dict, Map, Position, coerce};

/// The variable of a host that the inventory has no address for.
pub(crate) const UNREACHABLE_BECAUSE: &str = "rackwright_unreachable_because";
pub const ALL: &str = "all";
const UNGROUPED: &str = "ungrouped";
const PRIORITY: &str = "ansible_group_priority";
const LOCAL_NAMES: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub message: String,
    pub position: Option<Position>,
}

impl Error {
    fn new(message: impl ToString, position: Option<&Position>) -> Self {
        Self { message: message.to_string(), position: position.cloned() }
    }
}

#[derive(Clone, Default)]
pub struct Group {
    pub vars: Arc<Dict>,
    pub hosts: IndexSet<String>,
    pub children: IndexSet<String>,
    /// From `ansible_group_priority`, which is no variable of the hosts.
    priority: Option<i128>,
}

#[derive(Clone)]
pub struct Inventory {
    pub hosts: IndexMap<String, Map>,
    pub groups: IndexMap<String, Group>,
    /// What `groups` says, the other way round, so that a host's groups are found without going through all.
    groups_by_host: HashMap<String, IndexSet<String>>,
    parents_by_group: HashMap<String, IndexSet<String>>,
    /// The folders of the sources, where `group_vars` and `host_vars` may lie.
    folders: Vec<PathBuf>,
    /// What it was loaded from, with each path made absolute.
    pub(crate) sources: Vec<String>,
    /// The name under which a pattern first asked for the implicit localhost.
    implicit_name: OnceLock<String>,
}

impl Default for Inventory {
    fn default() -> Self {
        Self {
            hosts: IndexMap::new(),
            groups: [ALL, UNGROUPED].map(|name| (name.to_owned(), Group::default())).into(),
            groups_by_host: HashMap::new(),
            parents_by_group: HashMap::new(),
            folders: Vec::new(),
            sources: Vec::new(),
            implicit_name: OnceLock::new(),
        }
    }
}

impl Inventory {
    pub(crate) fn add_host(&mut self, name: &str, group: &str, vars: Map) {
        self.hosts.entry(name.to_owned()).or_default().extend(vars);
        self.group(group).hosts.insert(name.to_owned());
        self.groups_by_host.entry(name.to_owned()).or_default().insert(group.to_owned());
    }

    /// Makes the group if it is new.
    fn group(&mut self, name: &str) -> &mut Group {
        self.groups.entry(name.to_owned()).or_default()
    }

    fn group_vars(&mut self, name: &str) -> &mut Map {
        Arc::<Dict>::make_mut(&mut self.group(name).vars)
    }

    pub(crate) fn add_child(&mut self, parent: &str, child: &str) -> Result<(), String> {
        self.group(child);
        if child == ALL || self.descendants(child).contains(parent) {
            return Err(format!("making {child} a child of {parent} gives a circle of groups"));
        }
        self.group(parent).children.insert(child.to_owned());
        self.parents_by_group.entry(child.to_owned()).or_default().insert(parent.to_owned());
        Ok(())
    }

    /// Whether `name` is the implicit localhost, which is in no group and is reached without SSH.
    pub fn is_implicit(&self, name: &str) -> bool {
        LOCAL_NAMES.contains(&name) && !self.hosts.contains_key(name)
    }

    /// This machine's names all stand for one host: the inventory's first of such a name, or else the implicit one.
    pub(crate) fn name_for<'a>(&'a self, name: &'a str) -> &'a str {
        if !self.is_implicit(name) {
            return name;
        }
        let listed =
            LOCAL_NAMES.iter().filter_map(|local| self.hosts.get_full(*local)).min_by_key(|(index, ..)| *index);
        listed.map(|(_, host, _)| host).or(self.implicit_name.get()).map_or(name, String::as_str)
    }

    pub fn has(&self, host: &str) -> bool {
        self.hosts.contains_key(host) || self.is_implicit(host)
    }

    /// A group without a parent is a child of `all`.
    pub fn children(&self, group: &str) -> Vec<&str> {
        let own = self.groups.get(group).into_iter().flat_map(|group| &group.children).map(String::as_str);
        if group != ALL {
            return own.collect();
        }
        let others = self.groups.iter().filter(|(name, _)| *name != ALL);
        let with_parent: HashSet<_> = others.flat_map(|(_, group)| &group.children).collect();
        let orphans = self.groups.keys().filter(|name| *name != ALL && !with_parent.contains(name));
        let mut children = IndexSet::from([UNGROUPED]);
        children.extend(own);
        children.extend(orphans.map(String::as_str));
        children.into_iter().collect()
    }

    /// Other than `all`.
    fn parents(&self, child: &str) -> Vec<&str> {
        let parents = self.parents_by_group.get(child).into_iter().flatten();
        parents.map(String::as_str).filter(|name| *name != ALL).collect()
    }

    /// The group and all below it, level by level.
    fn descendants<'a>(&'a self, group: &'a str) -> IndexSet<&'a str> {
        reachable(IndexSet::from([group]), |group| self.children(group))
    }

    /// All but `all` and `ungrouped`.
    fn named_groups(&self) -> impl Iterator<Item = (&String, &Group)> {
        self.groups.iter().filter(|(name, _)| *name != ALL && *name != UNGROUPED)
    }

    pub fn direct_hosts(&self, group: &str) -> Vec<&str> {
        if group != UNGROUPED {
            return self.groups.get(group).into_iter().flat_map(|group| &group.hosts).map(String::as_str).collect();
        }
        let grouped: HashSet<_> = self.named_groups().flat_map(|(_, group)| &group.hosts).collect();
        let listed_first: IndexSet<_> = self.groups[UNGROUPED].hosts.iter().chain(self.hosts.keys()).collect();
        listed_first.into_iter().filter(|host| !grouped.contains(host)).map(String::as_str).collect()
    }

    pub fn hosts_of(&self, group: &str) -> Vec<String> {
        let hosts: IndexSet<_> =
            self.descendants(group).into_iter().flat_map(|group| self.direct_hosts(group)).collect();
        hosts.into_iter().map(str::to_owned).collect()
    }

    /// The groups that a host is in, other than `all`, in the order that their variables apply.
    pub fn groups_of(&self, host: &str) -> Vec<String> {
        let direct = self.groups_by_host.get(host).into_iter().flatten().map(String::as_str);
        let named = direct.filter(|name| ![ALL, UNGROUPED].contains(name));
        let mut found = reachable(named.collect(), |group| self.parents(group));
        if found.is_empty() && self.hosts.contains_key(host) {
            found.insert(UNGROUPED);
        }
        found.sort_by_cached_key(|group| (self.depth(group), self.priority(group), *group));
        found.into_iter().map(str::to_owned).collect()
    }

    /// The length of the longest chain of parents.
    fn depth(&self, group: &str) -> usize {
        let mut depth = 0;
        let mut level = IndexSet::<&str>::from_iter(self.parents(group));
        while !level.is_empty() {
            depth += 1;
            level = level.iter().flat_map(|group| self.parents(group)).collect();
        }
        depth
    }

    fn priority(&self, group: &str) -> i128 {
        self.groups[group].priority.unwrap_or(1)
    }

    fn take_priorities(&mut self) {
        for group in self.groups.values_mut().filter(|group| group.vars.contains_key(PRIORITY)) {
            let given = Arc::<Dict>::make_mut(&mut group.vars).shift_remove(PRIORITY);
            group.priority = given.as_ref().and_then(coerce::to_int);
        }
    }
}

/// The groups of `found` and all that `neighbours` leads to from them, the nearest first.
fn reachable<'a>(mut found: IndexSet<&'a str>, neighbours: impl Fn(&str) -> Vec<&'a str>) -> IndexSet<&'a str> {
    let mut next = 0;
    while let Some(group) = found.get_index(next).copied() {
        found.extend(neighbours(group));
        next += 1;
    }
    found
}
