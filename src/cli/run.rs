//! `run`: shows each event as it comes. With `--plan`, it holds the changes to a reviewed plan.

use rackwright_core::change::Change;
use rackwright_core::context::RunContext;
use rackwright_core::event::{Event, Report, Turn};
use rackwright_core::plan::{Plan, Promise};
use rackwright_core::{Environment, files};

use super::execution::{Execution, PlanningPass};
use super::exit;
pub use super::run_flags::Flags;
use super::stopped::{Result, Stopped};
use crate::report::{self, Summary, Terminal};

/// The caller has entered a [`RunContext`] for this run alone.
pub fn run(flags: &Flags, environment: Environment, summary: &Summary) -> Result {
    let reviewed = match (&flags.plan, flags.job.reviewed_plan()?) {
        (Some(path), _) => Some((path.display().to_string(), files::read_text(path)?)),
        (None, text) => text.map(|text| ("the approved plan".to_owned(), text)),
    };
    let promise =
        reviewed.map(|(name, text)| promise_of(&name, &text, flags, environment.clone(), summary)).transpose()?;
    let execution = Execution::read(flags, environment, flags.mode())?;
    let shows_skipped = execution.library.settings.get("DISPLAY_SKIPPED_HOSTS").truthy();
    let shows_stats = execution.library.settings.get("SHOW_CUSTOM_STATS").truthy() && !flags.job.json_events;
    let terminal = Terminal::new(execution.options.verbosity, shows_skipped);
    let show = |event: &Event<'_>| {
        summary.take_in(event);
        if flags.job.json_events {
            report::emit(report::json_event(event), terminal.text(event).as_deref());
        } else {
            terminal.show(event);
        }
        if matches!(event, Event::Recap(_))
            && shows_stats
            && let Some(stats) = summary.custom_stats()
        {
            report::out(&stats);
        }
    };
    let Some(promise) = promise else { return execution.stream(&show, None) };

    let approve = |change: &Change, report: &Report, turn: Turn| {
        promise.approve(change, report, turn).inspect_err(|_| summary.note_departure())
    };
    let code = execution.stream(&show, Some(&approve))?;
    // A refusal ends the run red, whatever `rescue` or `ignore_errors` make of it.
    Ok(if code == exit::OK && summary.has_left_its_plan() { exit::HOST_FAILED } else { code })
}

/// Reads a saved plan, and makes sure that planning again gives the same.
fn promise_of(name: &str, text: &str, flags: &Flags, environment: Environment, summary: &Summary) -> Result<Promise> {
    let reviewed = Plan::parse(text).map_err(|why| Stopped::because(format!("{name}: {why}")))?;
    let does_not_hold = |departures: &[String]| {
        summary.note_departure();
        let departures = departures.join("\n  ");
        Stopped::because(format!(
            "{name} does not hold, so nothing was changed. Plan and review again.\n  {departures}"
        ))
    };
    let is_complete = reviewed.complete;
    // The pass that makes the changes must not rely on anything that this one has read.
    let apart = RunContext::current().separate_pass();
    let fresh = apart.enter(|| PlanningPass::make(flags, environment, &Summary::default()))?;
    if fresh.exit_code != exit::OK {
        let failure = format!("planning again failed:\n{}", report::plan_as_text(&fresh.plan));
        return Err(does_not_hold(&[failure]));
    }
    let promise = Promise::new(reviewed, fresh.plan).map_err(|departures| does_not_hold(&departures))?;
    if !is_complete {
        report::warning("the plan is incomplete: the run stops at the first change that it does not hold");
    }
    Ok(promise)
}
