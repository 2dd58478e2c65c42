//! Which Agent an instance has booted into, and so which instances can go. Nothing here sends a request.

use rackwright_clients::kubernetes::Waited;
use rackwright_clients::nico::is_leaving;
use rackwright_core::value::Value;

use crate::hub::{NodeRequest, agents};

pub const INSTANCE_LABEL: &str = "nico-instance-id";

pub fn agent_of<'a>(instance: &Value, agents: &'a [Value]) -> Option<&'a Value> {
    if let Some(labelled) = agents.iter().find(|agent| *instance_id_of(agent) == instance["id"]) {
        return Some(labelled);
    }
    let own = mac_addresses(&instance["interfaces"]);
    let shares_an_address = |agent: &Value| {
        mac_addresses(&agent["status"]["inventory"]["interfaces"]).iter().any(|address| own.contains(address))
    };
    // A machine keeps its address, so an Agent that is labelled for another instance is from its earlier life.
    agents.iter().find(|agent| instance_id_of(agent).is_null() && shares_an_address(agent))
}

pub fn instance_id_of(agent: &Value) -> &Value {
    &agent["metadata"]["labels"][INSTANCE_LABEL]
}

pub fn has_mac_address(instance: &Value) -> bool {
    instance["interfaces"].listed().iter().any(|interface| interface["macAddress"].truthy())
}

fn mac_addresses(interfaces: &Value) -> Vec<String> {
    let interfaces = interfaces.listed();
    interfaces.iter().filter_map(|interface| interface["macAddress"].as_str()).map(str::to_lowercase).collect()
}

/// The instances to delete, if enough are free. Of a class that is not asked for, all go.
pub fn surplus(instances: &[Value], agents: &[Value], requests: &[NodeRequest]) -> Waited<Vec<Value>> {
    let is_bound = |instance: &Value| agent_of(instance, agents).is_some_and(agents::is_bound);
    // One inventory that misses a working machine also gives Error, and the next takes it back.
    let is_spent = |instance: &&Value| {
        is_leaving(instance) || (instance["status"].as_str() == Some("Error") && !is_bound(instance))
    };
    let (spent, working): (Vec<_>, Vec<_>) = instances.iter().partition(is_spent);
    let working = working.into_iter().map(|instance| (instance["labels"]["resource_class"].to_string(), instance));
    let mut leaving: Vec<Value> = spent.into_iter().cloned().collect();
    leaving.extend(agents::surplus(working, requests, is_bound)?.into_iter().cloned());
    Ok(leaving)
}
