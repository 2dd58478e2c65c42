//! Writes YAML as Ansible's `to_yaml` does, through a port of libyaml, because such files are compared byte for byte.

use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};

use super::date::Moment;
use super::python::{float_text, sort_by_key};
use super::{Value, scalar};

#[derive(Clone, Copy)]
pub struct Style {
    pub indent: usize,
    pub width: usize,
    /// `None` puts only the collections that hold no other collection on one line.
    pub flow: Option<bool>,
    pub sort_keys: bool,
    pub explicit_start: bool,
    pub explicit_end: bool,
    pub canonical: bool,
    /// What every scalar starts with: a quote, `|` or `>`.
    pub scalars: Option<char>,
}

impl Style {
    pub const BLOCK: Self = Self {
        indent: 2,
        width: usize::MAX,
        flow: Some(false),
        sort_keys: false,
        explicit_start: false,
        explicit_end: false,
        canonical: false,
        scalars: None,
    };

    pub fn write(self, value: &Value) -> String {
        let mut events =
            vec![Event::stream_start(Encoding::Utf8), Event::document_start(None, &[], !self.explicit_start)];
        self.describe(value, &mut events);
        events.extend([Event::document_end(!self.explicit_end), Event::stream_end()]);
        let mut written = Vec::new();
        let mut emitter = Emitter::new();
        emitter.set_output_string(&mut written);
        emitter.set_unicode(true);
        emitter.set_canonical(self.canonical);
        emitter.set_indent(self.indent.try_into().unwrap_or(0));
        emitter.set_width(self.width.try_into().unwrap_or(-1));
        for event in events {
            emitter.emit(event).expect("the events are in order, and go to memory");
        }
        drop(emitter);
        String::from_utf8_lossy(&written).into_owned()
    }

    fn describe(self, value: &Value, events: &mut Vec<Event>) {
        match value {
            Value::List(items) => {
                let style = if self.is_flow(items.iter()) { SequenceStyle::Flow } else { SequenceStyle::Block };
                events.push(Event::sequence_start(None, Some("tag:yaml.org,2002:seq"), true, style));
                items.iter().for_each(|item| self.describe(item, events));
                events.push(Event::sequence_end());
            }
            Value::Map(map) => {
                let style = if self.is_flow(map.values()) { MappingStyle::Flow } else { MappingStyle::Block };
                events.push(Event::mapping_start(None, Some("tag:yaml.org,2002:map"), true, style));
                let mut entries: Vec<_> = map.iter().collect();
                // Keys that have no order stay as they are.
                if self.sort_keys && sort_by_key(&mut entries, |(key, _)| key, false).is_err() {
                    entries = map.iter().collect();
                }
                for (key, item) in entries {
                    self.describe(key, events);
                    self.describe(item, events);
                }
                events.push(Event::mapping_end());
            }
            scalar => events.push(self.scalar(scalar)),
        }
    }

    fn is_flow<'a>(self, mut members: impl Iterator<Item = &'a Value>) -> bool {
        let is_plain_scalar =
            |member: &Value| self.scalars.is_none() && !matches!(member, Value::List(_) | Value::Map(_));
        self.flow.unwrap_or_else(|| members.all(is_plain_scalar))
    }

    fn scalar(self, value: &Value) -> Event {
        let (tag, text) = match value {
            Value::Null => ("null", "null".into()),
            Value::Bool(flag) => ("bool", flag.to_string()),
            Value::Float(float) => {
                let text = float_text(*float).replace("inf", ".inf").replace("nan", ".nan");
                ("float", if text.contains('.') { text } else { text.replace('e', ".0e") })
            }
            _ if value.type_name() == "int" => ("int", value.to_string()),
            _ if value.as_object::<Moment>().is_some() => ("timestamp", value.to_string()),
            _ => ("str", value.to_string()),
        };
        let style = match self.scalars {
            Some('\'') => ScalarStyle::SingleQuoted,
            Some('"') => ScalarStyle::DoubleQuoted,
            Some('|') => ScalarStyle::Literal,
            Some('>') => ScalarStyle::Folded,
            _ => ScalarStyle::Plain,
        };
        let is_text = tag == "str";
        let may_be_plain = !is_text || reads_as_text(&text);
        Event::scalar(None, Some(&format!("tag:yaml.org,2002:{tag}")), &text, may_be_plain, is_text, style)
    }
}

fn reads_as_text(plain: &str) -> bool {
    scalar::resolve(plain).is_none() && Moment::from_yaml(plain).is_none() && !["=", "<<"].contains(&plain)
}
