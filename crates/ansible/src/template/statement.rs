//! Runs a template's statements and collects what it prints.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::sync::Arc;

use minijinja::machinery::ast::{self, Expr, Stmt};
use rackwright_core::files;
use rackwright_core::value::{Gap, Map, Value};

use super::compile::{Compiled, Form, Syntax, compile};
use super::function::Arguments;
use super::objects::{Callable, Loop, Macro, ParentBlocks, Scope, Shared};
use super::{Result, Templar, budget, error, operators};

const DEEPEST_CALL: usize = 200;

type Body = &'static [Stmt<'static>];

pub struct Render<'a> {
    pub templar: &'a Templar<'a>,
    pub mutates: bool,
    /// The template's own copies of the variables that it may change in place.
    pub copies: Arc<Scope>,
    syntax: &'static Syntax,
    /// Each block's versions, the one that replaces the others first.
    blocks: RefCell<HashMap<&'static str, Vec<&'static ast::Block<'static>>>>,
    depth: Cell<usize>,
}

#[derive(PartialEq)]
enum Flow {
    Next,
    Continue,
    Break,
}

/// A single printed value keeps its type; several are joined as text.
pub fn render(templar: &Templar<'_>, compiled: &'static Compiled) -> Result {
    let copies = Arc::<Scope>::default();
    let scope = Scope::inside(&copies);
    let (blocks, depth) = Default::default();
    let render = Render { templar, mutates: compiled.mutates, copies, syntax: &compiled.syntax, blocks, depth };
    let mut printed = Vec::new();
    render.statement(&compiled.tree, &scope, &mut printed)?;
    match &printed[..] {
        [] => Ok(Value::Null),
        [only] => Ok(only.clone()),
        several => operators::concatenate(templar, several),
    }
}

