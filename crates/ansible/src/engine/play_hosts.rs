//! A play's hosts, and which of them are still in it.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::host_states::HostStates;

pub struct PlayHosts<'a> {
    states: &'a HostStates,
    pub all: Vec<String>,
    /// Those that the current batch started with.
    pub of_batch: Vec<String>,
    /// Those that have left the play without failing.
    ended: Mutex<HashSet<String>>,
}

impl<'a> PlayHosts<'a> {
    /// The batch starts without the hosts that an earlier play has lost.
    pub fn new(states: &'a HostStates, all: &[String], of_batch: &[String]) -> Self {
        let of_batch = of_batch.iter().filter(|host| !states.is_lost(host)).cloned().collect();
        Self { states, all: all.to_vec(), of_batch, ended: Mutex::default() }
    }

    fn is_alive(&self, host: &str) -> bool {
        !self.states.is_lost(host) && !self.ended.lock().contains(host)
    }

    pub fn alive_among<'h>(&self, hosts: &'h [String]) -> impl Iterator<Item = &'h String> {
        hosts.iter().filter(|host| self.is_alive(host))
    }

    /// Each of `hosts` once, in the batch's order.
    pub fn in_order(&self, hosts: Vec<String>) -> Vec<String> {
        let hosts: HashSet<_> = hosts.into_iter().collect();
        self.of_batch.iter().filter(|host| hosts.contains(*host)).cloned().collect()
    }

    pub fn end(&self, hosts: impl IntoIterator<Item = String>) {
        self.ended.lock().extend(hosts);
    }

    /// The lost hosts come back for the next play, not for the rest of this one.
    pub fn clear_errors(&self) {
        for name in &self.all {
            if !self.is_alive(name) {
                self.ended.lock().insert(name.clone());
            }
            self.states.with(name, |host| {
                host.has_failed = false;
                host.is_unreachable = false;
            });
        }
    }

    pub fn is_whole_batch_lost(&self) -> bool {
        !self.of_batch.is_empty() && self.of_batch.iter().all(|host| self.states.is_lost(host))
    }

    pub fn lost_percentage(&self) -> f64 {
        let lost = self.of_batch.iter().filter(|host| self.states.is_lost(host)).count();
        lost as f64 * 100.0 / self.of_batch.len() as f64
    }
}
