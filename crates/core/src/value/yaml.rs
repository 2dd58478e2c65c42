//! Reads Ansible content: YAML 1.1 as PyYAML resolves it, with positions.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use granit_parser::{Event, Options, Parser, ScalarStyle, Span, StrInput, Tag};

use super::date::Moment;
pub use super::scalar::resolve;
use super::vault::Vault;
use super::{Gap, Map, Position, Source, Text, Value, json, secret};

/// Aliases count as often as they are used, so a small file cannot unfold into a huge value.
const MOST_NODES: usize = 5_000_000;
const NO_ANCHOR: usize = 0;

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub message: String,
    pub position: Position,
}

/// What to do about a key that a map has twice. Unless it is refused, the last value counts.
#[derive(Clone, Copy, Default)]
pub enum Duplicates {
    #[default]
    Warn,
    Refuse,
    Ignore,
}

/// Parses text that came from outside. Nothing in it is ever templated, and a timestamp stays text.
pub fn parse_data(text: &str) -> Result<Vec<Value>, SyntaxError> {
    Loader::new(text, Position::start_of("<text>").source, None).documents()
}

/// As [`parse_data`], with timestamps as dates.
pub fn parse_data_with_dates(text: &str) -> Result<Vec<Value>, SyntaxError> {
    Loader { reads_dates: true, ..Loader::new(text, Position::start_of("<text>").source, None) }.documents()
}

/// Parses a file of one document that an author wrote. It may be a vault.
pub fn parse_authored(text: &str, path: &Path, vault: &Vault) -> Result<Value, SyntaxError> {
    parse_authored_with(text, path, vault, Duplicates::Warn)
}

pub fn parse_authored_with(
    text: &str,
    path: &Path,
    vault: &Vault,
    duplicates: Duplicates,
) -> Result<Value, SyntaxError> {
    let text = text.trim_start_matches('\u{feff}');
    let at_start = |message: String| SyntaxError { message, position: Position::start_of(path) };
    let encrypted = Vault::is_encrypted(text.as_bytes());
    let text = if encrypted {
        vault.decrypt_text(text).map_err(|error| at_start(error.to_string()))?
    } else {
        text.to_owned()
    };
    let source = Arc::new(Source { path: path.to_owned(), content: (!encrypted).then(|| text.clone()) });
    // JSON is tried first, as in Ansible: it has tabs and numbers such as 1e3 that YAML 1.1 reads differently.
    let value = match json::parse(&text) {
        Ok(value) => authored(&value, &Position { source, line: 1, column: 1 }),
        Err(_) => {
            let loader = Loader { duplicates, reads_dates: true, ..Loader::new(&text, source, Some(vault)) };
            let mut documents = loader.documents()?;
            if documents.len() > 1 {
                return Err(at_start("expected a single YAML document, but found several".into()));
            }
            documents.pop().unwrap_or_default()
        }
    };
    Ok(if encrypted { secret::mark(&value) } else { value })
}

/// Makes every text in `value` a template written at `position`.
pub fn authored(value: &Value, position: &Position) -> Value {
    match value {
        Value::Text(text) => Text::authored(&**text, position.clone()).into(),
        Value::List(items) => items.iter().map(|item| authored(item, position)).collect(),
        Value::Map(map) => {
            map.iter().map(|(key, item)| (authored(key, position), authored(item, position))).collect::<Map>().into()
        }
        other => other.clone(),
    }
}

struct Loader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    source: Arc<Source>,
    /// Present for authored content only.
    vault: Option<&'a Vault>,
    /// Each anchor's value, and how many nodes that has.
    anchors: HashMap<usize, (Value, usize)>,
    nodes: usize,
    duplicates: Duplicates,
    reads_dates: bool,
}

impl<'a> Loader<'a> {
    fn new(text: &'a str, source: Arc<Source>, vault: Option<&'a Vault>) -> Self {
        let mut options = Options::default();
        options.block_scalar_eof_without_line_feed = true;
        options.block_scalar_indent_at_least_one = true;
        options.bom_inside_document_as_content = true;
        options.emit_comments = false;
        let parser = Parser::new_from_str_with_options(text.trim_start_matches('\u{feff}'), options);
        Self {
            parser,
            source,
            vault,
            anchors: HashMap::new(),
            nodes: 0,
            duplicates: Duplicates::Ignore,
            reads_dates: false,
        }
    }

