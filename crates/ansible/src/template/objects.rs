//! The things a template can hold besides data.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use minijinja::machinery::ast;
use parking_lot::Mutex;
use rackwright_core::value::{Map, Object, Value};

use super::function::Function;

/// The names that a template, loop or macro has set.
#[derive(Default)]
pub struct Scope {
    pub own: Mutex<HashMap<String, Value>>,
    outer: Option<Arc<Scope>>,
    /// It is in a template that was loaded without context.
    pub hides_variables: bool,
}

impl Scope {
    pub fn inside(outer: &Arc<Self>) -> Arc<Self> {
        Arc::new(Self { own: Mutex::default(), outer: Some(outer.clone()), hides_variables: outer.hides_variables })
    }

    pub fn without_context() -> Arc<Self> {
        Arc::new(Self { hides_variables: true, ..Self::default() })
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        let own = self.own.lock().get(name).cloned();
        own.or_else(|| self.outer.as_ref()?.get(name))
    }

    pub fn set(&self, name: &str, value: Value) {
        self.own.lock().insert(name.to_owned(), value);
    }
}

/// A list or map that can be changed in place, by every name that refers to it.
pub struct Shared(pub Mutex<Value>);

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

    /// The present content of `value`, one level deep.
    pub fn peek(value: &Value) -> Value {
        value.as_object::<Self>().map_or_else(|| value.clone(), |shared| shared.0.lock().clone())
    }

    pub fn is_inside(&self, value: &Value) -> bool {
        let holds_self = |inner: &Self| std::ptr::eq(inner, self) || self.is_inside(&inner.0.lock().clone());
        value.holds_special(|leaf| leaf.as_object().is_some_and(holds_self))
    }
}

pub struct Macro {
    pub declaration: &'static ast::Macro<'static>,
    pub scope: Arc<Scope>,
}

/// The `loop` variable.
pub struct Loop {
    pub items: Arc<Vec<Value>>,
    pub index: usize,
    pub depth: usize,
    pub statement: &'static ast::ForLoop<'static>,
    pub scope: Arc<Scope>,
    pub last_changed: Arc<Mutex<Option<Vec<Value>>>>,
}

impl Loop {
    pub fn field(&self, name: &str) -> Option<Value> {
        let Self { items, index, depth, .. } = self;
        Some(match name {
            "index" => (index + 1).into(),
            "index0" => (*index).into(),
            "revindex" => (items.len() - index).into(),
            "revindex0" => (items.len() - index - 1).into(),
            "first" => (*index == 0).into(),
            "last" => (index + 1 == items.len()).into(),
            "length" => items.len().into(),
            "depth" => (depth + 1).into(),
            "depth0" => (*depth).into(),
            "previtem" => items.get(index.checked_sub(1)?)?.clone(),
            "nextitem" => items.get(index + 1)?.clone(),
            _ => return None,
        })
    }
}

/// What `cycler(...)` gives. It has at least one item.
pub struct Cycler {
    pub items: Vec<Value>,
    pub position: Mutex<usize>,
}

impl Cycler {
    pub fn current(&self) -> Value {
        self.items[*self.position.lock() % self.items.len()].clone()
    }

    pub fn advance(&self) -> Value {
        let current = self.current();
        *self.position.lock() += 1;
        current
    }

    pub fn reset(&self) {
        *self.position.lock() = 0;
    }
}

/// What `joiner(...)` gives: nothing on its first call, and the separator from then on.
pub struct Joiner {
    pub separator: Value,
    pub was_called: Mutex<bool>,
}

impl Joiner {
    pub fn call(&self) -> Value {
        let was_called = std::mem::replace(&mut *self.was_called.lock(), true);
        if was_called { self.separator.clone() } else { "".into() }
    }
}

/// `super` inside a block: the versions of the block that it replaces.
pub struct ParentBlocks(pub Vec<&'static ast::Block<'static>>);

/// A global function, or a method with the value that it belongs to.
pub struct Callable {
    pub function: &'static Function,
    pub receiver: Value,
}

/// What `a if b` gives when `b` is false: Jinja's own mild kind of undefined, which prints as nothing and is empty.
pub struct NoElse;

impl Object for NoElse {
    fn type_name(&self) -> &'static str {
        "Undefined"
    }

    fn to_value(&self) -> Option<Value> {
        Some("".into())
    }

    fn repr(&self) -> Option<String> {
        Some(self.type_name().into())
    }
}

impl NoElse {
    /// Always the same object, so that one equals another.
    pub fn value() -> Value {
        static ONLY: LazyLock<Value> = LazyLock::new(|| Value::object(NoElse));
        ONLY.clone()
    }

    pub fn is(value: &Value) -> bool {
        value.as_object::<Self>().is_some()
    }
}

/// `hostvars`.
pub struct AllHosts;

/// One host's entry in `hostvars`, or `vars` for the current host.
pub struct AllVariables(pub Option<String>);

macro_rules! objects {
    ($($object:ty => $name:literal,)*) => {$(
        impl Object for $object {
            fn type_name(&self) -> &'static str {
                $name
            }
        }
    )*};
}

objects! {
    Shared => "Namespace",
    Cycler => "Cycler",
    Joiner => "Joiner",
    Macro => "macro",
    Loop => "LoopContext",
    ParentBlocks => "block",
    Callable => "method",
    AllHosts => "HostVars",
    AllVariables => "HostVarsVars",
}
