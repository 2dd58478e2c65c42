//! What the server answers, and to whom.

mod awx;
mod lists;
mod shapes;

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::Engine;
use rackwright_core::value::json::Json;
use serde_json::json;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::page;
use super::queue::Queue;
use super::store::{Job, Query, Status};

/// What a Kubernetes Secret can hold.
const LARGEST_BODY: usize = 1 << 20;

pub struct Request {
    method: String,
    /// `/api/controller/v2` or `/api/v2`.
    base: &'static str,
    path: String,
    query: Vec<(String, String)>,
    body: bytes::Bytes,
}

/// A reply that ends the work on a request.
pub struct Refused(StatusCode, Json);

type Answer<T = Response> = Result<T, Refused>;

impl From<super::Error> for Refused {
    fn from(error: super::Error) -> Self {
        tracing::warn!("{error}");
        refused(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string())
    }
}

fn refused(status: StatusCode, detail: &str) -> Refused {
    Refused(status, json!({"detail": detail}))
}

fn not_found() -> Refused {
    refused(StatusCode::NOT_FOUND, "Not found.")
}

fn ok(body: Json) -> Answer {
    Ok(axum::Json(body).into_response())
}

impl Request {
    fn parameter(&self, name: &str) -> Option<&str> {
        self.query.iter().rfind(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }
}

pub fn router(queue: Arc<Queue>) -> axum::Router {
    axum::Router::new().fallback(async move |request: axum::extract::Request| {
        let answer = answer(queue, request).await;
        let mut response = answer.unwrap_or_else(|Refused(status, body)| (status, axum::Json(body)).into_response());
        response.headers_mut().extend(
            [("x-content-type-options", "nosniff"), ("cache-control", "no-store")]
                .map(|(name, value)| (http::HeaderName::from_static(name), http::HeaderValue::from_static(value))),
        );
        response
    })
}

/// The digests are compared, so that not even the token's length shows in the time taken. A browser sends Basic
/// credentials along with any site's request, so they count for the page alone.
fn has_token(headers: &HeaderMap, token: &str, takes_basic: bool) -> bool {
    let given = || match headers.get(http::header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')? {
        (scheme, given) if scheme.eq_ignore_ascii_case("bearer") => Some(given.trim().to_owned()),
        (scheme, encoded) if scheme.eq_ignore_ascii_case("basic") && takes_basic => Some(
            String::from_utf8(base64::engine::general_purpose::STANDARD.decode(encoded).ok()?)
                .ok()?
                .split_once(':')?
                .1
                .to_owned(),
        ),
        _ => None,
    };
    given().is_some_and(|given| Sha256::digest(given)[..].ct_eq(&Sha256::digest(token)[..]).into())
}

async fn answer(queue: Arc<Queue>, request: axum::extract::Request) -> Answer {
    let (head, body): (_, Body) = request.into_parts();
    let whole = head.uri.path().trim_end_matches('/').replace("//", "/");
    let inside = ["/api/controller/v2", "/api/v2"].into_iter().find_map(|base| Some((base, whole.strip_prefix(base)?)));
    let (base, path) = inside.unwrap_or(("", &whole));
    let is_open =
        matches!((base, path), ("", "/healthz" | "/readyz" | "/metrics" | "/api" | "/api/controller") | (_, "/ping"))
            || (!base.is_empty() && path.is_empty());
    if !is_open && !has_token(&head.headers, queue.options.token.expose(), base.is_empty()) {
        let challenge = if base.is_empty() {
            r#"Basic realm="rackwright: any name, and the token as password""#
        } else {
            r#"Bearer realm="api""#
        };
        return Ok((
            StatusCode::UNAUTHORIZED,
            [("www-authenticate", challenge)],
            axum::Json(json!({"detail": "Authentication credentials were not provided, or are wrong."})),
        )
            .into_response());
    }
    let body = to_bytes(body, if is_open { 0 } else { LARGEST_BODY })
        .await
        .map_err(|_| refused(StatusCode::PAYLOAD_TOO_LARGE, &format!("A body may have {LARGEST_BODY} bytes.")))?;
    let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
    let request =
        Request { method: head.method.to_string().replace("HEAD", "GET"), base, path: path.to_owned(), query, body };
    let routed = tokio::task::spawn_blocking(move || {
        if request.base.is_empty() { route(&queue, &request) } else { awx::route(&queue, &request) }
    });
    routed.await.map_err(|_| refused(StatusCode::INTERNAL_SERVER_ERROR, "A server error has occurred."))?
}

fn route(queue: &Queue, request: &Request) -> Answer {
    match (&*request.method, &*request.path) {
        ("GET", "/readyz") if queue.is_draining() => {
            Err(refused(StatusCode::SERVICE_UNAVAILABLE, "The server is draining."))
        }
        ("GET", "/readyz") => match queue.store.check_writable() {
            Ok(()) => Ok("ok\n".into_response()),
            Err(error) => Err(refused(StatusCode::SERVICE_UNAVAILABLE, &error.to_string())),
        },
        ("GET", "/healthz") => Ok(queue.store.job(0).map(|_| "ok\n".into_response())?),
        ("GET", "/metrics") => metrics(queue),
        ("GET", root @ ("/api" | "/api/controller")) => ok(
            json!({"description": "AWX REST API", "current_version": format!("{root}/v2/"), "available_versions": {"v2": format!("{root}/v2/")}}),
        ),
        ("GET", "" | "/jobs") => {
            Ok(page::list(&queue.store, request.parameter("before").and_then(|id| id.parse().ok()))?)
        }
        ("GET", "/page.js") => Ok(page::script()),
        ("GET", path) => {
            let job = path
                .strip_prefix("/jobs/")
                .and_then(|id| id.parse().ok())
                .map(|id| queue.store.job(id))
                .transpose()?
                .flatten();
            Ok(page::job(&queue.store, &job.ok_or_else(not_found)?)?)
        }
        _ => Err(not_found()),
    }
}

fn metrics(queue: &Queue) -> Answer {
    let mut text = "# HELP rackwright_jobs The stored jobs, by status.\n# TYPE rackwright_jobs gauge\n".to_owned();
    for status in Status::ALL.map(Status::word) {
        text += &format!(
            "rackwright_jobs{{status=\"{status}\"}} {}\n",
            queue.store.count::<Job>(&Query::of("status", status))?
        );
    }
    let limits =
        [("running", "run side by side", queue.options.most_running), ("pending", "wait", queue.options.most_waiting)];
    for (name, meaning, limit) in
        limits.map(|(status, meaning, limit)| (format!("rackwright_{status}_jobs_limit"), meaning, limit))
    {
        text += &format!("# HELP {name} How many jobs may {meaning}.\n# TYPE {name} gauge\n{name} {limit}\n");
    }
    Ok(([("content-type", "text/plain; version=0.0.4")], text).into_response())
}
