//! Walks a query's syntax tree.

use std::cmp::Ordering;

use jmespath::ast::{Ast, Comparator};
use rackwright_core::value::{Map, Value, python};

use super::functions::{self, Kind};
use crate::template::comparison::Comparison;
use crate::template::slice::{self, Slice};
use crate::template::{Result, Templar, budget, error};

pub fn search(templar: &Templar<'_>, query: &Ast, current: &Value) -> Result {
    let here = |query| search(templar, query, current);
    Ok(match query {
        Ast::Identity { .. } => current.clone(),
        Ast::Literal { value, .. } => serde_json::to_value(&**value).map_err(error)?.into(),
        Ast::Field { name, .. } => current.get(name).into(),
        Ast::Index { idx, .. } => current.as_list().and_then(|items| item_at(items, *idx)).into(),
        Ast::Slice { start, stop, step, .. } if current.as_list().is_some() => {
            Slice { start: start.map(Into::into), stop: stop.map(Into::into), step: (*step).into() }.of(current)?
        }
        Ast::Slice { .. } => Value::Null,
        Ast::Subexpr { lhs, rhs, .. } => search(templar, rhs, &here(lhs)?)?,
        Ast::Projection { lhs, rhs, .. } => match split_after_dict(rhs) {
            Some((for_each, for_all)) => search(templar, &for_all, &project(templar, &for_each, &here(lhs)?)?)?,
            None => project(templar, rhs, &here(lhs)?)?,
        },
        Ast::Flatten { node, .. } => here(node)?.as_list().map(flattened).into(),
        Ast::ObjectValues { node, .. } => {
            here(node)?.as_map().map(|map| map.values().cloned().collect::<Value>()).into()
        }
        Ast::Condition { predicate, then, .. } if is_true(&here(predicate)?) => here(then)?,
        Ast::Condition { .. } => Value::Null,
        Ast::Not { node, .. } => (!is_true(&here(node)?)).into(),
        Ast::And { lhs, rhs, .. } => match here(lhs)? {
            left if is_true(&left) => here(rhs)?,
            left => left,
        },
        Ast::Or { lhs, rhs, .. } => match here(lhs)? {
            left if is_true(&left) => left,
            _ => here(rhs)?,
        },
        Ast::Comparison { comparator, lhs, rhs, .. } => compare(templar, comparator, &here(lhs)?, &here(rhs)?)?,
        Ast::MultiList { .. } | Ast::MultiHash { .. } if current.is_null() => Value::Null,
        Ast::MultiList { elements, .. } => within_limits(elements.iter().map(here).collect::<Result>()?)?,
        Ast::MultiHash { elements, .. } => {
            let entries = elements.iter().map(|entry| Ok((entry.key.as_str().into(), here(&entry.value)?)));
            within_limits(entries.collect::<Result<Map>>()?.into())?
        }
        Ast::Function { name, args, .. } => call(templar, name, args, current)?,
        Ast::Expref { .. } => return Err(error("`&` belongs in `map`, `sort_by`, `min_by` or `max_by`")),
    })
}

fn call(templar: &Templar<'_>, name: &str, arguments: &[Ast], current: &Value) -> Result {
    match (name, arguments) {
        ("map", [Ast::Expref { ast, .. }, list])
        | ("sort_by" | "min_by" | "max_by", [list, Ast::Expref { ast, .. }]) => {
            let list = search(templar, list, current)?;
            let items = list.as_list().ok_or_else(|| error(format!("{name}() takes a list")))?;
            let keys = items.iter().map(|item| search(templar, ast, item)).collect::<Result<Vec<_>>>()?;
            if name == "map" { Ok(keys.into()) } else { functions::by_keys(name.trim_end_matches("_by"), items, &keys) }
        }
        _ => {
            let values = arguments.iter().map(|argument| search(templar, argument, current));
            functions::call(templar, name, &values.collect::<Result<Vec<_>>>()?)
        }
    }
}

fn item_at(items: &[Value], index: i32) -> Option<&Value> {
    items.get(slice::position(index.into(), items.len())?)
}

/// What gives null is left out.
fn project(templar: &Templar<'_>, query: &Ast, list: &Value) -> Result {
    let Some(items) = list.as_list() else { return Ok(Value::Null) };
    let found = items.iter().map(|item| search(templar, query, item));
    found.filter(|found| !found.as_ref().is_ok_and(Value::is_null)).collect()
}

/// In Python's library, a projection that starts with a dict ends with it: `[*].{a: a}[0]` is the first dict.
fn split_after_dict(query: &Ast) -> Option<(Ast, Ast)> {
    match query {
        Ast::Condition { offset, predicate, then } => {
            let (dict, rest) = split_after_dict(then)?;
            Some((Ast::Condition { offset: *offset, predicate: predicate.clone(), then: dict.into() }, rest))
        }
        Ast::MultiHash { .. } => None,
        _ if !matches!(first_step(query), Ast::MultiHash { .. }) => None,
        _ => Some((first_step(query).clone(), without_first_step(query))),
    }
}

fn first_step(query: &Ast) -> &Ast {
    match query {
        Ast::Subexpr { lhs, .. } | Ast::Projection { lhs, .. } | Ast::ObjectValues { node: lhs, .. } => first_step(lhs),
        other => other,
    }
}

fn without_first_step(query: &Ast) -> Ast {
    let mut rest = query.clone();
    match &mut rest {
        Ast::Subexpr { lhs, .. } | Ast::Projection { lhs, .. } | Ast::ObjectValues { node: lhs, .. } => {
            **lhs = without_first_step(lhs);
            rest
        }
        _ => Ast::Identity { offset: 0 },
    }
}

fn flattened(items: &[Value]) -> Value {
    items.iter().flat_map(|item| item.as_list().unwrap_or(std::slice::from_ref(item))).cloned().collect()
}

/// Unlike in Python, 0 is true.
fn is_true(value: &Value) -> bool {
    Kind::of(value) == Kind::Number || value.truthy()
}

fn compare(templar: &Templar<'_>, comparator: &Comparator, left: &Value, right: &Value) -> Result {
    let kinds = [left, right].map(Kind::of);
    let is_equal = || Result::<bool>::Ok(kinds[0] == kinds[1] && Comparison::of_function(templar).equal(left, right)?);
    let holds = match comparator {
        Comparator::Equal => return is_equal().map(Value::from),
        Comparator::NotEqual => return is_equal().map(|is_equal| (!is_equal).into()),
        Comparator::LessThan => Ordering::is_lt,
        Comparator::LessThanEqual => Ordering::is_le,
        Comparator::GreaterThan => Ordering::is_gt,
        Comparator::GreaterThanEqual => Ordering::is_ge,
    };
    if !kinds.iter().all(|kind| matches!(kind, Kind::Number | Kind::Text)) {
        return Ok(Value::Null);
    }
    Ok(holds(python::compare(left, right)?).into())
}

fn within_limits(value: Value) -> Result {
    budget::extent(&value).map(|_| value)
}
