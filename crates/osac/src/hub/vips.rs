//! A cluster's VIPs, from the Service of its API server to the annotations of its ClusterOrder.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::objects::with_metadata;
use rackwright_clients::kubernetes::{Collection, Patch, Selector};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::hosted::only;
use crate::backend::Backend;
use crate::keys::{API_ENDPOINT, INGRESS_ENDPOINT, OSAC_API};

/// Waits for the Service `kube-apiserver` to have a load-balancer address. Gives `address` and `port`.
#[derive(Deserialize, JsonSchema)]
pub struct ApiEndpoint {
    /// The control plane's namespace.
    namespace: String,
    /// Seconds.
    timeout: f64,
    /// As `NETWORK_STEPS_COLLECTION`. An address that it cannot use is refused.
    backend: Option<String>,
}

pub fn api_endpoint(call: &ModuleCall<'_>) -> Result<Map> {
    let ApiEndpoint { namespace, timeout, backend } = call.parse()?;
    let what = format!("the Service {namespace}/kube-apiserver");
    let has_an_address = |found: &[Value]| {
        let service = only(found)?;
        if ingress_of(service).is_empty() { Err("it has no load-balancer address".into()) } else { Ok(service.clone()) }
    };
    let services = ("v1", "Service", Some(namespace.as_str()));
    let named = Selector::named("kube-apiserver");
    let outcome = call.cluster()?.wait_for(services, &named, seconds(timeout), has_an_address)?;
    let Some(service) = call.waiter().waited(&what, timeout, outcome)? else {
        return Ok(map! { "address" => Value::unknown(&what), "port" => Value::unknown(&what) });
    };
    let address = Value::from(address_of(&service, &what)?.to_string());
    let ipv4_only_for = backend.and_then(|backend| Backend::named(&backend).ipv4_only_part());
    checked_vip("API", Some(&address), ipv4_only_for)?;
    let ports = service["spec"]["ports"].listed();
    let first = ports.first().ok_or_else(|| format!("{what} has no port"))?;
    Ok(map! { "address" => address, "port" => &first["port"] })
}

fn ingress_of(service: &Value) -> Vec<Value> {
    service["status"]["loadBalancer"]["ingress"].listed()
}

fn address_of(service: &Value, what: &str) -> Result<IpAddr> {
    let ingress = ingress_of(service);
    let Some(text) = ingress.iter().find_map(|entry| entry["ip"].as_str()) else {
        let name = Value::from(ingress.first().map(|entry| &entry["hostname"]));
        let why = "NAT rules and VIP annotations need an address";
        return Err(format!("{what} has the host name {name} and no IP address; {why}").into());
    };
    Ok(text.parse().map_err(|_| format!("{text:?}, the address of {what}, is not an IP address"))?)
}

/// The VIP in its usual spelling, or as unknown as it was given. `None` if it is blank.
pub fn checked_vip(label: &str, given: Option<&Value>, ipv4_only_for: Option<&str>) -> Result<Option<Value>> {
    let Some(given) = given.filter(|given| !given.to_string().trim().is_empty()) else { return Ok(None) };
    if given.as_gap().is_some() {
        return Ok(Some(given.clone()));
    }
    let parsed = given.to_string().trim().parse::<IpAddr>();
    let address = parsed.map_err(|_| format!("the {label} VIP {given:?} is not an IP address"))?;
    if let Some(backend) = ipv4_only_for.filter(|_| address.is_ipv6()) {
        return Err(format!("the {label} VIP {address} is IPv6, and {backend} can only use IPv4").into());
    }
    Ok(Some(address.to_string().into()))
}

/// Writes a ClusterOrder's API and ingress VIPs as annotations, in one patch. A VIP that is missing is a warning.
#[derive(Deserialize, JsonSchema)]
pub struct Vips {
    name: String,
    namespace: String,
    api: Option<Value>,
    ingress: Option<Value>,
    /// Only check the values.
    #[serde(default)]
    check_only: bool,
    /// The backend to name in an error if a VIP is IPv6.
    ipv4_only_for: Option<String>,
}

pub fn cluster_vips(call: &ModuleCall<'_>) -> Result<Map> {
    let vips: Vips = call.parse()?;
    let mut wanted = Map::new();
    for (key, label, given) in [(API_ENDPOINT, "API", &vips.api), (INGRESS_ENDPOINT, "ingress", &vips.ingress)] {
        match checked_vip(label, given.as_ref(), vips.ipv4_only_for.as_deref())? {
            Some(vip) => wanted.set(key, vip),
            None if vips.check_only => {}
            None => {
                call.journal.warn(format!("the {label} VIP of {} is not known, so {key} is left as it is", vips.name))
            }
        }
    }
    if !vips.check_only {
        let orders = call.cluster()?.collection(OSAC_API, "ClusterOrder", Some(&vips.namespace))?;
        converge(call, &Annotations { orders, name: vips.name, wanted })?;
    }
    Ok(Map::new())
}

struct Annotations {
    orders: Collection,
    name: String,
    wanted: Map,
}

fn annotated(annotations: Map) -> Value {
    with_metadata(map! { "annotations" => annotations })
}

impl Resource for Annotations {
    /// Those of the order's annotations that we write.
    type State = Map;
    type Step = ();

    fn observe(&self) -> Result<Map> {
        let order = self.orders.get(&self.name)?;
        let order = order.ok_or_else(|| format!("{} does not exist", self.orders.describe(&self.name)))?;
        let mut annotations = order["metadata"]["annotations"].as_map().cloned().unwrap_or_default();
        annotations.retain(|key, _| self.wanted.contains_key(key));
        Ok(annotations)
    }

    fn diff(&self, now: &Map) -> Result<Vec<(Change, ())>> {
        let name = self.orders.qualified(&self.name);
        let place = self.orders.server_url();
        let change =
            Change::between("ClusterOrder", &name, place, annotated(now.clone()), annotated(self.wanted.clone()));
        Ok(change.into_iter().map(|change| (change, ())).collect())
    }

    fn apply(&self, permit: &Permit, (): &()) -> Result<()> {
        let stored = self.orders.patch(permit, &self.name, &Patch::Merge(annotated(self.wanted.clone())))?;
        // A webhook may have changed what was sent.
        let is_lost = |(key, vip): &(&Value, &Value)| stored["metadata"]["annotations"][&key.to_string()] != **vip;
        match self.wanted.iter().find(is_lost) {
            Some((key, _)) => {
                Err(format!("{} did not keep the annotation {key}", self.orders.describe(&self.name)).into())
            }
            None => Ok(()),
        }
    }

    fn needs_reading_back(&self) -> bool {
        false
    }
}
