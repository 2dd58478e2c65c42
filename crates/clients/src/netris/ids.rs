//! Objects' ids.

use rackwright_core::value::{Value, coerce};

/// The controller converts freely between numbers and text, and gives a reference as an object.
pub fn id_of(value: &Value) -> Option<i64> {
    coerce::to_int(value.get("id").unwrap_or(value)).and_then(|id| id.try_into().ok())
}

/// In a dry run, an object that is only planned has a negative id, which no real one has.
pub fn shown_id(id: i64) -> Value {
    if id < 0 { Value::unknown("an id that Netris picks") } else { id.into() }
}
