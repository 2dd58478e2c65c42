//! Python's operators.

use minijinja::formatting::{self, FormatStyle};
use minijinja::machinery::ast::BinOpKind as Op;
use rackwright_core::value::python::{compare, repr};
use rackwright_core::value::{Gap, List, Map, Value, secret};

use super::budget::{checked_count, checked_size, extent};
use super::objects::Shared;
use super::regex::Pattern;
use super::{Result, Templar, dates, error};

pub fn concatenate(templar: &Templar<'_>, parts: &[Value]) -> Result {
    let parts = parts.iter().map(|part| templar.complete(part)).collect::<Result<Vec<_>>>()?;
    checked_size(parts.iter().filter_map(Value::as_str).map(str::len).sum::<usize>() as i128)?;
    Ok(secret::derive(parts.iter().map(Value::to_string).collect::<String>().into(), &parts))
}

pub fn binary(templar: &Templar<'_>, op: Op, left: &Value, right: &Value) -> Result {
    let whole =
        |value: &Value| if value.as_gap() == Some(&Gap::Omit) { Ok(value.clone()) } else { templar.complete(value) };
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
    let (left, right) = (&whole(left)?, &whole(right)?);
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
        (Op::Add, Value::Text(a), Value::Text(b)) => return Ok([&**a, b].concat().into()),
        (Op::Rem, Value::Text(format), Value::List(items))
            if format.replace("%%", "").matches('%').count() == items.len() =>
        {
            return printf(format, items);
        }
        (Op::Rem, Value::Text(format), single) => return printf(format, std::slice::from_ref(single)),
        (Op::Mul, Value::Text(text), Value::Int(times)) | (Op::Mul, Value::Int(times), Value::Text(text)) => {
            checked_size(times.saturating_mul(text.len() as i128))?;
            return Ok(text.repeat(checked_size(*times)?).into());
        }
        (Op::Mul, Value::List(items), Value::Int(times)) | (Op::Mul, Value::Int(times), Value::List(items)) => {
            let (count, bytes) = extent(&Value::List(items.clone()))?;
            checked_size(times.saturating_mul(bytes as i128))
                .and(checked_count(times.saturating_mul(count as i128 - 1)))?;
            return Ok(items.iter().cycle().take(checked_count(times.saturating_mul(items.len() as i128))?).collect());
        }
        _ => {}
    }
    let Some((a, b)) = left.as_float().zip(right.as_float()) else {
        let unsupported =
            || error(format!("unsupported operand types: '{}' and '{}'", left.type_name(), right.type_name()));
        return dates::arithmetic(op, left, right).ok_or_else(unsupported);
    };
    if b == 0.0 && matches!(op, Op::Div | Op::FloorDiv | Op::Rem) {
        return Err(error("division by zero"));
    }
    let floor_div = |a: i128, b: i128| Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)));
    let exact = match (op, left.as_int().zip(right.as_int())) {
        (Op::Add, Some((a, b))) => a.checked_add(b),
        (Op::Sub, Some((a, b))) => a.checked_sub(b),
        (Op::Mul, Some((a, b))) => a.checked_mul(b),
        (Op::FloorDiv, Some((a, b))) => floor_div(a, b),
        (Op::Rem, Some((a, b))) => floor_div(a, b).and_then(|quotient| a.checked_sub(quotient.checked_mul(b)?)),
        (Op::Pow, Some((a, b))) if b >= 0 => u32::try_from(b).ok().and_then(|b| a.checked_pow(b)),
        (Op::Add, _) => return Ok((a + b).into()),
        (Op::Sub, _) => return Ok((a - b).into()),
        (Op::Mul, _) => return Ok((a * b).into()),
        (Op::FloorDiv, _) => return Ok((a / b).floor().into()),
        (Op::Rem, _) => return Ok((if a % b != 0.0 && (a < 0.0) != (b < 0.0) { a % b + b } else { a % b }).into()),
        (Op::Pow, _) => return Ok(a.powf(b).into()),
        _ => return Ok((a / b).into()),
    };
    exact.map(Value::Int).ok_or_else(|| error("integers beyond 128 bits are not supported"))
}

pub fn printf(format: &str, values: &[Value]) -> Result {
    let mut values: Vec<Value> = values.to_vec();
    let mut rewritten = String::new();
    // minijinja lacks `%r`, prints other values in its own way for `%s`, and wants an integer for `%d`.
    let mut rest = format;
    let mut next_value = 0;
    while let Some((before, after)) = rest.split_once('%') {
        let name_length = if after.starts_with('(') { after.find(')').unwrap_or(0) } else { 0 };
        let at = after[name_length..]
            .find(|c: char| c.is_ascii_alphabetic() || c == '%')
            .ok_or_else(|| error("incomplete format"))?
            + name_length;
        let conversion = &after[at..=at];
        rewritten.extend([before, "%", &after[..at], if conversion == "r" { "s" } else { conversion }]);
        if let Some(value) = values.get_mut(next_value).filter(|_| conversion != "%" && name_length == 0) {
            next_value += 1;
            match (conversion, &*value) {
                ("s", _) => *value = value.to_string().into(),
                ("r", _) => *value = repr(value).into(),
                ("d" | "i", Value::Float(float)) => *value = Value::Int(*float as i128),
                _ => {}
            }
        }
        rest = &after[at + 1..];
    }
    if next_value < values.len() && values[0].as_map().is_none() {
        return Err(error("not all arguments converted during string formatting"));
    }
    formatted(FormatStyle::Printf, &(rewritten + rest), values.iter().map(to_minijinja).collect())
}

pub fn str_format(format: &str, positional: &[Value], named: &Map) -> Result {
    let mut values: Vec<_> = positional.iter().map(to_minijinja).collect();
    let named = named.iter().map(|(name, value)| (name.to_string(), to_minijinja(value)));
    values.push(named.collect::<minijinja::value::Kwargs>().into());
    formatted(FormatStyle::StrFormat, format, values)
}

fn formatted(style: FormatStyle, format: &str, values: Vec<minijinja::Value>) -> Result {
    if format.len() > 8 && !Pattern::new(r"(%[^a-zA-Z%\s]*|\{[^}]*:[^}]*)[1-9]\d{7}")?.find_all(format)?.is_empty() {
        return Err(error("a width has more than seven digits, the limit"));
    }
    formatting::format(style, format, &values)
        .map(Value::from)
        .map_err(|fault| error(fault.detail().unwrap_or("bad format")))
}

fn to_minijinja(value: &Value) -> minijinja::Value {
    match value {
        Value::Bool(flag) => (*flag).into(),
        Value::Int(int) => i64::try_from(*int).map_or_else(|_| (*int).into(), Into::into),
        Value::Float(float) => (*float).into(),
        Value::List(items) => items.iter().map(to_minijinja).collect::<Vec<_>>().into(),
        Value::Map(map) => {
            let fields = map.iter().map(|(key, item)| (key.to_string(), to_minijinja(item)));
            fields.collect::<std::collections::BTreeMap<_, _>>().into()
        }
        other => other.to_string().into(),
    }
}
