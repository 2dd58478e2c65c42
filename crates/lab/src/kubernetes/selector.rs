//! Label and field selectors.

use serde_json::Value;

pub struct Selector {
    labels: Vec<Requirement>,
    fields: Vec<Requirement>,
}

struct Requirement {
    key: String,
    /// `None` asks only whether the key is there.
    values: Option<Vec<String>>,
    is_negated: bool,
}

/// Each with whether it negates. One that is part of another comes after it.
const OPERATORS: [(&str, bool); 5] = [(" notin ", true), (" in ", false), ("!=", true), ("==", false), ("=", false)];

impl Selector {
    pub fn parse(labels: &str, fields: &str) -> Self {
        Self { labels: requirements_in(labels), fields: requirements_in(fields) }
    }

    pub fn matches(&self, object: &Value) -> bool {
        let labels = &object["metadata"]["labels"];
        let field = |path: &str| path.split('.').fold(object, |inner, key| &inner[key]);
        self.labels.iter().all(|wanted| wanted.is_met_by(&labels[&wanted.key]))
            && self.fields.iter().all(|wanted| wanted.is_met_by(field(&wanted.key)))
    }
}

/// A comma parts them, except inside a set such as `(a,b)`.
fn requirements_in(selector: &str) -> Vec<Requirement> {
    let mut is_in_set = false;
    let parts = selector.split(|character| {
        match character {
            '(' => is_in_set = true,
            ')' => is_in_set = false,
            _ => {}
        }
        character == ',' && !is_in_set
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).map(Requirement::parse).collect()
}

impl Requirement {
    fn parse(text: &str) -> Self {
        for (operator, is_negated) in OPERATORS {
            if let Some((key, values)) = text.split_once(operator) {
                let values = values.trim().trim_matches(['(', ')']).split(',').map(|value| value.trim().to_owned());
                return Self { key: key.trim().to_owned(), values: Some(values.collect()), is_negated };
            }
        }
        Self { key: text.trim_start_matches('!').to_owned(), values: None, is_negated: text.starts_with('!') }
    }

    fn is_met_by(&self, actual: &Value) -> bool {
        let is_found = match &self.values {
            Some(values) => values.iter().any(|value| actual == value),
            None => !actual.is_null(),
        };
        is_found != self.is_negated
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_operator_selects() {
        let object = json!({"metadata": {"name": "n", "labels": {"a": "1", "b": ""}}});
        for labels in ["", "a=1", "a==1,b=", "a!=2", "c!=1", "a in (2, 1),b", "a notin (2,3),!c"] {
            assert!(Selector::parse(labels, "metadata.name=n").matches(&object), "{labels}");
        }
        for labels in ["a=2", "a!=1", "a in (2,3)", "a notin (2,1)", "c", "!b", "a=1,c="] {
            assert!(!Selector::parse(labels, "").matches(&object), "{labels}");
        }
        assert!(!Selector::parse("", "metadata.name=m").matches(&object));
    }
}
