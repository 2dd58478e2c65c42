//! What a run has learnt about each host, and how the host has fared.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use rackwright_core::event::Tally;
use rackwright_core::value::Map;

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
    pub included: Map,
    /// Under the names that their modules gave them.
    pub facts: Map,
}

impl HostState {
    pub fn has_gathered_facts(&self) -> bool {
        self.facts.contains_key("module_setup")
    }
}

#[derive(Default)]
pub struct HostStates(Mutex<HashMap<String, HostState>>);

impl HostStates {
    /// `work` runs under the lock of all hosts, so it must not render a template.
    pub fn with<T>(&self, name: &str, work: impl FnOnce(&mut HostState) -> T) -> T {
        let mut hosts = self.0.lock();
        match hosts.get_mut(name) {
            Some(host) => work(host),
            None => work(hosts.entry(name.to_owned()).or_default()),
        }
    }

    /// Whether the host has failed or is unreachable.
    pub fn is_lost(&self, name: &str) -> bool {
        self.with(name, |host| host.has_failed || host.is_unreachable)
    }

    /// Marks the hosts that were written off as failed, and gives those that had not failed anyway.
    pub fn fail_written_off(&self) -> Vec<String> {
        let mut names = Vec::new();
        for (name, host) in self.0.lock().iter_mut() {
            if std::mem::take(&mut host.is_written_off) && !host.has_failed && !host.is_unreachable {
                host.has_failed = true;
                names.push(name.clone());
            }
        }
        names.sort();
        names
    }

    pub fn any(&self, test: fn(&HostState) -> bool) -> bool {
        self.0.lock().values().any(test)
    }

    /// Of the hosts that had a task.
    pub fn tallies(&self) -> BTreeMap<String, Tally> {
        let hosts = self.0.lock();
        let counted = hosts.iter().filter(|(_, host)| host.tally != Tally::default());
        counted.map(|(name, host)| (name.clone(), host.tally)).collect()
    }
}
