//! Reading objects.

use rackwright_clients::kubernetes::Selector;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Target;
use super::readiness::Wait;
use crate::modules::kubernetes::ClusterAccess;
use crate::modules::{ModuleCall, Result};

/// Lists Kubernetes objects.
#[derive(Deserialize, JsonSchema)]
pub struct Info {
    #[serde(default)]
    label_selectors: Vec<String>,
    #[serde(default)]
    field_selectors: Vec<String>,
}

pub fn info(call: &ModuleCall<'_>) -> Result<Map> {
    let (info, target, wait, cluster): (Info, Target, Wait, _) =
        (call.parse()?, call.parse()?, call.parse()?, call.cluster()?);
    let (kind, name) = (
        target.kind.as_deref().ok_or("missing required arguments: kind")?,
        target.name.as_deref().filter(|name| !name.is_empty()),
    );
    let namespace = target.namespace.as_deref();
    let collection = match cluster.find(&target.api_version, kind, namespace)? {
        Some(collection) => collection,
        None if call.gate.is_dry_run() => cluster.collection(&target.api_version, kind, namespace)?,
        None => {
            let message = format!(
                "Failed to find API for resource with apiVersion \"{}\" and kind \"{kind}\"",
                target.api_version
            );
            return Ok(map! { "resources" => Value::Null.listed(), "api_found" => false, "msg" => message });
        }
    };
    let selector = Selector {
        labels: info.label_selectors,
        fields: [name.map(Selector::named).unwrap_or_default().fields, info.field_selectors].concat(),
    };
    let found = match name {
        _ if wait.wait => {
            wait.until_settled(call, &cluster, (&target.api_version, kind, namespace), &selector, false)?
        }
        // A user may be allowed to get an object but not to list its kind.
        Some(name) if collection.namespace.is_some() || !collection.kind.namespaced => {
            Some(collection.get(name)?.into_iter().collect())
        }
        _ => Some(collection.list(&selector)?),
    };
    let resources = found.map_or_else(
        || Value::unknown(format!("{kind} {selector} being ready")),
        |found| found.iter().map(|object| target.without_hidden(object)).collect(),
    );
    Ok(map! { "resources" => resources, "api_found" => true })
}
