//! The inventory during a run: tasks add to it, and what is worked out from it is kept until they do.

use std::collections::{BTreeSet, HashMap};
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock, RwLockReadGuard};
use rackwright_core::value::{Map, MapExt, Value, map};

use crate::inventory::{ALL, Inventory};
use crate::layers::Layers;
use crate::playbook::{Library, Problem};

pub struct LiveInventory {
    inventory: RwLock<Inventory>,
    derived: RwLock<Derived>,
    /// What tasks have added, which outlasts a refresh.
    additions: Mutex<Vec<Addition>>,
}

/// A host with the groups that it joins, the parents of those, and more variables.
pub struct Addition {
    pub host: String,
    pub groups: Vec<String>,
    pub parents: Vec<String>,
    pub variables: Map,
    /// By `add_host`. Otherwise it goes away with its host.
    pub makes_host: bool,
}

#[derive(Default)]
struct Derived {
    /// By host, then by playbook folder.
    variables: HashMap<String, HashMap<PathBuf, Arc<Layers>>>,
    groups: Option<Value>,
}

impl LiveInventory {
    pub fn new(inventory: Inventory) -> Self {
        Self { inventory: RwLock::new(inventory), derived: RwLock::default(), additions: Mutex::default() }
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Inventory> {
        self.inventory.read()
    }

    pub fn variables(&self, host: &str, playbook_dir: &Path, library: &Library) -> Result<Arc<Layers>, Problem> {
        if let Some(known) = self.derived.read().variables.get(host).and_then(|of_host| of_host.get(playbook_dir)) {
            return Ok(known.clone());
        }
        let inventory = self.read();
        let read = |path: &Path| library.variables(path, None);
        let mut variables = inventory.set_at_groups_of(host, Some(playbook_dir), &read)?;
        // The host's names outrank what its groups say, and nothing else.
        variables.add(Arc::new(names_of(host, &inventory).into()));
        variables.add_all(inventory.set_at_host(host, Some(playbook_dir), &read)?);
        let variables = Arc::new(variables);
        let mut derived = self.derived.write();
        derived.variables.entry(host.to_owned()).or_default().insert(playbook_dir.to_owned(), variables.clone());
        Ok(variables)
    }

    /// The variable `groups`.
    pub fn groups(&self) -> Value {
        if let Some(known) = &self.derived.read().groups {
            return known.clone();
        }
        let inventory = self.read();
        let groups: Map = inventory.groups.keys().map(|name| (name.into(), inventory.hosts_of(name).into())).collect();
        self.derived.write().groups.insert(groups.into()).clone()
    }

    /// Reads the sources again.
    pub fn refresh(&self, library: &Library) -> Result<(), Problem> {
        let sources = self.read().sources.clone();
        let fresh = Inventory::load(&sources, &library.surroundings);
        *self.inventory.write() = fresh.map_err(|error| Problem::missing(error.message, error.position.as_ref()))?;
        *self.derived.write() = Derived::default();
        for addition in self.additions.lock().iter() {
            if addition.makes_host || self.read().hosts.contains_key(&addition.host) {
                self.apply(addition).map_err(|why| Problem::missing(why, None))?;
            }
        }
        Ok(())
    }

    /// Says whether that changed anything for the host.
    pub fn add(&self, addition: Addition) -> Result<bool, String> {
        let has_changed = self.apply(&addition)?;
        self.additions.lock().push(addition);
        Ok(has_changed)
    }

    fn apply(&self, addition: &Addition) -> Result<bool, String> {
        let Addition { host, groups, parents, variables, .. } = addition;
        let mut inventory = self.inventory.write();
        let variables_before = inventory.hosts.get(host).cloned();
        let groups_before = inventory.groups_of(host);
        if variables_before.is_none() {
            let mut first = map! { "inventory_file" => Value::Null, "inventory_dir" => Value::Null };
            if inventory.is_implicit(host) {
                first.set("ansible_connection", "local");
            }
            inventory.add_host(host, ALL, first);
        }
        inventory.hosts[host].extend(variables.clone());
        for group in groups {
            inventory.add_host(host, group, Map::new());
        }
        for group in groups {
            for parent in parents {
                inventory.add_child(parent, group)?;
            }
        }
        let has_changed =
            variables_before.as_ref() != inventory.hosts.get(host) || groups_before != inventory.groups_of(host);
        drop(inventory);

        let mut derived = self.derived.write();
        derived.groups = None;
        // A group's new parent reaches all of its hosts.
        if parents.iter().any(|parent| parent != ALL) {
            derived.variables.clear();
        }
        derived.variables.remove(host);
        Ok(has_changed)
    }
}

fn names_of(host: &str, inventory: &Inventory) -> Map {
    let short_name = if host.parse::<IpAddr>().is_ok() { Some(host) } else { host.split('.').next() };
    let groups: Value = BTreeSet::from_iter(inventory.groups_of(host)).into_iter().collect();
    map! { "inventory_hostname" => host, "inventory_hostname_short" => short_name, "group_names" => groups }
}
