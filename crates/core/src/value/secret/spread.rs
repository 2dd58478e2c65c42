//! How the secret mark spreads to what is computed from a secret.

use std::collections::HashSet;

use super::marks::{holds_secret, is_document, mark_and_remember};
use super::memory::{has_remembered_a_number, is_remembered, is_secret_number, redact};
use super::signs::{SHORTEST_REMEMBERED_PART, SHORTEST_REMEMBERED_TEXT};
use crate::value::Value;
use crate::value::text::{Secrecy, Text};

/// Marks the new text in `result`, which was computed from `inputs`. Text that only passed through keeps its mark.
pub fn derive<'a>(result: Value, inputs: impl IntoIterator<Item = &'a Value> + Clone) -> Value {
    let numbers = secret_numbers_as_text(inputs.clone());
    if numbers.is_empty() && !inputs.clone().into_iter().any(holds_secret) {
        return result;
    }
    let mut texts = Texts { public: HashSet::new(), secret: numbers.iter().collect() };
    for input in inputs {
        texts.collect(input);
    }
    texts.mark_what_is_new(&result)
}

fn secret_numbers_as_text<'a>(inputs: impl IntoIterator<Item = &'a Value>) -> Vec<Text> {
    let mut numbers = Vec::new();
    if !has_remembered_a_number() {
        return numbers;
    }
    for input in inputs {
        input.each_leaf(|leaf| {
            if is_secret_number(leaf) {
                numbers.push(Text::new(leaf.to_string()).with_secrecy(Secrecy::Wholly));
            }
        });
    }
    numbers
}

/// The texts that a result was computed from.
struct Texts<'a> {
    public: HashSet<&'a str>,
    secret: Vec<&'a Text>,
}

impl<'a> Texts<'a> {
    fn collect(&mut self, value: &'a Value) {
        match value {
            Value::Text(text) if text.secrecy() == Secrecy::Public => {
                self.public.insert(text);
            }
            Value::Text(text) => self.secret.push(text),
            Value::List(items) => items.iter().for_each(|item| self.collect(item)),
            Value::Map(map) => map.keys().chain(map.values()).for_each(|item| self.collect(item)),
            _ => {}
        }
    }

    fn mark_what_is_new(&self, result: &Value) -> Value {
        let shortest = if result.as_str().is_some() { SHORTEST_REMEMBERED_TEXT } else { SHORTEST_REMEMBERED_PART };
        let shown = match self.secret[..] {
            [source] if source.secrecy() == Secrecy::Partly && result.as_str().is_none() => redact(source),
            _ => String::new(),
        };
        // A text with a secret in one place is still public in the others, once it is parsed or split into lines.
        let is_parsed = is_document(result);
        let shown_lines: HashSet<&str> = shown.lines().collect();
        let is_shown = |text: &str| if is_parsed { shown.contains(text) } else { shown_lines.contains(text) };
        let is_new = |text: &str| !self.public.contains(text) && !is_shown(text);
        result.map_leaves(&mut |leaf| match leaf {
            Value::Text(text) if text.secrecy() == Secrecy::Public && is_new(text) => {
                if self.can_be_redacted_from(text) {
                    text.with_secrecy(Secrecy::Partly).into()
                } else {
                    mark_and_remember(leaf, shortest)
                }
            }
            other => other.clone(),
        })
    }

    /// Whether each secret stands in `text` as it was, so that redacting will find it.
    fn can_be_redacted_from(&self, text: &str) -> bool {
        let is_findable = |secret: &Text| secret.secrecy() == Secrecy::Partly || is_remembered(secret.trim());
        self.secret.iter().all(|&secret| text.contains(&**secret) && is_findable(secret))
    }
}
