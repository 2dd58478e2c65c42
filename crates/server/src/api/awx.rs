//! AWX's routes, as far as the OSAC operator and the `awx` command use them.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{self, NestedPath, State};
use axum::handler::Handler;
use axum::http::header::ALLOW;
use axum::http::{Method, Uri};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any};
use axum::{Extension, Router};
use serde_json::json;

use super::answer::{Answer, Refused, blocking, ok};
use super::extract::{NamedJob, NamedTemplate};
use super::guard::{self, Schemes};
use super::launch::{launch, launch_workflow};
use super::lists::Listing;
use super::{actions, labels, schedules, shapes, workflows};
use crate::page;
use crate::queue::Queue;
use crate::store::{Event, Query};
use crate::users::{Right, User};

type Parameters = extract::Query<HashMap<String, String>>;

/// To be nested: each link in a reply starts with the path that the request came under.
pub fn routes(queue: &Arc<Queue>) -> Router<Arc<Queue>> {
    let open = Router::new().route("/", get(root)).route("/ping", get(async || ok(shapes::ping())));
    let guarded = Router::new()
        .route("/job_templates", get(templates))
        .route("/job_templates/{id}", get(template))
        .route("/job_templates/{id}/launch", get(launch_needs).post(launch))
        .route("/job_templates/{id}/jobs", get(jobs_of_template))
        .route("/job_templates/{id}/schedules", get(schedules::of_template))
        .route("/workflow_job_templates", get(workflows::templates))
        .route("/workflow_job_templates/{id}", get(workflows::template))
        .route("/workflow_job_templates/{id}/launch", get(workflows::launch_needs).post(launch_workflow))
        .route("/workflow_job_templates/{id}/workflow_nodes", get(workflows::nodes_of_template))
        .route("/workflow_job_templates/{id}/workflow_jobs", get(workflows::runs_of_template))
        .route("/workflow_job_templates/{id}/schedules", get(schedules::of_workflow))
        .route("/workflow_jobs", get(workflows::runs))
        .route("/workflow_jobs/{id}", get(workflows::run))
        .route("/workflow_jobs/{id}/cancel", get(can_cancel).post(actions::cancel))
        .route("/workflow_jobs/{id}/relaunch", get(actions::relaunch_needs).post(actions::relaunch))
        .route("/workflow_jobs/{id}/workflow_nodes", get(workflows::nodes_of_run))
        .route("/workflow_jobs/{id}/labels", get(labels::of_job))
        .route("/schedules", get(schedules::list))
        .route("/schedules/{id}", get(schedules::one))
        .route("/schedules/{id}/jobs", get(schedules::jobs))
        .route("/unified_jobs", get(jobs_and_workflows))
        .route("/organizations", get(labels::organizations))
        .route("/organizations/{id}", get(labels::organization))
        .route("/labels", get(labels::list).post(labels::create))
        .route("/labels/{id}", get(labels::one))
        .route("/jobs", get(jobs))
        .route("/jobs/{id}", get(job))
        .route("/jobs/{id}/cancel", get(can_cancel).post(actions::cancel))
        .route("/jobs/{id}/relaunch", get(actions::relaunch_needs).post(actions::relaunch))
        .route("/jobs/{id}/plan", get(actions::plan))
        .route("/jobs/{id}/approve", any(unrouted).post(actions::approve))
        .route("/jobs/{id}/deny", any(unrouted).post(actions::deny))
        .route("/me", get(me))
        .route("/jobs/{id}/stdout", get(stdout))
        .route("/jobs/{id}/job_events", get(events))
        .route("/jobs/{id}/labels", get(labels::of_job))
        .fallback(unrouted);
    guard::open(open).merge(guard::guarded(guarded, queue, Schemes::Bearer))
}

/// As axum's, but any other method is answered in AWX's words.
fn get<T: 'static>(handler: impl Handler<T, Arc<Queue>>) -> MethodRouter<Arc<Queue>> {
    any(unrouted).get(handler)
}

