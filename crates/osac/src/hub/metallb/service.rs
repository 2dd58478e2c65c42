//! What a Service tells of its address, and where MetalLB is.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Cluster;
use rackwright_core::value::Value;

pub const METALLB_API: &str = "metallb.io/v1beta1";
/// Also that of the parking Services.
pub const METALLB_NAMESPACE: &str = "metallb-system";
pub const POOL: &str = "metallb.universe.tf/address-pool";
pub const PIN: &str = "metallb.universe.tf/loadBalancerIPs";
/// Services with the same value may have one address, if their ports differ.
pub const SHARING_KEY: &str = "metallb.universe.tf/allow-shared-ip";

/// The cluster of this kubeconfig. Empty: the hub.
pub fn cluster_with_metallb(call: &ModuleCall<'_>, kubeconfig: &str) -> Result<Cluster> {
    match kubeconfig.trim() {
        "" => call.cluster(),
        path => Ok(Cluster::apart(&path.into(), &call.gate, call.rehearsal.clone())?),
    }
}

pub fn assigned(service: &Value) -> Option<IpAddr> {
    service["status"]["loadBalancer"]["ingress"].as_list()?.first()?["ip"].as_str()?.parse().ok()
}

/// The address that it has, or else asks for.
pub fn held_by(service: &Value) -> Option<IpAddr> {
    let annotations = &service["metadata"]["annotations"];
    let pin = annotations.get(PIN).or(annotations.get("metallb.io/loadBalancerIPs"));
    assigned(service).or_else(|| pin?.as_str()?.trim().parse().ok())
}

pub fn pool_of(service: &Value) -> Option<&str> {
    service["metadata"]["annotations"][POOL].as_str()
}
