//! One JSON object per event.

use rackwright_core::event::{Event, Report};
use rackwright_core::plan::Plan;
use rackwright_core::value::json::Json;
use rackwright_core::value::{Value, secret};
use serde_json::json;

use super::shown_result::shown_result;

/// Sends a line through tracing, with `stdout`, the text that a terminal would show for it.
pub fn emit(line: Json, stdout: Option<&str>) {
    emit_with_sealed_artifacts(line, stdout, None);
}

/// They are not redacted: digits in them that happen to equal a secret would be lost.
pub fn emit_with_sealed_artifacts(mut line: Json, stdout: Option<&str>, sealed: Option<String>) {
    line["stdout"] = stdout.into();
    let mut redact = |leaf: &Value| match leaf.as_str() {
        Some(text) => secret::redact(text).into(),
        None => leaf.clone(),
    };
    let mut redacted = Value::from(line).map_leaves(&mut redact).to_json();
    if let Some(sealed) = sealed {
        redacted["sealed_artifacts"] = sealed.into();
    }
    tracing::info!(target: "event", "{redacted}");
}

pub fn json_event(event: &Event<'_>) -> Json {
    match event {
        Event::PlayStarted(name) => json!({"event": "play", "name": name}),
        Event::NoHostsMatched => json!({"event": "no_hosts"}),
        Event::TaskStarted { name, is_handler, .. } => json!({"event": "task", "name": name, "handler": is_handler}),
        Event::Finished(report) => finished(report),
        Event::Retrying { host, task, left } => json!({"event": "retry", "host": host, "task": task, "left": left}),
        Event::Included { what, hosts } => json!({"event": "include", "what": what, "hosts": hosts}),
        Event::Warning(message) => json!({"event": "warning", "message": message}),
        Event::Remark(text) => json!({"event": "remark", "message": text}),
        Event::Recap(tallies) => json!({"event": "recap", "hosts": tallies}),
    }
}

fn finished(report: &Report) -> Json {
    // As a plan shows them: field by field, and without secrets.
    let mut done = Plan::default();
    if !report.no_log {
        done.take_in(&Event::Finished(report));
    }
    json!({
        "event": if report.item.is_some() { "item" } else { "result" },
        "host": report.host,
        "task": report.task,
        "at": report.trail.first().map(ToString::to_string),
        "status": report.status,
        "ignored": report.is_ignored,
        "result": shown_result(report),
        "rescued": report.is_rescued,
        "changes": done.changes,
        "paths": done.paths,
    })
}
