//! What the types of an argument specification make of a value.

use rackwright_core::value::{Value, coerce, python, secret};

use crate::python_literal;
use crate::template::filters::bytes_in;

/// `None` if it does not convert, or there is no such type.
pub fn converted(value: &Value, kind: &str) -> Option<Value> {
    match (kind, value) {
        ("raw", _) | ("list", Value::List(_)) => Some(value.clone()),
        ("list", Value::Text(text)) => Some(text.split(',').collect()),
        ("list", _) => value.as_float().map(|_| vec![value.to_string()].into()),
        ("int", _) => coerce::to_int(value).map(Value::from),
        ("float", _) => coerce::to_float(value).map(Value::from),
        ("bool", _) => value.to_bool().map(Value::from),
        ("dict", _) => {
            let in_python = || python_literal::parse(value.as_str()?).filter(|parsed| parsed.as_map().is_some());
            coerce::to_map(value).map(Value::from).or_else(in_python)
        }
        ("str" | "path", Value::Null) => Some("".into()),
        ("str" | "path", _) => Some(value.to_string().into()),
        ("json" | "jsonarg", Value::Text(_) | Value::List(_) | Value::Map(_)) => Some(value.to_string().into()),
        ("bytes" | "bits", _) => bytes_in(&value.to_string(), "B", kind == "bits").ok(),
        _ => None,
    }
}

/// A boolean that has become text passes for the only choice that means the same.
pub fn is_among(value: &Value, choices: &[Value]) -> bool {
    let truth = match value.as_str() {
        Some("True") => Some(true),
        Some("False") => Some(false),
        _ => None,
    };
    choices.contains(value)
        || (truth.is_some() && choices.iter().filter(|choice| choice.to_bool() == truth).count() == 1)
}

pub fn why_not(value: &Value, kind: &str) -> String {
    match kind {
        "int" => format!("\"{}\" cannot be converted to an int", python::repr(&secret::hide(value))),
        _ => format!("<class '{}'> cannot be converted to a {kind}", value.type_name()),
    }
}
