//! Python's `%` and `str.format`, by way of minijinja's.

use minijinja::formatting::{self, FormatStyle};
use rackwright_core::value::python::repr;
use rackwright_core::value::{Map, Value};

use super::regex::Pattern;
use super::{Result, error};

pub fn printf(format: &str, values: &[Value]) -> Result {
    let mut values: Vec<Value> = values.to_vec();
    let mut rewritten = String::new();
    let mut rest = format;
    let mut next_value = 0;
    while let Some((before, after)) = rest.split_once('%') {
        let name_length = if after.starts_with('(') { after.find(')').unwrap_or(0) } else { 0 };
        let flags_length = after[name_length..].find(|c: char| c.is_ascii_alphabetic() || c == '%');
        let at = name_length + flags_length.ok_or_else(|| error("incomplete format"))?;
        let conversion = &after[at..=at];
        rewritten.extend([before, "%", &after[..at], if conversion == "r" { "s" } else { conversion }]);
        let takes_next_value = conversion != "%" && name_length == 0;
        if takes_next_value && let Some(value) = values.get_mut(next_value) {
            next_value += 1;
            convert(value, conversion);
        }
        rest = &after[at + 1..];
    }
    if next_value < values.len() && values[0].as_map().is_none() {
        return Err(error("not all arguments converted during string formatting"));
    }
    formatted(FormatStyle::Printf, &(rewritten + rest), values.iter().map(to_minijinja).collect())
}

/// minijinja lacks `%r`, prints other values in its own way for `%s`, and wants an integer for `%d`.
fn convert(value: &mut Value, conversion: &str) {
    match (conversion, &*value) {
        ("s", _) => *value = value.to_string().into(),
        ("r", _) => *value = repr(value).into(),
        ("d" | "i", Value::Float(float)) => *value = Value::Int(*float as i128),
        _ => {}
    }
}

pub fn str_format(format: &str, positional: &[Value], named: &Map) -> Result {
    let mut values: Vec<_> = positional.iter().map(to_minijinja).collect();
    let named = named.iter().map(|(name, value)| (name.to_string(), to_minijinja(value)));
    values.push(named.collect::<minijinja::value::Kwargs>().into());
    formatted(FormatStyle::StrFormat, format, values)
}

fn formatted(style: FormatStyle, format: &str, values: Vec<minijinja::Value>) -> Result {
    const HUGE_WIDTH: &str = r"(%[^a-zA-Z%\s]*|\{[^}]*:[^}]*)[1-9]\d{7}";
    if format.len() > 8 && !Pattern::new(HUGE_WIDTH)?.find_all(format)?.is_empty() {
        return Err(error("a width has more than seven digits, the limit"));
    }
    match formatting::format(style, format, &values) {
        Ok(text) => Ok(text.into()),
        Err(fault) => Err(error(fault.detail().unwrap_or("bad format"))),
    }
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
