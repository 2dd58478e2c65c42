//! The value type that everything else passes around, with its marks and its text formats.
//!
//! [`Value`] is defined here because it is recursive: a [`List`] holds values, and a value may be a list.

pub mod address;
mod big;
pub mod coerce;
pub mod date;
mod dict;
mod digest;
pub mod ini;
pub mod json;
mod list;
mod merge;
pub mod python;
mod scalar;
pub mod secret;
mod sequence;
mod spelling;
mod text;
pub mod vault;
pub mod words;
pub mod yaml;
pub mod yaml_out;

use std::any::Any;
use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

pub use big::BigInteger;
pub use dict::Dict;
pub use digest::digest;
use indexmap::{Equivalent, IndexMap};
pub use list::List;
pub use merge::{merge_deep, merge_patch};
pub use sequence::Sequence;
pub use spelling::suggestion;
use text::Secrecy;
pub use text::{Position, Source, Text};

pub type Map = IndexMap<Value, Value>;

#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Null,
    Bool(bool),
    Int(i128),
    Float(f64),
    Text(Text),
    List(Arc<List>),
    Map(Arc<Dict>),
    Gap(Arc<Gap>),
    Object(Arc<dyn Object>),
}

/// Why there is no value. It can sit inside a list or map, and becomes an error when something needs the value.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Gap {
    #[error("{0}")]
    Undefined(String),
    #[error("`omit` cannot be used as a value here")]
    Omit,
    /// Only a real run can tell. Holds what the value waits on.
    #[error("known after apply: {0}")]
    Unknown(String),
    #[error("{0}")]
    Error(String),
}

/// A date or a huge integer, or something that lives only while a template is evaluated, such as a macro.
pub trait Object: Any + Send + Sync {
    fn type_name(&self) -> &'static str;
    /// Python's `str`, for an object that is data.
    fn to_value(&self) -> Option<Value> {
        None
    }
    /// Python's `repr`, where that is something else.
    fn repr(&self) -> Option<String> {
        None
    }
    fn compare(&self, _other: &Value) -> Option<Ordering> {
        None
    }
}

/// Builds a [`Map`]: `map! {"changed" => true}`.
#[macro_export]
macro_rules! map {
    ($($key:expr => $value:expr),* $(,)?) => {
        $crate::value::Map::from_iter([$(($crate::value::Value::from($key), $crate::value::Value::from($value))),*])
    };
}
pub use map;

pub trait MapExt {
    fn set(&mut self, key: &str, value: impl Into<Value>);
}

impl MapExt for Map {
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.insert(key.into(), value.into());
    }
}

impl Value {
    pub fn undefined(why: impl Into<String>) -> Self {
        Gap::Undefined(why.into()).into()
    }

    pub fn unknown(waits_on: impl Into<String>) -> Self {
        Gap::Unknown(waits_on.into()).into()
    }

