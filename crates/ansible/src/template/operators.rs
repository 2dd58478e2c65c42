//! Python's operators.

use std::cmp::Ordering;
use std::sync::Arc;

use minijinja::machinery::ast::BinOpKind as Op;
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::ToPrimitive;
use rackwright_core::value::{BigInteger, List, Map, Sequence, Value, secret};

use super::budget::{checked_count, checked_size, extent};
use super::comparison::Comparison;
use super::formatting::printf;
use super::markup::{as_html, markup};
use super::shared::Shared;
use super::{Result, Templar, dates, error};

/// Of an integer. Python prints none that is much longer.
pub const MOST_BITS: u64 = 16_384;

/// What a template has printed. A single value keeps its type; several are joined as text, without `omit`.
pub fn printed(templar: &Templar<'_>, parts: &[Value]) -> Result {
    match parts {
        [] => Ok(Value::Null),
        [only] => Ok(only.clone()),
        several => {
            let kept = several.iter().filter(|part| !part.is_omit());
            let kept = kept.map(|part| Ok(as_lists(&templar.finish(part)?, |kind| kind == Sequence::Tuple)));
            concatenate(templar, &kept.collect::<Result<Vec<_>>>()?)
        }
    }
}

/// Makes lists of the sequences that `is_changed` picks, at any depth but inside those that it does not.
pub fn as_lists(value: &Value, is_changed: fn(Sequence) -> bool) -> Value {
    let inner = |item: &Value| as_lists(item, is_changed);
    match value {
        _ if !value.holds_special(|part| part.sequence_kind().is_some_and(is_changed)) => value.clone(),
        Value::List(items) if items.kind() == Sequence::List || is_changed(items.kind()) => {
            items.iter().map(inner).collect()
        }
        Value::Map(map) => map.iter().map(|(key, item)| (key.clone(), inner(item))).collect::<Map>().into(),
        other => other.clone(),
    }
}

pub fn concatenate(templar: &Templar<'_>, parts: &[Value]) -> Result {
    let parts = parts.iter().map(|part| templar.complete(part)).collect::<Result<Vec<_>>>()?;
    let size: usize = parts.iter().filter_map(Value::as_str).map(str::len).sum();
    checked_size(size as i128)?;
    let joined: String = parts.iter().map(Value::to_string).collect();
    Ok(secret::derive(joined.into(), &parts))
}

pub fn binary(templar: &Templar<'_>, op: Op, left: &Value, right: &Value) -> Result {
    if let Some(verdict) = compared(&Comparison::of_operator(templar), op, left, right)? {
        return Ok(verdict.into());
    }
    // These need no more than the outside of a list or map, so gaps may stay in it.
    match (op, Shared::peek(left), Shared::peek(right)) {
        (Op::Concat, left, right) => concatenate(templar, &[left, right]),
        (Op::Add, Value::List(a), Value::List(b)) => added(&a, &b),
        (Op::Mul, Value::List(items), times) | (Op::Mul, times, Value::List(items)) => {
            let times = templar.complete(&times)?.as_int();
            repeated(&items, times.ok_or_else(|| error("a list can only be multiplied by an integer"))?)
        }
        (Op::Rem, Value::Text(format), values) => {
            let values = templar.settle(&values);
            Ok(secret::derive(printf(templar, &format, &values)?, [left, &values]))
        }
        _ => {
            let left = templar.complete(left)?;
            let right = templar.complete(right)?;
            Ok(secret::derive(arithmetic(op, &left, &right)?, [&left, &right]))
        }
    }
}

/// `None` if `op` is no comparison.
pub fn compared(comparison: &Comparison<'_>, op: Op, left: &Value, right: &Value) -> Result<Option<bool>> {
    let ordered = |holds: fn(Ordering) -> bool| comparison.order(left, right).map(|order| order.is_some_and(holds));
    Ok(Some(match op {
        Op::Eq => comparison.equal(left, right)?,
        Op::Ne => !comparison.equal(left, right)?,
        Op::Lt => ordered(Ordering::is_lt)?,
        Op::Lte => ordered(Ordering::is_le)?,
        Op::Gt => ordered(Ordering::is_gt)?,
        Op::Gte => ordered(Ordering::is_ge)?,
        Op::In => comparison.contains(right, left)?,
        _ => return Ok(None),
    }))
}

