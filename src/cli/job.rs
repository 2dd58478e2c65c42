//! A run as someone's job: its variables as data, and a last word on how it ended.

use std::io::{BufRead, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use rackwright_core::value::{Map, json, secret};
use rackwright_core::{files, runtime};
use serde_json::json;

use super::{Result, Stopped, exit};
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
}

impl Flags {
    pub fn variables(&self) -> Result<Map> {
        let mut text = self.job_vars.as_deref().map(files::read_text).transpose()?;
        if self.tethered {
            std::io::stdin().lock().read_line(text.insert(String::new()))?;
            rackwright_core::runtime::spawn(|| {
                std::io::stdin().read_exact(&mut [0]).ok();
                runtime::stop();
            })?;
        }
        let Some(text) = text else { return Ok(Map::new()) };
        let parsed = json::parse(text.trim_start_matches('\u{feff}'))
            .map_err(|error| Stopped::because(format!("--job-vars is not JSON: {error}")))?;
        secret::mark_by_name("", &parsed)
            .as_map()
            .cloned()
            .ok_or_else(|| Stopped::because("--job-vars must be a JSON object"))
    }

    /// Does the work, and reports its end.
    pub fn conclude(&self, work: impl FnOnce(&Summary) -> Result) -> u8 {
        let summary = Summary::default();
        let (code, text) = match work(&summary) {
            Ok(code) => (code, None),
            Err(stopped) => {
                stopped.0.iter().for_each(|problem| {
                    summary
                        .fail(&problem.position.as_ref().map_or(problem.to_string(), |at| format!("{at}: {problem}")))
                });
                (stopped.code(), Some(stopped.text()))
            }
        };
        let cause = (code != exit::OK)
            .then(|| summary.cause().unwrap_or_else(|| format!("the run ended with the exit code {code}")));
        match text {
            _ if self.json_events => report::emit(
                json!({"event": "end", "exit_code": code, "cause": cause, "artifacts": summary.artifacts()}),
                text.as_deref(),
            ),
            Some(text) => report::err(&text),
            None => {}
        }
        if let Some(path) =
            self.termination_log.as_deref().or(Some(Path::new(TERMINATION_LOG)).filter(|path| path.exists()))
            && let Err(error) =
                std::fs::write(path, cause.unwrap_or_else(|| format!("successful: {}", summary.artifacts().to_json())))
        {
            report::warning(&format!("cannot write {}: {error}", path.display()));
        }
        code
    }
}
