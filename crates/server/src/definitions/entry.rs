//! One map in a list of the config-as-code. The same thing can be written in several ways there.

use rackwright_core::value::{Map, Value, yaml};

use crate::selection::Selection;

/// Whoever renders an entry adds its file and line under this key.
pub const PLACE_KEY: &str = "defined_at";
/// These say nothing of what a job does.
const DESCRIBING_KEYS: [&str; 6] = [PLACE_KEY, "name", "description", "organization", "state", "labels"];

pub struct Entry(pub Value);

/// Without those that are to be absent.
pub fn entries(variables: &Value, list: &str) -> Vec<Entry> {
    let all = variables[list].listed().into_iter().map(Entry);
    all.filter(|entry| entry.text("state") != "absent").collect()
}

/// A reference is a name, or a map that has one.
pub fn name_in(reference: &Value) -> String {
    let name = reference.get("name").or(reference.get("identifier")).unwrap_or(reference);
    if name.is_null() { String::new() } else { name.to_string().trim().to_owned() }
}

impl Entry {
    pub fn name(&self) -> String {
        self.text("name")
    }

    pub fn place(&self) -> String {
        self.text(PLACE_KEY)
    }

    pub fn text(&self, key: &str) -> String {
        name_in(&self.0[key])
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, String> {
        match &self.0[key] {
            Value::Null => Ok(None),
            given => given.to_bool().map(Some).ok_or_else(|| format!("has a `{key}` that is neither true nor false")),
        }
    }

    pub fn is_on(&self, key: &str) -> Result<bool, String> {
        Ok(self.flag(key)?.unwrap_or(false))
    }

    /// `None` for 0 too, with which AAP means its default.
    pub fn number(&self, key: &str) -> Result<Option<u32>, String> {
        match &*self.text(key) {
            "" | "0" => Ok(None),
            text => text.parse().map(Some).map_err(|_| format!("has a `{key}` that is not a number")),
        }
    }

    /// It may be written as YAML or JSON text.
    pub fn map(&self, key: &str) -> Result<Map, String> {
        let parsed = match &self.0[key] {
            Value::Text(text) => yaml::parse_data(text).ok().map(|mut documents| documents.pop().unwrap_or_default()),
            given => Some(given.clone()),
        };
        match parsed {
            Some(Value::Null) => Ok(Map::new()),
            parsed => {
                parsed.and_then(|own| own.as_map().cloned()).ok_or_else(|| format!("has a `{key}` that is no map"))
            }
        }
    }

    /// The names in a list of references, which an export has under `related`.
    pub fn names(&self, key: &str) -> Vec<String> {
        self.list(key).iter().map(name_in).collect()
    }

    pub fn list(&self, key: &str) -> Vec<Value> {
        self.0.get(key).unwrap_or(&self.0["related"][key]).listed()
    }

    pub fn selection(&self) -> Selection {
        let joined = |key: &str| self.names(key).join(",");
        Selection { limit: joined("limit"), job_tags: joined("job_tags"), skip_tags: joined("skip_tags") }
    }

    /// Fails if it sets anything but the `known` keys, and those that only ask for input.
    pub fn check_keys(&self, known: &[&str]) -> Result<(), String> {
        let maps = [&self.0, &self.0["related"]];
        for (key, value) in maps.into_iter().filter_map(Value::as_map).flatten() {
            let key = key.to_string();
            let is_known = known.contains(&&*key) || DESCRIBING_KEYS.contains(&&*key) || key == "related";
            let is_set = value.truthy() && value.to_bool() != Some(false);
            if is_set && !is_known && !key.starts_with("ask_") {
                return Err(format!("sets `{key}`, which is not supported"));
            }
        }
        Ok(())
    }
}
