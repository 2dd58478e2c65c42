//! An ExternalIPPool, as an IPAddressPool and its advertisement.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Selector};
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::service::{METALLB_API, METALLB_NAMESPACE, cluster_with_metallb, pool_of};
use crate::hub::objects::Objects;
use crate::keys::{MANAGED_BY_LABEL, MANAGER};
use crate::namesakes::{asks_for, may_go_on, rival_of};
use crate::owner::Owner;

/// Makes an ExternalIPPool's IPAddressPool and L2Advertisement, or removes them if no Service has one of its addresses.
#[derive(Deserialize, JsonSchema)]
pub struct Pool {
    #[serde(default)]
    state: Presence,
    /// As `kind/namespace/name`.
    owner: String,
    cidrs: Vec<String>,
    /// The cluster that has MetalLB. Empty: the hub.
    remote_kubeconfig: String,
    /// Seconds, for each wait.
    timeout: f64,
}

pub fn metallb_pool(call: &ModuleCall<'_>) -> Result<Map> {
    let Pool { state, owner, cidrs, remote_kubeconfig, timeout } = call.parse()?;
    let owner = Owner::parse(&owner);
    let cidrs: Vec<&str> = cidrs.iter().map(|cidr| cidr.trim()).collect();
    let are_networks = !cidrs.is_empty() && cidrs.iter().all(|cidr| cidr.parse::<IpNet>().is_ok());
    if state == Presence::Present && !are_networks {
        return Err(format!("spec.cidrs must be networks in CIDR form, not {}", Value::from(cidrs)).into());
    }
    let remote = cluster_with_metallb(call, &remote_kubeconfig)?;
    if !may_go_on(call, &owner, state, rival(call, &remote, &owner)?)? {
        return Ok(Map::new());
    }
    if state == Presence::Absent {
        check_empty(&remote, &owner.name)?;
    }
    let label = format!("osac.openshift.io/{}", owner.kind);
    let definitions = definitions(&owner.name, &label, cidrs);
    let owner_label = Some((label, owner.name));
    Objects { state, definitions, owner_label, prune: None, side_by_side: false, timeout }
        .bring_about(call, &remote)?;
    Ok(Map::new())
}

fn definitions(name: &str, label: &str, cidrs: Vec<&str>) -> Vec<Value> {
    let labels = map! { label => name, MANAGED_BY_LABEL => MANAGER };
    let object = |kind: &str, name: &str, spec: Map| {
        let metadata = map! { "namespace" => METALLB_NAMESPACE, "name" => name, "labels" => labels.clone() };
        map! { "apiVersion" => METALLB_API, "kind" => kind, "metadata" => metadata, "spec" => spec }.into()
    };
    vec![
        object("IPAddressPool", name, map! { "addresses" => cidrs, "autoAssign" => false, "avoidBuggyIPs" => true }),
        object("L2Advertisement", &format!("{name}-l2adv"), map! { "ipAddressPools" => vec![name] }),
    ]
}

fn check_empty(remote: &Cluster, pool: &str) -> Result<()> {
    let services = remote.collection("v1", "Service", None)?.list(&Selector::label_is(MANAGED_BY_LABEL, MANAGER)?)?;
    let Some(holder) = services.iter().find(|service| pool_of(service) == Some(pool)) else { return Ok(()) };
    let service = format!("{}/{}", holder["metadata"]["namespace"], holder["metadata"]["name"]);
    Err(format!("the Service {service} still holds an address of the pool. Delete its ExternalIP first").into())
}

/// The ranges of the IPAddressPool of this name. None if there is no such pool.
pub fn ranges_of(remote: &Cluster, name: &str) -> Result<Vec<String>> {
    let Some(pools) = remote.find(METALLB_API, "IPAddressPool", Some(METALLB_NAMESPACE))? else {
        return Ok(Vec::new());
    };
    let pool = pools.get(name)?.unwrap_or_default();
    Ok(pool["spec"]["addresses"].listed().iter().map(Value::to_string).collect())
}

/// The namesake whose CIDRs the IPAddressPool has.
pub fn rival(call: &ModuleCall<'_>, remote: &Cluster, pool: &Owner) -> Result<Option<Owner>> {
    let Some(first) = ranges_of(remote, &pool.name)?.iter().find_map(|range| parse_network(range)) else {
        return Ok(None);
    };
    rival_of(call, pool, |resource| asks_for(resource, first))
}
