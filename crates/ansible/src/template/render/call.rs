//! Calls of functions, methods, macros, `super` and `loop`.

use std::sync::Arc;

use minijinja::machinery::ast::{self, CallArg, Expr};
use rackwright_core::value::{MapExt, Value};

use super::state::Render;
use crate::template::function::Arguments;
use crate::template::objects::{Callable, Loop, Macro, ParentBlocks, Scope};
use crate::template::{Result, error};

impl Render<'_> {
    pub fn call(&self, call: &'static ast::Call<'static>, caller: Option<Value>, scope: &Arc<Scope>) -> Result {
        let callee = self.evaluate(&call.expr, scope)?;
        let mut arguments = self.arguments(&call.args, scope)?;
        if let Some(caller) = caller {
            arguments.named.set("caller", caller);
        }
        if let Some(Callable { function, receiver }) = callee.as_object() {
            function.call(self.templar, receiver.clone(), arguments)
        } else if let Some(declared) = callee.as_object() {
            self.call_macro(declared, arguments)
        } else if let Some(ParentBlocks(versions)) = callee.as_object() {
            self.first_version(versions, scope)
        } else if let Some(state) = callee.as_object::<Loop>()
            && let [over] = &arguments.positional[..]
        {
            self.text_of(|out| self.for_loop(state.statement, over, state.depth + 1, &state.scope, out))
        } else if callee.as_gap().is_some() {
            Ok(callee)
        } else {
            Err(error(format!("'{}' object is not callable", callee.type_name())))
        }
    }

    pub fn arguments(&self, nodes: &'static [CallArg<'static>], scope: &Arc<Scope>) -> Result<Arguments> {
        let evaluate = |node| self.evaluate(node, scope);
        let mut arguments = Arguments::default();
        for node in nodes {
            match node {
                CallArg::Pos(node) => arguments.positional.push(evaluate(node)?),
                CallArg::PosSplat(node) => arguments.positional.extend(self.templar.iterate(&evaluate(node)?)?),
                CallArg::Kwarg(name, node) => arguments.named.set(name, evaluate(node)?),
                CallArg::KwargSplat(node) => {
                    let more = self.templar.complete(&evaluate(node)?)?;
                    arguments.named.extend(more.as_map().ok_or_else(|| error("`**` needs a dict"))?.clone());
                }
            }
        }
        Ok(arguments)
    }

    /// Like a whole template, a macro that prints one value returns it with its type.
    fn call_macro(&self, declared: &Macro, arguments: Arguments) -> Result {
        let inner = self.with_parameters(declared, arguments)?;
        let mut only = None;
        let text = self.text_of(|out| {
            let flow = self.body(&declared.declaration.body, &inner, out);
            if out.len() == 1 {
                only = out.pop();
            }
            flow
        })?;
        Ok(only.unwrap_or(text))
    }

    fn with_parameters(&self, Macro { declaration, scope }: &Macro, mut arguments: Arguments) -> Result<Arc<Scope>> {
        let inner = Scope::inside(scope);
        let mut positional = arguments.positional.into_iter();
        let without_default = declaration.args.len() - declaration.defaults.len();
        for (index, parameter) in declaration.args.iter().enumerate() {
            let Expr::Var(parameter) = parameter else { continue };
            let value = match positional.next().or_else(|| arguments.named.shift_remove(parameter.id)) {
                Some(given) => given,
                None if index < without_default => {
                    Value::undefined(format!("parameter '{}' was not provided", parameter.id))
                }
                None => self.evaluate(&declaration.defaults[index - without_default], &inner)?,
            };
            inner.set(parameter.id, value);
        }
        if let Some(caller) = arguments.named.shift_remove("caller") {
            inner.set("caller", caller);
        }
        inner.set("varargs", positional.collect());
        inner.set("kwargs", arguments.named.into());
        Ok(inner)
    }
}
