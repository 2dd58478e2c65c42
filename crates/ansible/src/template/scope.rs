//! The names that a template has set, and the blocks that it can render.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_core::value::Value;

use super::blocks::Block;
use super::compile::Compiled;
use super::shared::Shared;

/// The names of one template, loop, macro or block.
pub struct Scope {
    pub own: Mutex<HashMap<String, Value>>,
    outer: Option<Arc<Scope>>,
    /// The template whose statements run in it.
    pub template: &'static Compiled,
    /// It is in a template that was loaded without context.
    pub hides_variables: bool,
    /// It is the outermost one of a template or block.
    is_root: bool,
    /// If blocks are rendered in it: at a template's top level, and around a `scoped` block.
    blocks: Option<Arc<Blocks>>,
}

/// The versions of each block, the one that replaces the others first.
pub type Blocks = Mutex<HashMap<&'static str, Vec<Version>>>;

#[derive(Clone, Copy)]
pub struct Version {
    pub block: Block,
    pub template: &'static Compiled,
}

impl Scope {
    pub fn outermost(template: &'static Compiled, hides_variables: bool) -> Self {
        Self { own: Mutex::default(), outer: None, template, hides_variables, is_root: false, blocks: None }
    }

    fn after(outer: &Arc<Self>, template: &'static Compiled) -> Self {
        Self { outer: Some(outer.clone()), ..Self::outermost(template, outer.hides_variables) }
    }

    pub fn inside(outer: &Arc<Self>) -> Arc<Self> {
        Arc::new(Self::after(outer, outer.template))
    }

    /// The top level of `template`, whose blocks come after those that `blocks` has.
    pub fn of_template(template: &'static Compiled, outer: &Arc<Self>, blocks: Arc<Blocks>) -> Arc<Self> {
        for &block in &template.blocks {
            blocks.lock().entry(block.name).or_default().push(Version { block, template });
        }
        Arc::new(Self { is_root: true, blocks: Some(blocks), ..Self::after(outer, template) })
    }

    pub fn of_block(version: Version, context: &Arc<Self>) -> Arc<Self> {
        Arc::new(Self { is_root: true, ..Self::after(context, version.template) })
    }

    /// What a block that stands here sees.
    pub fn context(self: &Arc<Self>) -> Arc<Self> {
        match &self.outer {
            Some(outer) if self.blocks.is_none() => outer.context(),
            _ => self.clone(),
        }
    }

    /// What a `scoped` block that stands here sees.
    pub fn scoped_context(self: &Arc<Self>) -> Arc<Self> {
        Arc::new(Self { blocks: Some(self.blocks()), ..Self::after(self, self.template) })
    }

    pub fn blocks(self: &Arc<Self>) -> Arc<Blocks> {
        self.context().blocks.clone().unwrap_or_default()
    }

    pub fn get(&self, name: &str) -> Option<Value> {
        let own = self.own.lock().get(name).cloned();
        own.or_else(|| self.outer.as_ref()?.get(name))
    }

    /// As `get`, but not from outside the template or block.
    pub fn get_local(&self, name: &str) -> Option<Value> {
        let own = self.own.lock().get(name).cloned();
        own.or_else(|| self.outer.as_ref().filter(|_| !self.is_root)?.get_local(name))
    }

    pub fn set(&self, name: &str, value: Value) {
        self.own.lock().insert(name.to_owned(), value);
    }

    /// Makes all that it sees changeable in place.
    pub fn share(&self) {
        for value in self.own.lock().values_mut() {
            *value = Shared::wrap(value);
        }
        if let Some(outer) = &self.outer {
            outer.share();
        }
    }
}