    fn documents(mut self) -> Result<Vec<Value>, SyntaxError> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                (Event::StreamEnd { .. }, _) => return Ok(documents),
                (Event::StreamStart { .. } | Event::DocumentStart { .. } | Event::DocumentEnd { .. }, _) => {}
                (event, span) => documents.push(self.node(event, span, self.vault.is_some())?),
            }
        }
    }

    fn position(&self, line: usize, column: usize) -> Position {
        Position { source: self.source.clone(), line, column: column + 1 }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span), SyntaxError> {
        match self.parser.next_event() {
            Some(Ok(event)) => Ok(event),
            Some(Err(error)) => Err(SyntaxError {
                message: format!("YAML syntax: {}", error.info()),
                position: self.position(error.marker().line(), error.marker().col()),
            }),
            None => Err(SyntaxError { message: "YAML syntax: unexpected end".into(), position: self.position(1, 0) }),
        }
    }

    fn node(&mut self, event: Event<'a>, span: Span, trusted: bool) -> Result<Value, SyntaxError> {
        let position = self.position(span.start.line(), span.start.col());
        let refuse = |message: String| SyntaxError { message, position: position.clone() };
        let nodes_before = self.nodes;
        self.nodes += 1;
        let (value, anchor) = match event {
            Event::Alias { anchor_id, .. } => {
                let (value, size) =
                    self.anchors.get(&anchor_id).ok_or_else(|| refuse("an alias cannot refer to itself".into()))?;
                self.nodes += size;
                (value.clone(), NO_ANCHOR)
            }
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let origin = trusted.then_some(&position);
                (self.scalar(&value, style, &tag_name(tag.as_deref()), origin).map_err(refuse)?, anchor_id)
            }
            Event::SequenceStart { anchor_id, tag, .. } => {
                let trusted = trusted && !is_unsafe(tag.as_deref()).map_err(refuse)?;
                let items = self.sequence(trusted)?;
                match tag_name(tag.as_deref()).as_str() {
                    "!!omap" | "!!pairs" => (pairs(&items).map_err(refuse)?, anchor_id),
                    _ => (items.into(), anchor_id),
                }
            }
            Event::MappingStart { anchor_id, tag, .. } => {
                let trusted = trusted && !is_unsafe(tag.as_deref()).map_err(refuse)?;
                let map = self.mapping(trusted)?;
                match tag_name(tag.as_deref()).as_str() {
                    "!!set" => (map.into_keys().collect(), anchor_id),
                    _ => (map.into(), anchor_id),
                }
            }
            _ => return Err(refuse("YAML syntax: expected a value".into())),
        };
        if self.nodes > MOST_NODES {
            return Err(refuse(format!("the document unfolds to more than {MOST_NODES} values")));
        }
        if anchor != NO_ANCHOR {
            self.anchors.insert(anchor, (value.clone(), self.nodes - nodes_before));
        }
        Ok(value)
    }

    fn sequence(&mut self, trusted: bool) -> Result<Vec<Value>, SyntaxError> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                (Event::SequenceEnd { .. }, _) => return Ok(items),
                (event, span) => items.push(self.node(event, span, trusted)?),
            }
        }
    }

    fn mapping(&mut self, trusted: bool) -> Result<Map, SyntaxError> {
        let mut merged = Map::new();
        let mut own = Map::new();
        loop {
            let (event, span) = self.next()?;
            let position = self.position(span.start.line(), span.start.col());
            let refuse = |message: &str| SyntaxError { message: message.into(), position: position.clone() };
            let is_merge =
                matches!(&event, Event::Scalar { value, style: ScalarStyle::Plain { .. }, .. } if value == "<<");
            if matches!(event, Event::MappingEnd { .. }) {
                merged.extend(own);
                return Ok(merged);
            }
            let key = self.node(event, span, trusted)?;
            if matches!(key, Value::List(_) | Value::Map(_)) {
                return Err(refuse("YAML syntax: a key cannot be a list or map. Quote a value that starts with `{{`"));
            }
            let (event, span) = self.next()?;
            let value = self.node(event, span, trusted)?;
            if is_merge {
                for source in value.listed().iter().rev() {
                    let source = source.as_map().ok_or_else(|| refuse("`<<` merges a map or a list of maps"))?;
                    merged.extend(source.clone());
                }
            } else if own.insert(key.clone(), value).is_some() {
                let message = format!("Found duplicate mapping key {key:?}");
                match self.duplicates {
                    Duplicates::Warn => tracing::warn!("{position}: {message}; the last value is used"),
                    Duplicates::Refuse => return Err(refuse(&message)),
                    Duplicates::Ignore => {}
                }
            }
        }
    }

    fn scalar(&self, text: &str, style: ScalarStyle, tag: &str, origin: Option<&Position>) -> Result<Value, String> {
        let as_text =
            || origin.map_or_else(|| Text::new(text), |position| Text::authored(text, position.clone())).into();
        let mismatch = || format!("the value does not fit its tag {tag}");
        let is_plain = tag == "!" || (tag.is_empty() && matches!(style, ScalarStyle::Plain { .. }));
        if self.reads_dates
            && (is_plain || tag == "!!timestamp")
            && let Some(date) = Moment::from_yaml(text)
        {
            return date.map(Value::object).map_err(|why| format!("{text} is no date ({why}). Quote it if it is text"));
        }
        match (tag, self.vault) {
            _ if is_plain => Ok(resolve(text).unwrap_or_else(as_text)),
            ("!!binary", _) => binary(text).ok_or_else(mismatch),
            ("" | "!!str" | "!!timestamp" | "!!python/unicode", _) => Ok(as_text()),
            ("!unsafe", _) if matches!(style, ScalarStyle::Plain { .. }) => Ok(resolve(text).unwrap_or(text.into())),
            ("!unsafe", _) => Ok(text.into()),
            ("!!null", _) => Ok(Value::Null),
            ("!!bool", _) => resolve(text).filter(|value| matches!(value, Value::Bool(_))).ok_or_else(mismatch),
            ("!!int", _) => resolve(text).filter(|value| matches!(value, Value::Int(_))).ok_or_else(mismatch),
            ("!!float", _) => {
                let float = resolve(text).and_then(|value| value.as_float()).or(text.parse().ok());
                float.map(Value::Float).ok_or_else(mismatch)
            }
            // A value that cannot be decrypted only matters to the task that uses it.
            ("!vault" | "!vault-encrypted", Some(vault)) => Ok(match vault.decrypt_text(text) {
                Ok(plain) => secret::mark(&plain.into()),
                Err(error) => Gap::Error(error.to_string()).into(),
            }),
            _ => Err(format!("the YAML tag {tag} is not supported")),
        }
    }
}

