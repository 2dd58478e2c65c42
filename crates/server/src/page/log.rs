//! A job's log, a part at a time.

use axum::response::Response;
use maud::{Markup, html};

use super::frame::{document, fragment};
use crate::error::Result;
use crate::store::{Event, Job, Store};

const LINES_AT_A_TIME: i64 = 2000;

pub enum LogShown {
    /// The script has it already.
    Nothing,
    /// Default: its last lines.
    From(Option<i64>),
}

pub fn section(store: &Store, job: &Job, shown: LogShown) -> Result<Markup> {
    let LogShown::From(from) = shown else { return Ok(html! { section #log-section data-keep {} }) };
    let count = store.line_count(job.id)?;
    let first = from.unwrap_or(count - LINES_AT_A_TIME).clamp(0, count);
    let end = count.min(first + LINES_AT_A_TIME);
    Ok(html! {
        section #log-section data-keep {
            div.heading {
                h2 { "Log" }
                div.row {
                    @if !job.status.has_ended() {
                        label { input #follow type="checkbox" checked[from.is_none()]; " Follow" }
                    }
                    @if first > 0 {
                        a href={ "?from=" ((first - LINES_AT_A_TIME).max(0)) "#log-section" } { "Earlier lines" }
                    }
                    @if end < count { a href={ "?from=" (end) "#log-section" } { "Later lines" } }
                    a href={ "/jobs/" (job.id) "/log.txt" } { "As text" }
                }
            }
            div #log .log role="region" aria-label="Log" tabindex="0" data-next=[(end == count).then_some(end)] {
                (lines(store, job.id, first)?)
            }
        }
    })
}

pub fn more_log(store: &Store, job: i64, from: i64) -> Result<Response> {
    Ok(fragment(lines(store, job, from)?))
}

fn lines(store: &Store, job: i64, from: i64) -> Result<Markup> {
    let mut lines = Vec::new();
    store.read_lines(job, from..from + LINES_AT_A_TIME, |event, number, coloured| {
        let class = if is_survived_failure(event) { "survived" } else { class_of(coloured) };
        lines.push(html! { div id={ "L" (number + 1) } data-n=(number + 1) class=(class) { (plain(coloured)) } });
    })?;
    Ok(html! { @for line in lines { (line) } })
}

/// It was ignored or rescued, and so is not why the job failed.
fn is_survived_failure(event: &Event) -> bool {
    let is_failure = event.event.ends_with("_failed") || event.event.ends_with("_unreachable");
    let is_rescued =
        || serde_json::from_str::<serde_json::Value>(&event.event_data).is_ok_and(|data| data["rescued"] == true);
    is_failure && (!event.failed || is_rescued())
}

/// A line keeps the terminal colour that it starts with.
fn class_of(coloured: &str) -> &'static str {
    let classes =
        [("\x1b[31m", "bad"), ("\x1b[32m", "good"), ("\x1b[33m", "busy"), ("TASK [", "task"), ("PLAY ", "task")];
    classes.into_iter().find(|(start, _)| coloured.starts_with(start)).map_or("", |(_, class)| class)
}

/// Without colours, and without the stars that fill a banner.
fn plain(coloured: &str) -> String {
    let text = anstream::adapter::strip_str(coloured).to_string();
    if class_of(coloured) == "task" { text.trim_end_matches(['*', ' ']).to_owned() } else { text }
}

/// For the job API's `format=html`.
pub fn bare_log(coloured: &str) -> Response {
    let text = |line| anstream::adapter::strip_str(line).to_string();
    document(
        "Log",
        &html! { pre { @for line in coloured.lines() { span class=(class_of(line)) { (text(line)) } "\n" } } },
    )
}
