//! `plan`: shows the events at the end, gathered into a plan, and saves that.

use std::path::Path;

use rackwright_core::Environment;
use rackwright_core::plan::Plan;
use serde_json::json;

use super::execution::PlanningPass;
use super::run_flags::{Flags, Format};
use super::stopped::{Result, Stopped};
use super::{exit, lab};
use crate::report::{self, Summary};

pub fn plan(flags: &Flags, environment: Environment, summary: &Summary) -> Result {
    let outcome = match &flags.planning.site {
        Some(file) => on_simulated_site(file, flags, summary),
        None => make_and_show(flags, environment, summary),
    };
    if !flags.planning.detailed_exitcode {
        return Ok(outcome?.exit_code);
    }
    match outcome {
        Ok(pass) => Ok(detailed_exit_code(&pass)),
        Err(stopped) => {
            stopped.report();
            Ok(exit::ERROR)
        }
    }
}

fn detailed_exit_code(pass: &PlanningPass) -> u8 {
    if pass.exit_code != exit::OK {
        exit::ERROR
    } else if !pass.plan.changes.is_empty() {
        exit::HAS_CHANGES
    } else if !pass.plan.complete {
        exit::IS_INCOMPLETE
    } else {
        exit::OK
    }
}

fn on_simulated_site(file: &Path, flags: &Flags, summary: &Summary) -> Result<PlanningPass> {
    let (_lab, environment) = lab::start_apart(&lab::read(file)?)?;
    make_and_show(flags, environment, summary)
}

fn make_and_show(flags: &Flags, environment: Environment, summary: &Summary) -> Result<PlanningPass> {
    let pass = PlanningPass::make(flags, environment, summary)?;
    show(&pass.plan, flags);
    if let Some(path) = &flags.planning.out
        && pass.exit_code == exit::OK
    {
        std::fs::write(path, pass.plan.to_json() + "\n")
            .map_err(|error| Stopped::because(format!("cannot write {}: {error}", path.display())))?;
    }
    Ok(pass)
}

fn show(plan: &Plan, flags: &Flags) {
    if flags.job.json_events {
        return report::emit(json!({"event": "plan", "plan": plan}), Some(&report::plan_as_text(plan)));
    }
    match flags.planning.format.unwrap_or(Format::Text) {
        Format::Text => report::out(&report::plan_as_text(plan)),
        Format::Markdown => report::data(&report::plan_as_markdown(plan)),
        Format::Json => report::data(&plan.to_json()),
    }
}
