//! The routes outside the job API: the page, probes, metrics and the API's roots.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{self, State};
use axum::handler::Handler;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any};
use axum::{Extension, Router};
use rackwright_core::value::{Map, Value, map};
use serde::Deserialize;
use serde_json::json;

use super::answer::{Answer, Refused, blocking, ok};
use super::extract::{NamedJob, json_object};
use super::guard::{self, Schemes};
use super::launch::created;
use super::{actions, metrics};
use crate::queue::{Launch, Queue};
use crate::users::User;
use crate::{inspection, page};

const LONGEST_QUERY: usize = 2000;

pub fn routes(queue: &Arc<Queue>) -> Router<Arc<Queue>> {
    let open = Router::new()
        .route("/healthz", get(health))
        .route("/readyz", get(readiness))
        .route("/metrics", get(metrics))
        .route("/api", get(versions))
        .route("/api/controller", get(versions));
    let guarded = Router::new()
        .route("/", get(list_page))
        .route("/jobs", get(list_page))
        .route("/jobs/{id}", get(job_page))
        .route("/jobs/{id}/log", get(log_lines))
        .route("/jobs/{id}/log.txt", get(whole_log))
        .route("/jobs/{id}/cancel", any(not_found).post(actions::cancel))
        .route("/jobs/{id}/relaunch", any(not_found).post(actions::relaunch_from_page))
        .route("/jobs/{id}/approve", any(not_found).post(actions::approve))
        .route("/jobs/{id}/deny", any(not_found).post(actions::deny))
        .route("/audit", get(audit_page).post(audit_now))
        .route("/trace", any(not_found).post(trace))
        .route("/page.js", get(async || page::script()))
        .fallback(not_found);
    guard::open(open).merge(guard::guarded(guarded, queue, Schemes::BearerOrBasic))
}

/// As axum's, but any other method finds nothing.
fn get<T: 'static>(handler: impl Handler<T, Arc<Queue>>) -> MethodRouter<Arc<Queue>> {
    any(not_found).get(handler)
}

async fn not_found() -> Refused {
    Refused::not_found()
}

async fn health(State(queue): State<Arc<Queue>>) -> Answer<&'static str> {
    // Any read shows that the store answers.
    blocking(move || Ok(queue.store.job(0)?)).await?;
    Ok("ok\n")
}

async fn readiness(State(queue): State<Arc<Queue>>) -> Answer<&'static str> {
    blocking(move || {
        if queue.is_draining() {
            return Err(Refused::draining());
        }
        match queue.store.check_writable() {
            Ok(()) => Ok("ok\n"),
            Err(error) => Err(Refused::new(StatusCode::SERVICE_UNAVAILABLE, &error.to_string())),
        }
    })
    .await
}

async fn metrics(State(queue): State<Arc<Queue>>) -> Answer {
    let text = blocking(move || Ok(metrics::text(&queue)?)).await?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4")], text).into_response())
}

async fn versions(uri: Uri) -> Answer {
    let v2 = format!("{}/v2/", uri.path());
    ok(json!({"description": "AWX REST API", "current_version": v2, "available_versions": {"v2": v2}}))
}

async fn list_page(
    State(queue): State<Arc<Queue>>,
    Extension(user): Extension<User>,
    extract::Query(filter): extract::Query<page::Filter>,
) -> Answer {
    blocking(move || Ok(page::list(&page::Visit { queue: &queue, user: &user }, &filter)?)).await
}

#[derive(Deserialize)]
struct LogPart {
    /// The number of the first line, from 0.
    from: Option<u32>,
}

async fn job_page(
    State(queue): State<Arc<Queue>>,
    Extension(user): Extension<User>,
    NamedJob(job): NamedJob,
    extract::Query(part): extract::Query<LogPart>,
    headers: HeaderMap,
) -> Answer {
    // The page's own script asks again every second, and gets the log apart.
    let has_its_log = headers.contains_key("x-requested-with");
    let log = if has_its_log { page::LogShown::Nothing } else { page::LogShown::From(part.from.map(i64::from)) };
    blocking(move || Ok(page::job(&page::Visit { queue: &queue, user: &user }, &job, log)?)).await
}

async fn log_lines(State(queue): State<Arc<Queue>>, NamedJob(job): NamedJob, part: extract::Query<LogPart>) -> Answer {
    blocking(move || Ok(page::more_log(&queue.store, job.id, part.from.unwrap_or_default().into())?)).await
}

async fn whole_log(State(queue): State<Arc<Queue>>, NamedJob(job): NamedJob) -> Answer<String> {
    let coloured = blocking(move || Ok(queue.store.text_of_lines(job.id, 0..i64::MAX)?)).await?;
    Ok(anstream::adapter::strip_str(&coloured).to_string())
}

async fn audit_page(State(queue): State<Arc<Queue>>, Extension(user): Extension<User>) -> Answer {
    blocking(move || Ok(page::audit(&page::Visit { queue: &queue, user: &user })?)).await
}

async fn audit_now(State(queue): State<Arc<Queue>>, Extension(user): Extension<User>) -> Answer {
    blocking(move || inspect(&queue, &user, inspection::AUDIT, Map::new())).await
}

async fn trace(State(queue): State<Arc<Queue>>, Extension(user): Extension<User>, body: Bytes) -> Answer {
    let body = Value::from(json_object(&body)?);
    let what = body["what"].as_str().map(str::trim).filter(|what| (1..=LONGEST_QUERY).contains(&what.len()));
    let what = what.ok_or_else(|| Refused::new(StatusCode::BAD_REQUEST, "Give an address or a name."))?;
    let variables = map! { "what" => what };
    blocking(move || inspect(&queue, &user, inspection::TRACE, variables)).await
}

fn inspect(queue: &Arc<Queue>, user: &User, template: &str, variables: Map) -> Answer {
    let template = queue.template_named(template).ok_or_else(Refused::not_found)?;
    let launch = Launch { variables: variables.into(), user: user.name.clone(), ..Launch::default() };
    created(queue, "/api/v2", queue.launch(template, &launch)?, Vec::new())
}
