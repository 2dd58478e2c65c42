//! The part of a task's result that may be shown.

use rackwright_ansible::template::regex::Pattern;
use rackwright_core::event::{Report, Status};
use rackwright_core::value::{MapExt, Value, map, secret};

const CENSORED: &str = "the output has been hidden due to the fact that 'no_log: true' was specified for this result";
/// A request as an error tells of it. The groups are the method, the route and the status, which may be empty.
const REQUEST: &str = r"\b(GET|HEAD|POST|PUT|PATCH|DELETE) https?://[^/\s]+([^?\s]*?)(?:\?\S*)?: (\d{3} [A-Za-z ]+|)";

pub fn shown_result(report: &Report) -> Value {
    if !report.no_log {
        return secret::hide(&report.result.clone().into());
    }
    let mut shown = map! { "censored" => CENSORED };
    // A number gives nothing away, and is often all that is needed to see what went wrong.
    for name in ["changed", "status", "rc", "attempts"] {
        if let Some((key, value)) = report.result.get_key_value(name)
            && value.as_int().is_some()
        {
            shown.insert(key.clone(), value.clone());
        }
    }
    if let Some(request) = failed_request(report) {
        shown.set("msg", request);
    }
    shown.into()
}

/// The method, route and status of the request that failed a task. The query and the server's words are left out.
fn failed_request(report: &Report) -> Option<String> {
    if report.status != Status::Failed {
        return None;
    }
    let message = secret::redact(report.result.get("msg")?.as_str()?);
    let pattern = Pattern::new(REQUEST).ok()?;
    let found = pattern.find_all(&message).ok()?.into_iter().next()?;
    let status = if found[3].is_empty() { "no usable reply" } else { &found[3] };
    Some(format!("{} {}: {status}", &found[1], &found[2]))
}
