//! The list of jobs.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;

use super::frame::{Visit, duration, status_of, time, waiting_for};
use crate::error::Result;
use crate::inspection;
use crate::queue::Hindrance;
use crate::store::{Job, Query, Status};

const PAGE_SIZE: usize = 50;
/// Stands where a status would, for the jobs that wait for a reviewer.
const REVIEW: &str = "review";

/// A parameter that is not known is refused, so that no list looks filtered when it is not.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    status: String,
    template: String,
    q: String,
    before: Option<i64>,
}

impl Filter {
    fn statuses() -> impl Iterator<Item = &'static str> {
        ["", REVIEW].into_iter().chain(Status::ALL.map(Status::word))
    }

    fn query(&self) -> Query {
        let mut query = Query::default();
        match self.status.as_str() {
            "" => {}
            REVIEW => query.require_review_state("waiting"),
            status => query.require("status = ?", status),
        }
        if self.template.is_empty() {
            // They have a page of their own, and would crowd out the rest.
            query.require("name != ?", inspection::AUDIT);
            query.require("name != ?", inspection::TRACE);
        } else {
            query.require("name = ?", &self.template);
        }
        for word in self.q.split_whitespace() {
            let text = "id || ' ' || name || ' ' || resource || ' ' || launched_by || ' ' || result_traceback";
            query.require(format!("instr(lower({text}), lower(?))"), word);
        }
        query
    }

    fn link(&self) -> String {
        let before = self.before.map(|id| id.to_string()).unwrap_or_default();
        let fields = [("status", &self.status), ("template", &self.template), ("q", &self.q), ("before", &before)];
        let mut link = url::form_urlencoded::Serializer::for_suffix("/?".to_owned(), 2);
        link.extend_pairs(fields.iter().filter(|(_, value)| !value.is_empty())).finish()
    }

    fn newest(&self) -> Self {
        Self { before: None, ..self.clone() }
    }
}

pub fn list(visit: &Visit<'_>, filter: &Filter) -> Result<Response> {
    let filter = &Filter { status: filter.status.trim().to_lowercase(), ..filter.clone() };
    if !Filter::statuses().any(|status| status == filter.status) {
        let known = Filter::statuses().skip(1).collect::<Vec<_>>().join(", ");
        let content = html! { h1 { "No such status" } p { (filter.status) " is none of " (known) "." } };
        return Ok((StatusCode::BAD_REQUEST, visit.page("No such status", false, &content)).into_response());
    }
    let mut query = filter.query();
    if let Some(id) = filter.before {
        query.require("id < ?", id);
    }
    query.order_by("id", true);
    // One more tells whether there is another page.
    query.limit = Some(PAGE_SIZE as i64 + 1);
    let mut jobs: Vec<Job> = visit.queue.store.select(&query)?;
    let has_older = jobs.len() > PAGE_SIZE;
    jobs.truncate(PAGE_SIZE);
    let rows = jobs.iter().map(|job| row(visit, job)).collect::<Result<Vec<_>>>()?;
    let content = html! {
        h1 { "Jobs" }
        (search_form(visit, filter))
        (status_links(visit, filter)?)
        ol #jobs .jobs { @for row in rows { (row) } }
        @if jobs.is_empty() { p #none .quiet { (why_empty(filter)) } }
        nav #pages .row aria-label="Pages" {
            @if filter.before.is_some() { a.button href=(filter.newest().link()) { "Newest" } }
            @if let Some(last) = jobs.last().filter(|_| has_older) {
                a #older .button href=(Filter { before: Some(last.id), ..filter.clone() }.link()) { "Older jobs" }
            }
        }
    };
    Ok(visit.page("Jobs", true, &content))
}

fn why_empty(filter: &Filter) -> &'static str {
    match filter {
        Filter { before: Some(_), .. } => "There are no older jobs.",
        _ if filter.link() == Filter::default().link() => "No jobs yet.",
        _ => "No job matches.",
    }
}

fn search_form(visit: &Visit<'_>, filter: &Filter) -> Markup {
    let options = &visit.queue.options;
    let workflows = options.workflows.iter().map(|workflow| &workflow.name);
    let mut names: Vec<&String> = options.templates.iter().map(|template| &template.name).chain(workflows).collect();
    names.sort();
    html! {
        form #filter .row action="/" role="search" {
            input type="hidden" name="status" value=(filter.status);
            input #search type="search" name="q" value=(filter.q) aria-label="Search"
                placeholder="Search by resource, cause, user or id" title="Press / to search";
            select name="template" aria-label="Template" {
                option value="" { "All templates" }
                @for name in names { option selected[*name == filter.template] { (name) } }
            }
            button { "Filter" }
        }
    }
}

fn status_links(visit: &Visit<'_>, filter: &Filter) -> Result<Markup> {
    let mut links = Vec::new();
    for status in Filter::statuses() {
        let narrowed = Filter { status: status.to_owned(), ..filter.newest() };
        let count = visit.queue.store.count::<Job>(&narrowed.query())?;
        let is_current = status == filter.status;
        let title = match status {
            "" => "all",
            REVIEW => "needs review",
            other => other,
        };
        links.push(html! {
            @if count > 0 || is_current || status.is_empty() {
                a.chip.asking[status == REVIEW] id={ "status-" (status) } href=(narrowed.link())
                    aria-current=[is_current.then_some("page")] { (title) " " b { (count) } }
            }
        });
    }
    Ok(html! { nav #statuses .row aria-label="Status" { @for link in links { (link) } } })
}

/// A failed task's cause is `TASK [HOST]: MESSAGE (at PLACE)`, and a row has room for the message alone.
fn message_in(cause: &str) -> &str {
    let of_task = cause.rsplit_once(" (at ").and_then(|(told, _)| told.split_once("]: "));
    of_task.map_or(cause, |(_, message)| message)
}

fn row(visit: &Visit<'_>, job: &Job) -> Result<Markup> {
    let hindrance = visit.queue.hindrance_of(job);
    let why = match &hindrance {
        Some(Hindrance::Reviewer) => {
            html! { (visit.queue.store.last_review(job.id)?.map(|own| own.reason).unwrap_or_default()) }
        }
        Some(hindrance) => waiting_for(hindrance),
        None => html! { span title=(job.result_traceback) { (message_in(&job.result_traceback)) } },
    };
    Ok(html! {
        li id={ "job-" (job.id) } {
            (status_of(job, hindrance.as_ref()))
            div.what {
                a.title href={ "/jobs/" (job.id) } { (job.name) @if job.is_check() { " (plan)" } }
                span.resource title=(job.resource) { (job.resource) }
            }
            div.why { (why) }
            div.when.quiet {
                (time(&job.created))
                span {
                    "#" (job.id) @if job.finished.is_some() && job.started.is_some() { ", " (duration(job.elapsed())) }
                }
            }
        }
    })
}
