//! A guest's ingress, reached over the hub's service network: its public names may not exist yet.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Selector;
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::guest::kubeconfig_in;
use super::hosted::only;
use super::objects::Objects;

/// HyperShift makes it in each control plane's namespace.
const KUBECONFIG_SECRET: &str = "service-network-admin-kubeconfig";
const SERVICE_NAMESPACE: &str = "openshift-ingress";
const SERVICE: &str = "external-ingress";

/// Creates or repairs objects in a guest cluster, and waits until its Service `external-ingress` has `address`.
#[derive(Deserialize, JsonSchema)]
pub struct GuestIngress {
    /// The namespace of its control plane.
    control_plane: String,
    #[schemars(with = "String")]
    address: IpAddr,
    definitions: Vec<Value>,
    /// Seconds, for each object and for the address.
    timeout: f64,
}

pub fn guest_ingress(call: &ModuleCall<'_>) -> Result<Map> {
    let GuestIngress { control_plane, address, definitions, timeout } = call.parse()?;
    let hub = call.cluster()?;
    let secrets = hub.collection("v1", "Secret", Some(&control_plane))?;
    let secret = secrets.get(KUBECONFIG_SECRET)?.unwrap_or_default();
    let lack = || format!("the {} does not hold a kubeconfig yet", secrets.describe(KUBECONFIG_SECRET));
    let guest = hub.guest(&kubeconfig_in(&secret["data"]["kubeconfig"]).ok_or_else(lack)?)?;

    let objects =
        Objects { state: Default::default(), definitions, owner_label: None, prune: None, side_by_side: true, timeout };
    objects.bring_about(call, &guest)?;

    let has_the_address = |found: &[Value]| {
        let ingress = only(found)?["status"]["loadBalancer"]["ingress"].listed();
        let given: Vec<IpAddr> = ingress.iter().filter_map(|entry| entry["ip"].as_str()?.parse().ok()).collect();
        if given == [address] { Ok(()) } else { Err(format!("it has {given:?}")) }
    };
    let services = ("v1", "Service", Some(SERVICE_NAMESPACE));
    let outcome = guest.wait_for(services, &Selector::named(SERVICE), seconds(timeout), has_the_address)?;
    call.waiter().waited(&format!("the Service {SERVICE_NAMESPACE}/{SERVICE} to have {address}"), timeout, outcome)?;
    Ok(Map::new())
}
