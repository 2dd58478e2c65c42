//! What one rendering of one template keeps.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use rackwright_core::value::{Text, Value};

use crate::template::compile::{Compiled, Form, Syntax};
use crate::template::scope::Scope;
use crate::template::shared::Shared;
use crate::template::{Result, Templar, error, expand_with, operators};

const DEEPEST_CALL: usize = 200;

pub struct Render<'a> {
    pub templar: &'a Templar<'a>,
    pub form: Form,
    /// Whether this template, or one that it has brought in, may change a list or map in place.
    pub mutates: Cell<bool>,
    /// The template's own copies of the variables that it may change in place.
    pub copies: Arc<Scope>,
    pub syntax: &'static Syntax,
    pub newline: &'static str,
    /// By the variable's name and the text's address.
    rendered: RefCell<HashMap<(&'static str, usize), RenderedText>>,
    depth: Cell<usize>,
}

struct RenderedText {
    value: Value,
    /// Kept so that no other text gets its address.
    _written: Text,
}

/// How a loop goes on after a statement.
#[derive(PartialEq)]
pub enum Flow {
    Next,
    Continue,
    Break,
}

impl<'a> Render<'a> {
    pub fn new(templar: &'a Templar<'a>, compiled: &'static Compiled) -> Self {
        Self {
            templar,
            form: compiled.form,
            mutates: compiled.mutates.into(),
            copies: Arc::new(Scope::outermost(compiled, false)),
            syntax: &compiled.syntax,
            newline: compiled.newline,
            rendered: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    /// What `print` prints, joined as a whole template's is.
    pub fn text_of(&self, print: impl FnOnce(&mut Vec<Value>) -> Result<Flow>) -> Result {
        if self.depth.replace(self.depth.get() + 1) > DEEPEST_CALL {
            return Err(error(format!("macros or includes nest deeper than {DEEPEST_CALL}")));
        }
        let mut printed = Vec::new();
        let outcome = print(&mut printed);
        self.depth.set(self.depth.get() - 1);
        outcome?;
        operators::printed(self.templar, &printed)
    }

    /// Renders a part of a variable, once in a template. So a value that is drawn by chance stays the same in a file.
    pub fn expand(&self, variable: &'static str, written: &Value) -> Value {
        expand_with(written, &mut |text| {
            let key = (variable, text.as_ptr().addr());
            if let Some(known) = self.rendered.borrow().get(&key) {
                return known.value.clone();
            }
            let value = self.templar.expand(&text.clone().into());
            self.rendered.borrow_mut().insert(key, RenderedText { value: value.clone(), _written: text.clone() });
            value
        })
    }

    pub fn changeable(&self, value: Value) -> Value {
        if self.mutates.get() { Shared::wrap(&value) } else { value }
    }
}
