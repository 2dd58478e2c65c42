//! What changes while a run goes on.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use rackwright_core::value::{Map, Value};

use super::handlers::Handler;
use super::{Engine, Tally};
use crate::inventory::ALL;
use crate::modules::Effect;
use crate::playbook::{Problem, Role};

#[derive(Default)]
pub struct State {
    pub hosts: HashMap<String, Host>,
    /// `--start-at-task` has not been reached.
    pub awaits_start: bool,
    /// By host and playbook folder.
    inventory_variables: HashMap<(String, PathBuf), Arc<Map>>,
    groups: Option<Value>,
}

#[derive(Default)]
pub struct Host {
    pub tally: Tally,
    pub has_failed: bool,
    pub is_unreachable: bool,
    /// From `set_fact` and `register`.
    pub set: Map,
    pub included: Map,
    /// Without the prefix `ansible_`.
    pub facts: Map,
}

/// What lasts for one batch of one play.
#[derive(Default)]
pub struct Batch {
    pub handlers: Vec<Handler>,
    pub notified: HashMap<String, BTreeSet<usize>>,
    /// The roles whose variables every task sees.
    pub public_roles: Vec<Arc<Role>>,
    /// Each host with each identity of a role that has run on it.
    pub completed_roles: HashSet<(String, String)>,
    pub ended_hosts: HashSet<String>,
    pub vars_files: HashMap<String, Arc<Map>>,
    pub stop: Option<Stop>,
}

#[derive(Clone)]
pub enum Stop {
    EndBatch,
    EndPlay,
    /// `any_errors_fatal` or `max_fail_percentage`: only `always` sections still run.
    Fatal,
    Problem(Problem),
}

impl Engine<'_> {
    pub(super) fn with_host<T>(&self, name: &str, work: impl FnOnce(&mut Host) -> T) -> T {
        let mut state = self.state.lock();
        match state.hosts.get_mut(name) {
            Some(host) => work(host),
            None => work(state.hosts.entry(name.to_owned()).or_default()),
        }
    }

    pub(super) fn inventory_variables(&self, host: &str, playbook_dir: &std::path::Path) -> Result<Arc<Map>, Problem> {
        let key = (host.to_owned(), playbook_dir.to_owned());
        if let Some(known) = self.state.lock().inventory_variables.get(&key) {
            return Ok(known.clone());
        }
        let variables = Arc::new(
            self.inventory.read().variables(host, Some(playbook_dir), &|path| self.library.variables(path, None))?,
        );
        self.state.lock().inventory_variables.insert(key, variables.clone());
        Ok(variables)
    }

    /// The variable `groups`.
    pub(super) fn groups(&self) -> Value {
        if let Some(known) = &self.state.lock().groups {
            return known.clone();
        }
        let inventory = self.inventory.read();
        let groups: Map = inventory.groups.keys().map(|name| (name.into(), inventory.hosts_of(name).into())).collect();
        self.state.lock().groups.insert(groups.into()).clone()
    }

    /// Carries out what a module asked for, and says whether the inventory changed.
    pub(super) fn take_effect(&self, host: &str, effect: &Effect) -> Result<bool, String> {
        match effect {
            Effect::SetFacts(facts) => self.with_host(host, |host| host.set.extend(facts.clone())),
            Effect::IncludeVars(variables) => self.with_host(host, |host| host.included.extend(variables.clone())),
            Effect::GatheredFacts(facts) => {
                let bare = facts
                    .iter()
                    .map(|(name, fact)| (name.to_string().trim_start_matches("ansible_").into(), fact.clone()));
                self.with_host(host, |host| host.facts.extend(bare));
            }
            Effect::AddHost { name, groups, variables } => return self.join(name, groups, &[], variables),
            Effect::JoinGroup { group, parents } => {
                return self.join(host, std::slice::from_ref(group), parents, &Map::new());
            }
            Effect::Warning(message) => self.warn(message),
            Effect::Changed(_) | Effect::Deferred(_) | Effect::Hole(_) | Effect::NestedPlan(_) => {}
        }
        Ok(false)
    }

    fn join(&self, host: &str, groups: &[String], parents: &[String], variables: &Map) -> Result<bool, String> {
        let changed = {
            let mut inventory = self.inventory.write();
            let before = (inventory.hosts.get(host).cloned(), inventory.groups_of(host));
            if inventory.is_implicit(host) {
                inventory.add_host(host, ALL, rackwright_core::value::map! { "ansible_connection" => "local" });
            }
            groups
                .iter()
                .map(String::as_str)
                .chain([ALL])
                .for_each(|group| inventory.add_host(host, group, variables.clone()));
            groups
                .iter()
                .try_for_each(|group| parents.iter().try_for_each(|parent| inventory.add_child(parent, group)))?;
            before != (inventory.hosts.get(host).cloned(), inventory.groups_of(host))
        };
        let mut state = self.state.lock();
        state.groups = None;
        state.inventory_variables.retain(|(own, _), _| own != host);
        Ok(changed)
    }
}
