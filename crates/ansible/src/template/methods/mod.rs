//! The methods of Python's `str`, `list`, `dict` and numbers, and of Jinja's `loop`.

mod in_place;
mod list;
mod loops;
mod map;
mod number;
mod text;

pub use map::given_entries;
use rackwright_core::value::{Sequence, Value};
pub use text::{capitalize_after, center, is_lower, is_upper, replace, split, stripped};

use super::dates;
use super::function::Function;
use super::objects::{AllHosts, AllVariables, Cycler, Loop};

/// Those of the values that a variable can hold.
pub static OF_DATA: [&[Function]; 3] = [text::METHODS, list::METHODS, map::METHODS];

pub fn find(receiver: &Value, name: &str) -> Option<&'static Function> {
    let table = match receiver {
        Value::Text(_) => text::METHODS,
        Value::Int(_) | Value::Bool(_) => number::OF_INTEGERS,
        Value::Float(_) => number::OF_FLOATS,
        Value::List(items) if items.kind() != Sequence::List && !["index", "count"].contains(&name) => return None,
        Value::List(_) => list::METHODS,
        Value::Map(_) => map::METHODS,
        _ if receiver.as_object::<AllHosts>().is_some() => map::METHODS,
        _ if receiver.as_object::<AllVariables>().is_some() => map::METHODS,
        _ if receiver.as_object::<Loop>().is_some() => loops::METHODS,
        _ if receiver.as_object::<Cycler>().is_some() => loops::OF_CYCLERS,
        _ => return dates::method(receiver, name),
    };
    table.iter().find(|method| method.is_named(name))
}
