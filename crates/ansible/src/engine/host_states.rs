//! What a run has learnt about each host, and how the host has fared.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use parking_lot::{Mutex, RwLock};
use rackwright_core::event::Tally;
use rackwright_core::value::Map;

use super::facts::GATHERED;
use crate::layers::Layers;

#[derive(Default)]
pub struct HostState {
    pub tally: Tally,
    pub has_failed: bool,
    pub is_unreachable: bool,
    /// It takes part in no later batch, even if it is rescued. Ansible does so with a host whose include could not be
    /// loaded, and with one that failed for another's fault.
    pub is_written_off: bool,
    /// From `set_fact` and `register`.
    pub set: Map,
    /// From `include_vars`.
    pub included: Layers,
    /// Under the names that their modules gave them.
    pub facts: Map,
}

impl HostState {
    /// By `setup` or `gather_facts`, without a filter.
    pub fn has_setup_facts(&self) -> bool {
        self.facts.contains_key("module_setup")
    }

    /// By `gather_facts`, even with a filter. Only this spares a host `gathering = smart`.
    pub fn has_gathered_facts(&self) -> bool {
        self.facts.contains_key(GATHERED)
    }
}

/// Each host has a lock of its own, so that hosts do not wait for each other to look up a variable.
#[derive(Default)]
pub struct HostStates {
    hosts: RwLock<HashMap<String, Arc<Mutex<HostState>>>>,
    /// Since [`Self::fail_written_off`] last ran.
    written_off: Mutex<BTreeSet<String>>,
}

impl HostStates {
    /// `work` runs under the host's lock, so it must not render a template.
    pub fn with<T>(&self, name: &str, work: impl FnOnce(&mut HostState) -> T) -> T {
        let known = self.hosts.read().get(name).cloned();
        let host = known.unwrap_or_else(|| self.hosts.write().entry(name.to_owned()).or_default().clone());
        work(&mut host.lock())
    }

    pub fn write_off(&self, name: &str) {
        self.with(name, |host| host.is_written_off = true);
        self.written_off.lock().insert(name.to_owned());
    }

    /// Whether the host has failed or is unreachable.
    pub fn is_lost(&self, name: &str) -> bool {
        self.with(name, |host| host.has_failed || host.is_unreachable)
    }

    /// Marks the hosts that were written off as failed, and gives those that had not failed anyway.
    pub fn fail_written_off(&self) -> Vec<String> {
        let fail = |host: &mut HostState| {
            let fails_now = std::mem::take(&mut host.is_written_off) && !host.has_failed && !host.is_unreachable;
            host.has_failed |= fails_now;
            fails_now
        };
        let names = std::mem::take(&mut *self.written_off.lock());
        names.into_iter().filter(|name| self.with(name, fail)).collect()
    }

    pub fn any(&self, test: fn(&HostState) -> bool) -> bool {
        self.hosts.read().values().any(|host| test(&host.lock()))
    }

    /// Of the hosts that had a task.
    pub fn tallies(&self) -> BTreeMap<String, Tally> {
        let hosts = self.hosts.read();
        let tallies = hosts.iter().map(|(name, host)| (name.clone(), host.lock().tally));
        tallies.filter(|(_, tally)| *tally != Tally::default()).collect()
    }
}
