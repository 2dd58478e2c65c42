//! `async_status`.

use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::record::Record;
use crate::modules::{Effect, Failure, Mode, ModuleCall, Result};

/// What a later task is likely to read of a job's result.
const USUAL_FIELDS: [&str; 8] =
    ["ansible_job_id", "finished", "msg", "rc", "stdout", "stdout_lines", "stderr", "stderr_lines"];

/// Tells whether a job that `async` has started is finished, and gives its result.
#[derive(Deserialize, JsonSchema)]
pub struct AsyncStatus {
    jid: String,
    /// `cleanup` removes the job's record. It does not end the job.
    #[serde(default)]
    mode: Purpose,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Purpose {
    #[default]
    Status,
    Cleanup,
}

pub fn async_status(call: &ModuleCall<'_>) -> Result<Map> {
    if let Some(job) = call.arguments.get("jid").and_then(Value::waits_on) {
        call.journal.report(Effect::Deferred(format!("the result of {job}")));
        return Ok(USUAL_FIELDS.iter().map(|name| ((*name).into(), Value::unknown(job))).collect());
    }
    let AsyncStatus { jid, mode } = call.parse()?;
    if jid.contains('/') {
        return Err(format!("`jid` must be a job's id, not {jid:?}").into());
    }
    let record = Record::of(call, &jid)?;
    let found = record.read(&call.host)?;
    let mut result = record.status_from(Map::new());
    if mode == Purpose::Cleanup {
        result.shift_remove("results_file");
        result.set("erased", &record.path);
    }
    let Some(status) = found else { return Err(Failure::with("could not find job", result)) };
    if mode == Purpose::Cleanup {
        if call.mode != Mode::Plan {
            record.erase(&call.host)?;
        }
        result.extend(map! { "started" => false, "finished" => false });
        return Ok(result);
    }
    if let Some(facts) = status.get("ansible_facts").and_then(Value::as_map) {
        call.journal.report(Effect::GatheredFacts(facts.clone()));
    }
    Ok(status)
}
