//! `audit` and `trace` as the server's jobs: their result is the job's artifact.

use rackwright_core::Environment;
use rackwright_core::value::json::Json;
use rackwright_core::value::{Value, map};
use rackwright_osac::audit::{self, Kind};
use rackwright_osac::trace;
use serde_json::json;

use super::stopped::{Result, Stopped};
use super::{exit, job, whole_site};
use crate::report::{self, Summary};

/// A first audit of a large site has thousands. They are all counted.
const MOST_OF_A_KIND: usize = 200;

fn reader_for(variables: &Value) -> whole_site::Flags {
    whole_site::Flags { namespace: variables["namespace"].as_str().map(str::to_owned), ..whole_site::Flags::default() }
}

pub fn audit(flags: &job::Flags, summary: &Summary) -> Result {
    let reader = reader_for(&flags.variables()?.into());
    let found = reader.reading(&Environment::of_process(), |reach| audit::audit(reach, false))?;
    report::emit(json!({"event": "remark"}), Some(&report::audit_as_text(&found, false)));
    let mut result = json!(found);
    result["counts"] = Kind::ALL.iter().map(|kind| (kind.word(), found.of_kind(*kind).count())).collect();
    result["findings"] = Kind::ALL
        .iter()
        .flat_map(|kind| found.of_kind(*kind).take(MOST_OF_A_KIND))
        .map(|own| json!(own))
        .collect::<Json>();
    summary.add_artifacts(map! { "audit" => Value::from(result) });
    match found.of_kind(Kind::Unread).next().filter(|_| found.has_failed()) {
        Some(unread) => Err(Stopped::because(&unread.detail)),
        None => Ok(exit::OK),
    }
}

pub fn trace(flags: &job::Flags, summary: &Summary) -> Result {
    let variables = Value::from(flags.variables()?);
    let what = variables["what"].as_str().ok_or_else(|| Stopped::because("give the variable `what`"))?;
    let traced = reader_for(&variables).reading(&Environment::of_process(), |reach| trace::trace(reach, what))?;
    report::emit(json!({"event": "remark"}), Some(&report::trace_as_text(&traced)));
    summary.add_artifacts(map! { "trace" => Value::from(json!(traced)) });
    Ok(exit::OK)
}
