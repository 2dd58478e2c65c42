//! Replies.

use axum::body::Body;
use axum::http::HeaderValue;
use axum::response::Response;
use serde_json::Value;

use crate::json;

pub fn reply(status: u16, content_type: &str, body: impl Into<Body>) -> Response {
    Response::builder().status(status).header("content-type", content_type).body(body.into()).unwrap_or_default()
}

pub fn json_reply(status: u16, body: &Value) -> Response {
    reply(status, "application/json", json::to_wire(body))
}

pub fn text_reply(status: u16, body: impl Into<Body>) -> Response {
    reply(status, "text/plain", body)
}

pub fn with_header(mut response: Response, name: &'static str, value: &str) -> Response {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().append(name, value);
    }
    response
}
