//! One job: what happened and why, then what it changed, and last its log.

use axum::response::Response;
use maud::{Markup, html};
use rackwright_core::plan::Plan;

use super::frame::{Visit, duration, status_of, time};
use super::log::{self, LogShown};
use super::{audit, changes, outcome, review, trace, workflow};
use crate::error::Result;
use crate::inspection;
use crate::store::{Job, Label, Origin, Query, ReviewState};
use crate::users::Right;

/// Of the tasks that failed or changed something.
const MOST_EVENTS: i64 = 1000;

pub fn job(visit: &Visit<'_>, job: &Job, shown: LogShown) -> Result<Response> {
    let store = &visit.queue.store;
    let hindrance = visit.queue.hindrance_of(job);
    let reviews = store.reviews_of(job.id)?;
    let events = store.events_of_note(job.id, MOST_EVENTS)?;
    let plan = store.plan_of(job)?.and_then(|text| Plan::parse(&text).ok());
    let waiting = reviews.last().filter(|review| review.state == ReviewState::Waiting);
    let is_inspection = [inspection::AUDIT, inspection::TRACE].contains(&job.name.as_str());
    let content = html! {
        div #heading .heading {
            div {
                h1 { (job.name) @if job.is_check() { " (plan)" } }
                p { (status_of(job, hindrance.as_ref())) " " span.resource { (job.resource) } }
            }
            (buttons(visit, job))
        }
        (outcome::section(visit, job, hindrance.as_ref(), &events)?)
        @if let Some(review) = waiting { (review::request(visit, review)) }
        @if job.is_workflow() { (workflow::section(visit, job)?) }
        @if job.name == inspection::AUDIT { (audit::sections(&inspection::result_of(job))) }
        @if job.name == inspection::TRACE { (trace::search_box()) (trace::sections(&inspection::result_of(job))) }
        @if !job.is_check() { (changes::done(&events, events.len() as i64 == MOST_EVENTS)) }
        @if let Some(plan) = &plan { (changes::planned(plan, job.is_check() || job.started.is_none())) }
        section #facts {
            h2 { "Details" }
            dl {
                (facts(visit, job)?)
                (review::history(&reviews))
                @if job.artifacts != "{}" && !is_inspection { dt { "Result" } dd { code { (job.artifacts) } } }
            }
            details #variables { summary { "Variables, without their secrets" } pre { (indented(&job.extra_vars)) } }
        }
        (log::section(store, job, shown)?)
    };
    Ok(visit.page(&format!("{} {} #{}", job.status.word(), job.name, job.id), !job.status.has_ended(), &content))
}

fn indented(json: &str) -> String {
    serde_json::from_str::<serde_json::Value>(json).map_or(json.to_owned(), |parsed| format!("{parsed:#}"))
}

fn buttons(visit: &Visit<'_>, job: &Job) -> Markup {
    let obstacle = visit.queue.variables_to_repeat(job).err();
    html! {
        div #buttons .row {
            @if !visit.user.may(Right::Launch) {
            } @else if !job.status.has_ended() {
                form #cancel data-send={ "/jobs/" (job.id) "/cancel" }
                    data-confirm="Stop this job? What it has changed stays." {
                    button disabled[job.canceled_on.is_some()] { "Cancel" }
                }
            } @else if let Some(obstacle) = obstacle {
                span.quiet { "It cannot run again: " (obstacle) "." }
            } @else {
                form #again data-send={ "/jobs/" (job.id) "/relaunch" }
                    data-confirm="Run this job again, with the same variables?" {
                    button { "Run again" }
                }
            }
        }
    }
}

fn facts(visit: &Visit<'_>, job: &Job) -> Result<Markup> {
    let labels: Vec<Label> = visit.queue.store.select(&Query::labels_of_job(job.id))?;
    let labels = labels.iter().map(|label| label.name.as_str()).collect::<Vec<_>>().join(", ");
    let texts =
        [("Labels", &labels), ("Limit", &job.host_limit), ("Tags", &job.job_tags), ("Skipped tags", &job.skip_tags)];
    Ok(html! {
        dt { "Job" } dd { (job.id) }
        dt { "Launched" }
        dd {
            (time(&job.created))
            @if !job.launched_by.is_empty() { ", by " (job.launched_by) }
            @match job.origin() {
                Origin::Client => {}
                Origin::Workflow { run, node } => {
                    ", as the step " (node) " of " a href={ "/jobs/" (run) } { "workflow " (run) }
                }
                Origin::Schedule(name) => { ", by the schedule " (name) }
            }
        }
        @if let Some(started) = &job.started { dt { "Started" } dd { (time(started)) } }
        @if let Some(canceled) = &job.canceled_on {
            dt { "Canceled" } dd { (time(canceled)) @if !job.canceled_by.is_empty() { ", by " (job.canceled_by) } }
        }
        @if let Some(finished) = &job.finished {
            dt { "Ended" } dd { (time(finished)) @if job.started.is_some() { ", after " (duration(job.elapsed())) } }
        }
        @for (name, text) in texts.iter().filter(|(_, text)| !text.is_empty()) { dt { (name) } dd { (text) } }
    })
}
