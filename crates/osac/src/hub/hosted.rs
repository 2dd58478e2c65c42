//! What a hosted cluster reports: its API address, and its readiness.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::{ClusterAccess, condition_status};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Credentials, Selector, Waited};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

pub const HYPERSHIFT_API: &str = "hypershift.openshift.io/v1beta1";
pub const CLUSTER_OPERATORS: (&str, &str, Option<&str>) = ("config.openshift.io/v1", "ClusterOperator", None);

pub fn only(objects: &[Value]) -> Waited<&Value> {
    objects.first().ok_or_else(|| "it does not exist".into())
}

/// Waits for the Service `kube-apiserver` to have a load-balancer address. Gives `address` and `port`.
#[derive(Deserialize, JsonSchema)]
pub struct ApiEndpoint {
    /// The control plane's namespace.
    namespace: String,
    /// Seconds.
    timeout: f64,
}

pub fn api_endpoint(call: &ModuleCall<'_>) -> Result<Map> {
    let ApiEndpoint { namespace, timeout } = call.parse()?;
    let what = format!("the Service {namespace}/kube-apiserver");
    let outcome = call.cluster()?.wait_for(
        ("v1", "Service", Some(&namespace)),
        &Selector::named("kube-apiserver"),
        seconds(timeout),
        |found| {
            let service = only(found)?;
            let ingress = service["status"]["loadBalancer"]["ingress"].listed();
            if ingress.is_empty() {
                Err("it has no load-balancer address".into())
            } else {
                Ok((ingress, service["spec"]["ports"].listed()))
            }
        },
    )?;
    let Some((ingress, ports)) = call.waiter().waited(&what, timeout, outcome)? else {
        return Ok(map! { "address" => Value::unknown(&what), "port" => Value::unknown(&what) });
    };
    let by_name = || {
        format!(
            "{what} has the host name {} and no IP address; NAT rules and VIP annotations need an address",
            ingress[0]["hostname"]
        )
    };
    let address = ingress.iter().find_map(|entry| entry["ip"].as_str()).ok_or_else(by_name)?;
    let address: IpAddr =
        address.parse().map_err(|_| format!("{address:?}, the address of {what}, is not an IP address"))?;
    Ok(
        map! { "address" => address.to_string(), "port" => &ports.first().ok_or_else(|| format!("{what} has no port"))?["port"] },
    )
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
    let outcome = guest.wait_for(CLUSTER_OPERATORS, &Selector::default(), seconds(timeout), |found| {
        let unavailable: Vec<_> = found
            .iter()
            .filter(|operator| condition_status(operator, "Available", "True", None).is_err())
            .map(|operator| operator["metadata"]["name"].to_string())
            .collect();
        only(found).and_then(|_| {
            if unavailable.is_empty() { Ok(()) } else { Err(format!("{} are not", unavailable.join(", "))) }
        })
    })?;
    call.waiter().waited("the ClusterOperators to be Available", timeout, outcome)?;
    // The arguments' credentials are the guest's.
    let hub = Cluster::connect(&Credentials::default(), &call.environment(), &call.gate, call.rehearsal.clone())?;
    let pools = hub
        .collection(HYPERSHIFT_API, "NodePool", Some(&namespace))?
        .list(&Selector::label_is(super::ORDER_LABEL, &name)?)?;
    let by_class: Map = pools
        .iter()
        .map(|pool| {
            (
                pool["metadata"]["labels"][super::agents::CLASS_LABEL].clone(),
                pool["status"]["replicas"].as_int().unwrap_or(0).into(),
            )
        })
        .collect();
    Ok(map! { "ready_nodes" => ready.map_or_else(later, Value::from), "nodes_by_class" => by_class })
}