    pub fn object(object: impl Object) -> Self {
        Self::Object(Arc::new(object))
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_omit(&self) -> bool {
        self.as_gap() == Some(&Gap::Omit)
    }

    /// Whether it is undefined, failed or unknown. `omit` is a value until a template ends.
    pub fn is_lacking(&self) -> bool {
        self.as_gap().is_some() && !self.is_omit()
    }

    /// A boolean is none.
    fn is_number(&self) -> bool {
        matches!(self, Self::Int(_) | Self::Float(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn is_markup(&self) -> bool {
        matches!(self, Self::Text(text) if text.is_markup())
    }

    pub fn as_list(&self) -> Option<&[Value]> {
        if let Self::List(items) = self { Some(items) } else { None }
    }

    pub fn sequence_kind(&self) -> Option<Sequence> {
        if let Self::List(items) = self { Some(items.kind()) } else { None }
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Self::Map(map) = self { Some(map) } else { None }
    }

    pub fn as_gap(&self) -> Option<&Gap> {
        if let Self::Gap(gap) = self { Some(gap) } else { None }
    }

    pub fn as_object<T: Object>(&self) -> Option<&T> {
        let Self::Object(object) = self else { return None };
        (object.as_ref() as &dyn Any).downcast_ref()
    }

    /// Booleans count as integers, as in Python.
    pub fn as_int(&self) -> Option<i128> {
        match self {
            Self::Int(int) => Some(*int),
            Self::Bool(flag) => Some(i128::from(*flag)),
            _ => None,
        }
    }

    pub fn as_float(&self) -> Option<f64> {
        match self {
            Self::Float(float) => Some(*float),
            Self::Object(_) => self.as_object::<BigInteger>()?.to_float(),
            _ => self.as_int().map(|int| int as f64),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        if let Self::Map(map) = self { map.get(key) } else { None }
    }

    /// The items of a list; nothing for null; any other value as a list of one.
    pub fn listed(&self) -> Vec<Value> {
        match self {
            Self::Null => Vec::new(),
            Self::List(items) => items.to_vec(),
            other => vec![other.clone()],
        }
    }

    /// Python's truth.
    pub fn truthy(&self) -> bool {
        match self {
            Self::Null => false,
            Self::Gap(_) => self.is_omit(),
            Self::Bool(flag) => *flag,
            Self::Int(int) => *int != 0,
            Self::Float(float) => *float != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(items) => !items.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Object(object) => object.to_value().is_none_or(|value| value.truthy()),
        }
    }

    /// Ansible's spellings of a boolean.
    pub fn to_bool(&self) -> Option<bool> {
        match self {
            Self::Text(text) => match text.trim().to_lowercase().as_str() {
                "y" | "yes" | "on" | "1" | "true" | "t" => Some(true),
                "n" | "no" | "off" | "0" | "false" | "f" => Some(false),
                _ => None,
            },
            other => match other.as_float()? {
                0.0 => Some(false),
                1.0 => Some(true),
                _ => None,
            },
        }
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "NoneType",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float",
            Self::Text(text) if text.is_markup() => "Markup",
            Self::Text(_) => "str",
            Self::List(items) => items.kind().type_name(),
            Self::Map(_) => "dict",
            Self::Gap(gap) => match **gap {
                Gap::Omit => "_OmitType",
                Gap::Error(_) => "CapturedExceptionMarker",
                Gap::Undefined(_) | Gap::Unknown(_) => "UndefinedMarker",
            },
            Self::Object(object) => object.type_name(),
        }
    }

    /// Where the value was written. A list or map is where its first text is.
    pub fn position(&self) -> Option<&Position> {
        match self {
            Self::Text(text) => text.position(),
            Self::List(items) => items.iter().find_map(Self::position),
            Self::Map(map) => map.keys().find_map(Self::position),
            _ => None,
        }
    }

    /// Whether it is a map with a tuple or `omit` among its keys, which only a template can make.
    pub fn has_unfit_key(&self) -> bool {
        matches!(self, Self::Map(map) if !map.is_large_and_plain() && dict::has_unfit_key(map))
    }

    /// The first answer that `probe` gives for a template, a secret text, a gap, an object, a tuple or a map with an
    /// unfit key, at any depth.
    fn find_special<'a, T>(&'a self, probe: &impl Fn(&'a Value) -> Option<T>) -> Option<T> {
        match self {
            Self::List(items) if items.kind() != Sequence::List => {
                probe(self).or_else(|| items.iter().find_map(|item| item.find_special(probe)))
            }
            Self::List(items) if !items.is_plain() => items.iter().find_map(|item| item.find_special(probe)),
            Self::Map(map) if !map.is_large_and_plain() => {
                let own = if dict::has_unfit_key(map) { probe(self) } else { None };
                own.or_else(|| map.values().find_map(|item| item.find_special(probe)))
            }
            // The probe goes first, as it is cheaper than looking for a template.
            Self::Text(text) => probe(self).filter(|_| text.secrecy() != Secrecy::Public || text.is_template()),
            Self::Gap(_) | Self::Object(_) => probe(self),
            _ => None,
        }
    }

    /// Whether one of the values that [`Self::find_special`] looks at passes `test`. Others never do.
    pub fn holds_special(&self, test: impl Fn(&Value) -> bool) -> bool {
        self.find_special(&|leaf| test(leaf).then_some(())).is_some()
    }

    /// Visits each value that is neither list nor map, at any depth.
    pub fn each_leaf<'a>(&'a self, mut visit: impl FnMut(&'a Value)) {
        let mut pending = vec![self];
        while let Some(value) = pending.pop() {
            match value {
                Self::List(items) => pending.extend(items.iter().rev()),
                Self::Map(map) => pending.extend(map.values().rev()),
                leaf => visit(leaf),
            }
        }
    }

    pub fn map_leaves(&self, change: &mut impl FnMut(&Value) -> Value) -> Value {
        match self {
            Self::List(items) => items.kind().of(items.iter().map(|item| item.map_leaves(change))),
            Self::Map(map) => {
                map.iter().map(|(key, item)| (key.clone(), item.map_leaves(change))).collect::<Map>().into()
            }
            leaf => change(leaf),
        }
    }

    /// What the first unknown value inside this one waits on.
    pub fn waits_on(&self) -> Option<&str> {
        self.find_special(&|leaf| match leaf.as_gap()? {
            Gap::Unknown(why) => Some(why.as_str()),
            _ => None,
        })
    }
}

/// Null for a missing key, so that a path can be followed without checks.
impl std::ops::Index<&str> for Value {
    type Output = Value;
    fn index(&self, key: &str) -> &Value {
        self.get(key).unwrap_or(&Value::Null)
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Null, Self::Null) => true,
            (Self::Text(a), Self::Text(b)) => **a == **b,
            (Self::List(a), Self::List(b)) => a.kind().is_like(b.kind()) && a[..] == b[..],
            (Self::Map(a), Self::Map(b)) => a == b,
            (Self::Gap(a), Self::Gap(b)) => a == b,
            (Self::Object(a), Self::Object(b)) => Arc::ptr_eq(a, b) || a.compare(other) == Some(Ordering::Equal),
            (Self::Float(a), b) | (b, Self::Float(a)) => b.as_float() == Some(*a),
            (a, b) => a.as_int().is_some_and(|a| Some(a) == b.as_int()),
        }
    }
}

impl Eq for Value {}

impl Hash for Value {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Text(text) => (**text).hash(state),
            Self::List(items) => items[..].hash(state),
            // Equal numbers hash alike: 1 and 1.0, and by the addition also 0.0 and -0.0.
            other => other.as_float().map(|number| (number + 0.0).to_bits()).hash(state),
        }
    }
}

