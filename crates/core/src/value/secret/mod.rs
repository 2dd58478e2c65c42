//! The secret mark: how a value gets it, how it spreads, and how output hides it.
//!
//! A mark cannot follow a password into a command and back out of its error message, so the run also remembers
//! each secret's text, and [`redact`] removes it from whatever is printed. A number has no mark, and stays a number: it
//! is secret by being remembered.

mod signs;

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use serde::Deserialize;
use signs::spans_in;
pub use signs::{is_secret, name_of_entry};

use super::{Text, Value};
use crate::context::RunContext;

pub const HIDDEN: &str = "********";

/// Shorter secrets are hidden as values only: replacing them inside other text would garble it.
const SHORTEST_REMEMBERED: usize = 4;
/// The parts of a parsed secret include words such as `cluster`, so the bar is higher for them.
const SHORTEST_REMEMBERED_PART: usize = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Secrecy {
    Public,
    /// Holds remembered secrets among text that may be shown.
    Partly,
    Wholly,
}

pub fn remember(secret: &str) {
    let secret = secret.trim();
    if secret.len() < SHORTEST_REMEMBERED || is_remembered(secret) {
        return;
    }
    let quoted = serde_json::Value::from(secret).to_string();
    let long_lines = secret.lines().map(str::trim).filter(|line| line.len() >= 40);
    let forms = [secret, &quoted[1..quoted.len() - 1]].into_iter().chain(long_lines);
    let context = RunContext::current();
    forms.for_each(|form| context.secrets().add(form));
}

fn is_remembered(text: &str) -> bool {
    RunContext::current().secrets().contains(text)
}

fn has_remembered_a_number() -> bool {
    RunContext::current().secrets().has_a_number()
}

fn is_number(value: &Value) -> bool {
    matches!(value, Value::Int(_) | Value::Float(_))
}

fn is_secret_number(value: &Value) -> bool {
    is_number(value) && has_remembered_a_number() && is_remembered(&value.to_string())
}

/// Without each remembered secret, and without what the text itself gives away.
pub fn redact(text: &str) -> String {
    let mut spans = spans_in(text);
    spans.extend(RunContext::current().secrets().spans_in(text));
    blanked(text, spans)
}

/// Secrets can overlap, so all are found before any is replaced.
fn blanked(text: &str, mut spans: Vec<Range<usize>>) -> String {
    spans.sort_unstable_by_key(|span| span.start);
    let mut shown = String::new();
    let mut copied = 0;
    for span in spans {
        if span.start >= copied {
            shown.extend([&text[copied..span.start], HIDDEN]);
        }
        copied = copied.max(span.end);
    }
    shown + &text[copied..]
}

/// Marks every text and number in `value` as secret.
pub fn mark(value: &Value) -> Value {
    mark_from(value, SHORTEST_REMEMBERED)
}

fn mark_from(value: &Value, shortest: usize) -> Value {
    value.map_leaves(&mut |leaf| match leaf {
        Value::Text(text) if text.secrecy() != Secrecy::Wholly && !text.is_empty() => {
            if text.len() >= shortest && !text.is_template() {
                remember(text);
            }
            text.with_secrecy(Secrecy::Wholly).into()
        }
        number if is_number(number) && number.to_string().len() >= shortest => {
            remember(&number.to_string());
            number.clone()
        }
        other => other.clone(),
    })
}

