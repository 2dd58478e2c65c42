//! Changing a list or map in place.

use std::sync::Arc;

use rackwright_core::value::{Dict, Gap, List, Map, Value};

use crate::template::function::FunctionCall;
use crate::template::shared::Shared;
use crate::template::{Result, budget, error};

pub fn change_list<T: Into<Value>>(
    call: &FunctionCall<'_>,
    apply: impl FnOnce(&mut Vec<Value>) -> Result<T>,
) -> Result {
    change(call, |value| match value {
        Value::List(items) => apply(Arc::<List>::make_mut(items)).map(Into::into),
        _ => Err(call.expected("a list")),
    })
}

pub fn change_map<T: Into<Value>>(call: &FunctionCall<'_>, apply: impl FnOnce(&mut Map) -> Result<T>) -> Result {
    change(call, |value| match value {
        Value::Map(map) => apply(Arc::<Dict>::make_mut(map)).map(Into::into),
        _ => Err(call.expected("a dict")),
    })
}

/// A receiver that no name refers to, such as a filter's result, is changed as a copy.
fn change(call: &FunctionCall<'_>, apply: impl FnOnce(&mut Value) -> Result) -> Result {
    let arguments = || call.rest.iter().chain(call.named.values());
    if let Some(undefined) = arguments().filter_map(Value::as_gap).find(|gap| matches!(gap, Gap::Undefined(_))) {
        return Err(error(undefined));
    }
    budget::extent(&arguments().collect())?;
    match call.input.as_object::<Shared>() {
        Some(shared) if shared.is_inside(&arguments().collect()) => Err(error("a list or dict cannot contain itself")),
        Some(shared) => apply(&mut shared.0.lock()),
        None => apply(&mut call.input.clone()),
    }
}
