//! Laying one map over another.

use std::sync::Arc;

use super::{Dict, Map, Value};

/// Lays `over` on `base`, descending into maps that both have.
pub fn merge_deep(base: &mut Map, over: &Map) {
    for (key, value) in over {
        match (base.get_mut(key), value) {
            (Some(Value::Map(inner)), Value::Map(more)) => merge_deep(Arc::<Dict>::make_mut(inner), more),
            _ => {
                base.insert(key.clone(), value.clone());
            }
        }
    }
}

/// RFC 7386.
pub fn merge_patch(target: &Value, patch: &Value) -> Value {
    let Some(patch) = patch.as_map() else { return patch.clone() };
    let mut merged = target.as_map().cloned().unwrap_or_default();
    for (key, change) in patch {
        if change.is_null() {
            merged.shift_remove(key);
        } else {
            merged.insert(key.clone(), merge_patch(merged.get(key).unwrap_or(&Value::Null), change));
        }
    }
    merged.into()
}
