//! What a request comes to.

use serde_json::{Value, json};

pub type Result<T> = std::result::Result<T, Refusal>;
/// The `data` of a reply.
pub type Answer = Result<Value>;

pub struct Refusal {
    pub status: u16,
    pub message: String,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into() }
    }
}

pub fn bad(why: impl Into<String>) -> Refusal {
    Refusal::new(400, why)
}

pub fn require(holds: bool, why: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(bad(why)) }
}

/// The answer to a create or an update.
pub fn stored(id: i64) -> Answer {
    Ok(json!({"id": id}))
}
