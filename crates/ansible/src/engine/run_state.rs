//! What lasts from a run's first play to its last.

use std::sync::Arc;

use rackwright_clients::Rehearsal;
use rackwright_core::event::{Event, Report, Turn};
use rackwright_core::value::Map;

use super::host_states::HostStates;
use super::live_inventory::LiveInventory;
use super::options::Options;
use super::start_at::StartAt;
use crate::connection::ssh::Sessions;
use crate::inventory::Inventory;
use crate::modules::job::Background;
use crate::modules::{Change, Effect};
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
    pub start_at: StartAt,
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
            start_at: StartAt::new(options.start_at.clone()),
            sessions: Arc::default(),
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

    /// Counts a finished task for the recap, and tells of it.
    pub fn publish(&self, report: &Report) {
        self.hosts.with(&report.host, |host| host.tally.count(report));
        self.tell(&Event::Finished(report));
    }

    /// Carries out what a module asked for, and says whether the inventory changed.
    pub fn take_effect(&self, host: &str, effect: &Effect) -> Result<bool, String> {
        match effect {
            Effect::SetFacts(facts) => self.hosts.with(host, |host| host.set.extend(facts.clone())),
            Effect::IncludeVars(variables) => self.hosts.with(host, |host| host.included.extend(variables.clone())),
            Effect::GatheredFacts(facts) => self.hosts.with(host, |host| {
                for (name, fact) in facts {
                    host.facts.insert(name.to_string().trim_start_matches("ansible_").into(), fact.clone());
                    if !name.to_string().starts_with("ansible_") {
                        host.plain_facts.insert(name.clone(), fact.clone());
                    }
                }
            }),
            Effect::AddHost { name, groups, variables } => return self.inventory.join(name, groups, &[], variables),
            Effect::JoinGroup { group, parents } => {
                return self.inventory.join(host, std::slice::from_ref(group), parents, &Map::new());
            }
            Effect::Warning(message) => self.warn(message),
            Effect::Changed(_)
            | Effect::Deferred(_)
            | Effect::Hole(_)
            | Effect::Unverified(_)
            | Effect::NestedPlan(_) => {}
        }
        Ok(false)
    }
}
