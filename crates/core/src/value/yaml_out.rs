//! Writes YAML with the layout that Ansible's `to_yaml` gives, because files made with it are compared byte for byte.

use super::json::Member;
use super::python::float_text;
use super::{Value, scalar};

#[derive(Clone, Copy)]
pub struct Style {
    pub indent: usize,
    pub width: usize,
    /// `None` puts only the collections that hold no other collection on one line.
    pub flow: Option<bool>,
    pub sort_keys: bool,
    pub explicit_start: bool,
}

impl Style {
    pub const BLOCK: Self =
        Self { indent: 2, width: usize::MAX, flow: Some(false), sort_keys: false, explicit_start: false };

    pub fn write(self, value: &Value) -> String {
        let mut writer = Writer { style: self, out: String::from(if self.explicit_start { "---" } else { "" }) };
        writer.node(value, None, Place::Item, false);
        writer.out + "\n"
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Item,
    Key,
    MapValue,
}

struct Writer {
    style: Style,
    out: String,
}

impl Writer {
    fn line(&self) -> &str {
        self.out.rsplit('\n').next().unwrap_or_default()
    }

    fn past_width(&self) -> bool {
        self.line().chars().count() > self.style.width
    }

    /// Moves to `indent`, staying on a line that holds nothing but list dashes.
    fn indent_to(&mut self, indent: usize) {
        let line = self.line();
        if line.len() > indent || !line.split(' ').all(|word| word.is_empty() || word == "-") {
            self.out.push('\n');
        }
        self.out.push_str(&" ".repeat(indent - self.line().len()));
    }

    fn word(&mut self, word: &str) {
        if !self.out.is_empty() && !self.out.ends_with([' ', '\n', '[', '{']) {
            self.out.push(' ');
        }
        self.out.push_str(word);
    }

    /// `outer` is the indent of the collection that holds `value`.
    fn node(&mut self, value: &Value, outer: Option<usize>, place: Place, in_flow: bool) {
        let deeper = outer.unwrap_or(0) + self.style.indent;
        let mut members: Vec<Member<'_>> = match value {
            Value::List(items) => items.iter().map(|item| (None, item)).collect(),
            Value::Map(map) => map.iter().map(|(key, item)| (Some(key), item)).collect(),
            key if place == Place::Key => return self.scalar(key, None, in_flow),
            scalar => return self.scalar(scalar, Some(deeper), in_flow),
        };
        if self.style.sort_keys {
            members.sort_by_cached_key(|(key, _)| key.map(|key| (key.as_int(), key.to_string())));
        }
        let is_list = value.as_list().is_some();
        let is_leaf = || members.iter().all(|(_, item)| !matches!(item, Value::List(_) | Value::Map(_)));
        if in_flow || members.is_empty() || self.style.flow.unwrap_or_else(is_leaf) {
            self.word(if is_list { "[" } else { "{" });
            self.members(members, deeper, true);
            self.out.push(if is_list { ']' } else { '}' });
            return;
        }
        let indent = match outer {
            Some(outer) if is_list && place == Place::MapValue => outer,
            Some(_) => deeper,
            None => 0,
        };
        self.members(members, indent, false);
    }

    fn members(&mut self, members: Vec<Member<'_>>, indent: usize, in_flow: bool) {
        for (index, (key, item)) in members.into_iter().enumerate() {
            if in_flow && index > 0 {
                self.out.push(',');
            }
            if !in_flow || self.past_width() {
                self.indent_to(indent);
            }
            if let Some(key) = key {
                self.node(key, Some(indent), Place::Key, in_flow);
                self.out.push(':');
            } else if !in_flow {
                self.out.push('-');
            }
            let place = if key.is_some() { Place::MapValue } else { Place::Item };
            self.node(item, Some(indent), place, in_flow);
        }
    }

    fn scalar(&mut self, value: &Value, fold_at: Option<usize>, in_flow: bool) {
        let text = match value {
            Value::Null | Value::Bool(_) => return self.word(&value.to_json().to_string()),
            Value::Int(int) => return self.word(&int.to_string()),
            Value::Float(float) => {
                let text = float_text(*float).replace("inf", ".inf").replace("nan", ".nan");
                return self.word(&if text.contains('.') { text } else { text.replace('e', ".0e") });
            }
            other => other.to_string(),
        };
        let needs_escapes = text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{feff}')
            || text.contains(" \n")
            || text.contains("\n ")
            || (fold_at.is_none() && text.contains('\n'));
        if needs_escapes {
            self.word("\"");
            self.folded(&escaped(&text), fold_at, true);
            self.out.push('"');
        } else if can_be_plain(&text, in_flow) {
            self.word("");
            self.folded(&text, fold_at, false);
        } else {
            self.word("'");
            self.folded(&text.replace('\'', "''"), fold_at, false);
            self.out.push('\'');
        }
    }

    /// Writes text, breaking at the first space past the width.
    fn folded(&mut self, text: &str, fold_at: Option<usize>, double_quoted: bool) {
        let Some(indent) = fold_at else { return self.out.push_str(text) };
        let mut previous = ' ';
        let mut chars = text.chars().peekable();
        while let Some(c) = chars.next() {
            let next = chars.peek().copied();
            let can_break = previous != ' ' && next.is_some_and(|next| next != ' ' || double_quoted);
            if c == ' ' && can_break && self.past_width() {
                self.indent_to(indent);
                if next == Some(' ') {
                    self.out.push('\\');
                }
            } else if c == '\n' {
                self.out.push_str(if previous == '\n' { "\n" } else { "\n\n" });
                if next != Some('\n') {
                    self.out.push_str(&" ".repeat(indent));
                }
            } else {
                self.out.push(c);
            }
            previous = c;
        }
    }
}

fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        match c {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            '\0' => out.push_str("\\0"),
            '\x1b' => out.push_str("\\e"),
            '\u{feff}' => out.push_str("\\uFEFF"),
            _ if c.is_control() => out.push_str(&format!("\\x{:02X}", u32::from(c))),
            _ => out.push(c),
        }
    }
    out
}

fn looks_like_a_date(text: &str) -> bool {
    let starts_with_a_day = text.get(..10).is_some_and(|day| day.parse::<jiff::civil::Date>().is_ok());
    let has_a_time = || text.parse::<jiff::civil::DateTime>().is_ok() || text.parse::<jiff::Timestamp>().is_ok();
    starts_with_a_day && (text.len() == 10 || has_a_time())
}

fn can_be_plain(text: &str, in_flow: bool) -> bool {
    let misread = scalar::resolve(text).is_some() || looks_like_a_date(text) || ["-", "?", "=", "<<"].contains(&text);
    let bad_start = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."].iter().any(|start| text.starts_with(start));
    let bad_inside = text.ends_with([' ', ':']) || [": ", " #", "\n"].iter().any(|part| text.contains(part));
    !(misread || bad_start || bad_inside || (in_flow && text.contains([',', '?', '[', ']', '{', '}', ':'])))
}
