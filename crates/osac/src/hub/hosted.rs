//! What a hosted cluster reports of its readiness.

use rackwright_ansible::modules::kubernetes::{ClusterAccess, condition_status};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Credentials, Selector, Waited};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::agents::{CLASS_LABEL, INSTANCE_TYPE_LABEL};
use crate::keys::ORDER_LABEL;

pub const HYPERSHIFT_API: &str = "hypershift.openshift.io/v1beta1";
pub const CLUSTER_OPERATORS: (&str, &str, Option<&str>) = ("config.openshift.io/v1", "ClusterOperator", None);

pub fn only(objects: &[Value]) -> Waited<&Value> {
    objects.first().ok_or_else(|| "it does not exist".into())
}

/// Waits until a guest cluster's nodes are Ready and its operators Available. Gives `ready_nodes`, and `nodes_by_class`
/// as the NodePools report them.
#[derive(Deserialize, JsonSchema)]
pub struct Readiness {
    name: String,
    namespace: String,
    nodes: usize,
    /// Seconds, for each wait.
    timeout: f64,
}

pub fn cluster_readiness(call: &ModuleCall<'_>) -> Result<Map> {
    let Readiness { name, namespace, nodes, timeout } = call.parse()?;
    let later = || Value::unknown(format!("the nodes of the cluster {name}"));
    let Some(guest) = call.guest()? else { return Ok(map! { "ready_nodes" => later(), "nodes_by_class" => later() }) };
    let outcome = guest.wait_for(("v1", "Node", None), &Selector::default(), seconds(timeout), |found| {
        let ready = found.iter().filter(|node| condition_status(node, "Ready", "True", None).is_ok()).count();
        if ready < nodes { Err(format!("{ready} are")) } else { Ok(ready) }
    })?;
    let ready = call.waiter().waited(&format!("{nodes} nodes to be Ready"), timeout, outcome)?;
    let outcome = guest.wait_for(CLUSTER_OPERATORS, &Selector::default(), seconds(timeout), are_all_available)?;
    call.waiter().waited("the ClusterOperators to be Available", timeout, outcome)?;
    let by_class = nodes_by_class(call, &namespace, &name)?;
    Ok(map! { "ready_nodes" => ready.map_or_else(later, Value::from), "nodes_by_class" => by_class })
}

fn are_all_available(operators: &[Value]) -> Waited<()> {
    only(operators)?;
    let unavailable =
        operators.iter().filter(|operator| condition_status(operator, "Available", "True", None).is_err());
    let names: Vec<String> = unavailable.map(|operator| operator["metadata"]["name"].to_string()).collect();
    if names.is_empty() { Ok(()) } else { Err(format!("{} are not", names.join(", "))) }
}

fn nodes_by_class(call: &ModuleCall<'_>, namespace: &str, cluster: &str) -> Result<Map> {
    // The arguments' credentials are the guest's.
    let hub = Cluster::connect(&Credentials::default(), &call.environment(), &call.gate, call.rehearsal.clone())?;
    let pools = hub.collection(HYPERSHIFT_API, "NodePool", Some(namespace))?;
    let mut by_class = Map::new();
    for pool in pools.list(&Selector::label_is(ORDER_LABEL, cluster)?)? {
        let labels = &pool["metadata"]["labels"];
        let class = labels.get(CLASS_LABEL).unwrap_or(&labels[INSTANCE_TYPE_LABEL]);
        let earlier = by_class.get(class).and_then(Value::as_int).unwrap_or(0);
        by_class.insert(class.clone(), (earlier + pool["status"]["replicas"].as_int().unwrap_or(0)).into());
    }
    Ok(by_class)
}
