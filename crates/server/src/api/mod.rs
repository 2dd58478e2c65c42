//! What the server answers, and to whom. `awx.rs` has the job API's routes, and `site.rs` the others.

mod actions;
mod answer;
mod awx;
mod extract;
mod guard;
mod labels;
mod launch;
mod lists;
mod metrics;
mod schedules;
mod shapes;
mod site;
mod workflows;

use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::{map_request, map_response};
use axum::response::Response;

use crate::queue::Queue;

pub fn router(queue: &Arc<Queue>) -> Router {
    let routes = site::routes(queue)
        .nest("/api/controller/v2", awx::routes(queue))
        .nest("/api/v2", awx::routes(queue))
        .with_state(queue.clone());
    // A router's layers run once it has chosen the route, so it takes an outer one to change the path before that.
    Router::new().fallback_service(routes).layer(map_request(tidy_path)).layer(map_response(add_headers))
}

/// AWX's paths end in a slash, but clients leave it out, or double one as they join URLs.
async fn tidy_path(mut request: Request) -> Request {
    let mut target = request.uri().path().trim_end_matches('/').replace("//", "/");
    if target.is_empty() {
        target.push('/');
    }
    if let Some(query) = request.uri().query() {
        target = format!("{target}?{query}");
    }
    if let Ok(tidied) = target.parse() {
        *request.uri_mut() = tidied;
    }
    request
}

async fn add_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}
