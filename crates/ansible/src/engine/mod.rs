//! Runs plays, and tells what happens as a stream of [`Event`]s.
//!
//! From the outside in: `play` cuts a play's hosts into batches, `steps` takes a batch through blocks, includes and
//! handlers, and `task` carries out one task on one host. What they share lasts for the run (`run_state`), for a batch
//! (`batch`) or for a block (`frame`), and `variables` makes one scope of the three.

mod batch;
mod connection_variables;
mod fact_cache;
mod facts;
mod frame;
mod handlers;
mod host_states;
mod include;
mod live_inventory;
mod options;
mod play;
mod play_hosts;
pub mod preflight;
mod python_checks;
mod roster;
mod run_state;
mod start_at;
mod steps;
mod task;
mod template_checks;
mod variables;
mod vars_files;

pub use frame::Frame;
pub use options::{Options, TagFilter};
use rackwright_clients::held_locks;
use rackwright_core::event::Event;
pub use run_state::Approval;
use run_state::RunState;

use crate::inventory::Inventory;
use crate::playbook::{Library, Play, Problem};

pub struct Engine<'a> {
    state: RunState<'a>,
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
        Self { state: RunState::new(library, options, inventory, listener) }
    }

    pub fn with_approval(mut self, approve: Option<Approval<'a>>) -> Self {
        self.state.approve = approve;
        self
    }

    /// Runs the plays in order, until one leaves no host to go on with. A problem ends the run at once.
    pub fn run(&self, plays: &[Play]) -> Result<Outcome, Problem> {
        let played = self.run_plays(plays);
        for trouble in self.state.jobs.finish() {
            self.state.warn(&trouble);
        }
        played?;
        if let Some(name) = self.state.start_at.unreached() {
            return Err(Problem::missing(format!("no task matches --start-at-task {name:?}"), None));
        }
        let hosts = &self.state.hosts;
        self.state.tell(&Event::Recap(&hosts.tallies()));
        Ok(Outcome {
            any_failed: hosts.any(|host| host.has_failed),
            any_unreachable: hosts.any(|host| host.is_unreachable),
        })
    }

    fn run_plays(&self, plays: &[Play]) -> Result<(), Problem> {
        let _releases_locks = held_locks::Scope;
        let hosts = &self.state.hosts;
        self.read_cached_facts()?;
        let mut is_over = false;
        for (index, play) in plays.iter().enumerate() {
            if play.opens_playbook && index > 0 {
                // Unlike the next play, the next playbook does not go on with the hosts that are left.
                is_over |= hosts.any(|host| host.has_failed || host.is_unreachable);
                if !is_over {
                    self.state.tell(&Event::Recap(&hosts.tallies()));
                }
            }
            if is_over {
                self.state.fail_written_off();
                break;
            }
            if play.opens_playbook {
                let count = plays[index + 1..].iter().take_while(|later| !later.opens_playbook).count() + 1;
                self.state.remark(2, &format!("{count} plays in {}", play.position.source.path.display()));
            }
            is_over = play::run(&self.state, play)?.is_break();
        }
        Ok(())
    }

    fn read_cached_facts(&self) -> Result<(), Problem> {
        let RunState { fact_cache, inventory, hosts, options, .. } = &self.state;
        if !fact_cache.check_settings()? {
            return Ok(());
        }
        for name in inventory.read().hosts.keys().map(String::as_str).chain(["localhost"]) {
            if options.flush_cache {
                fact_cache.remove(name).map_err(|error| Problem::missing(error, None))?;
            } else {
                let facts = fact_cache.read(name)?;
                hosts.with(name, |host| host.facts = facts);
            }
        }
        Ok(())
    }

    /// The play's name and hosts, after `--limit`.
    pub fn name_and_hosts(&self, play: &Play) -> Result<(String, Vec<String>), Problem> {
        play::name_and_hosts(&self.state, play)
    }

    /// Follows every include whose name can be told now, unless its condition is certainly false. Contacts nothing.
    pub fn preflight(&self, plays: &[Play]) -> preflight::Findings {
        preflight::check(&self.state, plays)
    }
}
