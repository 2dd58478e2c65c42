//! Python's operators.

use std::sync::Arc;

use minijinja::machinery::ast::BinOpKind as Op;
use rackwright_core::value::python::compare;
use rackwright_core::value::{Gap, List, Value, secret};

use super::budget::{checked_count, checked_size, extent};
use super::formatting::printf;
use super::objects::Shared;
use super::{Result, Templar, dates, error};

pub fn concatenate(templar: &Templar<'_>, parts: &[Value]) -> Result {
    let parts = parts.iter().map(|part| templar.complete(part)).collect::<Result<Vec<_>>>()?;
    let size: usize = parts.iter().filter_map(Value::as_str).map(str::len).sum();
    checked_size(size as i128)?;
    let joined: String = parts.iter().map(Value::to_string).collect();
    Ok(secret::derive(joined.into(), &parts))
}

pub fn binary(templar: &Templar<'_>, op: Op, left: &Value, right: &Value) -> Result {
    let whole =
        |value: &Value| if value.as_gap() == Some(&Gap::Omit) { Ok(value.clone()) } else { templar.complete(value) };
    // These need no more than the outside of a list or map, so gaps may stay in it.
    match (op, Shared::peek(left), Shared::peek(right)) {
        (Op::Concat, left, right) => return concatenate(templar, &[left, right]),
        (Op::Add, Value::List(a), Value::List(b)) => {
            checked_count((a.len() + b.len()) as i128)?;
            return Ok(Value::List(List::sum(&a, &b)));
        }
        (Op::In, key, Value::Map(map)) => return Ok(map.contains_key(&whole(&key)?).into()),
        (Op::In, key, lazy @ Value::Object(_)) => return Ok(templar.iterate(&lazy)?.contains(&whole(&key)?).into()),
        _ => {}
    }
    let left = &whole(left)?;
    let right = &whole(right)?;
    let order = || dates::compare(left, right).map_or_else(|| compare(left, right), Ok);
    Ok(match op {
        Op::Eq => (left == right).into(),
        Op::Ne => (left != right).into(),
        Op::Lt => order()?.is_lt().into(),
        Op::Lte => order()?.is_le().into(),
        Op::Gt => order()?.is_gt().into(),
        Op::Gte => order()?.is_ge().into(),
        Op::In => match (left, right) {
            (_, Value::List(items)) => items.contains(left).into(),
            (Value::Text(part), Value::Text(text)) => text.contains(&**part).into(),
            _ => return Err(error(format!("cannot look for '{}' in '{}'", left.type_name(), right.type_name()))),
        },
        _ => secret::derive(arithmetic(op, left, right)?, [left, right]),
    })
}

fn arithmetic(op: Op, left: &Value, right: &Value) -> Result {
    match (op, left, right) {
        (Op::Add, Value::Text(a), Value::Text(b)) => Ok([&**a, b].concat().into()),
        (Op::Rem, Value::Text(format), values) => percent_format(format, values),
        (Op::Mul, Value::Text(text), Value::Int(times)) | (Op::Mul, Value::Int(times), Value::Text(text)) => {
            checked_size(times.saturating_mul(text.len() as i128))?;
            Ok(text.repeat(checked_size(*times)?).into())
        }
        (Op::Mul, Value::List(items), Value::Int(times)) | (Op::Mul, Value::Int(times), Value::List(items)) => {
            repeated(items, *times)
        }
        _ => numeric(op, left, right),
    }
}

/// A tuple is a list here, so a list counts as several values only if the format has a place for each.
fn percent_format(format: &str, values: &Value) -> Result {
    match values {
        Value::List(items) if format.replace("%%", "").matches('%').count() == items.len() => printf(format, items),
        single => printf(format, std::slice::from_ref(single)),
    }
}

fn repeated(items: &Arc<List>, times: i128) -> Result {
    let once = extent(&Value::List(items.clone()))?;
    checked_size(times.saturating_mul(once.bytes as i128))?;
    checked_count(times.saturating_mul(once.items as i128 - 1))?;
    let length = checked_count(times.saturating_mul(items.len() as i128))?;
    Ok(items.iter().cycle().take(length).collect())
}

fn numeric(op: Op, left: &Value, right: &Value) -> Result {
    let Some((a, b)) = left.as_float().zip(right.as_float()) else {
        let unsupported =
            || error(format!("unsupported operand types: '{}' and '{}'", left.type_name(), right.type_name()));
        return dates::arithmetic(op, left, right).ok_or_else(unsupported);
    };
    if b == 0.0 && matches!(op, Op::Div | Op::FloorDiv | Op::Rem) {
        return Err(error("division by zero"));
    }
    let exact = match (op, left.as_int().zip(right.as_int())) {
        (Op::Add, Some((a, b))) => a.checked_add(b),
        (Op::Sub, Some((a, b))) => a.checked_sub(b),
        (Op::Mul, Some((a, b))) => a.checked_mul(b),
        (Op::FloorDiv, Some((a, b))) => floor_div(a, b),
        (Op::Rem, Some((a, b))) => floor_div(a, b).and_then(|quotient| a.checked_sub(quotient.checked_mul(b)?)),
        (Op::Pow, Some((a, b))) if b >= 0 => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
        _ => return Ok(with_floats(op, a, b).into()),
    };
    exact.map(Value::Int).ok_or_else(|| error("integers beyond 128 bits are not supported"))
}

/// Python rounds down, and Rust towards zero.
fn floor_div(a: i128, b: i128) -> Option<i128> {
    let quotient = a.checked_div(b)?;
    let was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
    Some(if was_rounded_up { quotient - 1 } else { quotient })
}

fn with_floats(op: Op, a: f64, b: f64) -> f64 {
    match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::FloorDiv => (a / b).floor(),
        // Python's remainder has the divisor's sign.
        Op::Rem if a % b != 0.0 && (a < 0.0) != (b < 0.0) => a % b + b,
        Op::Rem => a % b,
        Op::Pow => a.powf(b),
        _ => a / b,
    }
}
