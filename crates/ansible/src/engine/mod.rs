//! Runs plays, and tells what happens as a stream of [`Event`]s.

mod connections;
mod frame;
mod handlers;
mod include;
mod invoke;
mod meta;
mod play;
pub mod preflight;
mod state;
mod steps;
mod task;
mod variables;

pub use frame::{Frame, TagFilter};
use parking_lot::{Mutex, RwLock};
use rackwright_clients::Rehearsal;
use rackwright_core::event::{Event, Note, Report, Status, Tally, Turn};
use rackwright_core::value::Map;

use crate::inventory::Inventory;
use crate::modules::{Change, Mode};
use crate::playbook::{Library, Play, Problem};

pub struct Options {
    pub mode: Mode,
    pub diff: bool,
    pub verbosity: u8,
    pub forks: usize,
    pub tags: TagFilter,
    pub limit: Option<String>,
    pub start_at: Option<String>,
    pub force_handlers: bool,
    /// What the command line says about connections, as `ansible_*` variables. Everything else outranks it.
    pub connection_defaults: Map,
}

/// Asked before each change, with the task that makes it.
pub type Approval<'a> = &'a (dyn Fn(&Change, &Report, Turn) -> Result<(), String> + Sync);

pub struct Engine<'a> {
    library: &'a Library,
    options: &'a Options,
    listener: &'a (dyn Fn(&Event<'_>) + Sync),
    approve: Option<Approval<'a>>,
    inventory: RwLock<Inventory>,
    state: Mutex<state::State>,
    sessions: std::sync::Arc<crate::connection::ssh::Sessions>,
    rehearsal: Rehearsal,
}

pub struct Outcome {
    pub any_failed: bool,
    pub any_unreachable: bool,
}

impl<'a> Engine<'a> {
    pub fn new(
        library: &'a Library,
        options: &'a Options,
        inventory: Inventory,
        listener: &'a (dyn Fn(&Event<'_>) + Sync),
    ) -> Self {
        let (inventory, state) = (RwLock::new(inventory), Mutex::default());
        Self {
            library,
            options,
            listener,
            approve: None,
            inventory,
            state,
            sessions: Default::default(),
            rehearsal: Rehearsal::default(),
        }
    }

    pub fn with_approval(self, approve: Option<Approval<'a>>) -> Self {
        Self { approve, ..self }
    }

    /// Runs the plays in order, until one leaves no host to go on with. A problem ends the run at once.
    pub fn run(&self, plays: &[Play]) -> Result<Outcome, Problem> {
        self.state.lock().awaits_start = self.options.start_at.is_some();
        let held_locks = rackwright_clients::held_locks::Scope;
        let ended = plays.iter().map(|play| self.run_play(play)).find(|goes_on| !matches!(goes_on, Ok(true)));
        drop(held_locks);
        ended.transpose()?;
        let state = self.state.lock();
        if let Some(name) = self.options.start_at.as_ref().filter(|_| state.awaits_start) {
            return Err(Problem::missing(format!("no task matches --start-at-task {name:?}"), None));
        }
        let counted = state.hosts.iter().filter(|(_, host)| host.tally != Tally::default());
        let tallies = counted.map(|(name, host)| (name.clone(), host.tally)).collect();
        (self.listener)(&Event::Recap(&tallies));
        let any = |test: fn(&state::Host) -> bool| state.hosts.values().any(test);
        Ok(Outcome { any_failed: any(|host| host.has_failed), any_unreachable: any(|host| host.is_unreachable) })
    }

    fn warn(&self, message: &str) {
        (self.listener)(&Event::Warning(message));
    }
}
