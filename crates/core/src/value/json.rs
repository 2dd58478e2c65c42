//! Values to and from JSON.

use indexmap::IndexSet;
use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserializer, Serialize, Serializer};

use super::python::float_text;
use super::{BigInteger, Map, Value, date};

pub type Json = serde_json::Value;

pub fn parse(text: &str) -> Result<Value, serde_json::Error> {
    let mut json = serde_json::Deserializer::from_str(text);
    let value = Reader::default().deserialize(&mut json)?;
    json.end()?;
    Ok(value)
}

/// Keeps each text once: in a long list, most keys and many values repeat.
#[derive(Default)]
struct Reader(IndexSet<Value>);

impl<'de> DeserializeSeed<'de> for &mut Reader {
    type Value = Value;
    fn deserialize<D: Deserializer<'de>>(self, json: D) -> Result<Value, D::Error> {
        json.deserialize_any(self)
    }
}

macro_rules! visit_scalars {
    ($($visit:ident: $scalar:ty),*) => {$(
        fn $visit<E>(self, scalar: $scalar) -> Result<Value, E> {
            Ok(scalar.into())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Reader {
    type Value = Value;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars!(visit_bool: bool, visit_i64: i64, visit_u64: u64, visit_f64: f64);

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        let index = self.0.get_index_of(text).unwrap_or_else(|| self.0.insert_full(text.into()).0);
        Ok(self.0[index].clone())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(&mut *self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut read = Vec::new();
        while let Some(key) = entries.next_key_seed(&mut *self)? {
            read.push((key, entries.next_value_seed(&mut *self)?));
        }
        Ok(Map::from_iter(read).into())
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(flag) => flag.into(),
            Json::Number(number) => number.as_i128().map_or_else(|| number.as_f64().into(), Self::Int),
            Json::String(text) => text.into(),
            Json::Array(items) => items.into(),
            Json::Object(map) => map.into_iter().map(|(key, item)| (key.into(), item.into())).collect::<Map>().into(),
        }
    }
}

impl Value {
    pub fn to_json(&self) -> Json {
        match self {
            Self::Null => Json::Null,
            Self::Bool(flag) => Json::Bool(*flag),
            Self::Int(int) => serde_json::Number::from_i128(*int).map_or_else(|| Json::from(*int as f64), Json::Number),
            Self::Float(float) => Json::from(*float),
            Self::List(items) => items.iter().map(Self::to_json).collect(),
            Self::Map(map) => map.iter().map(|(key, item)| (key_text(key), item.to_json())).collect(),
            other => Json::String(date::serialised(other)),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.to_json().serialize(serializer)
    }
}

fn key_text(key: &Value) -> String {
    match key {
        Value::Text(_) | Value::Object(_) => date::serialised(key),
        _ => Style::default().write(key),
    }
}

/// An item of a list, or an entry of a map with its key.
type Member<'a> = (Option<&'a Value>, &'a Value);

/// The options of Python's `json.dumps`, whose exact text playbooks hash and compare.
#[derive(Default)]
pub struct Style {
    pub indent: Option<usize>,
    pub sort_keys: bool,
    pub keep_unicode: bool,
    pub separators: Option<(String, String)>,
}

impl Style {
    pub fn pretty() -> Self {
        Self { indent: Some(4), sort_keys: true, keep_unicode: true, separators: None }
    }

    pub fn write(&self, value: &Value) -> String {
        let mut out = String::new();
        self.value(&mut out, value, 0);
        out
    }

    fn value(&self, out: &mut String, value: &Value, depth: usize) {
        match value {
            Value::Null | Value::Bool(_) => out.push_str(&value.to_json().to_string()),
            Value::Int(int) => out.push_str(&int.to_string()),
            Value::Float(float) => out.push_str(&float_text(*float).replace("inf", "Infinity").replace("nan", "NaN")),
            Value::List(items) => self.members(out, ['[', ']'], items.iter().map(|item| (None, item)).collect(), depth),
            Value::Map(map) => {
                let mut members: Vec<_> = map.iter().map(|(key, item)| (Some(key), item)).collect();
                if self.sort_keys {
                    members.sort_by_cached_key(|(key, _)| key.map(|key| (key.as_int(), key_text(key))));
                }
                self.members(out, ['{', '}'], members, depth);
            }
            big if big.as_object::<BigInteger>().is_some() => out.push_str(&big.to_string()),
            other => self.text(out, &date::serialised(other)),
        }
    }

    fn members(&self, out: &mut String, [open, close]: [char; 2], members: Vec<Member<'_>>, depth: usize) {
        let (comma, colon) = match &self.separators {
            Some((comma, colon)) => (comma.as_str(), colon.as_str()),
            None if self.indent.is_some() => (",", ": "),
            None => (", ", ": "),
        };
        let new_line =
            |depth: usize| self.indent.map_or_else(String::new, |width| format!("\n{}", " ".repeat(width * depth)));
        out.push(open);
        for (index, (key, item)) in members.iter().enumerate() {
            if index > 0 {
                out.push_str(comma);
            }
            out.push_str(&new_line(depth + 1));
            if let Some(key) = key {
                self.text(out, &key_text(key));
                out.push_str(colon);
            }
            self.value(out, item, depth + 1);
        }
        if !members.is_empty() {
            out.push_str(&new_line(depth));
        }
        out.push(close);
    }

    fn text(&self, out: &mut String, text: &str) {
        for c in Json::from(text).to_string().chars() {
            if c < '\x7f' || self.keep_unicode {
                out.push(c);
            } else {
                out.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
            }
        }
    }
}
