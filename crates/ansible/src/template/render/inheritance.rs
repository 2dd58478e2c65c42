//! A template's top level, with `extends`, and its blocks.

use std::sync::Arc;

use minijinja::machinery::ast::Stmt;
use rackwright_core::value::Value;

use super::state::{Flow, Render};
use crate::template::blocks::Block;
use crate::template::objects::{BlockVersions, OwnBlocks};
use crate::template::scope::Scope;
use crate::template::tree::Body;
use crate::template::{Result, error};

impl Render<'_> {
    /// Renders the template that `scope` is the top level of, and then the one that it extends.
    pub fn template(&self, scope: &Arc<Scope>, out: &mut Vec<Value>) -> Result<Flow> {
        let mut parent = None;
        self.top_level(scope.template.body, scope, &mut parent, out)?;
        if let Some(parent) = parent {
            self.print(self.text_of(|out| self.template(&parent, out))?, out);
        }
        Ok(Flow::Next)
    }

    /// After `extends`, a template only sets names. What it includes is still printed, as in Jinja.
    fn top_level(
        &self,
        body: Body,
        scope: &Arc<Scope>,
        parent: &mut Option<Arc<Scope>>,
        out: &mut Vec<Value>,
    ) -> Result<()> {
        for statement in body {
            match statement {
                Stmt::Extends(_) if parent.is_some() => return Err(error("a template can extend only one other")),
                Stmt::Extends(extends) => {
                    let template = self.load(&self.evaluate(&extends.name, scope)?, scope)?;
                    *parent = Some(Scope::of_template(template, scope, scope.blocks()));
                }
                Stmt::IfCond(branch) => self.top_level(self.chosen_branch(branch, scope)?, scope, parent, out)?,
                _ if parent.is_none() || matches!(statement, Stmt::Include(_)) => {
                    self.statement(statement, scope, out)?;
                }
                _ if matches!(statement, Stmt::EmitExpr(_)) || Block::of(statement).is_some() => {}
                _ => {
                    self.statement(statement, scope, &mut Vec::new())?;
                }
            }
        }
        Ok(())
    }

    pub fn block(&self, block: Block, scope: &Arc<Scope>) -> Result {
        let context = if block.is_scoped { scope.scoped_context() } else { scope.context() };
        let versions = versions_of(block.name, &context);
        if block.is_required && versions.versions.len() < 2 {
            return Err(error(format!("the required block `{}` is not given", block.name)));
        }
        self.first_version(&versions)
    }

    pub fn first_version(&self, BlockVersions { versions, context }: &BlockVersions) -> Result {
        let (first, replaced) = versions.split_first().ok_or_else(|| error("there is no parent block"))?;
        let inner = Scope::of_block(*first, context);
        inner.set("super", Value::object(BlockVersions { versions: replaced.to_vec(), context: context.clone() }));
        self.text_of(|out| self.body(first.block.body, &inner, out))
    }
}

fn versions_of(name: &str, context: &Arc<Scope>) -> BlockVersions {
    let versions = context.blocks().lock().get(name).cloned().unwrap_or_default();
    BlockVersions { versions, context: context.clone() }
}

/// `self.name` and `super.super`.
pub fn block_named(owner: &Value, name: &str) -> Option<Value> {
    let found = match (owner.as_object(), owner.as_object()) {
        (Some(OwnBlocks(context)), _) => versions_of(name, context),
        (_, Some(BlockVersions { versions, context })) if name == "super" => {
            BlockVersions { versions: versions.get(1..)?.to_vec(), context: context.clone() }
        }
        _ => return None,
    };
    (!found.versions.is_empty()).then(|| Value::object(found))
}
