//! Reading objects.

use rackwright_clients::kubernetes::Selector;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::access::ClusterAccess;
use super::readiness::{Until, Wait};
use super::target::Target;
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
    let info: Info = call.parse()?;
    let target: Target = call.parse()?;
    let wait: Wait = call.parse()?;
    let cluster = call.cluster()?;
    let kind = target.kind.as_deref().ok_or("missing required arguments: kind")?;
    let name = target.name.as_deref().filter(|name| !name.is_empty());
    let namespace = target.namespace.as_deref();
    let collection = match cluster.find(&target.api_version, kind, namespace)? {
        Some(collection) => collection,
        None if call.gate.is_dry_run() => cluster.collection(&target.api_version, kind, namespace)?,
        None => {
            let message = format!(
                "Failed to find API for resource with apiVersion \"{}\" and kind \"{kind}\"",
                target.api_version
            );
            return Ok(map! { "resources" => Vec::<Value>::new(), "api_found" => false, "msg" => message });
        }
    };
    let mut selector = name.map(Selector::named).unwrap_or_default();
    selector.labels = info.label_selectors;
    selector.fields.extend(info.field_selectors);
    let found = match name {
        _ if wait.wait => {
            wait.until(Until::Ready, call, &cluster, (&target.api_version, kind, namespace), &selector)?
        }
        // A user may be allowed to get an object but not to list its kind.
        Some(name) if collection.namespace.is_some() || !collection.kind.namespaced => {
            Some(collection.get(name)?.into_iter().collect())
        }
        _ => Some(collection.list(&selector)?),
    };
    let resources = match found {
        Some(found) => found.iter().map(|object| target.without_hidden(object)).collect(),
        None => Value::unknown(format!("{kind} {selector} being ready")),
    };
    Ok(map! { "resources" => resources, "api_found" => true })
}
