//! Values printed and ordered as Python does it.

use std::cmp::Ordering;
use std::fmt;

use super::date::{Moment, Precision};
use super::{Gap, Sequence, Value};

pub const UNKNOWN: &str = "(known after apply)";

/// Python's `str`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("None"),
            Self::Bool(flag) => f.write_str(if *flag { "True" } else { "False" }),
            Self::Int(int) => write!(f, "{int}"),
            Self::Float(float) => f.write_str(&float_text(*float)),
            Self::Text(text) => f.write_str(text),
            Self::List(items) => {
                let inside = items.iter().map(repr).collect::<Vec<_>>().join(", ");
                match items.kind() {
                    Sequence::List => write!(f, "[{inside}]"),
                    Sequence::Range { start, stop, step: 1 } => write!(f, "range({start}, {stop})"),
                    Sequence::Range { start, stop, step } => write!(f, "range({start}, {stop}, {step})"),
                    _ if items.len() == 1 => write!(f, "({inside},)"),
                    _ => write!(f, "({inside})"),
                }
            }
            Self::Map(map) => {
                let pairs: Vec<_> = map.iter().map(|(key, item)| format!("{}: {}", repr(key), repr(item))).collect();
                write!(f, "{{{}}}", pairs.join(", "))
            }
            Self::Gap(gap) => match **gap {
                Gap::Unknown(_) => f.write_str(UNKNOWN),
                Gap::Omit => f.write_str("<<Omit>>"),
                _ => write!(f, "<< {gap} >>"),
            },
            Self::Object(object) => match object.to_value() {
                Some(value) => value.fmt(f),
                None => write!(f, "<{}>", object.type_name()),
            },
        }
    }
}

pub fn repr(value: &Value) -> String {
    let text = match value {
        Value::Text(text) => text,
        Value::Object(object) => return object.repr().unwrap_or_else(|| value.to_string()),
        other => return other.to_string(),
    };
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::from(quote);
    for c in text.chars() {
        match c {
            '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            _ if c == quote => out.extend(['\\', c]),
            _ if is_printable(c) => out.push(c),
            ..='\u{ff}' => out.push_str(&format!("\\x{:02x}", u32::from(c))),
            _ => out.push_str(&format!("\\u{:04x}", u32::from(c))),
        }
    }
    out.push(quote);
    out
}

pub fn is_printable(c: char) -> bool {
    let is_invisible = matches!(c, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{feff}');
    c == ' ' || !(c.is_control() || c.is_whitespace() || is_invisible)
}

pub(super) fn float_text(float: f64) -> String {
    // Rust's debug form switches to an exponent at the same sizes as Python, but writes it without sign or padding.
    let text = format!("{float:?}").to_lowercase();
    if let Some((digits, exponent)) = text.split_once('e')
        && let Ok(exponent) = exponent.parse::<i32>()
    {
        return format!("{digits}e{exponent:+03}");
    }
    text
}

pub fn compare(a: &Value, b: &Value) -> Result<Ordering, Gap> {
    let ordering = match (a, b) {
        (Value::Gap(gap), _) | (_, Value::Gap(gap)) if **gap != Gap::Omit => return Err((**gap).clone()),
        (Value::Text(a), Value::Text(b)) => Some((**a).cmp(b)),
        (Value::Int(a), Value::Int(b)) => Some(a.cmp(b)),
        (Value::Object(object), _) if object.compare(b).is_some() => object.compare(b),
        (Value::List(a), Value::List(b)) if a.kind().is_like(b.kind()) => {
            match a.iter().zip(b.iter()).find(|(a, b)| a != b) {
                Some((a, b)) => Some(compare(a, b)?),
                None => Some(a.len().cmp(&b.len())),
            }
        }
        _ => a.as_float().zip(b.as_float()).map(|(a, b)| a.partial_cmp(&b).unwrap_or(Ordering::Equal)),
    };
    ordering.ok_or_else(|| Gap::Error(format!("cannot order '{}' and '{}'", a.type_name(), b.type_name())))
}

/// A stable sort that fails, as Python's does, when the keys cannot be ordered.
pub fn sort_by_key<T>(items: &mut [T], key: impl Fn(&T) -> &Value, reverse: bool) -> Result<(), Gap> {
    // The standard sort may panic on an order that is not total, so it gets one, and neighbours are checked after.
    items.sort_by(|a, b| if reverse { total_order(key(b), key(a)) } else { total_order(key(a), key(b)) });
    for pair in items.windows(2) {
        compare(key(&pair[0]), key(&pair[1]))?;
    }
    Ok(())
}

fn total_order(a: &Value, b: &Value) -> Ordering {
    match (a, b) {
        (Value::Text(a), Value::Text(b)) => (**a).cmp(b),
        (Value::Int(a), Value::Int(b)) => a.cmp(b),
        (Value::Object(object), Value::Object(_)) if object.compare(b).is_some() => {
            object.compare(b).unwrap_or(Ordering::Equal)
        }
        (Value::List(a), Value::List(b)) => {
            let mut orders = a.iter().zip(b.iter()).map(|(a, b)| total_order(a, b));
            orders.find(|order| order.is_ne()).unwrap_or(a.len().cmp(&b.len()))
        }
        _ => match (a.as_float(), b.as_float()) {
            (Some(a), Some(b)) => (a + 0.0).total_cmp(&(b + 0.0)),
            (Some(_), None) => Ordering::Greater,
            (None, Some(_)) => Ordering::Less,
            (None, None) => rank(a).cmp(&rank(b)),
        },
    }
}

/// Keeps apart the kinds of value that have no order between them.
fn rank(value: &Value) -> (&'static str, bool) {
    let is_zoned = value.as_object::<Moment>().is_some_and(|moment| matches!(moment.precision, Precision::Zoned(_)));
    (if value.as_list().is_some() { "list" } else { value.type_name() }, is_zoned)
}

/// Python's `str.splitlines`.
pub fn split_lines(text: &str, keep_ends: bool) -> Vec<&str> {
    const LINE_ENDS: [char; 7] = ['\n', '\r', '\x0b', '\x0c', '\u{85}', '\u{2028}', '\u{2029}'];
    let mut lines = Vec::new();
    let mut rest = text;
    while let Some((at, end)) = rest.match_indices(LINE_ENDS).next() {
        let end_length = if rest[at..].starts_with("\r\n") { 2 } else { end.len() };
        let (with_end, after) = rest.split_at(at + end_length);
        lines.push(if keep_ends { with_end } else { &rest[..at] });
        rest = after;
    }
    if !rest.is_empty() {
        lines.push(rest);
    }
    lines
}
