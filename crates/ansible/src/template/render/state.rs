//! What one rendering of one template keeps.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use minijinja::machinery::ast::{self, Expr, Stmt};
use rackwright_core::value::Value;

use crate::template::compile::{Compiled, Form, Syntax};
use crate::template::objects::{Scope, Shared};
use crate::template::{Result, Templar, error, operators};

const DEEPEST_CALL: usize = 200;

pub type Body = &'static [Stmt<'static>];
pub type Node = &'static Expr<'static>;

pub struct Render<'a> {
    pub templar: &'a Templar<'a>,
    pub form: Form,
    pub mutates: bool,
    /// The template's own copies of the variables that it may change in place.
    pub copies: Arc<Scope>,
    pub syntax: &'static Syntax,
    /// Each block's versions, the one that replaces the others first.
    pub blocks: RefCell<HashMap<&'static str, Vec<&'static ast::Block<'static>>>>,
    depth: Cell<usize>,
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
            mutates: compiled.mutates,
            copies: Arc::default(),
            syntax: &compiled.syntax,
            blocks: RefCell::default(),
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

    pub fn changeable(&self, value: Value) -> Value {
        if self.mutates { Shared::wrap(&value) } else { value }
    }
}
