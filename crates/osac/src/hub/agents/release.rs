//! Giving Agents back.

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::agent::{AGENT_API, is_bound, order_of};
use crate::hub::ORDER_LABEL;

/// Gives Agents back to the free ones, unless another cluster has them by now.
#[derive(Deserialize, JsonSchema)]
pub struct Release {
    cluster: String,
    namespace: String,
    names: Vec<String>,
}

pub fn release_agents(call: &ModuleCall<'_>) -> Result<Map> {
    let Release { cluster, namespace, names } = call.parse()?;
    for name in names {
        let agents = call.cluster()?.collection(AGENT_API, "Agent", Some(&namespace))?;
        let cluster = cluster.clone();
        Object::revise(call, &agents, &name, move |agent| Ok(releasing_patch(agent, &cluster)))?;
    }
    Ok(Map::new())
}

fn releasing_patch(agent: &Value, cluster: &str) -> Map {
    let order = order_of(agent);
    if !order.is_empty() && order != cluster {
        return Map::new();
    }
    // Only a dry run finds it still bound, and cannot tell whether HyperShift will take its label off.
    let machine = if is_bound(agent) { Value::unknown("HyperShift letting go of the Agent") } else { Value::Null };
    let labels = map! { ORDER_LABEL => Value::Null, "agentMachineRef" => machine };
    map! { "metadata" => map! { "labels" => labels } }
}
