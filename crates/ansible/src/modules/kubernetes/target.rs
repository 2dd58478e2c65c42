//! The arguments that name the objects of a task.

use rackwright_core::value::{Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Deserialize, JsonSchema)]
pub struct Target {
    #[serde(default = "core_version", alias = "api", alias = "version")]
    pub api_version: String,
    pub kind: Option<String>,
    pub name: Option<String>,
    pub namespace: Option<String>,
    /// Dotted paths to leave out of the result.
    #[serde(default)]
    hidden_fields: Vec<String>,
}

fn core_version() -> String {
    "v1".into()
}

impl Target {
    pub fn without_hidden(&self, object: &Value) -> Value {
        let mut object = object.clone();
        for path in &self.hidden_fields {
            let is_there = path.split('.').try_fold(&object, Value::get).is_some();
            if is_there {
                let removal = path.rsplit('.').fold(Value::Null, |inner, key| map! { key => inner }.into());
                object = merge_patch(&object, &removal);
            }
        }
        object
    }
}
