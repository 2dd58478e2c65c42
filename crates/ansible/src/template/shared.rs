//! Lists and maps that a template changes in place.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_core::value::{Map, Object, Value};

/// The methods that do so.
pub const MUTATING: [&str; 11] =
    ["append", "extend", "insert", "pop", "popitem", "remove", "clear", "sort", "reverse", "update", "setdefault"];

/// A list or map that can be changed in place, by every name that refers to it.
pub struct Shared(pub Mutex<Value>);

impl Object for Shared {
    fn type_name(&self) -> &'static str {
        "container"
    }
}

impl Shared {
    /// Makes `value` and the lists and maps inside it changeable.
    pub fn wrap(value: &Value) -> Value {
        let inner = match value {
            Value::List(items) => items.kind().of(items.iter().map(Self::wrap)),
            Value::Map(map) => map.iter().map(|(key, item)| (key.clone(), Self::wrap(item))).collect::<Map>().into(),
            other => return other.clone(),
        };
        Value::object(Self(Mutex::new(inner)))
    }

    pub fn is(value: &Value) -> bool {
        value.as_object::<Self>().is_some()
    }

    /// The present content of `value`, one level deep.
    pub fn peek(value: &Value) -> Value {
        value.as_object::<Self>().map_or_else(|| value.clone(), |shared| shared.0.lock().clone())
    }

    pub fn is_inside(&self, value: &Value) -> bool {
        let holds_self = |inner: &Self| std::ptr::eq(inner, self) || self.is_inside(&inner.0.lock().clone());
        value.holds_special(|leaf| leaf.as_object().is_some_and(holds_self))
    }
}

/// Plain copies of shared values, for a function that reads only data. What it passes on, as `sort` passes on the
/// items, is the original again afterwards.
#[derive(Default)]
pub struct Copies(HashMap<usize, Copied>);

struct Copied {
    original: Value,
    /// Kept so that no other value gets its address.
    _copy: Value,
}

impl Copies {
    /// The argument itself is not noted: a function that gives it back whole, such as `list`, has copied it.
    pub fn of_argument(&mut self, argument: &Value) -> Value {
        Shared::peek(argument).map_leaves(&mut |leaf| self.of_part(leaf))
    }

    fn of_part(&mut self, part: &Value) -> Value {
        if !Shared::is(part) {
            return part.clone();
        }
        let copy = self.of_argument(part);
        self.0.extend(address(&copy).map(|at| (at, Copied { original: part.clone(), _copy: copy.clone() })));
        copy
    }

    pub fn originals_in(&self, result: &Value) -> Value {
        if let Some(copied) = address(result).and_then(|at| self.0.get(&at)) {
            return copied.original.clone();
        }
        match result {
            _ if self.0.is_empty() => result.clone(),
            Value::List(items) => items.kind().of(items.iter().map(|item| self.originals_in(item))),
            Value::Map(map) => {
                map.iter().map(|(key, item)| (key.clone(), self.originals_in(item))).collect::<Map>().into()
            }
            other => other.clone(),
        }
    }
}

fn address(value: &Value) -> Option<usize> {
    match value {
        Value::List(items) => Some(Arc::as_ptr(items).addr()),
        Value::Map(map) => Some(Arc::as_ptr(map).addr()),
        _ => None,
    }
}
