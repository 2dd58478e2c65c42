//! A run as someone's job: its variables as data, and a last word on how it ended.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use clap::Args;
use rackwright_ansible::playbook::ProblemKind;
use rackwright_core::value::{Map, Value, json, secret};
use rackwright_core::{files, runtime};
use rackwright_osac::contract;
use rackwright_server::{Handover, REVIEWED_PLAN_VARIABLE};
use serde_json::json;

use super::exit;
use super::stopped::{Result, Stopped, with_position};
use crate::report::{self, Summary};

/// Kubernetes puts this file into every container, and shows its content in the Pod's status.
const TERMINATION_LOG: &str = "/dev/termination-log";

#[derive(Args, Clone, Default)]
#[group(id = "job")]
pub struct Flags {
    /// Variables as a JSON object. Unlike -e, they are data and are never templated
    #[arg(long, value_name = "FILE")]
    job_vars: Option<PathBuf>,
    /// Print one JSON object for each event and log line, instead of text
    #[arg(long)]
    pub json_events: bool,
    /// Write the cause of a failure, or the result, here. Default: /dev/termination-log, if it exists
    #[arg(long, value_name = "FILE")]
    termination_log: Option<PathBuf>,
    /// The variables are the first line of standard input, and its end stops the run.
    #[arg(long, hide = true, conflicts_with = "job_vars")]
    tethered: bool,
    /// The variables hold a plan, as for `--plan`.
    #[arg(long, hide = true)]
    reviewed: bool,
    /// Comes with the variables of a workflow's job.
    #[arg(skip)]
    handover: Arc<OnceLock<Handover>>,
    /// Standard input can be read only once.
    #[arg(skip)]
    read: Arc<OnceLock<Value>>,
}

impl Flags {
    fn given(&self) -> Result<&Value> {
        if let Some(read) = self.read.get() {
            return Ok(read);
        }
        let text = match &self.job_vars {
            Some(path) => files::read_text(path)?,
            None if self.tethered => read_tether()?,
            None => "{}".to_owned(),
        };
        let parsed = json::parse(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Stopped::because(format!("--job-vars is not JSON: {error}")))?;
        Ok(self.read.get_or_init(|| parsed))
    }

    /// The text of the plan that the server holds this job to.
    pub fn reviewed_plan(&self) -> Result<Option<String>> {
        Ok(self.reviewed.then_some(self.given()?[REVIEWED_PLAN_VARIABLE].to_string()))
    }

    pub fn variables(&self) -> Result<Map> {
        let mut parsed = self.given()?.clone();
        if let Some(mut without_plan) = parsed.as_map().cloned() {
            without_plan.shift_remove(REVIEWED_PLAN_VARIABLE);
            parsed = without_plan.into();
        }
        let marked = secret::mark_by_name("", &parsed);
        let mut variables =
            marked.as_map().cloned().ok_or_else(|| Stopped::because("--job-vars must be a JSON object"))?;
        if let Some(handover) = Handover::take_from(&mut variables) {
            self.handover.get_or_init(|| handover);
        }
        Ok(variables)
    }

    /// Does the work, and reports its end.
    pub fn conclude(&self, work: impl FnOnce(&Summary) -> Result) -> u8 {
        let summary = Summary::default();
        let mut complaint = None;
        let code = match work(&summary) {
            Ok(code) => code,
            Err(stopped) => {
                if let Some(first) = stopped.0.first() {
                    // What is missing or not supported can be added to the job's image.
                    summary.fail(&with_position(first), first.kind != ProblemKind::Invalid);
                }
                complaint = Some(stopped.text());
                stopped.code()
            }
        };
        let mut cause = None;
        if code != exit::OK {
            summary.fail(&format!("the run ended with the exit code {code}"), code == exit::INTERRUPTED);
            cause = summary.cause();
        }
        if let Some(cause) = &cause {
            summary.add_artifacts(contract::error_artifact(&cause.text, cause.is_worth_retrying));
        }
        let cause = cause.map(|cause| cause.text);
        if self.json_events {
            let mut end = json!({"event": "end", "exit_code": code, "cause": cause, "artifacts": summary.artifacts()});
            if summary.has_left_its_plan() {
                end["left_plan"] = true.into();
            }
            let sealed = self.handover.get().and_then(|handover| handover.seal(&summary.artifacts_with_secrets()));
            report::emit_with_sealed_artifacts(end, complaint.as_deref(), sealed);
        } else if let Some(complaint) = complaint {
            report::err(&complaint);
        }
        if let Some(path) = self.termination_log() {
            let last_word = cause.unwrap_or_else(|| format!("successful: {}", summary.artifacts().to_json()));
            if let Err(error) = std::fs::write(path, last_word) {
                report::warning(&format!("cannot write {}: {error}", path.display()));
            }
        }
        code
    }

    fn termination_log(&self) -> Option<&Path> {
        let of_container = Path::new(TERMINATION_LOG);
        self.termination_log.as_deref().or_else(|| of_container.exists().then_some(of_container))
    }
}

/// Gives the first line of standard input. Whatever follows it, or its end, stops the run.
fn read_tether() -> Result<String> {
    let mut line = String::new();
    std::io::stdin().lock().read_line(&mut line)?;
    runtime::spawn(|| {
        std::io::stdin().read_exact(&mut [0]).ok();
        runtime::stop();
    })?;
    Ok(line)
}
