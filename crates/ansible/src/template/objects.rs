//! The things a template can hold besides data.

use std::sync::{Arc, LazyLock};

use minijinja::machinery::ast;
use parking_lot::Mutex;
use rackwright_core::value::{Map, Object, Value};

use super::function::Function;
use super::scope::{Scope, Version};

/// What `namespace(...)` and `import` give. Unlike a map, it has no methods and is always true.
pub struct Namespace(pub Mutex<Map>);

pub struct Macro {
    pub declaration: &'static ast::Macro<'static>,
    pub scope: Arc<Scope>,
}

/// The `loop` variable.
pub struct Loop {
    pub statement: &'static ast::ForLoop<'static>,
    /// The one around the loop.
    pub scope: Arc<Scope>,
    pub depth: usize,
    /// A list, which may change while the loop runs.
    pub source: Value,
    pub progress: Mutex<Progress>,
}

#[derive(Default)]
pub struct Progress {
    /// How many of the source's items were taken.
    pub taken: usize,
    /// Those of them that passed the loop's `if`.
    pub items: Vec<Value>,
    pub index: usize,
    pub last_changed: Option<Vec<Value>>,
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

/// `super` or `self.name`: the versions of a block, of which a call renders the first.
pub struct BlockVersions {
    pub versions: Vec<Version>,
    pub context: Arc<Scope>,
}

/// `self`, with the context that its blocks are rendered in.
pub struct OwnBlocks(pub Arc<Scope>);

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
    Namespace => "Namespace",
    Cycler => "Cycler",
    Joiner => "Joiner",
    Macro => "macro",
    Loop => "LoopContext",
    BlockVersions => "block",
    OwnBlocks => "TemplateReference",
    Callable => "method",
    AllHosts => "HostVars",
    AllVariables => "HostVarsVars",
}
