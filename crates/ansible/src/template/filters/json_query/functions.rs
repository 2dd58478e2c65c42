//! JMESPath's functions.

use minijinja::machinery::ast::BinOpKind;
use rackwright_core::value::json::Style;
use rackwright_core::value::{BigInteger, Map, Value, coerce, python};

use crate::template::budget::checked_size;
use crate::template::comparison::Comparison;
use crate::template::{Result, Templar, error, operators};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Null,
    Flag,
    Number,
    Text,
    List,
    Map,
    Other,
}

impl Kind {
    pub fn of(value: &Value) -> Self {
        match value {
            Value::Null => Self::Null,
            Value::Bool(_) => Self::Flag,
            Value::Float(_) => Self::Number,
            Value::Text(_) => Self::Text,
            Value::List(_) => Self::List,
            Value::Map(_) => Self::Map,
            other if BigInteger::of(other).is_some() => Self::Number,
            _ => Self::Other,
        }
    }

    fn name(self) -> Option<&'static str> {
        Some(match self {
            Self::Null => "null",
            Self::Flag => "boolean",
            Self::Number => "number",
            Self::Text => "string",
            Self::List => "array",
            Self::Map => "object",
            Self::Other => return None,
        })
    }

    fn is_that_of_all(self, values: &[Value]) -> bool {
        values.iter().all(|value| Self::of(value) == self)
    }
}

pub fn call(templar: &Templar<'_>, name: &str, arguments: &[Value]) -> Result {
    let are_numbers = |values: &[Value]| Kind::Number.is_that_of_all(values);
    Ok(match (name, arguments) {
        ("abs", [number]) if are_numbers(arguments) => match python::compare(number, &Value::Int(0))?.is_lt() {
            true => operators::negated(templar, number)?,
            false => number.clone(),
        },
        ("ceil", [Value::Float(number)]) => integer(number.ceil())?,
        ("floor", [Value::Float(number)]) => integer(number.floor())?,
        ("ceil" | "floor" | "to_number", [number]) if are_numbers(arguments) => number.clone(),
        ("sum", [Value::List(items)]) if are_numbers(items) => sum(templar, items)?,
        ("avg", [Value::List(items)]) if items.is_empty() => Value::Null,
        ("avg", [Value::List(items)]) if are_numbers(items) => {
            operators::binary(templar, BinOpKind::Div, &sum(templar, items)?, &items.len().into())?
        }
        ("sort" | "min" | "max", [Value::List(items)]) => by_keys(name, items, items)?,
        ("contains", [whole @ (Value::List(_) | Value::Text(_)), part]) => {
            Comparison::of_function(templar).contains(whole, part)?.into()
        }
        ("starts_with", [Value::Text(text), Value::Text(start)]) => text.starts_with(&**start).into(),
        ("ends_with", [Value::Text(text), Value::Text(end)]) => text.ends_with(&**end).into(),
        ("join", [Value::Text(between), Value::List(items)]) if Kind::Text.is_that_of_all(items) => {
            checked_size((items.len() * between.len()) as i128)?;
            items.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(between).into()
        }
        ("length", [Value::Text(_) | Value::List(_) | Value::Map(_)]) => templar.iterate(&arguments[0])?.len().into(),
        ("reverse", [Value::Text(text)]) => text.chars().rev().collect::<String>().into(),
        ("reverse", [Value::List(items)]) => items.iter().rev().cloned().collect(),
        ("keys", [Value::Map(map)]) => map.keys().cloned().collect(),
        ("values", [Value::Map(map)]) => map.values().cloned().collect(),
        ("merge", [_, ..]) if Kind::Map.is_that_of_all(arguments) => {
            arguments.iter().filter_map(Value::as_map).flat_map(Map::clone).collect::<Map>().into()
        }
        ("not_null", [_, ..]) => arguments.iter().find(|value| !value.is_null()).into(),
        ("to_array", [same @ Value::List(_)]) | ("to_string", [same @ Value::Text(_)]) => same.clone(),
        ("to_array", [other]) => vec![other.clone()].into(),
        ("to_string", [other]) => as_json(other)?,
        ("to_number", [text @ Value::Text(_)]) => number_in(text),
        ("to_number", [_]) => Value::Null,
        ("type", [value]) => Kind::of(value).name().into(),
        _ => {
            let types: Vec<_> = arguments.iter().map(Value::type_name).collect();
            return Err(error(format!("JMESPath has no function {name}({})", types.join(", "))));
        }
    })
}

/// `sort`, `min` or `max`, where each item has its key.
pub fn by_keys(name: &str, items: &[Value], keys: &[Value]) -> Result {
    if !Kind::Number.is_that_of_all(keys) && !Kind::Text.is_that_of_all(keys) {
        return Err(error(format!("{name}() compares only numbers, or only texts")));
    }
    let mut pairs: Vec<_> = keys.iter().zip(items).collect();
    python::sort_by_key(&mut pairs, |(key, _)| key, name == "max")?;
    let mut sorted = pairs.into_iter().map(|(_, item)| item.clone());
    Ok(if name == "sort" { sorted.collect() } else { sorted.next().into() })
}

fn sum(templar: &Templar<'_>, numbers: &[Value]) -> Result {
    numbers.iter().try_fold(Value::Int(0), |sum, number| operators::binary(templar, BinOpKind::Add, &sum, number))
}

fn integer(whole: f64) -> Result {
    BigInteger::parse(&format!("{whole:.0}"), 10).ok_or_else(|| error(format!("{whole} is no integer")))
}

fn number_in(text: &Value) -> Value {
    let integer = text.as_str().and_then(|digits| BigInteger::parse(digits.trim(), 10));
    integer.or_else(|| coerce::to_float(text).map(Value::from)).into()
}

fn as_json(value: &Value) -> Result {
    let json = Style { separators: Some((",".into(), ":".into())), ..Style::default() }.write(value);
    checked_size(json.len() as i128)?;
    Ok(json.into())
}
