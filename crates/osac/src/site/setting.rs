//! One setting, and how its text is read.

use rackwright_core::value::{Value, coerce, json};

pub struct Setting {
    /// The environment variable.
    pub name: &'static str,
    shape: Shape,
    /// For a variable that is unset or blank.
    default: &'static str,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Text,
    /// Not even trimmed: a key needs its last newline.
    Verbatim,
    Whole,
    Seconds,
    Flag,
    JsonObject,
}

pub const fn setting(name: &'static str, shape: Shape, default: &'static str) -> Setting {
    Setting { name, shape, default }
}

impl Shape {
    fn in_words(self) -> &'static str {
        match self {
            Self::Text | Self::Verbatim => "text",
            Self::Whole => "a whole number",
            Self::Seconds => "a number of seconds",
            Self::Flag => "true or false",
            Self::JsonObject => "a JSON object",
        }
    }
}

impl Setting {
    /// One that has neither a value nor a default is the empty text.
    pub fn parse(&self, given: &str) -> Result<Value, String> {
        if self.shape == Shape::Verbatim {
            return Ok(given.into());
        }
        let text = if given.trim().is_empty() { self.default } else { given.trim() };
        let as_text = Value::from(text);
        let parsed = match self.shape {
            _ if text.is_empty() => Some(as_text),
            Shape::Text | Shape::Verbatim => Some(as_text),
            Shape::Whole => coerce::to_int(&as_text).map(Value::from),
            // It stays text, so that 0 is not taken for a missing value.
            Shape::Seconds => coerce::to_float(&as_text).map(|_| as_text.clone()),
            Shape::Flag => as_text.to_bool().map(Value::from),
            Shape::JsonObject => json::parse(text).ok().filter(|parsed| parsed.as_map().is_some()),
        };
        parsed.ok_or_else(|| format!("{} is {text:?}, which is not {}", self.name, self.shape.in_words()))
    }

    pub fn reference(&self) -> String {
        match self.default {
            "" => format!("{} ({})", self.name, self.shape.in_words()),
            default => format!("{} ({}, default {default})", self.name, self.shape.in_words()),
        }
    }
}
