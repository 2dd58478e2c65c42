//! Reading the body of a write.

use serde_json::Value;

use super::refusal::{Result, bad};
use crate::json::Map;

/// An object's `id`, or a bare one. It may be written as text.
pub fn id_of(value: &Value) -> Option<i64> {
    match value.get("id").unwrap_or(value) {
        Value::String(text) => text.trim().parse().ok(),
        Value::Number(number) if number.is_f64() => {
            number.as_f64().filter(|float| float.fract() == 0.0).map(|whole| whole as i64)
        }
        other => other.as_i64(),
    }
}

/// A reference to another object: an object with an id.
pub fn reference_in(body: &Value, key: &str) -> Result<i64> {
    match id_of(&body[key]) {
        Some(id) if body[key].is_object() => Ok(id),
        _ => Err(bad(format!("{key} must be an object with an id"))),
    }
}

pub fn name_in(body: &Value) -> Result<String> {
    match body["name"].as_str() {
        Some(name) if !name.is_empty() => Ok(name.to_owned()),
        _ => Err(bad("name is required")),
    }
}

/// Those of `keys` that the body has.
pub fn settings_in(body: &Value, keys: &[&str]) -> Map {
    keys.iter().filter_map(|key| Some(((*key).to_owned(), body.get(key)?.clone()))).collect()
}
