//! Failures that reach from one host to the others of its batch.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::progress::Progress;
use crate::engine::frame::{Frame, Part};
use crate::engine::play_hosts::PlayHosts;

pub struct Failures<'a> {
    hosts: &'a PlayHosts<'a>,
    /// Those that have to fail, wherever they are waiting.
    doomed: Mutex<HashSet<String>>,
    /// By `meta: clear_host_errors`, since they last failed.
    forgiven: Mutex<HashSet<String>>,
    /// `any_errors_fatal` has met an error.
    was_fatal: AtomicBool,
}

impl<'a> Failures<'a> {
    pub fn new(hosts: &'a PlayHosts<'a>) -> Self {
        Self { hosts, doomed: Mutex::default(), forgiven: Mutex::default(), was_fatal: AtomicBool::new(false) }
    }

    /// Adds the host to the failed ones. That is final unless a `rescue` stands around `frame`.
    pub fn fail(&self, host: &str, frame: &Frame, progress: &mut Progress) {
        self.forgiven.lock().remove(host);
        if !frame.is_in(Part::Rescuable) {
            self.hosts.fail(host);
        }
        progress.failed.push(host.to_owned());
    }

    /// Makes all hosts fail but the `culprits`, which have already.
    pub fn spread(&self, culprits: &[String], is_fatal: bool) {
        self.was_fatal.fetch_or(is_fatal, Ordering::Relaxed);
        let culprits: HashSet<_> = culprits.iter().collect();
        for host in self.hosts.starting().into_iter().filter(|host| !culprits.contains(host)) {
            if is_fatal {
                self.hosts.write_off(&host);
            }
            self.doomed.lock().insert(host);
        }
    }

    /// Fails those of the living hosts that a failure has spread to.
    pub fn catch_up(&self, progress: &mut Progress, frame: &Frame) {
        let doomed = progress.take_alive_if(|host| self.doomed.lock().remove(host));
        for host in doomed {
            self.fail(&host, frame, progress);
        }
    }

    /// A host that has failed by itself does not fail again on its way into `rescue` or `always`.
    pub fn spare(&self, failed: &[String]) {
        let mut doomed = self.doomed.lock();
        for host in failed {
            doomed.remove(host);
        }
    }

    /// Gives the hosts that were unreachable.
    pub fn forgive_all(&self) -> Vec<String> {
        self.doomed.lock().clear();
        self.forgiven.lock().extend(self.hosts.of_batch.iter().cloned());
        self.hosts.clear_errors()
    }

    pub fn is_forgiven(&self, host: &str) -> bool {
        self.forgiven.lock().contains(host)
    }

    pub fn have_ended_run(&self) -> bool {
        let was_fatal = self.was_fatal.load(Ordering::Relaxed);
        self.hosts.has_lost_whole_batch() || (was_fatal && self.hosts.has_lost_all_starting())
    }
}
