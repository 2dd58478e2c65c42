//! JSON patches.

use rackwright_clients::kubernetes::{Patch, Selector};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::readiness::Wait;
use super::{Intent, Object, Target};
use crate::modules::kubernetes::ClusterAccess;
use crate::modules::{ModuleCall, Result};

/// Applies a JSON patch (RFC 6902) to an object.
#[derive(Deserialize, JsonSchema)]
pub struct JsonPatch {
    patch: Vec<Value>,
}

pub fn json_patch(call: &ModuleCall<'_>) -> Result<Map> {
    let (target, wait, cluster): (Target, Wait, _) = (call.parse()?, call.parse()?, call.cluster()?);
    let (kind, name) =
        target.kind.as_deref().zip(target.name.as_deref()).ok_or("missing required arguments: kind, name")?;
    let collection = cluster.collection(&target.api_version, kind, target.namespace.as_deref())?;
    let patched = Object::converge(
        call,
        &collection,
        name,
        Intent::Patched(Patch::Json(call.parse::<JsonPatch>()?.patch.into())),
    )?;
    let mut result = patched
        .result
        .ok_or_else(|| format!("Failed to retrieve requested object: {} does not exist", collection.describe(name)))?;
    if wait.wait {
        let ready = wait.until_settled(
            call,
            &cluster,
            (&target.api_version, kind, target.namespace.as_deref()),
            &Selector::named(name),
            false,
        )?;
        result = ready.and_then(|mut ready| ready.pop()).unwrap_or(result);
    }
    Ok(map! { "result" => target.without_hidden(&result) })
}
