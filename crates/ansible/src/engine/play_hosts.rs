//! A play's hosts, and which of them are still in it.

use std::collections::{HashMap, HashSet};

use indexmap::IndexSet;
use parking_lot::Mutex;
use rackwright_core::value::Value;

use super::host_states::{HostState, HostStates};
use super::roster::Roster;

pub struct PlayHosts<'a> {
    states: &'a HostStates,
    roster: &'a Roster,
    /// In the play's order, with those that an earlier play has lost.
    pub of_batch: &'a [String],
    places_in_batch: HashMap<&'a str, usize>,
    changes: Mutex<Changes>,
}

/// What the batch has done to the roster.
#[derive(Default)]
struct Changes {
    /// By `add_host`.
    added: IndexSet<String>,
    /// Those that `ansible_play_hosts` now leaves out.
    unlisted: HashSet<String>,
    lists: Lists,
}

/// Every host may read these, so each is kept until the next change.
#[derive(Default)]
struct Lists {
    all: Option<Value>,
    listed: Option<Value>,
    listed_of_batch: Option<Value>,
}

impl<'a> PlayHosts<'a> {
    pub fn new(states: &'a HostStates, roster: &'a Roster, of_batch: &'a [String]) -> Self {
        let places_in_batch = of_batch.iter().map(String::as_str).zip(0..).collect();
        Self { states, roster, of_batch, places_in_batch, changes: Mutex::default() }
    }

    /// `ansible_play_hosts_all`.
    pub fn all(&self) -> Value {
        let Changes { added, lists, .. } = &mut *self.changes.lock();
        if added.is_empty() {
            return self.roster.all();
        }
        lists.all.get_or_insert_with(|| self.roster.hosts.iter().chain(added.iter()).collect()).clone()
    }

    /// `ansible_play_hosts`.
    pub fn listed(&self) -> Value {
        let Changes { added, unlisted, lists } = &mut *self.changes.lock();
        if added.is_empty() && unlisted.is_empty() {
            return self.roster.listed();
        }
        let all = self.roster.hosts.iter().chain(added.iter());
        lists.listed.get_or_insert_with(|| self.listed_among(all, unlisted)).clone()
    }

    /// `ansible_play_batch`.
    pub fn listed_of_batch(&self) -> Value {
        let Changes { unlisted, lists, .. } = &mut *self.changes.lock();
        lists.listed_of_batch.get_or_insert_with(|| self.listed_among(self.of_batch.iter(), unlisted)).clone()
    }

    /// `ansible_current_hosts`, which unlike `ansible_play_batch` keeps a host that `end_host` has ended.
    pub fn current(&self) -> Value {
        self.of_batch_where(|host| !host.has_failed && !host.is_written_off && !host.is_unreachable)
    }

    /// `ansible_failed_hosts`.
    pub fn failed(&self) -> Value {
        self.of_batch_where(|host| host.has_failed || host.is_written_off)
    }

    fn of_batch_where(&self, test: fn(&HostState) -> bool) -> Value {
        self.starting().into_iter().filter(|host| self.states.with(host, |host| test(host))).collect()
    }

    fn listed_among<'h>(&self, hosts: impl Iterator<Item = &'h String>, unlisted: &HashSet<String>) -> Value {
        hosts.filter(|host| !self.roster.is_lost(host) && !unlisted.contains(*host)).collect()
    }

    pub fn add(&self, host: &str) {
        let mut changes = self.changes.lock();
        if !self.roster.hosts.contains(host) && changes.added.insert(host.to_owned()) {
            changes.lists = Lists::default();
        }
    }

    pub fn unlist(&self, host: &str) {
        let mut changes = self.changes.lock();
        if changes.unlisted.insert(host.to_owned()) {
            changes.lists = Lists::default();
        }
    }

    /// Those that the batch starts with.
    pub fn starting(&self) -> Vec<String> {
        self.of_batch.iter().filter(|host| !self.roster.is_lost(host)).cloned().collect()
    }

    /// Each of `hosts` once, in the batch's order.
    pub fn in_order(&self, mut hosts: Vec<String>) -> Vec<String> {
        hosts.retain(|host| self.places_in_batch.contains_key(host.as_str()));
        hosts.sort_by_cached_key(|host| self.places_in_batch[host.as_str()]);
        hosts.dedup();
        hosts
    }

    pub fn fail(&self, host: &str) {
        self.unlist(host);
        self.states.with(host, |host| host.has_failed = true);
    }

    pub fn write_off(&self, host: &str) {
        self.unlist(host);
        self.states.write_off(host);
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
