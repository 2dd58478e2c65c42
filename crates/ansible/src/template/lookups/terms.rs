//! Going through a lookup's terms, which are its positional arguments.

use rackwright_core::value::{Map, Text, Value, coerce, words};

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

/// A term such as `user col=2 file=users.csv`: the key, and the options with those of the call.
pub fn key_and_options<'a>(call: &FunctionCall<'a>, term: &str, known: &str) -> Result<(String, FunctionCall<'a>)> {
    let (own_options, key) = words::key_values(&Text::new(term), |_| true).map_err(error)?;
    Ok((key.as_deref().unwrap_or_default().to_owned(), with_options(call, own_options, known)?))
}

/// `known` has the names of the options, apart by spaces. A flag or number may be given as text.
pub fn with_options<'a>(call: &FunctionCall<'a>, own: Map, known: &str) -> Result<FunctionCall<'a>> {
    const FLAGS: [&str; 5] = ["re", "case_sensitive", "allow_no_value", "allow_none", "interpolation"];
    const NUMBERS: [&str; 7] = ["col", "keycol", "length", "start", "end", "count", "stride"];
    let mut named = Map::new();
    for (name, given) in call.named.iter().chain(&own) {
        let text = name.to_string();
        let value = match text.as_str() {
            name if !known.split(' ').any(|option| option == name) => {
                return Err(error(format!("`{name}` is not a valid option")));
            }
            _ if given.is_null() => Some(Value::Null),
            name if FLAGS.contains(&name) => Some(given.to_bool().unwrap_or(false).into()),
            name if NUMBERS.contains(&name) => coerce::to_int(given).map(Value::Int),
            _ => Some(given.clone()),
        };
        named.insert(name.clone(), value.ok_or_else(|| error(format!("`{name}` has an invalid value: {given:?}")))?);
    }
    Ok(FunctionCall { templar: call.templar, input: Value::Null, named, rest: Vec::new() })
}
