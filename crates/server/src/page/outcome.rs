//! The first thing on a job's page: why it failed, what it waits for, or what it is doing.

use maud::{Markup, html};
use serde_json::Value as Json;

use super::frame::{Visit, time, waiting_for};
use crate::error::Result;
use crate::queue::Hindrance;
use crate::store::{Event, Job, Status};

const MOST_OUTPUT_LINES: usize = 20;
/// Lines of the log to show before the one that a link leads to.
const LEAD_IN: i64 = 20;

pub fn section(visit: &Visit<'_>, job: &Job, hindrance: Option<&Hindrance>, events: &[Event]) -> Result<Markup> {
    Ok(match (job.status, hindrance) {
        (Status::Failed | Status::Error, _) => failure(job, events),
        (Status::Running, _) if !job.is_workflow() => progress(visit, job)?,
        (_, Some(Hindrance::Reviewer)) | (_, None) => html! {},
        (_, Some(hindrance)) => html! { section #outcome .callout.busy { p { (waiting_for(hindrance)) } } },
    })
}

fn failure(job: &Job, events: &[Event]) -> Markup {
    let with_data = events.iter().filter(|event| event.failed).map(|event| (event, parsed(event)));
    let decisive = with_data.into_iter().find(|(_, data)| data["rescued"] != true);
    let decisive = decisive.filter(|(event, _)| job.result_traceback.starts_with(&event.task));
    html! {
        section #outcome .callout.bad {
            h2 { @if job.status == Status::Error { "It could not run to its end" } @else { "Why it failed" } }
            @match decisive {
                Some((event, data)) => (failed_task(job, event, &data)),
                None => p.cause { (job.result_traceback) },
            }
        }
    }
}

fn parsed(event: &Event) -> Json {
    serde_json::from_str(&event.event_data).unwrap_or_default()
}

fn failed_task(job: &Job, event: &Event, data: &Json) -> Markup {
    let place = data["task_path"].as_str().unwrap_or_default();
    // The cause starts with the task and ends with its place, which each get a line of their own here.
    let cause = job.result_traceback.trim_start_matches(&format!("{} [{}]: ", event.task, event.host_name));
    let cause = cause.trim_end_matches(&format!(" (at {place})"));
    let line = event.start_line + 1;
    html! {
        p.cause { (cause) }
        dl {
            dt { "Task" } dd { (event.task) }
            dt { "Host" } dd { (event.host_name) }
            dt { "Where" } dd { code { (place) } }
            @for stream in ["stderr", "stdout"] {
                @if let Some(text) = data["res"][stream].as_str().filter(|text| !text.trim().is_empty()) {
                    dt { (stream) } dd { pre { (last_lines(text)) } }
                }
            }
        }
        a href={ "?from=" ((line - LEAD_IN).max(0)) "#L" (line) } { "Show it in the log" }
    }
}

fn last_lines(text: &str) -> String {
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(MOST_OUTPUT_LINES)..].join("\n")
}

fn progress(visit: &Visit<'_>, job: &Job) -> Result<Markup> {
    let store = &visit.queue.store;
    let task = store.last_event(job.id, "event = 'playbook_on_task_start'")?;
    let last = store.last_event(job.id, "end_line > start_line")?;
    let said = last.filter(|event| ["verbose", "runner_retry"].contains(&event.event.as_str()));
    Ok(html! {
        section #outcome .callout.busy {
            @if job.canceled_on.is_some() { p { "It is stopping, once the step under way is done." } }
            @match task {
                Some(task) => p { "Now: " b { (task.task) } ", begun " (time(&task.created)) },
                None => p { "It is starting." },
            }
            @if let Some(said) = said { p.cause { (anstream::adapter::strip_str(said.stdout.trim())) } }
        }
    })
}
