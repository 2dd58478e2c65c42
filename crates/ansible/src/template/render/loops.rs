//! The statement `for`, and what `loop` tells.

use std::sync::Arc;

use minijinja::machinery::ast;
use parking_lot::Mutex;
use rackwright_core::value::Value;

use super::state::{Flow, Render};
use crate::template::blocks::Block;
use crate::template::objects::Loop;
use crate::template::scope::Scope;
use crate::template::shared::Shared;
use crate::template::{Result, budget, error, tree};

impl Render<'_> {
    pub fn for_loop(
        &self,
        statement: &'static ast::ForLoop<'static>,
        over: &Value,
        depth: usize,
        scope: &Arc<Scope>,
        out: &mut Vec<Value>,
    ) -> Result<Flow> {
        let source =
            if Shared::peek(over).as_list().is_some() { over.clone() } else { self.templar.iterate(over)?.into() };
        let count_keys = || Shared::peek(over).as_map().map(|map| map.len());
        let keys_at_first = count_keys();
        let state = Arc::new(Loop { statement, scope: scope.clone(), depth, source, progress: Mutex::default() });
        if self.item_at(&state, 0)?.is_none() {
            return self.body(&statement.else_body, &Scope::inside(scope), out);
        }
        for index in 0.. {
            let Some(item) = self.item_at(&state, index)? else { break };
            state.progress.lock().index = index;
            let inner = self.scope_of_item(&state, item)?;
            inner.set("loop", Value::Object(state.clone()));
            if self.body(&statement.body, &inner, out)? == Flow::Break {
                break;
            }
            if count_keys() != keys_at_first {
                return Err(error("dictionary changed size during iteration"));
            }
        }
        Ok(Flow::Next)
    }

    fn scope_of_item(&self, state: &Loop, item: Value) -> Result<Arc<Scope>> {
        budget::step()?;
        let inner = Scope::inside(&state.scope);
        self.assign(&state.statement.target, item, &inner)?;
        Ok(inner)
    }

    /// An item meets the loop's `if` only when it is needed, and so after the earlier rounds have had their effects.
    fn item_at(&self, state: &Loop, index: usize) -> Result<Option<Value>> {
        while state.progress.lock().items.len() <= index {
            let taken = state.progress.lock().taken;
            let next = Shared::peek(&state.source).as_list().and_then(|items| items.get(taken).cloned());
            let Some(item) = next else { break };
            state.progress.lock().taken += 1;
            let passes = match &state.statement.filter_expr {
                Some(filter) => self.is_true(filter, &self.scope_of_item(state, item.clone())?)?,
                None => true,
            };
            state.progress.lock().items.extend(passes.then_some(item));
        }
        Ok(state.progress.lock().items.get(index).cloned())
    }

    pub fn loop_field(&self, state: &Loop, name: &str) -> Result<Option<Value>> {
        let index = state.progress.lock().index;
        let length = || self.item_at(state, usize::MAX).map(|_| state.progress.lock().items.len());
        Ok(match name {
            "index" => Some((index + 1).into()),
            "index0" => Some(index.into()),
            "revindex" => Some((length()? - index).into()),
            "revindex0" => Some((length()? - index - 1).into()),
            "first" => Some((index == 0).into()),
            "last" => Some(self.item_at(state, index + 1)?.is_none().into()),
            "length" => Some(length()?.into()),
            "depth" => Some((state.depth + 1).into()),
            "depth0" => Some(state.depth.into()),
            "previtem" if index > 0 => self.item_at(state, index - 1)?,
            "nextitem" => self.item_at(state, index + 1)?,
            _ => None,
        })
    }
}

/// The `loop` that another template sees. Jinja makes one only for a loop that may need it itself.
pub fn visible_loop(scope: &Scope) -> Option<Value> {
    let innermost = scope.get("loop")?;
    let is_needed = |each: &'static ast::ForLoop<'static>| {
        each.recursive || tree::reads(&each.body, "loop") || Block::all_in(&each.body).iter().any(|it| it.is_scoped)
    };
    match innermost.as_object::<Loop>() {
        Some(state) if !is_needed(state.statement) => visible_loop(&state.scope),
        _ => Some(innermost),
    }
}