impl Equivalent<Value> for str {
    fn equivalent(&self, key: &Value) -> bool {
        key.as_str() == Some(self)
    }
}

macro_rules! value_from {
    ($($source:ty => |$it:ident| $build:expr;)*) => {$(
        impl From<$source> for Value {
            fn from($it: $source) -> Self {
                $build
            }
        }
    )*};
}

value_from! {
    () => |_nothing| Self::Null;
    bool => |it| Self::Bool(it);
    f64 => |it| Self::Float(it);
    i128 => |it| Self::Int(it);
    i64 => |it| Self::Int(it.into());
    i32 => |it| Self::Int(it.into());
    u64 => |it| Self::Int(it.into());
    u32 => |it| Self::Int(it.into());
    u16 => |it| Self::Int(it.into());
    usize => |it| Self::Int(it as i128);
    Text => |it| Self::Text(it);
    &str => |it| Self::Text(Text::new(it));
    String => |it| Self::Text(Text::new(it));
    &String => |it| Self::Text(Text::new(it.as_str()));
    &std::path::Path => |it| Self::Text(Text::new(it.to_string_lossy()));
    Map => |it| Self::Map(Arc::new(it.into()));
    Gap => |it| Self::Gap(Arc::new(it));
    &Value => |it| it.clone();
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl<T: Into<Value>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        items.into_iter().collect()
    }
}

impl<T: Into<Value>> FromIterator<T> for Value {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        Self::List(Arc::new(items.into_iter().map(Into::into).collect::<Vec<_>>().into()))
    }
}
