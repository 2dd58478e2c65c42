//! Evaluates expressions.

use std::sync::Arc;

use minijinja::machinery::ast::{self, BinOpKind, CompareOpKind, Expr, UnaryOpKind};
use minijinja::value::ValueKind;
use rackwright_core::value::{BigInteger, Gap, Map, Position, Sequence, Text, Value, secret};

use super::inheritance::block_named;
use super::state::Render;
use crate::template::compile::Form;
use crate::template::failure::hashable;
use crate::template::objects::{Callable, NoElse, OwnBlocks};
use crate::template::scope::Scope;
use crate::template::shared::Shared;
use crate::template::slice::Slice;
use crate::template::tree::Node;
use crate::template::{Result, access, budget, error, globals, operators};

impl Render<'_> {
    /// An undefined or unknown result comes back as a gap, for `default` and `is defined` to see. So does the failure
    /// of a function or variable, which matters only if its value is needed.
    pub fn evaluate(&self, node: Node, scope: &Arc<Scope>) -> Result {
        budget::step()?;
        let value = match self.evaluate_node(node, scope) {
            Err(unknown @ Gap::Unknown(_)) => return Ok(unknown.into()),
            other => other?,
        };
        let may_have_grown = match node {
            Expr::List(_) | Expr::Map(_) | Expr::Tuple(_) => true,
            Expr::BinOp(_) | Expr::Filter(_) | Expr::Call(_) => value.as_str().is_some(),
            _ => false,
        };
        if may_have_grown {
            budget::extent(&value)?;
        }
        Ok(value)
    }

    pub fn is_true(&self, node: Node, scope: &Arc<Scope>) -> Result<bool> {
        self.templar.truth(&self.evaluate(node, scope)?)
    }

    fn evaluate_node(&self, node: Node, scope: &Arc<Scope>) -> Result {
        let evaluate = |node| self.evaluate(node, scope);
        let all = |nodes: &'static [Expr<'static>]| nodes.iter().map(evaluate).collect::<Result<Vec<_>>>();
        Ok(match node {
            Expr::Var(_) | Expr::GetAttr(_) | Expr::GetItem(_) => match self.follow(node, scope)? {
                Reached::Written { variable, name, raw } => secret::mark_by_name(&name, &self.expand(variable, &raw)),
                Reached::Rendered(value) => value,
            },
            Expr::Const(constant) if self.form == Form::Condition => self.rendered_literal(&constant.value),
            Expr::Const(constant) => literal(&constant.value),
            Expr::List(list) => self.changeable(all(&list.items)?.into()),
            Expr::Tuple(tuple) => Sequence::Tuple.of(all(&tuple.items)?),
            Expr::Map(map) => {
                let keys = self.templar.complete(&all(&map.keys)?.into())?.listed();
                keys.iter().try_for_each(|key| hashable(key).map(drop))?;
                self.changeable(keys.into_iter().zip(all(&map.values)?).collect::<Map>().into())
            }
            Expr::Slice(slice) => self.slice(slice, scope)?,
            Expr::UnaryOp(unary) => match unary.op {
                UnaryOpKind::Not => (!self.is_true(&unary.expr, scope)?).into(),
                UnaryOpKind::Neg => operators::negated(self.templar, &evaluate(&unary.expr)?)?,
            },
            Expr::BinOp(binary) => self.binary(binary, scope)?,
            Expr::Compare(chain) => self.compare_chain(chain, scope)?.into(),
            Expr::IfExpr(choice) if self.is_true(&choice.test_expr, scope)? => evaluate(&choice.true_expr)?,
            Expr::IfExpr(choice) => match &choice.false_expr {
                Some(otherwise) => evaluate(otherwise)?,
                None => NoElse::value(),
            },
            Expr::Filter(filter) => self.changeable(self.apply_filter(filter, None, scope)?),
            Expr::Test(test) => {
                let function = self.templar.test(test.name)?;
                let subject = evaluate(&test.expr)?;
                function.call(self.templar, subject, self.arguments(&test.args, scope)?).unwrap_or_else(Value::from)
            }
            Expr::Call(call) => self.call(call, None, scope)?,
        })
    }

    /// Ansible renders a template inside a string literal in two places: a condition, and a lookup's terms.
    pub fn rendered_literal(&self, constant: &minijinja::Value) -> Value {
        match constant.as_str().filter(|text| Text::looks_like_a_template(text)) {
            Some(text) => self.templar.expand(&Text::authored(text, Position::start_of("a string literal")).into()),
            None => literal(constant),
        }
    }

    fn slice(&self, slice: &'static ast::Slice<'static>, scope: &Arc<Scope>) -> Result {
        let whole = Shared::peek(&self.evaluate(&slice.expr, scope)?);
        let start = self.slice_index(slice.start.as_ref(), scope)?;
        let stop = self.slice_index(slice.stop.as_ref(), scope)?;
        let step = self.slice_index(slice.step.as_ref(), scope)?;
        Slice { start, stop, step: step.unwrap_or(1) }.of(&whole)
    }

    fn slice_index(&self, node: Option<Node>, scope: &Arc<Scope>) -> Result<Option<i128>> {
        let Some(node) = node else { return Ok(None) };
        let value = self.evaluate(node, scope)?;
        if value.is_null() {
            return Ok(None);
        }
        let index = self.templar.complete(&value)?.as_int();
        index.map(Some).ok_or_else(|| error("slice indices must be integers"))
    }

    fn binary(&self, binary: &'static ast::BinOp<'static>, scope: &Arc<Scope>) -> Result {
        let left = self.evaluate(&binary.left, scope)?;
        let right = || self.evaluate(&binary.right, scope);
        match binary.op {
            BinOpKind::ScAnd if !self.templar.truth(&left)? => Ok(left),
            BinOpKind::ScOr if self.templar.truth(&left)? => Ok(left),
            BinOpKind::ScAnd | BinOpKind::ScOr => right(),
            op => operators::binary(self.templar, op, &left, &right()?),
        }
    }

    /// `innermost` is the input of a chain that has none of its own, as in `{% filter upper | trim %}`.
    pub fn apply_filter(
        &self,
        filter: &'static ast::Filter<'static>,
        innermost: Option<&Value>,
        scope: &Arc<Scope>,
    ) -> Result {
        let function = self.templar.filter(filter.name)?;
        let input = match &filter.expr {
            Some(Expr::Filter(inner)) if innermost.is_some() => self.apply_filter(inner, innermost, scope)?,
            Some(input) => self.evaluate(input, scope)?,
            None => innermost.into(),
        };
        Ok(function.call(self.templar, input, self.arguments(&filter.args, scope)?).unwrap_or_else(Value::from))
    }

    fn compare_chain(&self, chain: &'static ast::Compare<'static>, scope: &Arc<Scope>) -> Result<bool> {
        let mut left = self.evaluate(&chain.expr, scope)?;
        for link in &chain.ops {
            let right = self.evaluate(&link.expr, scope)?;
            let op = match link.op {
                CompareOpKind::Eq => BinOpKind::Eq,
                CompareOpKind::Ne => BinOpKind::Ne,
                CompareOpKind::Lt => BinOpKind::Lt,
                CompareOpKind::Lte => BinOpKind::Lte,
                CompareOpKind::Gt => BinOpKind::Gt,
                CompareOpKind::Gte => BinOpKind::Gte,
                CompareOpKind::In | CompareOpKind::NotIn => BinOpKind::In,
            };
            let expected = !matches!(link.op, CompareOpKind::NotIn);
            if operators::binary(self.templar, op, &left, &right)?.truthy() != expected {
                return Ok(false);
            }
            left = right;
        }
        Ok(true)
    }

    /// Walks `a.b[0]` through a variable as it was written, so that only the part which is read gets rendered.
    fn follow(&self, node: Node, scope: &Arc<Scope>) -> Result<Reached> {
        let (owner, key) = match node {
            Expr::Var(variable) if scope.template.late_reads.contains(&node.span().start_offset) => {
                let too_early = || Value::undefined(format!("'{}' is read before the template sets it", variable.id));
                return Ok(Reached::Rendered(scope.get_local(variable.id).unwrap_or_else(too_early)));
            }
            Expr::Var(variable) if variable.id == "self" => {
                return Ok(Reached::Rendered(Value::object(OwnBlocks(scope.context()))));
            }
            Expr::Var(variable) => return Ok(self.name(variable.id, scope)),
            Expr::GetAttr(get) => (&get.expr, Value::from(get.name)),
            Expr::GetItem(get) => (&get.expr, self.evaluate(&get.subscript_expr, scope)?),
            other => return Ok(Reached::Rendered(self.evaluate(other, scope)?)),
        };
        let is_attribute = matches!(node, Expr::GetAttr(_));
        let step = |owner: &Value| match key.as_str() {
            Some(name) if is_attribute => self.templar.attribute(owner, name),
            _ => self.templar.item(owner, &key),
        };
        let owner = self.follow(owner, scope)?;
        // No `default` stands in for a key that is itself undefined.
        if let Some(gap @ (Gap::Undefined(_) | Gap::Error(_))) = key.as_gap()
            && !self.is_lacking(&owner)
        {
            return Err(gap.clone());
        }
        Ok(match owner {
            Reached::Written { variable, name, raw: raw @ (Value::Map(_) | Value::List(_)) } => match step(&raw) {
                method if method.as_object::<Callable>().is_some() => {
                    Reached::Rendered(step(&self.expand(variable, &raw)))
                }
                // An item of `db_passwords` is as secret as the whole.
                inner if raw.as_list().is_some() || name.ends_with("passwords") => {
                    Reached::Written { variable, name, raw: inner }
                }
                inner => Reached::Written { variable, name: key.to_string(), raw: inner },
            },
            Reached::Written { variable, name, raw } => {
                Reached::Rendered(step(&access::marked(&name, &self.expand(variable, &raw))))
            }
            Reached::Rendered(value) => {
                Reached::Rendered(self.part_of_statement(&value, &key)?.unwrap_or_else(|| step(&value)))
            }
        })
    }

    fn is_lacking(&self, reached: &Reached) -> bool {
        match reached {
            Reached::Written { variable, raw: raw @ Value::Text(_), .. } => self.expand(variable, raw).is_lacking(),
            Reached::Written { raw: value, .. } | Reached::Rendered(value) => value.is_lacking(),
        }
    }

    /// Of `loop`, `self` or `super`.
    fn part_of_statement(&self, owner: &Value, key: &Value) -> Result<Option<Value>> {
        let name = key.as_str().unwrap_or_default();
        match owner.as_object() {
            Some(state) => self.loop_field(state, name),
            None => Ok(block_named(owner, name)),
        }
    }

    fn name(&self, name: &'static str, scope: &Arc<Scope>) -> Reached {
        if let Some(local) = scope.get(name) {
            return Reached::Rendered(local);
        }
        let variable = if scope.hides_variables { None } else { self.templar.variables.get(name) };
        let Some(raw) = variable else {
            let global = globals::find(name);
            return Reached::Rendered(global.unwrap_or_else(|| Value::undefined(format!("'{name}' is undefined"))));
        };
        if !self.mutates.get() {
            return Reached::Written { variable: name, name: name.to_owned(), raw };
        }
        let copy = Shared::wrap(&secret::mark_by_name(name, &self.templar.expand(&raw)));
        self.copies.set(name, copy.clone());
        Reached::Rendered(copy)
    }
}

enum Reached {
    /// Part of a variable whose templates are not rendered yet, with the name that it stands under.
    Written {
        variable: &'static str,
        name: String,
        raw: Value,
    },
    Rendered(Value),
}

fn literal(constant: &minijinja::Value) -> Value {
    match constant.kind() {
        ValueKind::Bool => constant.is_true().into(),
        ValueKind::String => constant.as_str().into(),
        ValueKind::Number if constant.is_integer() => BigInteger::parse(&constant.to_string(), 10).into(),
        ValueKind::Number => f64::try_from(constant.clone()).ok().into(),
        _ => Value::Null,
    }
}
