//! Typed data from values, converting as Ansible's modules do: `"yes"` is a boolean, `"80"` a number, `a,b` a list.

use std::borrow::Cow;
use std::cell::Cell;
use std::fmt;

use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::{Deserialize, forward_to_deserialize_any};

use super::{Map, Text, Value, date, json, words};

/// Fails with the path to the value that does not fit.
pub fn from_value<T: DeserializeOwned>(value: &Value) -> Result<T, String> {
    serde_path_to_error::deserialize(Coerce(value.clone())).map_err(|error| match error.path().iter().next() {
        Some(_) => format!("`{}`: {}", error.path(), error.inner()),
        None => error.inner().to_string(),
    })
}

/// The keys that a struct takes, aliases included.
pub fn field_names<T: DeserializeOwned>() -> &'static [&'static str] {
    struct Probe<'a>(&'a mut &'static [&'static str]);
    impl<'de> Deserializer<'de> for Probe<'_> {
        type Error = Error;
        fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value, Error> {
            Err(Error::custom("not a struct"))
        }
        fn deserialize_struct<V: Visitor<'de>>(
            self,
            _: &str,
            fields: &'static [&'static str],
            visitor: V,
        ) -> Result<V::Value, Error> {
            *self.0 = fields;
            self.deserialize_any(visitor)
        }
        forward_to_deserialize_any! {
            bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit unit_struct
            newtype_struct seq tuple tuple_struct map enum identifier ignored_any
        }
    }
    let mut fields: &[&str] = &[];
    drop(T::deserialize(Probe(&mut fields)));
    fields
}

// serde's data model has no room for marks, so a field of type `Value` gets its value through this slot instead.
const WHOLE_VALUE: &str = "$rackwright::Value";
thread_local!(static HANDED_OVER: Cell<Option<Value>> = const { Cell::new(None) });

impl<'de> Deserialize<'de> for Value {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Receiver;
        impl<'de> Visitor<'de> for Receiver {
            type Value = Value;
            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("any value")
            }
            fn visit_unit<E>(self) -> Result<Value, E> {
                Ok(HANDED_OVER.take().unwrap_or_default())
            }
            fn visit_newtype_struct<D: Deserializer<'de>>(self, other_format: D) -> Result<Value, D::Error> {
                json::Json::deserialize(other_format).map(Value::from)
            }
        }
        deserializer.deserialize_newtype_struct(WHOLE_VALUE, Receiver)
    }
}

impl schemars::JsonSchema for Value {
    fn schema_name() -> Cow<'static, str> {
        "Value".into()
    }
    fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
        schemars::json_schema!({})
    }
}

/// A map, or text that spells one as JSON or as `key=value` words.
pub fn to_map(value: &Value) -> Option<Map> {
    match value {
        Value::Map(map) => Some(Map::clone(map)),
        Value::Text(text) if text.trim_start().starts_with('{') => json::parse(text).ok()?.as_map().cloned(),
        Value::Text(text) => {
            let (map, rest) = words::key_values(&Text::new(text.replace(',', " ")), |_| true).ok()?;
            (rest.is_none() && !map.is_empty()).then_some(map)
        }
        _ => None,
    }
}

pub fn to_int(value: &Value) -> Option<i128> {
    match value {
        Value::Text(text) => {
            let whole = text.trim().split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
            whole.map_or(text.trim(), |(whole, _)| whole).parse().ok()
        }
        Value::Float(float) if float.fract() == 0.0 => Some(*float as i128),
        other => other.as_int(),
    }
}

pub fn to_float(value: &Value) -> Option<f64> {
    value.as_str().map_or_else(|| value.as_float(), |text| text.trim().parse().ok())
}

struct Coerce(Value);

impl Coerce {
    fn expected(&self, what: &str) -> Error {
        Error::custom(format!("expected {what}, got {:?}", self.0))
    }
}

impl IntoDeserializer<'_> for Coerce {
    type Deserializer = Self;
    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! integers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let int = to_int(&self.0).and_then(|int| i64::try_from(int).ok());
            visitor.visit_i64(int.ok_or_else(|| self.expected("a whole number"))?)
        }
    )*};
}

impl<'de> Deserializer<'de> for Coerce {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.0 {
            Value::Null => visitor.visit_unit(),
            Value::Bool(flag) => visitor.visit_bool(*flag),
            Value::Int(_) => self.deserialize_i64(visitor),
            Value::Float(float) => visitor.visit_f64(*float),
            Value::List(_) => self.deserialize_seq(visitor),
            Value::Map(_) => self.deserialize_map(visitor),
            _ => self.deserialize_string(visitor),
        }
    }

    integers!(deserialize_i8 deserialize_i16 deserialize_i32 deserialize_i64);
    integers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_bool(self.0.to_bool().ok_or_else(|| self.expected("true or false"))?)
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_f64(to_float(&self.0).ok_or_else(|| self.expected("a number"))?)
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_string(visitor)
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match &self.0 {
            Value::Gap(gap) => Err(Error::custom(gap)),
            Value::Null => Err(self.expected("text")),
            other => visitor.visit_string(date::serialised(other)),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.0.is_null() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, name: &str, visitor: V) -> Result<V::Value, Error> {
        if name != WHOLE_VALUE {
            return visitor.visit_newtype_struct(self);
        }
        HANDED_OVER.set(Some(self.0));
        visitor.visit_unit()
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match &self.0 {
            Value::Text(text) if text.is_empty() => Vec::new(),
            Value::Text(text) => text.split(',').map(|part| text.part(part).into()).collect(),
            Value::Map(_) => return Err(self.expected("a list")),
            other => other.listed(),
        };
        visitor.visit_seq(SeqDeserializer::new(items.into_iter().map(Coerce)))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let map = to_map(&self.0).ok_or_else(|| self.expected("a map"))?;
        visitor.visit_map(MapDeserializer::new(map.into_iter().map(|(key, item)| (Coerce(key), Coerce(item)))))
    }

    /// A field that is null counts as not given.
    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        let mut map = to_map(&self.0).ok_or_else(|| self.expected("a map"))?;
        map.retain(|_, item| !item.is_null());
        Coerce(map.into()).deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_enum(self.0.to_string().into_deserializer())
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_unit()
    }

    forward_to_deserialize_any!(f32 char bytes byte_buf unit unit_struct tuple tuple_struct identifier);
}