/// A secret that its name or its shape gives away.
enum Found<'a> {
    /// All of the value, with the length from which its parts are worth remembering.
    Whole(&'a Value, usize),
    /// These spans of a text.
    Inside(&'a Text, Vec<Range<usize>>),
}

/// Marks what its name gives away as secret, at any depth, and the data of Kubernetes Secrets.
pub fn mark_by_name(name: &str, value: &Value) -> Value {
    let marked = treat_by_name(name, value, &mut |found| match found {
        Found::Whole(secret, shortest) => {
            // A secret inside JSON text may turn up by itself.
            if let Some(parsed) = secret.as_str().and_then(|text| super::json::parse(text).ok())
                && parsed.listed().iter().any(|item| item.as_map().is_some())
            {
                mark_by_name("", &parsed);
            }
            mark_from(secret, shortest)
        }
        Found::Inside(text, spans) => {
            spans.into_iter().for_each(|span| remember(&text[span]));
            text.with_secrecy(text.secrecy().max(Secrecy::Partly)).into()
        }
    });
    marked.unwrap_or_else(|| value.clone())
}

/// As [`hide`], for a process that outlives the value, and so must not remember its secrets.
pub fn without_secrets(value: &Value) -> Value {
    let is_worth_hiding = |leaf: &Value| leaf.truthy() || is_number(leaf);
    let hidden = treat_by_name("", value, &mut |found| match found {
        Found::Whole(secret, _) => {
            secret.map_leaves(&mut |leaf| if is_worth_hiding(leaf) { HIDDEN.into() } else { leaf.clone() })
        }
        Found::Inside(text, spans) => blanked(text, spans).into(),
    });
    hidden.unwrap_or_else(|| value.clone())
}

/// Whether [`mark_by_name`] would find a secret in it.
pub(super) fn is_given_away_by_name(value: &Value) -> bool {
    treat_by_name("", value, &mut |_| Value::Null).is_some()
}

/// Most values hold no secret, so only what leads to one is copied, and `None` means that there is none.
fn treat_by_name(name: &str, value: &Value, treat: &mut dyn FnMut(Found<'_>) -> Value) -> Option<Value> {
    let mut copy = None;
    match value {
        Value::Text(text) if is_secret(name, text) => return Some(treat(Found::Whole(value, SHORTEST_REMEMBERED))),
        Value::Text(text) if !text.is_template() => {
            let spans = spans_in(text);
            return (!spans.is_empty()).then(|| treat(Found::Inside(text, spans)));
        }
        Value::Int(_) | Value::Float(_) if is_secret(name, "") => {
            return Some(treat(Found::Whole(value, SHORTEST_REMEMBERED)));
        }
        Value::Map(_) if name.ends_with("passwords") => return Some(treat(Found::Whole(value, SHORTEST_REMEMBERED))),
        Value::Map(_) if value["auths"].as_map().is_some() => {
            return Some(treat(Found::Whole(value, SHORTEST_REMEMBERED_PART)));
        }
        // Under a name that makes a secret of any text at all, it makes one of `{`.
        Value::List(items) if !items.is_plain() || is_secret(name, "{") => {
            for (index, item) in items.iter().enumerate() {
                if let Some(treated) = treat_by_name(name, item, treat)
                    && let Value::List(items) = copy.get_or_insert_with(|| value.clone())
                {
                    Arc::make_mut(items)[index] = treated;
                }
            }
        }
        Value::Map(map) => {
            for (index, (key, item)) in map.iter().enumerate() {
                let treated = match key.as_str().unwrap_or_default() {
                    "data" | "stringData" if value["kind"].as_str() == Some("Secret") => {
                        Some(treat(Found::Whole(item, 8)))
                    }
                    key => treat_by_name(name_of_entry(map, key), item, treat),
                };
                if let Some(treated) = treated
                    && let Value::Map(map) = copy.get_or_insert_with(|| value.clone())
                {
                    Arc::make_mut(map)[index] = treated;
                }
            }
        }
        _ => {}
    }
    copy
}

pub fn holds_secret(value: &Value) -> bool {
    value.holds_special(|leaf| matches!(leaf, Value::Text(text) if text.secrecy() != Secrecy::Public))
}

/// Marks the new text in `result`, which was computed from `inputs`. Text that only passed through keeps its mark.
pub fn derive<'a>(result: Value, inputs: impl IntoIterator<Item = &'a Value> + Clone) -> Value {
    let numbers = secret_numbers_as_text(inputs.clone());
    if numbers.is_empty() && !inputs.clone().into_iter().any(holds_secret) {
        return result;
    }
    let (mut public, mut secrets) = (HashSet::new(), numbers.iter().collect::<Vec<_>>());
    for input in inputs {
        collect_texts(input, &mut public, &mut secrets);
    }
    let shortest = if result.as_str().is_some() { 8 } else { SHORTEST_REMEMBERED_PART };
    // A document with a secret in one place is still public in the others once it is parsed.
    let is_parsed = result.listed().iter().any(|item| item.as_map().is_some());
    let shown = match secrets[..] {
        [document] if is_parsed && document.secrecy() == Secrecy::Partly => redact(document),
        _ => String::new(),
    };
    result.map_leaves(&mut |leaf| match leaf {
        Value::Text(text)
            if text.secrecy() == Secrecy::Public && !public.contains(&**text) && !shown.contains(&**text) =>
        {
            let redactable = |secret: &&Text| {
                text.contains(&***secret) && (secret.secrecy() == Secrecy::Partly || is_remembered(secret.trim()))
            };
            if secrets.iter().all(redactable) {
                text.with_secrecy(Secrecy::Partly).into()
            } else {
                mark_from(leaf, shortest)
            }
        }
        other => other.clone(),
    })
}

fn secret_numbers_as_text<'a>(inputs: impl IntoIterator<Item = &'a Value>) -> Vec<Text> {
    let mut numbers = Vec::new();
    for input in inputs.into_iter().filter(|_| has_remembered_a_number()) {
        input.each_leaf(|leaf| {
            if is_secret_number(leaf) {
                numbers.push(Text::new(leaf.to_string()).with_secrecy(Secrecy::Wholly));
            }
        });
    }
    numbers
}

fn collect_texts<'a>(value: &'a Value, public: &mut HashSet<&'a str>, secrets: &mut Vec<&'a Text>) {
    match value {
        Value::Text(text) if text.secrecy() == Secrecy::Public => drop(public.insert(text)),
        Value::Text(text) => secrets.push(text),
        Value::List(items) => items.iter().for_each(|item| collect_texts(item, public, secrets)),
        Value::Map(map) => map.keys().chain(map.values()).for_each(|item| collect_texts(item, public, secrets)),
        _ => {}
    }
}

/// A copy that is safe to print or store.
pub fn hide(value: &Value) -> Value {
    // The first step remembers what it finds. The second also hides a number that is too short for that.
    without_secrets(&mark_by_name("", value)).map_leaves(&mut |leaf| match leaf {
        number if is_secret_number(number) => HIDDEN.into(),
        Value::Text(text) if text.secrecy() == Secrecy::Wholly => HIDDEN.into(),
        Value::Text(text) => redact(text).into(),
        other => other.clone(),
    })
}

/// A credential. It is never shown.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize, schemars::JsonSchema)]
#[serde(from = "String")]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(secret: String) -> Self {
        remember(&secret);
        Self(secret)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

/// Whether `value` holds a secret that [`redact`] would not find once the value is plain text.
pub fn defies_redaction(value: &Value) -> bool {
    let defies = |leaf: &Value| matches!(leaf, Value::Text(text) if text.secrecy() == Secrecy::Wholly && !is_remembered(text.trim()));
    value.holds_special(defies)
}
