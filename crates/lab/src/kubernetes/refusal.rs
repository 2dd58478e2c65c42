//! A request that fails, as a `Status` object.

use axum::response::{IntoResponse, Response};
use serde_json::json;

use crate::http::json_reply;

pub type Result<T> = std::result::Result<T, Refusal>;

pub struct Refusal {
    code: u16,
    reason: &'static str,
    message: String,
}

impl Refusal {
    pub fn new(code: u16, reason: &'static str, message: impl ToString) -> Self {
        Self { code, reason, message: message.to_string() }
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(404, "NotFound", format!("{what} not found"))
    }

    pub fn conflict(message: impl ToString) -> Self {
        Self::new(409, "Conflict", message)
    }

    pub fn invalid(message: impl ToString) -> Self {
        Self::new(422, "Invalid", message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let status = json!({
            "kind": "Status",
            "apiVersion": "v1",
            "status": "Failure",
            "code": self.code,
            "reason": self.reason,
            "message": self.message,
        });
        json_reply(self.code, &status)
    }
}
