//! A request that fails.

use serde_json::Value;

pub type Result<T> = std::result::Result<T, Refusal>;

pub struct Refusal {
    pub status: u16,
    pub message: String,
    pub data: Value,
}

impl Refusal {
    pub fn new(status: u16, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), data: Value::Null }
    }

    pub fn not_found() -> Self {
        Self::new(404, "Not Found")
    }
}

pub fn bad(why: impl Into<String>) -> Refusal {
    Refusal::new(400, why)
}

pub fn require(holds: bool, why: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(bad(why)) }
}
