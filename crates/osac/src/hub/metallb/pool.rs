//! An ExternalIPPool, as an IPAddressPool and its advertisement.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{Mode, ModuleCall, Result};
use rackwright_clients::kubernetes::objects::with_metadata;
use rackwright_clients::kubernetes::{Cluster, Patch, Selector};
use rackwright_core::runtime;
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::service::{METALLB_API, METALLB_NAMESPACE, cluster_with_metallb, pool_of};
use crate::hub::objects::Objects;
use crate::keys::{MANAGED_BY_LABEL, MANAGER};
use crate::namesakes::{Namesakes, asks_for, may_go_on};
use crate::owner::Owner;

const NAMESPACE_ANNOTATION: &str = "rackwright.osac.openshift.io/namespace";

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
    let owner_label = Some((label, owner.name.clone()));
    Objects { state, definitions, owner_label, prune: None, side_by_side: false, timeout }
        .bring_about(call, &remote)?;
    if state == Presence::Present && call.mode == Mode::Apply {
        note_namespace(call, &remote, &owner)?;
    }
    Ok(Map::new())
}

/// Like a claim's migration, this is no change that a plan lists.
fn note_namespace(call: &ModuleCall<'_>, remote: &Cluster, pool: &Owner) -> Result<()> {
    let pools = remote.collection(METALLB_API, "IPAddressPool", Some(METALLB_NAMESPACE))?;
    let Some(namespace) = &pool.namespace else { return Ok(()) };
    let patch = Patch::Merge(with_metadata(map! { "annotations" => map! { NAMESPACE_ANNOTATION => namespace } }));
    let mut pauses = call.gate.pauses();
    while noted_namespace(&pools.get(&pool.name)?.unwrap_or_default()).is_none() {
        match pools.patch(&call.gate.permit_upkeep(), &pool.name, &patch) {
            Ok(_) => break,
            Err(error) if error.fault.may_pass() => runtime::sleep(pauses.next().ok_or(error)?)?,
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

pub fn noted_namespace(pool: &Value) -> Option<&str> {
    pool["metadata"]["annotations"][NAMESPACE_ANNOTATION].as_str()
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

/// Null if there is no such IPAddressPool.
fn live(remote: &Cluster, name: &str) -> Result<Value> {
    let pools = remote.find(METALLB_API, "IPAddressPool", Some(METALLB_NAMESPACE))?;
    Ok(pools.map(|pools| pools.get(name)).transpose()?.flatten().into())
}

pub fn ranges_of(remote: &Cluster, name: &str) -> Result<Vec<String>> {
    Ok(live(remote, name)?["spec"]["addresses"].listed().iter().map(Value::to_string).collect())
}

/// The namesake that the IPAddressPool is noted for, or else whose CIDRs it has.
pub fn rival(call: &ModuleCall<'_>, remote: &Cluster, pool: &Owner) -> Result<Option<Owner>> {
    let live = live(remote, &pool.name)?;
    if live.is_null() || noted_namespace(&live).is_some() {
        return Ok(pool.namesake_in(noted_namespace(&live)));
    }
    let ranges = live["spec"]["addresses"].listed();
    let fits = |resource: &Value| {
        ranges.iter().all(|range| parse_network(&range.to_string()).is_some_and(|range| asks_for(resource, range)))
    };
    Ok(pool.namesake_in(Namesakes::of(call, pool)?.likeliest(fits)))
}
