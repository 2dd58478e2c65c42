//! Calls of functions, methods, macros, `super` and `loop`.

use std::sync::Arc;

use minijinja::machinery::ast::{self, CallArg, Expr};
use rackwright_core::value::{Map, MapExt, Sequence, Value};

use super::state::Render;
use crate::template::function::Arguments;
use crate::template::objects::{Callable, Joiner, Loop, Macro};
use crate::template::scope::Scope;
use crate::template::tree::{self, Node};
use crate::template::{Result, error};

impl Render<'_> {
    pub fn call(&self, call: &'static ast::Call<'static>, caller: Option<Value>, scope: &Arc<Scope>) -> Result {
        let callee = self.evaluate(&call.expr, scope)?;
        let is_lookup = matches!(&call.expr, Expr::Var(name) if ["lookup", "query", "q"].contains(&name.id));
        let mut arguments = if is_lookup {
            let is_name =
                |node: Node| matches!(call.args.first(), Some(CallArg::Pos(first)) if std::ptr::eq(first, node));
            let evaluate = |node| if is_name(node) { self.evaluate(node, scope) } else { self.term(node, scope) };
            self.arguments_by(&call.args, scope, evaluate)?
        } else {
            self.arguments(&call.args, scope)?
        };
        if let Some(caller) = caller {
            arguments.named.set("caller", caller);
        }
        if let Some(Callable { function, receiver }) = callee.as_object() {
            Ok(self.changeable(function.call(self.templar, receiver.clone(), arguments).unwrap_or_else(Value::from)))
        } else if let Some(joiner) = callee.as_object::<Joiner>() {
            Ok(joiner.call())
        } else if let Some(declared) = callee.as_object() {
            self.call_macro(declared, arguments)
        } else if let Some(versions) = callee.as_object() {
            self.first_version(versions)
        } else if let Some(state) = callee.as_object::<Loop>()
            && let [over] = &arguments.positional[..]
        {
            if !state.statement.recursive {
                return Err(error("only a loop that is marked `recursive` can be called"));
            }
            self.text_of(|out| self.for_loop(state.statement, over, state.depth + 1, &state.scope, out))
        } else if callee.as_gap().is_some() {
            Ok(callee)
        } else {
            Err(error(format!("'{}' object is not callable", callee.type_name())))
        }
    }

    pub fn arguments(&self, nodes: &'static [CallArg<'static>], scope: &Arc<Scope>) -> Result<Arguments> {
        self.arguments_by(nodes, scope, |node| self.evaluate(node, scope))
    }

    /// One of a lookup's terms.
    fn term(&self, node: Node, scope: &Arc<Scope>) -> Result {
        let terms = |nodes: &'static [Expr<'static>]| nodes.iter().map(|node| self.term(node, scope));
        match node {
            Expr::Const(constant) => Ok(self.rendered_literal(&constant.value)),
            Expr::List(list) => terms(&list.items).collect(),
            Expr::Map(map) => {
                let keys = map.keys.iter().map(|key| self.templar.complete(&self.evaluate(key, scope)?));
                let entries = keys.zip(terms(&map.values)).map(|(key, item)| Ok((key?, item?)));
                entries.collect::<Result<Map>>().map(Value::from)
            }
            other => self.evaluate(other, scope),
        }
    }

    fn arguments_by(
        &self,
        nodes: &'static [CallArg<'static>],
        scope: &Arc<Scope>,
        positional: impl Fn(Node) -> Result,
    ) -> Result<Arguments> {
        let evaluate = |node| self.evaluate(node, scope);
        let mut arguments = Arguments::default();
        for node in nodes {
            match node {
                CallArg::Pos(node) => arguments.positional.push(positional(node)?),
                CallArg::PosSplat(node) => arguments.positional.extend(self.templar.iterate(&evaluate(node)?)?),
                CallArg::Kwarg(name, node) => {
                    add_named(&mut arguments, (*name).into(), self.changeable(evaluate(node)?))?
                }
                CallArg::KwargSplat(node) => {
                    let more = self.templar.complete(&evaluate(node)?)?;
                    for (name, value) in more.as_map().ok_or_else(|| error("`**` needs a dict"))? {
                        add_named(&mut arguments, name.clone(), value.clone())?;
                    }
                }
            }
        }
        Ok(arguments)
    }

    /// Like a whole template, a macro that prints one value returns it with its type.
    fn call_macro(&self, declared: &Macro, arguments: Arguments) -> Result {
        let inner = self.with_parameters(declared, arguments)?;
        self.text_of(|out| self.body(&declared.declaration.body, &inner, out))
    }

    fn with_parameters(&self, Macro { declaration, scope }: &Macro, mut arguments: Arguments) -> Result<Arc<Scope>> {
        let inner = Scope::inside(scope);
        let mut positional = arguments.positional.into_iter();
        let without_default = declaration.args.len() - declaration.defaults.len();
        let mut defaults = Vec::new();
        for (index, parameter) in declaration.args.iter().enumerate() {
            let Expr::Var(parameter) = parameter else { continue };
            let given = positional.next().or_else(|| arguments.named.shift_remove(parameter.id));
            if given.is_none() && index >= without_default {
                defaults.push((parameter.id, &declaration.defaults[index - without_default]));
            }
            let not_given = || Value::undefined(format!("parameter '{}' was not provided", parameter.id));
            inner.set(parameter.id, self.changeable(given.unwrap_or_else(not_given)));
        }
        // A default sees the parameters, its own too, in place of the names around the macro.
        for (name, default) in defaults {
            inner.set(name, self.changeable(self.evaluate(default, &inner)?));
        }
        let body = &declaration.body;
        if arguments.named.contains_key("caller") && tree::reads(body, "caller") {
            inner.set("caller", arguments.named.shift_remove("caller").into());
        }
        let has_too_many = positional.len() > 0 && !tree::reads(body, "varargs");
        if has_too_many || (!arguments.named.is_empty() && !tree::reads(body, "kwargs")) {
            return Err(error(format!("the macro `{}` does not take these arguments", declaration.name)));
        }
        inner.set("varargs", Sequence::Tuple.of(positional));
        inner.set("kwargs", arguments.named.into());
        Ok(inner)
    }
}

fn add_named(arguments: &mut Arguments, name: Value, value: Value) -> Result<()> {
    match arguments.named.insert(name.clone(), value) {
        Some(_) => Err(error(format!("the argument `{name}` is given twice"))),
        None => Ok(()),
    }
}
