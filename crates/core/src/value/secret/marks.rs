//! Putting the secret mark on a value, and hiding what has it.

use super::memory::{is_remembered, is_secret_number, redact, remember};
use super::signs::{Found, HIDDEN, SHORTEST_REMEMBERED, treat_by_name, without_secrets};
use crate::value::text::Secrecy;
use crate::value::{Value, json};

/// Marks every text and number in `value` as secret.
pub fn mark(value: &Value) -> Value {
    mark_and_remember(value, SHORTEST_REMEMBERED)
}

/// Marks all of `value`, and remembers those of its leaves that have at least `shortest` bytes.
pub fn mark_and_remember(value: &Value, shortest: usize) -> Value {
    value.map_leaves(&mut |leaf| match leaf {
        Value::Text(text) if text.secrecy() != Secrecy::Wholly && !text.is_empty() => {
            if text.len() >= shortest && !text.is_template() {
                remember(text);
            }
            text.with_secrecy(Secrecy::Wholly).into()
        }
        number if number.is_number() && number.to_string().len() >= shortest => {
            remember(&number.to_string());
            number.clone()
        }
        other => other.clone(),
    })
}

/// Marks what its name gives away as secret, at any depth, and the data of Kubernetes Secrets.
pub fn mark_by_name(name: &str, value: &Value) -> Value {
    treat_by_name(name, value, &mut mark_found).unwrap_or_else(|| value.clone())
}

fn mark_found(found: Found<'_>) -> Value {
    match found {
        Found::Whole(secret, shortest) => {
            // A secret inside JSON text may turn up by itself.
            if let Some(parsed) = secret.as_str().and_then(|text| json::parse(text).ok())
                && is_document(&parsed)
            {
                mark_by_name("", &parsed);
            }
            mark_and_remember(secret, shortest)
        }
        Found::Inside(text, spans) => {
            for span in spans {
                remember(&text[span]);
            }
            text.with_secrecy(text.secrecy().max(Secrecy::Partly)).into()
        }
    }
}

/// A map, or a list with a map in it.
pub fn is_document(value: &Value) -> bool {
    value.listed().iter().any(|item| item.as_map().is_some())
}

pub fn holds_secret(value: &Value) -> bool {
    value.holds_special(|leaf| matches!(leaf, Value::Text(text) if text.secrecy() != Secrecy::Public))
}

/// Whether `value` holds a secret that [`redact`] would not find once the value is plain text.
pub fn defies_redaction(value: &Value) -> bool {
    value.holds_special(|leaf| match leaf {
        Value::Text(text) => text.secrecy() == Secrecy::Wholly && !is_remembered(text.trim()),
        _ => false,
    })
}

/// A copy that is safe to print or store.
pub fn hide(value: &Value) -> Value {
    // The first step remembers what it finds. The second also hides a number that is too short for that.
    without_secrets(&mark_by_name("", value)).map_leaves(&mut |leaf| match leaf {
        number if is_secret_number(number) => HIDDEN.into(),
        Value::Text(text) if text.secrecy() == Secrecy::Wholly => HIDDEN.into(),
        Value::Text(text) => redact(text).into(),
        other => other.clone(),
    })
}
