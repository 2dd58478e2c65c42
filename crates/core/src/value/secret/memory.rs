//! Remembering a secret's text for the rest of the run, and removing it from other text.

use super::signs::{SHORTEST_REMEMBERED, blanked, spans_in};
use crate::context::RunContext;
use crate::value::Value;

/// A line of a key or certificate may be printed by itself.
const SHORTEST_REMEMBERED_LINE: usize = 40;

pub fn remember(secret: &str) {
    let secret = secret.trim();
    if secret.len() < SHORTEST_REMEMBERED || is_remembered(secret) {
        return;
    }
    let context = RunContext::current();
    let known = context.secrets();
    known.add(secret);
    let quoted = serde_json::Value::from(secret).to_string();
    let as_in_json = &quoted[1..quoted.len() - 1];
    known.add(as_in_json);
    for line in secret.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_REMEMBERED_LINE) {
        known.add(line);
    }
}

pub fn is_remembered(text: &str) -> bool {
    RunContext::current().secrets().contains(text)
}

pub fn has_remembered_a_number() -> bool {
    RunContext::current().secrets().has_a_number()
}

pub fn is_secret_number(value: &Value) -> bool {
    value.is_number() && has_remembered_a_number() && is_remembered(&value.to_string())
}

/// Without each remembered secret, and without what the text itself gives away.
pub fn redact(text: &str) -> String {
    let mut spans = spans_in(text);
    spans.extend(RunContext::current().secrets().spans_in(text));
    blanked(text, spans)
}
