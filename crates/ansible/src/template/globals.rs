//! The functions that a template can call by name.

use parking_lot::Mutex;
use rackwright_core::value::{Gap, Sequence, Value};

use super::failure::NOT_OVERRIDDEN;
use super::function::{Function, FunctionCall, lenient, strict};
use super::objects::{AllVariables, Callable, Cycler, Joiner, Namespace};
use super::{Result, dates, error, lookups, methods, slice};

const LONGEST_RANGE: usize = 1_000_000;

static GLOBALS: &[Function] = &[
    strict("range", "*", range),
    lenient("dict", "* **", |call| Ok(methods::given_entries(call)?.into())),
    lenient("namespace", "* **", namespace),
    lenient("lookup", "* **", |call| lookups::call(call, false)),
    lenient("query q", "* **", |call| lookups::call(call, true)),
    strict("cycler", "*", cycler),
    strict("joiner", "sep", |call| {
        Ok(Value::object(Joiner { separator: call.text_or("sep", ", ").into(), was_called: Mutex::default() }))
    }),
    strict("lipsum", "* **", |_| Err(error("this function is not supported"))),
    strict("now", "utc fmt", dates::now),
    strict("undef", "hint", |call| Ok(Value::undefined(call.text_or("hint", NOT_OVERRIDDEN)))),
];

fn cycler(call: &FunctionCall<'_>) -> Result {
    if call.rest.is_empty() {
        return Err(error("needs at least one item"));
    }
    Ok(Value::object(Cycler { items: call.rest.clone(), position: Mutex::default() }))
}

fn namespace(call: &FunctionCall<'_>) -> Result {
    let entries = methods::given_entries(call)?;
    Ok(Value::object(Namespace(Mutex::new(entries))))
}

pub fn find(name: &str) -> Option<Value> {
    match name {
        "omit" => Some(Gap::Omit.into()),
        "vars" => Some(Value::object(AllVariables(None))),
        _ => {
            let function = GLOBALS.iter().find(|global| global.is_named(name))?;
            Some(Value::object(Callable { function, receiver: Value::Null }))
        }
    }
}

fn range(call: &FunctionCall<'_>) -> Result {
    let given: Option<Vec<_>> = call.rest.iter().map(Value::as_int).collect();
    let (start, stop, step) = match given.as_deref() {
        Some(&[stop]) => (0, stop, 1),
        Some(&[start, stop]) => (start, stop, 1),
        Some(&[start, stop, step]) if step != 0 => (start, stop, step),
        _ => return Err(error("takes one to three integers, and the step cannot be zero")),
    };
    let numbers: Vec<_> = slice::range(start, stop, step).take(LONGEST_RANGE + 1).collect();
    if numbers.len() > LONGEST_RANGE {
        Err(error(format!("more than {LONGEST_RANGE} numbers")))
    } else {
        Ok(Sequence::Range { start, stop, step }.of(numbers))
    }
}
