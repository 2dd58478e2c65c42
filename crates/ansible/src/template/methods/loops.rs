//! The methods of Jinja's `loop` and `cycler`.

use rackwright_core::value::Value;

use crate::template::function::{Function, FunctionCall, lenient};
use crate::template::objects::{Cycler, Loop};
use crate::template::{Result, error};

pub static METHODS: &[Function] = &[lenient("cycle", "*", cycle), lenient("changed", "*", changed)];

pub static OF_CYCLERS: &[Function] = &[
    lenient("next", "", |call| Ok(call.input.as_object().map(Cycler::advance).into())),
    lenient("reset", "", |call| Ok(call.input.as_object().map(Cycler::reset).into())),
];

fn cycle(call: &FunctionCall<'_>) -> Result {
    match call.input.as_object::<Loop>() {
        Some(state) if !call.rest.is_empty() => Ok(call.rest[state.progress.lock().index % call.rest.len()].clone()),
        _ => Err(error("no items for cycling given")),
    }
}

fn changed(call: &FunctionCall<'_>) -> Result {
    let now = call.templar.complete(&call.rest.clone().into())?.listed();
    let Some(state) = call.input.as_object::<Loop>() else { return Ok(Value::Bool(false)) };
    let before = state.progress.lock().last_changed.replace(now.clone());
    Ok((before != Some(now)).into())
}
