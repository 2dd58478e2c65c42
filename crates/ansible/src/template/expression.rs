//! Evaluates expressions.

use std::sync::Arc;

use minijinja::machinery::ast::{self, BinOpKind, CallArg, CompareOpKind, Expr, UnaryOpKind};
use minijinja::value::ValueKind;
use rackwright_core::value::{Gap, Map, Value, secret};

use super::function::Arguments;
use super::objects::{Callable, Scope, Shared};
use super::statement::Render;
use super::{Result, access, budget, error, filters, globals, operators, tests};

type Node = &'static Expr<'static>;

impl Render<'_> {
    /// An undefined or unknown result comes back as a gap, for `default` and `is defined` to see.
    pub fn evaluate(&self, node: Node, scope: &Arc<Scope>) -> Result {
        budget::step()?;
        let value = match self.evaluate_node(node, scope) {
            Err(unknown @ Gap::Unknown(_)) => return Ok(unknown.into()),
            other => other?,
        };
        if matches!(
            (node, &value),
            (Expr::List(_) | Expr::Map(_) | Expr::Tuple(_), _)
                | (Expr::BinOp(_) | Expr::Filter(_) | Expr::Call(_), Value::Text(_))
        ) {
            budget::extent(&value)?;
        }
        match value.as_gap() {
            Some(fault @ Gap::Error(_)) => Err(fault.clone()),
            _ => Ok(value),
        }
    }

    pub fn is_true(&self, node: Node, scope: &Arc<Scope>) -> Result<bool> {
        self.truth(&self.evaluate(node, scope)?)
    }

    fn truth(&self, value: &Value) -> Result<bool> {
        match value.as_gap() {
            Some(Gap::Omit) => Ok(true),
            Some(gap) => Err(gap.clone()),
            None => Ok(Shared::peek(value).truthy()),
        }
    }

    fn evaluate_node(&self, node: Node, scope: &Arc<Scope>) -> Result {
        let evaluate = |node| self.evaluate(node, scope);
        let all = |nodes: &'static [Expr<'static>]| nodes.iter().map(evaluate).collect::<Result<Vec<_>>>();
        Ok(match node {
            Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) => match self.follow(node, scope)? {
                Reached::Written(name, raw) => secret::mark_by_name(&name, &self.templar.expand(&raw)),
                Reached::Rendered(value) => value,
            },
            Expr::Const(constant) => literal(&constant.value),
            Expr::List(list) => self.changeable(all(&list.items)?.into()),
            Expr::Tuple(tuple) => all(&tuple.items)?.into(),
            Expr::Map(map) => {
                let keys = self.templar.complete(&all(&map.keys)?.into())?.listed();
                self.changeable(keys.into_iter().zip(all(&map.values)?).collect::<Map>().into())
            }
            Expr::Slice(slice) => {
                let bound = |node: &'static Option<Expr<'static>>| match node.as_ref().map(evaluate).transpose()? {
                    None | Some(Value::Null) => Ok(None),
                    Some(value) => self
                        .templar
                        .complete(&value)?
                        .as_int()
                        .map(Some)
                        .ok_or_else(|| error("slice indices must be integers")),
                };
                access::slice(
                    &Shared::peek(&evaluate(&slice.expr)?),
                    [bound(&slice.start)?, bound(&slice.stop)?, bound(&slice.step)?],
                )?
            }
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => (!self.is_true(&unary.expr, scope)?).into(),
                UnaryOpKind::Neg => {
                    operators::binary(self.templar, BinOpKind::Sub, &0.into(), &evaluate(&unary.expr)?)?
                }
            },
            Expr::BinOp(binary) => {
                let left = evaluate(&binary.left)?;
                match binary.op {
                    BinOpKind::ScAnd if !self.truth(&left)? => left,
                    BinOpKind::ScOr if self.truth(&left)? => left,
                    BinOpKind::ScAnd | BinOpKind::ScOr => evaluate(&binary.right)?,
                    op => operators::binary(self.templar, op, &left, &evaluate(&binary.right)?)?,
                }
            }
            Expr::Compare(chain) => self.compare_chain(chain, scope)?.into(),
            Expr::IfExpr(choice) if self.is_true(&choice.test_expr, scope)? => evaluate(&choice.true_expr)?,
            Expr::IfExpr(choice) => choice.false_expr.as_ref().map_or_else(|| Ok("".into()), evaluate)?,
            Expr::Filter(filter) => self.apply_filter(filter, &Value::Null, scope)?,
            Expr::Test(test) => {
                tests::find(test.name)?.call(self.templar, evaluate(&test.expr)?, self.arguments(&test.args, scope)?)?
            }
            Expr::Call(call) => self.call(call, None, scope)?,
        })
    }

    /// `innermost` is the input of a chain that has none of its own, as in `{% filter upper | trim %}`.
    pub fn apply_filter(&self, filter: &'static ast::Filter<'static>, innermost: &Value, scope: &Arc<Scope>) -> Result {
        let function = filters::find(filter.name)?;
        let input = match &filter.expr {
            Some(Expr::Filter(inner)) if !innermost.is_null() => self.apply_filter(inner, innermost, scope)?,
            Some(input) => self.evaluate(input, scope)?,
            None => innermost.clone(),
        };
        function.call(self.templar, input, self.arguments(&filter.args, scope)?)
    }

    fn compare_chain(&self, chain: &'static ast::Compare<'static>, scope: &Arc<Scope>) -> Result<bool> {
        let mut left = self.evaluate(&chain.expr, scope)?;
        for link in &chain.ops {
            let right = self.evaluate(&link.expr, scope)?;
            let (op, expected) = match link.op {
                CompareOpKind::Eq => (BinOpKind::Eq, true),
                CompareOpKind::Ne => (BinOpKind::Ne, true),
                CompareOpKind::Lt => (BinOpKind::Lt, true),
                CompareOpKind::Lte => (BinOpKind::Lte, true),
                CompareOpKind::Gt => (BinOpKind::Gt, true),
                CompareOpKind::Gte => (BinOpKind::Gte, true),
                CompareOpKind::In => (BinOpKind::In, true),
                CompareOpKind::NotIn => (BinOpKind::In, false),
            };
            if operators::binary(self.templar, op, &left, &right)?.truthy() != expected {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    /// Walks `a.b[0]` through a variable as it was written, so that only the part which is read gets rendered.
    fn follow(&self, node: Node, scope: &Arc<Scope>) -> Result<Reached> {
        let (owner, key, is_attribute) = match node {
            Expr::Var(variable) => return Ok(self.name(variable.id, scope)),
            Expr::GetAttr(get) => (&get.expr, Value::from(get.name), true),
            Expr::GetItem(get) => (&get.expr, self.evaluate(&get.subscript_expr, scope)?, false),
            other => return Ok(Reached::Rendered(self.evaluate(other, scope)?)),
        };
        let step = |owner: &Value| match key.as_str() {
            Some(name) if is_attribute => self.templar.attribute(owner, name),
            _ => self.templar.item(owner, &key),
        };
        Ok(match self.follow(owner, scope)? {
            Reached::Written(outer, raw @ (Value::Map(_) | Value::List(_))) => match step(&raw) {
                method if method.as_object::<Callable>().is_some() => {
                    Reached::Rendered(step(&self.templar.expand(&raw)))
                }
                // An item of `db_passwords` is as secret as the whole.
                inner if raw.as_list().is_some() || outer.ends_with("passwords") => Reached::Written(outer, inner),
                inner => Reached::Written(key.to_string(), inner),
            },
            Reached::Written(name, raw) => Reached::Rendered(step(&access::marked(&name, &self.templar.expand(&raw)))),
            Reached::Rendered(value) => Reached::Rendered(step(&value)),
        })
    }

    fn name(&self, name: &str, scope: &Arc<Scope>) -> Reached {
        if let Some(local) = scope.get(name) {
            return Reached::Rendered(local);
        }
        Reached::Rendered(match self.templar.variables.get(name) {
            Some(raw) if self.mutates => {
                let copy = Shared::wrap(&secret::mark_by_name(name, &self.templar.expand(&raw)));
                self.copies.set(name, copy.clone());
                copy
            }
            Some(raw) => return Reached::Written(name.to_owned(), raw),
            None => globals::find(name).unwrap_or_else(|| Value::undefined(format!("'{name}' is undefined"))),
        })
    }

    pub fn changeable(&self, value: Value) -> Value {
        if self.mutates { Shared::wrap(&value) } else { value }
    }

    pub fn arguments(&self, nodes: &'static [CallArg<'static>], scope: &Arc<Scope>) -> Result<Arguments> {
        let mut arguments = Arguments::default();
        for node in nodes {
            match node {
                CallArg::Pos(node) => arguments.positional.push(self.evaluate(node, scope)?),
                CallArg::PosSplat(node) => {
                    arguments.positional.extend(self.templar.iterate(&self.evaluate(node, scope)?)?)
                }
                CallArg::Kwarg(name, node) => drop(arguments.named.insert((*name).into(), self.evaluate(node, scope)?)),
                CallArg::KwargSplat(node) => {
                    let more = self.templar.complete(&self.evaluate(node, scope)?)?;
                    arguments.named.extend(more.as_map().ok_or_else(|| error("`**` needs a dict"))?.clone());
                }
            }
        }
        Ok(arguments)
    }
}

enum Reached {
    /// Part of a variable whose templates are not rendered yet, with the name that it stands under.
    Written(String, Value),
    Rendered(Value),
}

fn literal(constant: &minijinja::Value) -> Value {
    match constant.kind() {
        ValueKind::Bool => constant.is_true().into(),
        ValueKind::String => constant.as_str().into(),
        ValueKind::Number if constant.is_integer() => i128::try_from(constant.clone()).ok().into(),
        ValueKind::Number => f64::try_from(constant.clone()).ok().into(),
        _ => Value::Null,
    }
}
