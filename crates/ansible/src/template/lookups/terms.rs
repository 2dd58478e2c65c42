//! Going through a lookup's terms, which are its positional arguments.

use rackwright_core::value::{Text, Value, words};

use crate::template::filters::flatten;
use crate::template::function::FunctionCall;
use crate::template::{Result, error};

/// One result for each term.
pub fn each(call: &FunctionCall<'_>, look_up: impl Fn(&str) -> Result) -> Result {
    call.rest.iter().map(|term| look_up(&call.templar.complete(term)?.to_string())).collect()
}

/// As [`each`], where a term may have a list of results.
pub fn each_flattened(call: &FunctionCall<'_>, look_up: impl Fn(&str) -> Result) -> Result {
    Ok(flatten(&each(call, look_up)?.listed(), 1, false).into())
}

/// A term such as `user section=db file=users.ini`: the key, and the options with those of the call.
pub fn key_and_options<'a>(call: &FunctionCall<'a>, term: &str) -> Result<(String, FunctionCall<'a>)> {
    let (own_options, key) = words::key_values(&Text::new(term), |_| true).map_err(error)?;
    let key = key.as_deref().unwrap_or_default().to_owned();
    let mut named = call.named.clone();
    named.extend(own_options);
    Ok((key, FunctionCall { templar: call.templar, input: Value::Null, named, rest: Vec::new() }))
}
