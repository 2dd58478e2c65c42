//! Pure operations on Kubernetes objects.

use rackwright_core::value::{Map, Value, merge_patch};

use crate::{Error, Result};

/// The object without the bookkeeping that the server changes by itself.
pub fn without_noise(object: &Value) -> Value {
    let noise = ["managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink"];
    merge_patch(object, &with_metadata(noise.into_iter().map(|key| (key.into(), Value::Null)).collect()))
}

pub fn with_metadata(metadata: Map) -> Value {
    Map::from([("metadata".into(), metadata.into())]).into()
}

/// Label and field selectors, as the server takes them.
#[derive(Clone, Default)]
pub struct Selector {
    pub labels: Vec<String>,
    pub fields: Vec<String>,
}

impl Selector {
    pub fn named(name: &str) -> Self {
        let escaped = name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
        Self { labels: Vec::new(), fields: vec![format!("metadata.name={escaped}")] }
    }

    pub fn labelled(label: impl Into<String>) -> Self {
        Self { labels: vec![label.into()], fields: Vec::new() }
    }

    /// Refuses a value that no label can have, which would otherwise be read as more of the selector.
    pub fn label_is(key: &str, value: &str) -> Result<Self> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        if value.is_empty() || value.len() > 63 || !value.chars().all(is_allowed) {
            return Err(Error::permanent(format!("{value:?} cannot be the value of the label {key}")));
        }
        Ok(Self::labelled(format!("{key}={value}")))
    }

    pub(super) fn label_text(&self) -> Option<String> {
        joined(&self.labels)
    }

    pub(super) fn field_text(&self) -> Option<String> {
        joined(&self.fields)
    }

    pub(super) fn query(&self) -> Vec<(&'static str, String)> {
        let both = [("labelSelector", self.label_text()), ("fieldSelector", self.field_text())];
        both.into_iter().filter_map(|(name, text)| Some((name, text?))).collect()
    }

    pub fn matches(&self, object: &Value) -> bool {
        let all_hold = |selectors: &[String], value_of: &dyn Fn(&str) -> Value| {
            requirements(&selectors.join(",")).iter().all(|requirement| holds(requirement, value_of))
        };
        all_hold(&self.labels, &|key| object["metadata"]["labels"][key].clone())
            && all_hold(&self.fields, &|path| path.split('.').fold(object, |inner, key| &inner[key]).clone())
    }
}

fn joined(requirements: &[String]) -> Option<String> {
    Some(requirements.join(",")).filter(|text| !text.is_empty())
}

/// Split at each comma that is not inside a set, such as `(a,b)`.
fn requirements(selector: &str) -> Vec<&str> {
    let mut in_set = false;
    let parts = selector.split(move |c| {
        in_set = (in_set || c == '(') && c != ')';
        c == ',' && !in_set
    });
    parts.map(str::trim).filter(|part| !part.is_empty()).collect()
}

fn holds(requirement: &str, value_of: &dyn Fn(&str) -> Value) -> bool {
    for (operator, must_be_among) in [(" notin ", false), (" in ", true), ("!=", false), ("==", true), ("=", true)] {
        if let Some((key, values)) = requirement.split_once(operator) {
            let actual = value_of(key.trim());
            let mut values = values.trim().trim_matches(['(', ')']).split(',');
            let is_among = values.any(|value| actual.as_str() == Some(value.trim()));
            return is_among == must_be_among;
        }
    }
    let must_be_absent = requirement.starts_with('!');
    value_of(requirement.trim_start_matches('!')).is_null() == must_be_absent
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let fields = self.fields.iter().map(|field| field.trim_start_matches("metadata.name="));
        f.write_str(&fields.chain(self.labels.iter().map(String::as_str)).collect::<Vec<_>>().join(", "))
    }
}
