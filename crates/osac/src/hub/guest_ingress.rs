//! A guest's ingress, reached over the hub's service network: its public names may not exist yet.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{Failure, ModuleCall, Result};
use rackwright_clients::kubernetes::Selector;
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::guest::kubeconfig_in;
use super::hosted::only;
use super::objects::Objects;

/// HyperShift makes it in each control plane's namespace.
const KUBECONFIG_SECRET: &str = "service-network-admin-kubeconfig";
const SHORT_URL: &str = "https://kube-apiserver";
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
    let lack = || Failure::for_now(format!("the {} holds no kubeconfig yet", secrets.describe(KUBECONFIG_SECRET)));
    let kubeconfig = kubeconfig_in(&secret["data"]["kubeconfig"]).ok_or_else(lack)?;
    let guest = hub.guest(&for_other_namespaces(&kubeconfig, &control_plane))?;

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

/// The kubeconfig names the API server's Service without its namespace, which resolves only in that namespace.
fn for_other_namespaces(kubeconfig: &Value, namespace: &str) -> Value {
    let qualified = |entry: &Value| {
        let rest = entry["cluster"]["server"].as_str().and_then(|server| server.strip_prefix(SHORT_URL));
        let Some(rest) = rest.filter(|rest| rest.is_empty() || rest.starts_with([':', '/'])) else {
            return entry.clone();
        };
        let cluster = map! { "server" => format!("{SHORT_URL}.{namespace}.svc{rest}") };
        merge_patch(entry, &map! { "cluster" => cluster }.into())
    };
    let clusters: Value = kubeconfig["clusters"].listed().iter().map(qualified).collect();
    merge_patch(kubeconfig, &map! { "clusters" => clusters }.into())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_bare_service_name_gets_a_namespace() {
        let server = |given: &str| {
            let kubeconfig = json!({"clusters": [{"name": "cluster", "cluster": {"server": given}}]}).into();
            for_other_namespaces(&kubeconfig, "plane")["clusters"].listed()[0]["cluster"]["server"].to_string()
        };
        assert_eq!(server("https://kube-apiserver:6443"), "https://kube-apiserver.plane.svc:6443");
        assert_eq!(server("https://kube-apiserver.other.svc:6443"), "https://kube-apiserver.other.svc:6443");
    }
}
