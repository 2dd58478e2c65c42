//! The filter `json_query`: JMESPath as Python's library has it. The crate parses; evaluation is ours, because the
//! crate sorts keys and computes with floats alone.

mod functions;
mod search;

use rackwright_core::value::json::{self, Json};

use crate::template::function::FunctionCall;
use crate::template::regex::{self, Pattern};
use crate::template::{Result, error};

pub fn json_query(call: &FunctionCall<'_>) -> Result {
    let query = with_json_literals(&call.text("expr")?)?;
    let query = jmespath::parse(&query).map_err(|fault| error(fault.reason))?;
    search::search(call.templar, &query, &call.templar.finish(&call.input)?)
}

/// Python's library still reads a backtick literal that is not JSON as text.
fn with_json_literals(query: &str) -> Result<String> {
    let mut rewritten = query.to_owned();
    for literal in Pattern::new(r"`(?:\\.|[^`\\])*`")?.find_all(query)?.iter().rev().map(regex::span) {
        let inside = literal.start + 1..literal.end - 1;
        let text = &query[inside.clone()];
        if json::parse(text).is_err() {
            rewritten.replace_range(inside, &Json::from(text.trim_start()).to_string());
        }
    }
    Ok(rewritten)
}
