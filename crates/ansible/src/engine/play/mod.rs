//! One play: its batches, and the sections that each batch goes through.

mod keywords;
mod prompts;
mod sections;
mod selection;

use std::ops::ControlFlow;

use rackwright_core::event::Event;
use rackwright_core::runtime;
pub use selection::name_and_hosts;

use super::batch::{Batch, NO_HOST, Strategy};
use super::play_hosts::PlayHosts;
use super::roster::Roster;
use super::run_state::RunState;
use super::steps::{StepRunner, Stop};
use super::vars_files::{Strictness, load_vars_files};
use crate::modules::short_name;
use crate::playbook::{Play, Problem};

/// Says whether the run goes on to the next play.
pub fn run(state: &RunState<'_>, play: &Play) -> Result<ControlFlow<()>, Problem> {
    let mut unstarted = Batch::unstarted(state, play);
    // A prompt may use these variables, and a file's name may use an answer.
    if !play.prompts.is_empty() {
        load_vars_files(&unstarted, NO_HOST, Strictness::Lenient)?;
        unstarted.prompted = prompts::ask_all(&unstarted)?;
    }
    load_vars_files(&unstarted, NO_HOST, Strictness::Lenient)?;
    let name = selection::name(&unstarted);
    selection::check_pattern(&unstarted)?;
    let all = selection::hosts(&unstarted)?;
    if all.is_empty() {
        state.tell(&Event::PlayStarted(&name));
        state.tell(&Event::NoHostsMatched);
    }
    let strategy = strategy(&unstarted)?;
    let mut most_failed = keywords::percentage(&unstarted, "max_fail_percentage")?;
    if strategy.is_free() && most_failed.take().is_some() {
        state.warn("as in Ansible, `max_fail_percentage` has no effect under a free strategy");
    }
    let ordered = selection::in_order(&unstarted, all.clone())?;
    let sizes = keywords::option(&unstarted, "serial")?.listed();
    let batches = selection::batches(&ordered, &sizes).map_err(|why| Problem::invalid(why, Some(&play.position)))?;

    let mut roster = Roster::of(&all);
    let mut may_have_changed = &all[..];
    let mut is_over = false;
    for hosts_of_batch in batches {
        state.fail_written_off();
        if is_over {
            break;
        }
        roster.take_stock(may_have_changed, &state.hosts);
        may_have_changed = hosts_of_batch;
        state.tell(&Event::PlayStarted(&name));
        let batch = Batch {
            play_name: name.clone(),
            hosts: PlayHosts::new(&state.hosts, &roster, hosts_of_batch),
            strategy,
            prompted: unstarted.prompted.clone(),
            ..Batch::unstarted(state, play)
        };
        let runner = StepRunner::new(&batch, most_failed);
        sections::run(&runner)?;
        is_over = runner.has_ended_run() || runtime::is_stopping();
        match runner.into_stop() {
            Some(Stop::Problem(problem)) => return Err(problem),
            Some(Stop::EndPlay) if !runtime::is_stopping() => return Ok(ControlFlow::Continue(())),
            _ => {}
        }
    }
    Ok(if is_over { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
}

fn strategy(batch: &Batch<'_>) -> Result<Strategy, Problem> {
    let own = keywords::option(batch, "strategy")?;
    let strategy = if own.truthy() { &own } else { batch.run.library.settings.get("DEFAULT_STRATEGY") };
    match short_name(&strategy.to_string()) {
        "linear" => Ok(Strategy::Linear),
        "free" => Ok(Strategy::Free),
        "host_pinned" => Ok(Strategy::HostPinned),
        other => {
            let message = format!("the strategy `{other}` is not supported");
            Err(Problem::unsupported("keyword", other, message, Some(&batch.play.position)))
        }
    }
}
