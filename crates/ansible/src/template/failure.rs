//! A template fails with a [`Gap`], so that an undefined or unknown value and an error travel the same way.

use rackwright_core::value::{Gap, Value};

pub type Result<T = Value> = std::result::Result<T, Gap>;

/// Why `undef()` is undefined.
pub const NOT_OVERRIDDEN: &str = "Mandatory variable has not been overridden";

pub fn error(message: impl ToString) -> Gap {
    Gap::Error(message.to_string())
}

/// Fails if `value` is undefined or has failed.
pub fn usable(value: &Value) -> Result<()> {
    match value.as_gap() {
        Some(gap @ (Gap::Undefined(_) | Gap::Error(_))) => Err(gap.clone()),
        _ => Ok(()),
    }
}

/// A value that Python can hash, as a dict's key or a set's member must be.
pub fn hashable(value: &Value) -> Result<&Value> {
    match value {
        Value::List(items) if items.kind().is_tuple() => items.iter().try_for_each(|item| hashable(item).map(drop))?,
        Value::List(_) | Value::Map(_) => return Err(error(format!("unhashable type: '{}'", value.type_name()))),
        _ => {}
    }
    Ok(value)
}

/// Ansible makes a list of each tuple that leaves a template, and a list is no key. Nor is `omit`.
pub fn check_keys(value: &Value) -> Result<()> {
    if value.holds_special(Value::has_unfit_key) {
        Err(error("neither a tuple nor `omit` can be a key in a result"))
    } else {
        Ok(())
    }
}
