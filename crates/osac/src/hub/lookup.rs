//! Following one OSAC resource's reference to another.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::yes;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Selector};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::keys::OSAC_API;

/// Gives `found`: the OSAC resource of this name, else the one whose label has this UUID.
#[derive(Deserialize, JsonSchema)]
pub struct Reference {
    kind: String,
    /// Default: any.
    namespace: Option<String>,
    name: Option<String>,
    uuid: Option<String>,
    /// If false, `found` is left undefined where there is none.
    #[serde(default = "yes")]
    required: bool,
}

pub fn resource_info(call: &ModuleCall<'_>) -> Result<Map> {
    let Reference { kind, namespace, name, uuid, required } = call.parse()?;
    let given = |text: Option<String>| text.map(|text| text.trim().to_owned()).filter(|text| !text.is_empty());
    let (found, lack) = match (given(name), given(uuid)) {
        (Some(name), _) => {
            let all = call.cluster()?.collection(OSAC_API, &kind, namespace.as_deref())?;
            (all.get(&name)?, format!("the {} does not exist", all.describe(&name)))
        }
        (None, Some(uuid)) => {
            (by_uuid(&call.cluster()?, &kind, namespace.as_deref(), &uuid)?, format!("no {kind} has the UUID {uuid}"))
        }
        (None, None) => (None, format!("the resource names no {kind}")),
    };
    if found.is_none() && required {
        Err(lack.into())
    } else {
        Ok(found.map(|found| map! { "found" => found }).unwrap_or_default())
    }
}

pub fn by_uuid(cluster: &Cluster, kind: &str, namespace: Option<&str>, uuid: &str) -> Result<Option<Value>> {
    let selector = Selector::label_is(&format!("osac.openshift.io/{}-uuid", kind.to_lowercase()), uuid.trim())?;
    let mut found =
        cluster.find(OSAC_API, kind, namespace)?.map(|all| all.list(&selector)).transpose()?.unwrap_or_default();
    if found.len() > 1 {
        return Err(format!("{} objects of the kind {kind} have the UUID {uuid}, not one", found.len()).into());
    }
    Ok(found.pop())
}
