//! A play's hosts as each of its batches finds them. The batches share it, so a batch costs only its own size.

use std::collections::HashSet;
use std::sync::{LazyLock, OnceLock};

use indexmap::IndexSet;
use rackwright_core::value::Value;

use super::host_states::HostStates;

pub struct Roster {
    /// In the inventory's order.
    pub hosts: IndexSet<String>,
    lost: HashSet<String>,
    all: Value,
    listed: OnceLock<Value>,
}

impl Roster {
    pub fn of(hosts: &[String]) -> Self {
        Self {
            hosts: hosts.iter().cloned().collect(),
            lost: HashSet::new(),
            all: hosts.iter().collect(),
            listed: OnceLock::new(),
        }
    }

    pub fn empty() -> &'static Self {
        static EMPTY: LazyLock<Roster> = LazyLock::new(|| Roster::of(&[]));
        &EMPTY
    }

    /// Notes which of `hosts` have failed or are unreachable by now.
    pub fn take_stock(&mut self, hosts: &[String], states: &HostStates) {
        for host in hosts {
            let has_changed =
                if states.is_lost(host) { self.lost.insert(host.clone()) } else { self.lost.remove(host) };
            if has_changed {
                self.listed.take();
            }
        }
    }

    pub fn is_lost(&self, host: &str) -> bool {
        self.lost.contains(host)
    }

    pub fn all(&self) -> Value {
        self.all.clone()
    }

    /// Those that are not lost.
    pub fn listed(&self) -> Value {
        self.listed.get_or_init(|| self.hosts.iter().filter(|host| !self.is_lost(host)).collect()).clone()
    }
}
