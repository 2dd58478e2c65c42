//! One play: its batches, and the sections that each batch goes through.

mod keywords;
mod prompts;
mod sections;
mod selection;
mod vars_files;

use std::ops::ControlFlow;

use rackwright_core::event::Event;
use rackwright_core::runtime;
use rackwright_core::value::coerce;
pub use selection::name_and_hosts;
pub use vars_files::{Strictness, load_vars_files};

use super::batch::Batch;
use super::play_hosts::PlayHosts;
use super::run_state::RunState;
use super::steps::{StepRunner, Stop};
use crate::playbook::{Play, Problem};

/// Says whether the run goes on to the next play.
pub fn run(state: &RunState<'_>, play: &Play) -> Result<ControlFlow<()>, Problem> {
    let (name, hosts) = name_and_hosts(state, play)?;
    let unstarted = Batch::unstarted(state, play);
    let prompted = prompts::ask_all(&unstarted)?;
    if hosts.is_empty() {
        state.tell(&Event::PlayStarted(&name));
        state.tell(&Event::NoHostsMatched);
    }
    let percentage = keywords::option(&unstarted, "max_fail_percentage")?.to_string();
    let max_fail_percentage = coerce::to_float(&percentage.trim_end_matches('%').into());
    let sizes = keywords::option(&unstarted, "serial")?.listed();
    let batches = selection::batches(&hosts, &sizes).map_err(|why| Problem::invalid(why, Some(&play.position)))?;

    for hosts_of_batch in batches {
        state.tell(&Event::PlayStarted(&name));
        let batch = Batch {
            play_name: name.clone(),
            hosts: PlayHosts::new(&state.hosts, &hosts, hosts_of_batch),
            prompted: prompted.clone(),
            ..Batch::unstarted(state, play)
        };
        let runner = StepRunner::new(&batch, max_fail_percentage);
        sections::run(&runner)?;
        match runner.into_stop() {
            Some(Stop::Problem(problem)) => return Err(problem),
            Some(Stop::Fatal) => return Ok(ControlFlow::Break(())),
            _ if batch.hosts.is_whole_batch_lost() || runtime::is_stopping() => return Ok(ControlFlow::Break(())),
            Some(Stop::EndPlay) => break,
            Some(Stop::EndBatch) | None => {}
        }
    }
    Ok(ControlFlow::Continue(()))
}