impl Render<'_> {
    fn body(&self, body: Body, scope: &Arc<Scope>, out: &mut Vec<Value>) -> Result<Flow> {
        for statement in body {
            match self.statement(statement, scope, out)? {
                Flow::Next => {}
                leave => return Ok(leave),
            }
        }
        Ok(Flow::Next)
    }

    fn text_of(&self, print: impl FnOnce(&mut Vec<Value>) -> Result<Flow>) -> Result {
        if self.depth.replace(self.depth.get() + 1) > DEEPEST_CALL {
            return Err(error(format!("macros or includes nest deeper than {DEEPEST_CALL}")));
        }
        let mut printed = Vec::new();
        let outcome = print(&mut printed);
        self.depth.set(self.depth.get() - 1);
        outcome.and_then(|_| operators::concatenate(self.templar, &printed))
    }

    fn statement(&self, statement: &'static Stmt<'static>, scope: &Arc<Scope>, out: &mut Vec<Value>) -> Result<Flow> {
        let evaluate = |node| self.evaluate(node, scope);
        let captured = |body: Body, filter: Option<&'static Expr<'static>>| {
            let text = self.text_of(|out| self.body(body, &Scope::inside(scope), out))?;
            if let Some(Expr::Filter(filter)) = filter { self.apply_filter(filter, &text, scope) } else { Ok(text) }
        };
        match statement {
            Stmt::Template(template) => self.template(&template.children, scope, out)?,
            Stmt::EmitRaw(raw) => out.extend((!raw.raw.is_empty()).then(|| raw.raw.into())),
            Stmt::EmitExpr(emit) => {
                let value = evaluate(&emit.expr)?;
                let value = if self.mutates { self.templar.settle(&value) } else { value };
                out.extend(Some(value).filter(|value| !value.is_null()));
            }
            Stmt::IfCond(branch) => {
                return self.body(
                    if self.is_true(&branch.expr, scope)? { &branch.true_body } else { &branch.false_body },
                    scope,
                    out,
                );
            }
            Stmt::ForLoop(each) => return self.for_loop(each, &evaluate(&each.iter)?, 0, scope, out),
            Stmt::WithBlock(with) => {
                let inner = Scope::inside(scope);
                with.assignments
                    .iter()
                    .try_for_each(|(target, value)| self.assign(target, evaluate(value)?, &inner))?;
                return self.body(&with.body, &inner, out);
            }
            Stmt::Set(set) => self.assign(&set.target, self.changeable(evaluate(&set.expr)?), scope)?,
            Stmt::SetBlock(set) => self.assign(&set.target, captured(&set.body, set.filter.as_ref())?, scope)?,
            Stmt::FilterBlock(block) => out.push(captured(&block.body, Some(&block.filter))?),
            Stmt::AutoEscape(block) if self.is_true(&block.enabled, scope)? => {
                return Err(error("`autoescape` is not supported"));
            }
            Stmt::AutoEscape(block) => return self.body(&block.body, scope, out),
            Stmt::Macro(declaration) => {
                scope.set(declaration.name, Value::object(Macro { declaration, scope: scope.clone() }))
            }
            Stmt::CallBlock(block) => {
                let caller = Value::object(Macro { declaration: &block.macro_decl, scope: scope.clone() });
                out.push(self.call(&block.call, Some(caller), scope)?);
            }
            Stmt::Do(call) => drop(self.templar.finish(&self.call(&call.call, None, scope)?)?),
            Stmt::Block(block) => {
                let replacements = self.blocks.borrow().get(block.name).cloned().unwrap_or_default();
                out.push(self.block(&[replacements, vec![&**block]].concat(), scope)?);
            }
            Stmt::Include(include) => match self.load(&include.name, scope) {
                Err(Gap::Undefined(_)) if include.ignore_missing => {}
                tree => out.push(self.text_of(|out| self.statement(tree?, &Scope::inside(scope), out))?),
            },
            Stmt::Import(import) => self.assign(&import.name, self.module(&import.expr, scope)?, scope)?,
            Stmt::FromImport(import) => {
                let module = self.module(&import.expr, scope)?;
                for (name, alias) in &import.names {
                    let Expr::Var(exported) = name else { continue };
                    self.assign(
                        alias.as_ref().unwrap_or(name),
                        self.templar.item(&module, &exported.id.into()),
                        scope,
                    )?;
                }
            }
            Stmt::Extends(_) => return Err(error("`extends` must stand at the top level of a template")),
            Stmt::Continue(_) => return Ok(Flow::Continue),
            Stmt::Break(_) => return Ok(Flow::Break),
        }
        Ok(Flow::Next)
    }

    fn template(&self, body: Body, scope: &Arc<Scope>, out: &mut Vec<Value>) -> Result<()> {
        let Some(parent) = body
            .iter()
            .find_map(|statement| if let Stmt::Extends(extends) = statement { Some(&extends.name) } else { None })
        else {
            return self.body(body, scope, out).map(drop);
        };
        for statement in body {
            match statement {
                Stmt::Block(block) => self.blocks.borrow_mut().entry(block.name).or_default().push(block),
                Stmt::Extends(_) => {}
                other => _ = self.statement(other, scope, &mut Vec::new())?,
            }
        }
        out.push(self.text_of(|out| self.statement(self.load(parent, scope)?, scope, out))?);
        Ok(())
    }

    fn block(&self, versions: &[&'static ast::Block<'static>], scope: &Arc<Scope>) -> Result {
        let (first, replaced) = versions.split_first().ok_or_else(|| error("there is no parent block"))?;
        let inner = Scope::inside(scope);
        inner.set("super", Value::object(ParentBlocks(replaced.to_vec())));
        self.text_of(|out| self.body(&first.body, &inner, out))
    }

    fn load(&self, names: &'static Expr<'static>, scope: &Arc<Scope>) -> Result<&'static Stmt<'static>> {
        let names = self.templar.complete(&self.evaluate(names, scope)?)?;
        let found = names
            .listed()
            .iter()
            .find_map(|name| files::find(self.templar.search_path, "templates", &name.to_string()));
        let path = found.ok_or_else(|| Gap::Undefined(format!("the template {names:?} was not found")))?;
        Ok(&compile(&files::read_text(&path).map_err(error)?, Form::File, self.syntax)?.tree)
    }

    fn module(&self, name: &'static Expr<'static>, scope: &Arc<Scope>) -> Result {
        let inner = Scope::inside(scope);
        self.text_of(|out| self.statement(self.load(name, scope)?, &inner, out))?;
        Ok(inner.own.lock().iter().map(|(name, value)| (name.into(), value.clone())).collect::<Map>().into())
    }

    fn assign(&self, target: &'static Expr<'static>, value: Value, scope: &Arc<Scope>) -> Result<()> {
        let targets = match target {
            Expr::Var(variable) => {
                scope.set(variable.id, value);
                return Ok(());
            }
            Expr::GetAttr(field) => {
                let owner = self.evaluate(&field.expr, scope)?;
                let namespace = owner.as_object::<Shared>().filter(|namespace| !namespace.is_inside(&value));
                if let Some(Value::Map(map)) = namespace.map(|namespace| namespace.0.lock()).as_deref_mut() {
                    Arc::make_mut(map).insert(field.name.into(), value);
                    return Ok(());
                }
                return Err(error("cannot assign attribute on non-namespace object"));
            }
            Expr::List(list) => &list.items,
            Expr::Tuple(tuple) => &tuple.items,
            _ => return Err(error("cannot assign to this expression")),
        };
        let values = self.templar.iterate(&value)?;
        if values.len() != targets.len() {
            return Err(error(format!("cannot unpack {} values into {} names", values.len(), targets.len())));
        }
        targets.iter().zip(values).try_for_each(|(target, value)| self.assign(target, value, scope))
    }

    fn for_loop(
        &self,
        statement: &'static ast::ForLoop<'static>,
        over: &Value,
        depth: usize,
        scope: &Arc<Scope>,
        out: &mut Vec<Value>,
    ) -> Result<Flow> {
        let scope_of = |item: &Value| {
            budget::step()?;
            let inner = Scope::inside(scope);
            self.assign(&statement.target, item.clone(), &inner).map(|()| inner)
        };
        let mut items = Vec::new();
        for item in self.templar.iterate(over)? {
            if statement.filter_expr.as_ref().map_or(Ok(true), |filter| self.is_true(filter, &scope_of(&item)?))? {
                items.push(item);
            }
        }
        if items.is_empty() {
            return self.body(&statement.else_body, scope, out);
        }
        let (items, last_changed) = (Arc::new(items), Arc::default());
        for (index, item) in items.iter().enumerate() {
            let inner = scope_of(item)?;
            let state = Loop {
                items: items.clone(),
                index,
                depth,
                statement,
                scope: scope.clone(),
                last_changed: Arc::clone(&last_changed),
            };
            inner.set("loop", Value::object(state));
            if self.body(&statement.body, &inner, out)? == Flow::Break {
                break;
            }
        }
        Ok(Flow::Next)
    }

    pub fn call(&self, call: &'static ast::Call<'static>, caller: Option<Value>, scope: &Arc<Scope>) -> Result {
        let callee = self.evaluate(&call.expr, scope)?;
        let mut arguments = self.arguments(&call.args, scope)?;
        arguments.named.extend(caller.map(|caller| ("caller".into(), caller)));
        if let Some(Callable { function, receiver }) = callee.as_object() {
            function.call(self.templar, receiver.clone(), arguments)
        } else if let Some(declared) = callee.as_object() {
            self.call_macro(declared, arguments)
        } else if let Some(ParentBlocks(versions)) = callee.as_object() {
            self.block(versions, scope)
        } else if let (Some(state), [over]) = (callee.as_object::<Loop>(), &arguments.positional[..]) {
            self.text_of(|out| self.for_loop(state.statement, over, state.depth + 1, &state.scope, out))
        } else if callee.as_gap().is_some() {
            Ok(callee)
        } else {
            Err(error(format!("'{}' object is not callable", callee.type_name())))
        }
    }

    fn call_macro(&self, Macro { declaration, scope }: &Macro, mut arguments: Arguments) -> Result {
        let inner = Scope::inside(scope);
        let mut positional = arguments.positional.into_iter();
        let without_default = declaration.args.len() - declaration.defaults.len();
        for (index, parameter) in declaration.args.iter().enumerate() {
            let Expr::Var(parameter) = parameter else { continue };
            let value = match (
                positional.next().or_else(|| arguments.named.shift_remove(parameter.id)),
                index.checked_sub(without_default),
            ) {
                (Some(given), _) => given,
                (None, Some(default)) => self.evaluate(&declaration.defaults[default], &inner)?,
                (None, None) => Value::undefined(format!("parameter '{}' was not provided", parameter.id)),
            };
            inner.set(parameter.id, value);
        }
        if let Some(caller) = arguments.named.shift_remove("caller") {
            inner.set("caller", caller);
        }
        inner.set("varargs", positional.collect());
        inner.set("kwargs", arguments.named.into());
        // Like a whole template, a macro that prints one value returns it with its type.
        let mut only = None;
        let text = self.text_of(|out| {
            let flow = self.body(&declaration.body, &inner, out);
            only = if out.len() == 1 { out.pop() } else { None };
            flow
        })?;
        Ok(only.unwrap_or(text))
    }
}
