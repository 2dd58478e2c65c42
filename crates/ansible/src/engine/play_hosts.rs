//! A play's hosts, and which of them are still in it.

use std::collections::HashSet;

use parking_lot::Mutex;

use super::host_states::{HostState, HostStates};

pub struct PlayHosts<'a> {
    states: &'a HostStates,
    /// Those of all batches, in the inventory's order. `add_host` adds to them.
    all: Mutex<Vec<String>>,
    /// In the play's order, with those that an earlier play has lost.
    pub of_batch: Vec<String>,
    lost_before: HashSet<String>,
    /// Those that `ansible_play_hosts` leaves out.
    unlisted: Mutex<HashSet<String>>,
}

impl<'a> PlayHosts<'a> {
    pub fn new(states: &'a HostStates, all: &[String], of_batch: &[String]) -> Self {
        let lost_before: HashSet<_> = all.iter().filter(|host| states.is_lost(host)).cloned().collect();
        Self {
            states,
            all: Mutex::new(all.to_vec()),
            of_batch: of_batch.to_vec(),
            unlisted: Mutex::new(lost_before.clone()),
            lost_before,
        }
    }

    pub fn all(&self) -> Vec<String> {
        self.all.lock().clone()
    }

    pub fn add(&self, host: &String) {
        let mut all = self.all.lock();
        if !all.contains(host) {
            all.push(host.clone());
        }
    }

    /// Those that the batch starts with.
    pub fn starting(&self) -> Vec<String> {
        self.of_batch.iter().filter(|host| !self.lost_before.contains(*host)).cloned().collect()
    }

    pub fn listed_among(&self, hosts: &[String]) -> Vec<String> {
        let unlisted = self.unlisted.lock();
        hosts.iter().filter(|host| !unlisted.contains(*host)).cloned().collect()
    }

    pub fn unlist(&self, host: &str) {
        self.unlisted.lock().insert(host.to_owned());
    }

    /// Each of `hosts` once, in the batch's order.
    pub fn in_order(&self, hosts: Vec<String>) -> Vec<String> {
        let hosts: HashSet<_> = hosts.into_iter().collect();
        self.of_batch.iter().filter(|host| hosts.contains(*host)).cloned().collect()
    }

    pub fn fail(&self, host: &str) {
        self.unlist(host);
        self.states.with(host, |host| host.has_failed = true);
    }

    pub fn write_off(&self, host: &str) {
        self.unlist(host);
        self.states.with(host, |host| host.is_written_off = true);
    }

    pub fn lose_contact(&self, host: &str) {
        self.unlist(host);
        self.states.with(host, |host| host.is_unreachable = true);
    }

    /// Gives the hosts that were unreachable.
    pub fn clear_errors(&self) -> Vec<String> {
        let clear = |host: &mut HostState| {
            host.has_failed = false;
            host.is_written_off = false;
            std::mem::take(&mut host.is_unreachable)
        };
        self.of_batch.iter().filter(|host| self.states.with(host, clear)).cloned().collect()
    }

    fn count_starting(&self, test: fn(&HostState) -> bool) -> usize {
        self.starting().iter().filter(|host| self.states.with(host, |host| test(host))).count()
    }

    fn lost_here(&self) -> usize {
        self.count_starting(|host| host.has_failed || host.is_written_off || host.is_unreachable)
    }

    /// As in Ansible, this is never so if an earlier play has lost one of its hosts.
    pub fn has_lost_whole_batch(&self) -> bool {
        self.lost_here() == self.of_batch.len()
    }

    pub fn has_lost_all_starting(&self) -> bool {
        self.lost_here() == self.starting().len()
    }

    /// As in Ansible, an unreachable host has not failed.
    pub fn failed_share(&self) -> f64 {
        self.count_starting(|host| host.has_failed || host.is_written_off) as f64 / self.of_batch.len() as f64
    }
}
