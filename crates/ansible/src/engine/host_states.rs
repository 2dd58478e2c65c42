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
    /// From `set_fact` and `register`.
    pub set: Map,
    /// From `include_vars`.
    pub included: Map,
    /// Without the prefix `ansible_`.
    pub facts: Map,
    /// The facts that never had the prefix, such as `packages`. They are variables under that name.
    pub plain_facts: Map,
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
