//! Values as they cross. Each JSON array starts with its kind and there are no objects, so data cannot pose as a mark.

use rackwright_core::value::json::Json;
use rackwright_core::value::{Gap, Map, Value};
use serde::Deserialize;
use serde_json::json;

use super::error::Error;

/// Only what an author wrote is a template to Python.
pub fn encode(value: &Value) -> Result<Json, Error> {
    Ok(match value {
        Value::Int(int) if i64::try_from(*int).is_err() => json!(["int", int.to_string()]),
        Value::Float(float) if !float.is_finite() => json!(["float", float.to_string()]),
        Value::Text(text) if text.position().is_some() => json!(["authored", &**text]),
        Value::List(items) => tagged("list", items.iter())?,
        Value::Map(map) => tagged("map", map.iter().flat_map(|(key, item)| [key, item]))?,
        Value::Gap(gap) => match &**gap {
            Gap::Undefined(why) => json!(["undefined", why]),
            Gap::Omit => json!(["omit"]),
            Gap::Error(message) => json!(["error", message]),
            Gap::Unknown(why) => return Err(Error::Unknown(why.clone())),
        },
        Value::Object(_) => value.to_string().into(),
        plain => plain.to_json(),
    })
}

fn tagged<'a>(kind: &str, parts: impl Iterator<Item = &'a Value>) -> Result<Json, Error> {
    std::iter::once(Ok(kind.into())).chain(parts.map(encode)).collect()
}

/// A value from Python. Its text has no position, and so is never templated.
#[derive(Deserialize)]
#[serde(try_from = "Json")]
pub struct Crossed(pub Value);

impl TryFrom<Json> for Crossed {
    type Error = &'static str;

    fn try_from(encoded: Json) -> Result<Self, Self::Error> {
        decode(encoded).map(Self).ok_or("a value is garbled")
    }
}

fn decode(encoded: Json) -> Option<Value> {
    let Json::Array(parts) = encoded else { return Some(encoded.into()) };
    let mut parts = parts.into_iter();
    match parts.next()?.as_str()? {
        "list" => parts.map(decode).collect(),
        "map" => {
            let mut map = Map::new();
            while let Some(key) = parts.next() {
                map.insert(decode(key)?, decode(parts.next()?)?);
            }
            Some(map.into())
        }
        "undefined" => Some(Value::undefined(parts.next()?.as_str()?)),
        "int" | "float" => {
            let digits = parts.next()?;
            let digits = digits.as_str()?;
            digits.parse().map(Value::Int).ok().or_else(|| digits.parse().map(Value::Float).ok())
        }
        _ => None,
    }
}
