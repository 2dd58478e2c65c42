//! Runs a template's statements and collects what it prints.

use std::sync::Arc;

use minijinja::machinery::ast::{self, Expr, Stmt};
use rackwright_core::value::{Gap, Value};

use super::state::{Flow, Render};
use crate::template::blocks::Block;
use crate::template::objects::{Macro, Namespace};
use crate::template::scope::Scope;
use crate::template::shared::MUTATING;
use crate::template::tree::{Body, Node};
use crate::template::{Result, error};

impl Render<'_> {
    pub fn body(&self, body: Body, scope: &Arc<Scope>, out: &mut Vec<Value>) -> Result<Flow> {
        for statement in body {
            match self.statement(statement, scope, out)? {
                Flow::Next => {}
                leave => return Ok(leave),
            }
        }
        Ok(Flow::Next)
    }

    pub fn statement(
        &self,
        statement: &'static Stmt<'static>,
        scope: &Arc<Scope>,
        out: &mut Vec<Value>,
    ) -> Result<Flow> {
        let evaluate = |node| self.evaluate(node, scope);
        match statement {
            Stmt::EmitRaw(raw) if raw.raw.is_empty() => {}
            Stmt::EmitRaw(raw) => out.push(raw.raw.replace('\n', self.newline).into()),
            Stmt::EmitExpr(emit) => self.print(evaluate(&emit.expr)?, out),
            Stmt::IfCond(branch) => return self.body(self.chosen_branch(branch, scope)?, scope, out),
            Stmt::ForLoop(each) => return self.for_loop(each, &evaluate(&each.iter)?, 0, scope, out),
            Stmt::WithBlock(with) => {
                if let Some(block) = Block::of(statement) {
                    self.print(self.block(block, scope)?, out);
                    return Ok(Flow::Next);
                }
                let inner = Scope::inside(scope);
                for (target, value) in &with.assignments {
                    self.assign(target, evaluate(value)?, &inner)?;
                }
                return self.body(&with.body, &inner, out);
            }
            Stmt::Set(set) => {
                let value = evaluate(&set.expr)?;
                // Nothing reads the result of `set _ = list.append(x)`, so its failure must not wait for that.
                if let (Expr::Call(call), Some(fault @ Gap::Error(_))) = (&set.expr, value.as_gap())
                    && matches!(&call.expr, Expr::GetAttr(method) if MUTATING.contains(&method.name))
                {
                    return Err(fault.clone());
                }
                self.assign(&set.target, value, scope)?;
            }
            Stmt::SetBlock(set) => {
                let captured = self.captured(&set.body, set.filter.as_ref(), scope)?;
                self.assign(&set.target, captured, scope)?;
            }
            Stmt::FilterBlock(block) => self.print(self.captured(&block.body, Some(&block.filter), scope)?, out),
            Stmt::AutoEscape(block) if self.is_true(&block.enabled, scope)? => {
                return Err(error("`autoescape` is not supported"));
            }
            Stmt::AutoEscape(block) => return self.body(&block.body, scope, out),
            Stmt::Macro(declaration) => {
                scope.set(declaration.name, Value::object(Macro { declaration, scope: scope.clone() }))
            }
            Stmt::CallBlock(block) => {
                let caller = Value::object(Macro { declaration: &block.macro_decl, scope: scope.clone() });
                self.print(self.call(&block.call, Some(caller), scope)?, out);
            }
            Stmt::Do(statement) => {
                let unused = self.call(&statement.call, None, scope)?;
                self.templar.defined(&unused)?;
            }
            Stmt::Include(include) => self.include(include, scope, out)?,
            Stmt::Import(import) => self.assign(&import.name, self.module(&import.expr, scope)?, scope)?,
            Stmt::FromImport(import) => self.import_names(import, scope)?,
            Stmt::Extends(_) | Stmt::Template(_) | Stmt::Block(_) => {
                return Err(error("`extends` must stand at the top level of a template"));
            }
            Stmt::Continue(_) => return Ok(Flow::Continue),
            Stmt::Break(_) => return Ok(Flow::Break),
        }
        Ok(Flow::Next)
    }

    pub fn chosen_branch(&self, branch: &'static ast::IfCond<'static>, scope: &Arc<Scope>) -> Result<Body> {
        Ok(if self.is_true(&branch.expr, scope)? { &branch.true_body } else { &branch.false_body })
    }

    pub fn print(&self, value: Value, out: &mut Vec<Value>) {
        let as_it_is_now = if self.mutates.get() { self.templar.settle(&value) } else { value };
        if !as_it_is_now.is_null() {
            out.push(as_it_is_now);
        }
    }

    fn captured(&self, body: Body, filter: Option<Node>, scope: &Arc<Scope>) -> Result {
        let text = self.text_of(|out| self.body(body, &Scope::inside(scope), out))?;
        if let Some(Expr::Filter(filter)) = filter { self.apply_filter(filter, Some(&text), scope) } else { Ok(text) }
    }

    pub fn assign(&self, target: Node, value: Value, scope: &Arc<Scope>) -> Result<()> {
        match target {
            Expr::Var(variable) => {
                scope.set(variable.id, self.changeable(value));
                Ok(())
            }
            Expr::GetAttr(field) => {
                set_attribute(&self.evaluate(&field.expr, scope)?, field.name, self.changeable(value))
            }
            Expr::List(list) => self.unpack(&list.items, &value, scope),
            Expr::Tuple(tuple) => self.unpack(&tuple.items, &value, scope),
            _ => Err(error("cannot assign to this expression")),
        }
    }

    fn unpack(&self, targets: &'static [Expr<'static>], value: &Value, scope: &Arc<Scope>) -> Result<()> {
        let values = self.templar.iterate(value)?;
        if values.len() != targets.len() {
            return Err(error(format!("cannot unpack {} values into {} names", values.len(), targets.len())));
        }
        targets.iter().zip(values).try_for_each(|(target, value)| self.assign(target, value, scope))
    }
}

fn set_attribute(owner: &Value, name: &str, value: Value) -> Result<()> {
    let Namespace(entries) =
        owner.as_object().ok_or_else(|| error("cannot assign attribute on non-namespace object"))?;
    entries.lock().insert(name.into(), value);
    Ok(())
}
