//! One change to the world, as a plan shows it and as a run reports it.

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};

use crate::value::{Value, map, secret};

#[derive(Clone, Copy, PartialEq, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Delete,
    /// A command or request whose effect cannot be told.
    Run,
}

impl Action {
    pub fn sign(self) -> char {
        match self {
            Self::Create => '+',
            Self::Update => '~',
            Self::Delete => '-',
            Self::Run => '!',
        }
    }
}

#[derive(Clone)]
pub struct Change {
    pub action: Action,
    /// Such as `Service`, `file` or `command`.
    pub kind: String,
    pub name: String,
    /// The server or host that it happens on.
    pub place: String,
    pub before: Value,
    pub after: Value,
    /// A command's line before it was templated.
    pub written: Option<Value>,
}

impl Change {
    /// `None` if nothing differs. Null stands for an object that does not exist.
    pub fn between(kind: &str, name: &str, place: &str, before: Value, after: Value) -> Option<Self> {
        let action = match (&before, &after) {
            _ if before == after => return None,
            (Value::Null, _) => Action::Create,
            (_, Value::Null) => Action::Delete,
            _ => Action::Update,
        };
        Some(Self { action, kind: kind.into(), name: name.into(), place: place.into(), before, after, written: None })
    }

    pub fn run(kind: &str, name: &str, place: &str, details: Value) -> Self {
        Self {
            action: Action::Run,
            kind: kind.into(),
            name: name.into(),
            place: place.into(),
            before: Value::Null,
            after: details,
            written: None,
        }
    }

    /// Whether both do the same kind of thing to the same object.
    pub fn is_like(&self, other: &Self) -> bool {
        self.action == other.action && self.kind == other.kind && self.name == other.name
    }

    /// The same as [`Self::fields`], with secrets hidden.
    pub fn hidden_fields(&self) -> Vec<(Vec<String>, Value, Value)> {
        // A field's name may be what gives its secret away.
        let hide = |path: &[String], value: &Value| {
            let name = path.last().map_or("", String::as_str);
            secret::hide(&map! { name => value }.into())[name].clone()
        };
        self.fields()
            .into_iter()
            .map(|(path, before, after)| (path.clone(), hide(&path, &before), hide(&path, &after)))
            .collect()
    }

    /// Each field that differs: its path, and its value before and after.
    pub fn fields(&self) -> Vec<(Vec<String>, Value, Value)> {
        let mut fields = Vec::new();
        collect_differences(&[], &self.before, &self.after, &mut fields);
        fields
    }
}

fn collect_differences(path: &[String], before: &Value, after: &Value, out: &mut Vec<(Vec<String>, Value, Value)>) {
    let is_branch = |value: &Value| value.is_null() || value.as_map().is_some();
    let keys: IndexSet<_> = [after, before].into_iter().filter_map(Value::as_map).flat_map(|map| map.keys()).collect();
    if is_branch(before) && is_branch(after) && !keys.is_empty() {
        for key in keys {
            let child = |value: &Value| Value::from(value.as_map().and_then(|map| map.get(key)));
            let child_path = [path, &[key.to_string()]].concat();
            collect_differences(&child_path, &child(before), &child(after), out);
        }
    } else if before != after {
        out.push((path.to_vec(), before.clone(), after.clone()));
    }
}
