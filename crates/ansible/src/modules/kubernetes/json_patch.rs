//! JSON patches.

use rackwright_clients::kubernetes::{Patch, Selector};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::ClusterAccess;
use super::object::{Intent, Object};
use super::readiness::{Until, Wait};
use super::target::Target;
use crate::modules::{ModuleCall, Result};

/// Applies a JSON patch (RFC 6902) to an object.
#[derive(Deserialize, JsonSchema)]
pub struct JsonPatch {
    patch: Vec<Value>,
}

pub fn json_patch(call: &ModuleCall<'_>) -> Result<Map> {
    let target: Target = call.parse()?;
    let wait: Wait = call.parse()?;
    let cluster = call.cluster()?;
    let (Some(kind), Some(name)) = (target.kind.as_deref(), target.name.as_deref()) else {
        return Err("missing required arguments: kind, name".into());
    };
    let namespace = target.namespace.as_deref();
    let collection = cluster.collection(&target.api_version, kind, namespace)?;
    let patch = Patch::Json(call.parse::<JsonPatch>()?.patch.into());
    let patched = Object::converge(call, &collection, name, Intent::Patched(patch))?;
    let mut result = patched
        .result
        .ok_or_else(|| format!("Failed to retrieve requested object: {} does not exist", collection.describe(name)))?;
    if wait.wait {
        let watched = (target.api_version.as_str(), kind, namespace);
        let ready = wait.until(Until::Ready, call, &cluster, watched, &Selector::named(name))?;
        result = ready.and_then(|mut ready| ready.pop()).unwrap_or(result);
    }
    Ok(map! { "result" => target.without_hidden(&result) })
}