/// For each path and method that has no handler.
async fn unrouted(method: Method, uri: Uri) -> Answer {
    match method {
        Method::OPTIONS => {
            let options = axum::Json(shapes::options(uri.path()));
            Ok(([(ALLOW, "GET, HEAD, OPTIONS")], options).into_response())
        }
        Method::GET | Method::HEAD => Err(Refused::not_found()),
        _ => Err(Refused::not_allowed(&method)),
    }
}

async fn root(base: NestedPath) -> Answer {
    ok(shapes::root(base.as_str()))
}

async fn templates(State(queue): State<Arc<Queue>>, base: NestedPath, listing: Listing) -> Answer {
    let all = queue.options.templates.iter().map(|template| shapes::template(base.as_str(), template));
    listing.of_given(all.collect())
}

async fn template(base: NestedPath, NamedTemplate(template): NamedTemplate) -> Answer {
    ok(shapes::template(base.as_str(), &template))
}

async fn launch_needs(_: NamedTemplate) -> Answer {
    ok(shapes::launch_needs())
}

async fn jobs(State(queue): State<Arc<Queue>>, base: NestedPath, listing: Listing) -> Answer {
    let mut query = Query::default();
    query.require_that("graph IS NULL");
    listing.of_jobs(queue, base, query).await
}

async fn jobs_and_workflows(State(queue): State<Arc<Queue>>, base: NestedPath, listing: Listing) -> Answer {
    listing.of_jobs(queue, base, Query::default()).await
}

async fn jobs_of_template(
    State(queue): State<Arc<Queue>>,
    base: NestedPath,
    NamedTemplate(template): NamedTemplate,
    listing: Listing,
) -> Answer {
    listing.of_jobs(queue, base, Query::of("job_template", template.id)).await
}

async fn job(State(queue): State<Arc<Queue>>, base: NestedPath, NamedJob(job): NamedJob) -> Answer {
    blocking(move || ok(shapes::job(base.as_str(), &job, &queue.store)?)).await
}

async fn can_cancel(NamedJob(job): NamedJob) -> Answer {
    ok(json!({"can_cancel": !job.status.has_ended()}))
}

async fn me(Extension(user): Extension<User>) -> Answer {
    let rights = [Right::View, Right::Launch, Right::Approve].into_iter().filter(|right| user.may(*right));
    let shown = json!({"type": "user", "username": user.name, "rights": rights.map(Right::word).collect::<Vec<_>>()});
    ok(json!({"count": 1, "next": null, "previous": null, "results": [shown]}))
}

async fn events(State(queue): State<Arc<Queue>>, NamedJob(job): NamedJob, listing: Listing) -> Answer {
    let is_whole = listing.parameter("no_truncate").is_some();
    let shape = move |event: &Event| Ok(shapes::event(event, is_whole));
    blocking(move || listing.of_stored(&queue.store, Query::of("job", job.id), shape)).await
}

async fn stdout(State(queue): State<Arc<Queue>>, NamedJob(job): NamedJob, parameters: Parameters) -> Answer {
    blocking(move || {
        let format = parameters.get("format").map_or("txt", String::as_str);
        let count = queue.store.line_count(job.id)?;
        // As in AWX, a negative number counts from the end.
        let line =
            |name: &str| parameters.get(name)?.parse::<i64>().ok().map(|at| if at < 0 { at + count } else { at });
        let start = line("start_line").unwrap_or(0).clamp(0, count);
        let end = line("end_line").unwrap_or(count).clamp(0, count);
        let coloured = queue.store.text_of_lines(job.id, start..end)?;
        match format.trim_end_matches("_download") {
            "ansi" => Ok(coloured.into_response()),
            "txt" => Ok(anstream::adapter::strip_str(&coloured).to_string().into_response()),
            "html" => Ok(page::bare_log(&coloured)),
            "json" => ok(json!({"range": {"start": start, "end": end, "absolute_end": count}, "content": coloured})),
            _ => Err(Refused::not_found()),
        }
    })
    .await
}
