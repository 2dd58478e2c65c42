//! What a handler gives back.

use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use rackwright_core::value::json::Json;
use serde_json::json;

use crate::error::Error;

pub type Answer<T = Response> = Result<T, Refused>;

/// A reply that ends the work on a request, in AWX's words.
pub struct Refused {
    status: StatusCode,
    body: Json,
}

impl Refused {
    pub fn new(status: StatusCode, detail: &str) -> Self {
        Self { status, body: json!({"detail": detail}) }
    }

    pub fn not_found() -> Self {
        Self::new(StatusCode::NOT_FOUND, "Not found.")
    }

    pub fn not_allowed(method: &Method) -> Self {
        Self::new(StatusCode::METHOD_NOT_ALLOWED, &format!("Method \"{method}\" not allowed."))
    }

    pub fn draining() -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, "The server is draining.")
    }

    pub fn wrong_field(field: &str, why: &str) -> Self {
        Self { status: StatusCode::BAD_REQUEST, body: json!({field: [why]}) }
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        (self.status, axum::Json(self.body)).into_response()
    }
}

impl From<Error> for Refused {
    fn from(error: Error) -> Self {
        tracing::warn!("{error}");
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, &error.to_string())
    }
}

pub fn ok(body: Json) -> Answer {
    Ok(axum::Json(body).into_response())
}

/// For whatever touches the store or the queue: their locks must not hold up the threads that serve connections.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Answer<T> + Send + 'static) -> Answer<T> {
    match tokio::task::spawn_blocking(work).await {
        Ok(answer) => answer,
        Err(_) => Err(Refused::new(StatusCode::INTERNAL_SERVER_ERROR, "A server error has occurred.")),
    }
}