pub fn negated(templar: &Templar<'_>, value: &Value) -> Result {
    match value {
        Value::Float(float) => Ok((-float).into()),
        other => binary(templar, Op::Sub, &0.into(), other),
    }
}

fn added(a: &Arc<List>, b: &Arc<List>) -> Result {
    checked_count((a.len() + b.len()) as i128)?;
    match (a.kind(), b.kind()) {
        (Sequence::List, Sequence::List) => Ok(Value::List(List::sum(a, b))),
        (own, other) if own.is_tuple() && other.is_tuple() => Ok(Sequence::Tuple.of(a.iter().chain(b.iter()))),
        (own, other) => {
            Err(error(format!("cannot add a {} and a {}. Use `| list`", own.type_name(), other.type_name())))
        }
    }
}

fn arithmetic(op: Op, left: &Value, right: &Value) -> Result {
    match (op, left, right) {
        (Op::Add, Value::Text(a), Value::Text(b)) if a.is_markup() || b.is_markup() => {
            Ok(markup(as_html(left) + &as_html(right)))
        }
        (Op::Add, Value::Text(a), Value::Text(b)) => Ok([&**a, b].concat().into()),
        (Op::Mul, Value::Text(text), times) | (Op::Mul, times, Value::Text(text)) => {
            let times = times.as_int().ok_or_else(|| error("text can only be multiplied by an integer"))?;
            checked_size(times.saturating_mul(text.len() as i128))?;
            Ok(text.repeat(checked_size(times)?).into())
        }
        _ => numeric(op, left, right),
    }
}

fn repeated(items: &Arc<List>, times: i128) -> Result {
    let once = extent(&Value::List(items.clone()))?;
    checked_size(times.saturating_mul(once.bytes as i128))?;
    checked_count(times.saturating_mul(once.items as i128 - 1))?;
    let length = checked_count(times.saturating_mul(items.len() as i128))?;
    let kind = if items.kind().is_tuple() { Sequence::Tuple } else { Sequence::List };
    Ok(kind.of(items.iter().cycle().take(length)))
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
    let gives_a_float = matches!(op, Op::Div) || (matches!(op, Op::Pow) && b < 0.0);
    match BigInteger::of(left).zip(BigInteger::of(right)) {
        Some((left, right)) if !gives_a_float => with_integers(op, left, right),
        _ => with_floats(op, a, b).map(Value::Float),
    }
}

fn with_integers(op: Op, a: BigInt, b: BigInt) -> Result {
    let too_large = || error(format!("the integer would have more than {MOST_BITS} bits, the limit"));
    let result = match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::FloorDiv => a.div_floor(&b),
        Op::Rem => a.mod_floor(&b),
        _ => {
            let fits = |power: &u32| a.bits().saturating_sub(1) * u64::from(*power) <= MOST_BITS;
            a.pow(b.to_u32().filter(fits).ok_or_else(too_large)?)
        }
    };
    if result.bits() > MOST_BITS { Err(too_large()) } else { Ok(BigInteger::value(result)) }
}

fn with_floats(op: Op, a: f64, b: f64) -> Result<f64> {
    // Python's remainder has the divisor's sign, and its quotient follows from the remainder.
    let remainder = match a % b {
        0.0 => 0.0_f64.copysign(b),
        left_over if (left_over < 0.0) != (b < 0.0) => left_over + b,
        left_over => left_over,
    };
    Ok(match op {
        Op::Add => a + b,
        Op::Sub => a - b,
        Op::Mul => a * b,
        Op::FloorDiv => {
            let truncated = (a - a % b) / b;
            let quotient = if remainder == a % b { truncated } else { truncated - 1.0 };
            let nearest = if quotient - quotient.floor() > 0.5 { quotient.floor() + 1.0 } else { quotient.floor() };
            nearest.copysign(a / b)
        }
        Op::Rem => remainder,
        Op::Pow => power(a, b)?,
        _ => a / b,
    })
}

pub fn power(base: f64, exponent: f64) -> Result<f64> {
    let result = base.powf(exponent);
    let is_defined = result.is_finite() || !base.is_finite() || !exponent.is_finite();
    if is_defined { Ok(result) } else { Err(error("the power is out of range")) }
}
