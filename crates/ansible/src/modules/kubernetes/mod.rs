//! `kubernetes.core`'s modules.

mod access;
mod info;
mod json_patch;
mod k8s;
mod object;
mod readiness;

pub use access::ClusterAccess;
pub use object::{Intent, Object};
use rackwright_clients::kubernetes::Credentials;
use rackwright_core::value::{Value, map, merge_patch};
pub use readiness::condition_status;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Foresight::{Exact, ReadOnly};
use super::{Module, arguments};

pub static MODULES: &[Module] = &[
    Module {
        names: &["kubernetes.core.k8s", "k8s"],
        arguments: &[
            arguments::<k8s::K8s>(),
            arguments::<Target>(),
            arguments::<readiness::Wait>(),
            arguments::<Credentials>(),
        ],
        foresight: Exact,
        run: k8s::k8s,
    },
    Module {
        names: &["kubernetes.core.k8s_info", "k8s_info"],
        arguments: &[
            arguments::<info::Info>(),
            arguments::<Target>(),
            arguments::<readiness::Wait>(),
            arguments::<Credentials>(),
        ],
        foresight: ReadOnly,
        run: info::info,
    },
    Module {
        names: &["kubernetes.core.k8s_json_patch", "k8s_json_patch"],
        arguments: &[
            arguments::<json_patch::JsonPatch>(),
            arguments::<Target>(),
            arguments::<readiness::Wait>(),
            arguments::<Credentials>(),
        ],
        foresight: Exact,
        run: json_patch::json_patch,
    },
];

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
    fn without_hidden(&self, object: &Value) -> Value {
        self.hidden_fields.iter().fold(object.clone(), |object, path| {
            let is_there = path.split('.').try_fold(&object, Value::get).is_some();
            if is_there {
                merge_patch(&object, &path.rsplit('.').fold(Value::Null, |inner, key| map! { key => inner }.into()))
            } else {
                object
            }
        })
    }
}
