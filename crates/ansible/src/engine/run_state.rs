//! What lasts from a run's first play to its last.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_clients::Rehearsal;
use rackwright_core::event::{Event, Report, Turn};

use super::fact_cache::FactCache;
use super::host_states::HostStates;
use super::live_inventory::LiveInventory;
use super::options::Options;
use super::start_at::StartAt;
use crate::connection::ssh::Sessions;
use crate::inventory::Inventory;
use crate::modules::Change;
use crate::modules::job::Background;
use crate::playbook::Library;

/// Asked before each change, with the task that makes it.
pub type Approval<'a> = &'a (dyn Fn(&Change, &Report, Turn) -> Result<(), String> + Sync);

pub struct RunState<'a> {
    pub library: &'a Library,
    pub options: &'a Options,
    listener: &'a (dyn Fn(&Event<'_>) + Sync),
    pub approve: Option<Approval<'a>>,
    pub inventory: LiveInventory,
    pub hosts: HostStates,
    pub fact_cache: FactCache<'a>,
    pub start_at: StartAt,
    warned_of: Mutex<HashSet<String>>,
    pub sessions: Arc<Sessions>,
    pub jobs: Background,
    /// In a dry run: what the tasks so far would have written.
    pub rehearsal: Rehearsal,
}

impl<'a> RunState<'a> {
    pub fn new(
        library: &'a Library,
        options: &'a Options,
        inventory: Inventory,
        listener: &'a (dyn Fn(&Event<'_>) + Sync),
    ) -> Self {
        Self {
            library,
            options,
            listener,
            approve: None,
            inventory: LiveInventory::new(inventory),
            hosts: HostStates::default(),
            fact_cache: FactCache::new(&library.settings, options.mode),
            warned_of: Mutex::default(),
            start_at: StartAt::new(options.start_at.clone()),
            sessions: Arc::new(Sessions::for_forks(options.forks)),
            jobs: Background::default(),
            rehearsal: Rehearsal::default(),
        }
    }

    pub fn tell(&self, event: &Event<'_>) {
        (self.listener)(event);
    }

    pub fn warn(&self, message: &str) {
        self.tell(&Event::Warning(message));
    }

    pub fn warn_once(&self, message: &str) {
        if self.warned_of.lock().insert(message.to_owned()) {
            self.warn(message);
        }
    }

    /// Tells it only with at least so many `-v`.
    pub fn remark(&self, verbosity: u8, text: &str) {
        if self.options.verbosity >= verbosity {
            self.tell(&Event::Remark(text));
        }
    }

    /// To be called when more of the run follows.
    pub fn fail_written_off(&self) {
        let hosts = self.hosts.fail_written_off().join(", ");
        if !hosts.is_empty() {
            self.warn(&format!(
                "as in Ansible, these hosts now count as failed, after an include that could not be loaded or another \
                 host's fatal error: {hosts}"
            ));
        }
    }

    /// Counts a finished task for the recap, and tells of it.
    pub fn publish(&self, report: &Report) {
        self.hosts.with(&report.host, |host| host.tally.count(report));
        self.tell(&Event::Finished(report));
    }
}
