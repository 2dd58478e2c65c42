//! `plan`, and `run --plan`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use parking_lot::Mutex;
use rackwright_ansible::modules::Mode;
use rackwright_core::context::RunContext;
use rackwright_core::event::Event;
use rackwright_core::plan::{Plan, Promise};
use rackwright_core::{Environment, files, runtime};

use super::run::{self, Job};
use super::{Result, Stopped, exit, lab};
use crate::report::{self, Summary, Terminal};

/// With `--detailed-exitcode`.
const HAS_CHANGES: u8 = 2;
const IS_INCOMPLETE: u8 = 3;

#[derive(Args, Clone, Default)]
#[group(id = "planning", multiple = true)]
pub struct Flags {
    /// How to print the plan
    #[arg(long, value_enum)]
    format: Option<Format>,
    /// Also save the plan, for `run --plan`
    #[arg(long, value_name = "FILE", conflicts_with = "site")]
    out: Option<PathBuf>,
    /// Plan against a simulated site instead of the real one
    #[arg(long, value_name = "FILE")]
    site: Option<PathBuf>,
    /// Exit with 0 for no changes, 1 for an error, 2 for changes, 3 for none in an incomplete plan
    #[arg(long)]
    pub detailed_exitcode: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

impl Flags {
    pub fn any(&self) -> bool {
        self.format.is_some() || self.out.is_some() || self.site.is_some() || self.detailed_exitcode
    }
}

pub fn plan(flags: &run::Flags, environment: Environment, summary: &Summary) -> Result {
    let planning = &flags.planning;
    let outcome = make_and_show(flags, environment, summary);
    if !planning.detailed_exitcode {
        return outcome.map(|(_, code)| code);
    }
    Ok(match outcome.map_err(|stopped| stopped.report()) {
        Ok((plan, exit::OK)) if !plan.changes.is_empty() => HAS_CHANGES,
        Ok((plan, exit::OK)) if !plan.complete => IS_INCOMPLETE,
        Ok((_, exit::OK)) => exit::OK,
        _ => exit::ERROR,
    })
}

fn make_and_show(flags: &run::Flags, environment: Environment, summary: &Summary) -> Result<(Plan, u8)> {
    let (_lab, environment) = match &flags.planning.site {
        Some(file) => lab::start_apart(&lab::read(file)?).map(|(lab, of_lab)| (Some(lab), of_lab))?,
        None => (None, environment),
    };
    let (plan, code) = make(flags, environment, summary)?;
    match flags.planning.format.unwrap_or(Format::Text) {
        _ if flags.job.json_events => {
            report::emit(serde_json::json!({"event": "plan", "plan": plan}), Some(&report::plan_as_text(&plan)))
        }
        Format::Text => report::out(&report::plan_as_text(&plan)),
        Format::Markdown => report::data(&report::plan_as_markdown(&plan)),
        Format::Json => report::data(&plan.to_json()),
    }
    if let Some(path) = flags.planning.out.as_ref().filter(|_| code == exit::OK) {
        std::fs::write(path, plan.to_json() + "\n")
            .map_err(|error| Stopped::because(format!("cannot write {}: {error}", path.display())))?;
    }
    Ok((plan, code))
}

fn make(flags: &run::Flags, environment: Environment, summary: &Summary) -> Result<(Plan, u8)> {
    let job = Job::read(flags, environment, Mode::Plan)?;
    job.preflight()?;
    runtime::stop_on_signals()?;
    let (plan, terminal) = (Mutex::new(Plan::new(&flags.targets)), Terminal::new(flags.verbose, true));
    let shows_tasks = flags.verbose > 0 && matches!(flags.planning.format, None | Some(Format::Text));
    let listen = |event: &Event<'_>| {
        plan.lock().take_in(event);
        summary.take_in(event);
        match event {
            Event::Warning(message) => report::warning(message),
            _ if shows_tasks && !flags.job.json_events => terminal.show(event),
            _ => {}
        }
    };
    let code = run::exit_code(&job.engine(&listen).run(&job.plays)?);
    let plan = plan.into_inner();
    let code = if code == exit::OK && plan.has_failed() { exit::HOST_FAILED } else { code };
    Ok((plan, code))
}

/// Reads a saved plan, and makes sure that planning again gives the same.
pub fn still_holding(path: &Path, flags: &run::Flags, environment: Environment) -> Result<Promise> {
    let reviewed =
        Plan::parse(&files::read_text(path)?).map_err(|why| Stopped::because(format!("{}: {why}", path.display())))?;
    let (fresh, code) =
        RunContext::current().separate_pass().enter(|| make(flags, environment, &Summary::default()))?;
    let is_complete = reviewed.complete;
    let promise = if code == exit::OK {
        Promise::new(reviewed, fresh)
    } else {
        Err(vec![format!("planning again failed:\n{}", report::plan_as_text(&fresh))])
    };
    let promise = promise.map_err(|departures| {
        Stopped::because(format!(
            "{} does not hold, so nothing was changed. Plan and review again.\n  {}",
            path.display(),
            departures.join("\n  ")
        ))
    })?;
    if !is_complete {
        report::warning("the plan is incomplete: the run stops at the first change that it does not hold");
    }
    Ok(promise)
}
