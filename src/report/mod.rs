//! Events as people and programs read them. Nothing is printed but through here, so that secrets stay hidden.

mod json_lines;
mod plan_markdown;
mod plan_text;
mod summary;
mod terminal;

use std::io::Write;

use anstyle::{AnsiColor, Style};
pub use json_lines::{emit, json_event};
pub use plan_markdown::plan_as_markdown;
pub use plan_text::plan_as_text;
use rackwright_ansible::template::regex::Pattern;
use rackwright_core::event::{Report, Status};
use rackwright_core::value::{Map, Position, Value, map, secret};
pub use summary::Summary;
pub use terminal::Terminal;

pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();
pub const MAGENTA: Style = AnsiColor::Magenta.on_default();

/// A reader that has gone away, as `head` does, is no reason to stop halfway through a change.
pub fn out(text: &str) {
    writeln!(anstream::stdout().lock(), "{}", secret::redact(text)).ok();
}

pub fn err(text: &str) {
    writeln!(anstream::stderr().lock(), "{}", secret::redact(text)).ok();
}

/// For output that is data and holds no secret, or that the user asked for secrets and all.
pub fn data(text: &str) {
    writeln!(std::io::stdout().lock(), "{text}").ok();
}

pub fn paint(style: Style, text: &str) -> String {
    format!("{style}{text}{style:#}")
}

pub fn warning(message: &str) {
    tracing::warn!("{message}");
}

pub fn warning_text(message: &str) -> String {
    paint(MAGENTA, &format!("[WARNING]: {message}"))
}

/// An error with its source line and the includes that led there.
pub fn explain(message: &str, trail: &[Position], show_line: bool) -> String {
    let mut text = paint(RED, &format!("[ERROR]: {message}"));
    if let Some((position, outer)) = trail.split_first() {
        text += &format!("\nOrigin: {position}");
        if let Some(line) = position.source_line().filter(|_| show_line) {
            let margin = position.line.to_string();
            text += &format!(
                "\n  {margin} | {}\n  {} | {}^",
                without_written_secret(line),
                " ".repeat(margin.len()),
                " ".repeat(position.column.min(200) - 1)
            );
        }
        text.extend(outer.iter().map(|position| format!("\n  included from {position}")));
    }
    text
}

/// Cuts a source line off where it gives a password or the like in the clear.
fn without_written_secret(line: &str) -> String {
    let assignments = Pattern::new(r#"([\w.-]+)["']?\s*[:=]\s*(?!["']?\{\{)(?=\S)"#)
        .and_then(|pattern| pattern.find_all(line))
        .unwrap_or_default();
    let first = assignments.iter().find(|found| secret::is_secret(&found[1], "")).and_then(|found| found.get(0));
    first.map_or_else(|| line.to_owned(), |found| format!("{}{}", &line[..found.end()], secret::HIDDEN))
}

/// The part of a result that may be shown.
fn shown_result(report: &Report) -> Value {
    if !report.no_log {
        return secret::hide(&report.result.clone().into());
    }
    // A number gives nothing away, and is often all that is needed to see what went wrong.
    let numbers = ["changed", "status", "rc", "attempts"]
        .into_iter()
        .filter_map(|key| report.result.get_key_value(key))
        .filter(|(_, value)| value.as_int().is_some());
    let mut shown: Map = map! { "censored" => "the output has been hidden due to the fact that 'no_log: true' was specified for this result" };
    shown.extend(numbers.map(|(key, value)| (key.clone(), value.clone())));
    shown.extend(failed_request(report).map(|request| ("msg".into(), request.into())));
    shown.into()
}

/// The method, route and status of the request that failed a task. The query and the server's words are left out.
fn failed_request(report: &Report) -> Option<String> {
    let message = secret::redact(report.result.get("msg").filter(|_| report.status == Status::Failed)?.as_str()?);
    let pattern =
        Pattern::new(r"\b(GET|HEAD|POST|PUT|PATCH|DELETE) https?://[^/\s]+([^?\s]*?)(?:\?\S*)?: (\d{3} [A-Za-z ]+|)")
            .ok()?;
    let found = pattern.find_all(&message).ok()?.into_iter().next()?;
    Some(format!(
        "{} {}: {}",
        &found[1],
        &found[2],
        Some(&found[3]).filter(|status| !status.is_empty()).unwrap_or("no usable reply")
    ))
}

/// One line for a field; for text of several lines, a unified diff.
pub fn field_lines(path: &[String], before: &Value, after: &Value) -> Vec<String> {
    let name = path.join(".");
    if [before, after].iter().any(|side| side.as_str().is_some_and(|text| text.contains('\n')))
        && after.as_gap().is_none()
    {
        let diff =
            similar::TextDiff::from_lines(before.as_str().unwrap_or_default(), after.as_str().unwrap_or_default())
                .unified_diff()
                .to_string();
        let coloured = diff.lines().map(|line| {
            paint(
                [('+', GREEN), ('-', RED)]
                    .iter()
                    .find(|(sign, _)| line.starts_with(*sign))
                    .map_or(Style::new(), |(_, style)| *style),
                &format!("  {line}"),
            )
        });
        return [format!("{name}:")].into_iter().chain(coloured).collect();
    }
    let show = |value: &Value| {
        if value.as_str().is_some_and(|text| !text.is_empty()) || value.as_gap().is_some() {
            value.to_string()
        } else {
            value.to_json().to_string()
        }
    };
    vec![match (before, after) {
        (Value::Null, _) => format!("{name}: {}", show(after)),
        (_, Value::Null) => format!("{name}: {} -> (none)", show(before)),
        _ => format!("{name}: {} -> {}", show(before), show(after)),
    }]
}
