//! The VIP annotations of a ClusterOrder.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::objects::with_metadata;
use rackwright_clients::kubernetes::{Collection, Patch};
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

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

struct Annotations {
    orders: Collection,
    name: String,
    wanted: Map,
}

pub fn cluster_vips(call: &ModuleCall<'_>) -> Result<Map> {
    let vips: Vips = call.parse()?;
    let mut wanted = Map::new();
    for (role, label, given) in [("api", "API", &vips.api), ("ingress", "ingress", &vips.ingress)] {
        let key = format!("osac.openshift.io/{role}-endpoint");
        match given.as_ref().filter(|given| !given.to_string().trim().is_empty()) {
            Some(unknown @ Value::Gap(_)) => wanted.set(&key, unknown),
            Some(given) => match (given.to_string().trim().parse::<IpAddr>(), &vips.ipv4_only_for) {
                (Err(_), _) => return Err(format!("the {label} VIP {given:?} is not an IP address").into()),
                (Ok(address @ IpAddr::V6(_)), Some(backend)) => {
                    return Err(format!("the {label} VIP {address} is IPv6, and {backend} can only use IPv4").into());
                }
                (Ok(address), _) => wanted.set(&key, address.to_string()),
            },
            None if vips.check_only => {}
            None => {
                call.journal.warn(format!("the {label} VIP of {} is not known, so {key} is left as it is", vips.name))
            }
        }
    }
    if vips.check_only {
        return Ok(Map::new());
    }
    let orders = call.cluster()?.collection(super::OSAC_API, "ClusterOrder", Some(&vips.namespace))?;
    converge(call, &Annotations { orders, name: vips.name, wanted }).map(|_| Map::new())
}

impl Resource for Annotations {
    type State = Value;
    type Step = ();

    fn observe(&self) -> Result<Value> {
        let order = self
            .orders
            .get(&self.name)?
            .ok_or_else(|| format!("{} does not exist", self.orders.describe(&self.name)))?;
        Ok(order["metadata"]["annotations"].clone())
    }

    fn diff(&self, now: &Value) -> Result<Vec<(Change, ())>> {
        let before =
            self.wanted.keys().filter_map(|key| Some((key.clone(), now.as_map()?.get(key)?.clone()))).collect();
        let [before, after] =
            [before, self.wanted.clone()].map(|annotations: Map| with_metadata(map! { "annotations" => annotations }));
        let change = Change::between(
            "ClusterOrder",
            &self.orders.qualified(&self.name),
            self.orders.server_url(),
            before,
            after,
        );
        Ok(change.map(|change| (change, ())).into_iter().collect())
    }

    fn apply(&self, permit: &Permit, (): &()) -> Result<()> {
        self.orders.patch(
            permit,
            &self.name,
            &Patch::Merge(with_metadata(map! { "annotations" => self.wanted.clone() })),
        )?;
        Ok(())
    }
}
