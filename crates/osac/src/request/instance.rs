//! What a BareMetalInstance asks of the fabric.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Cluster;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::network_attachment;
use super::resource::{Expected, request_info};
use crate::contract::Task;
use crate::hub::by_uuid;
use crate::names;

/// Gives an instance's `server`, and for each of its `attachments` the `port`, `mac`, `subnet_ref` and `subnet`.
/// For a task, it gives them from that, and `isolate`.
#[derive(Deserialize, JsonSchema)]
pub struct Instance {
    /// With `absent`, a Subnet may be gone.
    #[serde(default)]
    state: Presence,
    /// By `subnetRef`.
    #[serde(default)]
    macs: Value,
}

pub fn instance_info(call: &ModuleCall<'_>) -> Result<Map> {
    let instance: Instance = call.parse()?;
    let Expected { resource, job, .. } = call.parse()?;
    if let Some(task) = Task::of(&job)? {
        return network_attachment::host_of(&task);
    }
    request_info(call)?;
    let entries = &resource["spec"]["networkAttachments"];
    if !entries.is_null() && entries.as_list().is_none() {
        return Err("spec.networkAttachments is not a list".into());
    }
    let server = server_of(&resource);
    // An instance that is deleted before it got a host has no port to give back.
    if !entries.truthy() || (server.is_empty() && instance.state == Presence::Absent) {
        return Ok(map! { "server" => server, "attachments" => Vec::<Value>::new() });
    }
    if server.is_empty() {
        return Err("the BareMetalInstance names no host in spec.externalHostName or spec.externalHostID".into());
    }
    let hub = call.cluster()?;
    let mut attachments = Vec::new();
    for (index, entry) in entries.listed().iter().enumerate() {
        let reference = trimmed(&entry["subnetRef"]);
        if reference.is_empty() {
            return Err(format!("spec.networkAttachments[{index}] has no subnetRef").into());
        }
        attachments.push(map! {
            "port" => trimmed(&entry["interface"]),
            "mac" => trimmed(&instance.macs[reference]).to_lowercase(),
            "subnet_ref" => &entry["subnetRef"],
            "subnet" => instance.segment(&hub, reference)?,
        });
    }
    Ok(map! { "server" => server, "attachments" => attachments })
}

fn trimmed(value: &Value) -> &str {
    value.as_str().unwrap_or_default().trim()
}

/// What a resource's object may be called in Netris: by its id once a later operator has made it, else by its name.
fn names_of(resource: Option<&Value>, kind: &str, id: &str) -> Vec<String> {
    let own = resource.and_then(|resource| resource["metadata"]["name"].as_str());
    [names::of(kind, id)].into_iter().chain(own.map(str::to_owned)).collect()
}

/// The inventory puts a namespace before the name.
fn server_of(instance: &Value) -> &str {
    let given = ["externalHostName", "externalHostID"].map(|field| trimmed(&instance["spec"][field]));
    let host = given.into_iter().find(|host| !host.is_empty()).unwrap_or_default();
    host.rsplit('/').next().unwrap_or_default()
}

impl Instance {
    fn segment(&self, hub: &Cluster, id: &str) -> Result<Map> {
        let found = by_uuid(hub, "Subnet", None, id)?;
        let names = names_of(found.as_ref(), "Subnet", id);
        let Some(subnet) = found else {
            return match self.state {
                Presence::Present => Err(format!("no Subnet has the UUID {id}").into()),
                Presence::Absent => Ok(map! { "names" => names }),
            };
        };
        let network_id = trimmed(&subnet["spec"]["virtualNetwork"]);
        let network = by_uuid(hub, "VirtualNetwork", subnet["metadata"]["namespace"].as_str(), network_id)?;
        let network_names = network.map(|network| names_of(Some(&network), "VirtualNetwork", network_id));
        Ok(map! {
            "names" => names,
            "network_names" => network_names.unwrap_or_default(),
            "cidr" => subnet["spec"].get("ipv4Cidr").filter(|cidr| cidr.truthy()),
        })
    }
}
