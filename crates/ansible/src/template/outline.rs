//! As much of a text as can be told while some of it is known only after apply.

use rackwright_core::value::python::UNKNOWN;
use rackwright_core::value::{Value, secret};

use super::Templar;

/// Variables that refer to each other in a circle would otherwise lead on for ever.
const DEEPEST: usize = 8;

impl Templar<'_> {
    /// `written`, with each `{{ }}` filled in that can be. It holds no secret, and runs no lookup that reaches out.
    pub fn outline(&self, written: &Value) -> Value {
        let offline = self.surroundings.offline();
        let templar = Templar::new(self.variables, &offline, self.search_path);
        written.map_leaves(&mut |leaf| templar.outline_at(leaf, 0).into())
    }

    fn outline_at(&self, written: &Value, depth: usize) -> String {
        let mut rest = match written {
            Value::Text(text) if text.is_template() && depth < DEEPEST => &**text,
            Value::Text(text) if text.is_template() => return UNKNOWN.into(),
            known => return secret::hide(known).to_string(),
        };
        let mut outline = String::new();
        while let Some((before, after)) = rest.split_once("{{")
            && let Some((source, after)) = after.split_once("}}")
        {
            outline += before;
            outline += &self.outline_of_expression(source.trim_matches(['-', ' ', '\n']), depth);
            rest = after;
        }
        outline + rest
    }

    fn outline_of_expression(&self, source: &str, depth: usize) -> String {
        let known = self.expression(source).ok().filter(|value| value.as_gap().is_none() && value.waits_on().is_none());
        match (known, self.variables.get(source)) {
            (Some(value), _) => secret::hide(&value).to_string(),
            (None, Some(variable @ Value::Text(_))) => self.outline_at(&variable, depth + 1),
            (None, _) => UNKNOWN.into(),
        }
    }
}