/// Bytes that are no text only matter to the task that uses them.
fn binary(encoded: &str) -> Option<Value> {
    let bytes =
        base64::engine::general_purpose::STANDARD.decode(encoded.split_whitespace().collect::<String>()).ok()?;
    let unsupported = |_| Gap::Error("binary data is not supported in variables".into()).into();
    Some(String::from_utf8(bytes).map_or_else(unsupported, Value::from))
}

fn pairs(items: &[Value]) -> Result<Value, String> {
    let pair = |item: &Value| {
        let (key, value) = item.as_map().filter(|map| map.len() == 1)?.first()?;
        Some(Value::from(vec![key, value]))
    };
    items.iter().map(pair).collect::<Option<_>>().ok_or_else(|| "each item must be a map of one key".into())
}

fn tag_name(tag: Option<&Tag>) -> String {
    tag.map_or_else(String::new, |tag| format!("{}{}", tag.handle(), tag.suffix()).replace("tag:yaml.org,2002:", "!!"))
}

fn is_unsafe(tag: Option<&Tag>) -> Result<bool, String> {
    match tag_name(tag).as_str() {
        "" | "!" | "!!map" | "!!seq" | "!!set" | "!!omap" | "!!pairs" => Ok(false),
        "!unsafe" => Ok(true),
        other => Err(format!("the YAML tag {other} is not supported")),
    }
}

/// Makes sure that nothing in `value` is ever templated.
pub fn as_data(value: &Value) -> Value {
    match value {
        Value::Text(text) => Text::new(&**text).with_secrecy(text.secrecy()).into(),
        Value::List(items) => items.iter().map(as_data).collect(),
        Value::Map(map) => map.iter().map(|(key, item)| (as_data(key), as_data(item))).collect::<Map>().into(),
        other => other.clone(),
    }
}
