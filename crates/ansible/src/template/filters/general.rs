//! Filters over any value.

use rackwright_core::value::{Gap, Value};

use crate::template::function::{Function, FunctionCall, lenient, shallow};
use crate::template::shared::Shared;
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    lenient("default d", "default_value boolean", default),
    lenient("mandatory", "msg", mandatory),
    lenient("ternary", "true_val false_val none_val", ternary),
    lenient("type_debug", "", type_debug),
    shallow("bool", "", to_bool),
];

fn default(call: &FunctionCall<'_>) -> Result {
    if call.named.get("boolean").is_some_and(|flag| !matches!(flag, Value::Bool(_))) {
        return Err(error("`boolean` must be true or false"));
    }
    let is_missing = match call.input.as_gap() {
        Some(gap) => matches!(gap, Gap::Undefined(_)),
        None => call.flag("boolean") && !call.templar.settle(&call.input).truthy(),
    };
    if !is_missing {
        return Ok(call.input.clone());
    }
    Ok(call.named.get("default_value").cloned().unwrap_or_else(|| "".into()))
}

fn mandatory(call: &FunctionCall<'_>) -> Result {
    match call.input.as_gap() {
        Some(Gap::Undefined(why)) => {
            let message = match why.strip_suffix(" is undefined") {
                Some(name) => format!("Mandatory variable {name} not defined."),
                None => format!("Mandatory variable not defined: {why}"),
            };
            Err(error(call.text_or("msg", &message)))
        }
        _ => Ok(call.input.clone()),
    }
}

fn type_debug(call: &FunctionCall<'_>) -> Result {
    match call.input.as_gap() {
        Some(unknown @ Gap::Unknown(_)) => Err(unknown.clone()),
        _ => Ok(Shared::peek(&call.input).type_name().into()),
    }
}

fn ternary(call: &FunctionCall<'_>) -> Result {
    if call.input.is_lacking() {
        return Ok(call.input.clone());
    }
    if call.input.is_null()
        && let Some(for_none) = call.get("none_val")
    {
        return Ok(for_none.clone());
    }
    let chosen = if call.templar.settle(&call.input).truthy() { "true_val" } else { "false_val" };
    call.need(chosen).cloned()
}

fn to_bool(call: &FunctionCall<'_>) -> Result {
    let is_true = match call.input.as_str() {
        Some(text) => ["yes", "on", "1", "true"].contains(&text.to_lowercase().as_str()),
        None => call.input == Value::Int(1),
    };
    Ok(is_true.into())
}
