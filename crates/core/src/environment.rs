//! Environment variables.

use std::collections::HashMap;

/// They are passed along, not read from the process, so that the demo sees only its lab's.
#[derive(Clone, Default)]
pub struct Environment(pub HashMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        let in_utf8 =
            std::env::vars_os().filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
        Self(in_utf8.collect())
    }

    pub fn raw(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// The first of `names` that is set and not blank.
    pub fn first(&self, names: &[&str]) -> Option<String> {
        names.iter().filter_map(|name| self.raw(name)).map(str::trim).find(|value| !value.is_empty()).map(str::to_owned)
    }
}
