//! The routes outside the job API: the page, probes, metrics and the API's roots.

use std::collections::HashMap;
use std::sync::Arc;

use axum::Router;
use axum::extract::{self, State};
use axum::handler::Handler;
use axum::http::header::CONTENT_TYPE;
use axum::http::{StatusCode, Uri};
use axum::response::IntoResponse;
use axum::routing::{MethodRouter, any};
use rackwright_core::value::secret::Secret;
use serde_json::json;

use super::answer::{Answer, Refused, blocking, ok};
use super::extract::NamedJob;
use super::guard::{self, Schemes};
use crate::page;
use crate::queue::Queue;
use crate::store::{Job, Query, Status};

pub fn routes(token: &Secret) -> Router<Arc<Queue>> {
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
        .route("/page.js", get(async || page::script()))
        .fallback(not_found);
    guard::open(open).merge(guard::guarded(guarded, token, Schemes::BearerOrBasic))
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
    let text = blocking(move || metrics_text(&queue)).await?;
    Ok(([(CONTENT_TYPE, "text/plain; version=0.0.4")], text).into_response())
}

fn metrics_text(queue: &Queue) -> Answer<String> {
    let mut text = "# HELP rackwright_jobs The stored jobs, by status.\n# TYPE rackwright_jobs gauge\n".to_owned();
    for status in Status::ALL.map(Status::word) {
        let count = queue.store.count::<Job>(&Query::of("status", status))?;
        text += &format!("rackwright_jobs{{status=\"{status}\"}} {count}\n");
    }
    let limits = [
        ("rackwright_running_jobs_limit", "run side by side", queue.options.most_running),
        ("rackwright_pending_jobs_limit", "wait", queue.options.most_waiting),
    ];
    for (name, meaning, limit) in limits {
        text += &format!("# HELP {name} How many jobs may {meaning}.\n# TYPE {name} gauge\n{name} {limit}\n");
    }
    Ok(text)
}

async fn versions(uri: Uri) -> Answer {
    let v2 = format!("{}/v2/", uri.path());
    ok(json!({"description": "AWX REST API", "current_version": v2, "available_versions": {"v2": v2}}))
}

async fn list_page(State(queue): State<Arc<Queue>>, parameters: extract::Query<HashMap<String, String>>) -> Answer {
    let before = parameters.get("before").and_then(|id| id.parse().ok());
    blocking(move || Ok(page::list(&queue.store, before)?)).await
}

async fn job_page(State(queue): State<Arc<Queue>>, NamedJob(job): NamedJob) -> Answer {
    blocking(move || Ok(page::job(&queue.store, &job)?)).await
}
