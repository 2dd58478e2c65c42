//! Reading, merging and writing JSON whose shape nobody has checked.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::Value;
use serde_json::ser::{Formatter, Serializer};

pub type Map = serde_json::Map<String, Value>;

pub trait ValueExt {
    /// A string without its quotes. Null and booleans are spelt as Python spells them, and the rest as JSON.
    fn text(&self) -> String;
    /// Neither null, false, zero nor empty.
    fn is_set(&self) -> bool;
    /// The items of a list; nothing for null; any other value as a list of one.
    fn items(&self) -> &[Value];
    /// The entries of an object; nothing for any other value.
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// With each entry of `more` added, or put in place of its own. A null is a value like any other.
    fn extended(self, more: Value) -> Value;
    /// After a merge patch (RFC 7386), in which a null removes its key. The other keys keep their order.
    fn merged(self, patch: &Value) -> Value;
}

impl ValueExt for Value {
    fn text(&self) -> String {
        match self {
            Self::String(text) => text.clone(),
            Self::Null => "None".into(),
            Self::Bool(true) => "True".into(),
            Self::Bool(false) => "False".into(),
            other => other.to_string(),
        }
    }

    fn is_set(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Bool(flag) => *flag,
            Self::Number(number) => number.as_f64() != Some(0.0),
            Self::String(text) => !text.is_empty(),
            Self::Array(items) => !items.is_empty(),
            Self::Object(entries) => !entries.is_empty(),
        }
    }

    fn items(&self) -> &[Value] {
        match self {
            Self::Null => &[],
            Self::Array(items) => items,
            other => std::slice::from_ref(other),
        }
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn extended(self, more: Value) -> Value {
        let mut entries = into_map(self);
        entries.extend(into_map(more));
        entries.into()
    }

    fn merged(self, patch: &Value) -> Value {
        let Some(changes) = patch.as_object() else { return patch.clone() };
        let mut entries = into_map(self);
        for (key, change) in changes {
            if change.is_null() {
                entries.shift_remove(key);
            } else {
                let entry = entries.entry(key).or_insert(Value::Null);
                *entry = entry.take().merged(change);
            }
        }
        entries.into()
    }
}

fn into_map(value: Value) -> Map {
    if let Value::Object(entries) = value { entries } else { Map::new() }
}

/// Null if it is empty or no JSON.
pub fn parse_or_null(bytes: &[u8]) -> Value {
    serde_json::from_str(&String::from_utf8_lossy(bytes)).unwrap_or_default()
}

/// The first of an object's keys that is not among the words of `known`.
pub fn stray_key<'a>(object: &'a Value, known: &str) -> Option<&'a String> {
    object.entries().map(|(key, _)| key).find(|key| !known.split_whitespace().any(|known| known == *key))
}

/// As a reply has it: in ASCII, on one line, with a space after each comma and colon.
pub fn to_wire(value: &Value) -> Vec<u8> {
    let mut bytes = Vec::new();
    value.serialize(&mut Serializer::with_formatter(&mut bytes, Wire)).expect("a value can be written to memory");
    bytes
}

struct Wire;

impl Formatter for Wire {
    fn begin_array_value<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        if is_first { Ok(()) } else { out.write_all(b", ") }
    }

    fn begin_object_key<W: Write + ?Sized>(&mut self, out: &mut W, is_first: bool) -> io::Result<()> {
        self.begin_array_value(out, is_first)
    }

    fn begin_object_value<W: Write + ?Sized>(&mut self, out: &mut W) -> io::Result<()> {
        out.write_all(b": ")
    }

    fn write_string_fragment<W: Write + ?Sized>(&mut self, out: &mut W, fragment: &str) -> io::Result<()> {
        for unit in fragment.encode_utf16() {
            match u8::try_from(unit) {
                Ok(byte) if byte.is_ascii() => out.write_all(&[byte])?,
                _ => write!(out, "\\u{unit:04x}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_merge_patch_removes_nulls_at_any_depth_and_keeps_the_order() {
        let target = json!({"a": 1, "b": {"c": 2, "d": 3}, "e": null, "f": [1]});
        let patch = json!({"a": null, "g": {"h": null}, "b": {"c": null}, "f": [null]});
        assert_eq!(target.merged(&patch).to_string(), r#"{"b":{"d":3},"e":null,"f":[null],"g":{}}"#);
    }

    #[test]
    fn a_reply_is_spaced_ascii() {
        let written = to_wire(&json!({"a": [1, "é😀\n"], "b": {}}));
        assert_eq!(String::from_utf8_lossy(&written), r#"{"a": [1, "\u00e9\ud83d\ude00\n"], "b": {}}"#);
    }
}
