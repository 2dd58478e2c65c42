//! What only a guest cluster can tell.

use std::collections::HashMap;
use std::net::IpAddr;

use rackwright_ansible::modules::Result;
use rackwright_clients::MOST_REQUESTS_AT_ONCE;
use rackwright_clients::kubernetes::Cluster;
use rackwright_core::runtime::{in_parallel, seconds, with_time_limit};
use rackwright_core::value::Value;

use super::hub::Hub;
use super::reach::Reach;
use super::resource::Resource;
use super::unread::Unreadable;
use crate::hub::guest::kubeconfig_in;
use crate::hub::metallb::{METALLB_API, METALLB_NAMESPACE, assigned};
use crate::namesakes::has_vips;

/// A guest that is down must not hold up the rest.
const PATIENCE_SECONDS: f64 = 10.0;

/// The ingress VIPs of the guests that were asked, by their order.
pub struct Guests(HashMap<String, Option<IpAddr>>);

impl Guests {
    pub fn read(reach: &Reach<'_>, hub: &Hub, is_wanted: impl Fn(&Resource) -> bool, unread: &Unreadable) -> Self {
        let orders = hub.all("ClusterOrder").iter().filter(|order| order.activity.is_none());
        let orders: Vec<&Resource> = orders.filter(|order| has_vips(&order.object) && is_wanted(order)).collect();
        let ask = |order: &&Resource| match reach.hub().and_then(|cluster| ingress_vip_in_guest(&cluster, hub, order)) {
            Ok(vip) => Some((order.reference(), vip)),
            Err(failure) => {
                unread.limit(&format!("the guest cluster of {}", order.reference()), failure.message);
                None
            }
        };
        Self(in_parallel(&orders, MOST_REQUESTS_AT_ONCE, ask).into_iter().flatten().collect())
    }

    /// `None` if the guest has not told. It may tell that it has none.
    pub fn ingress_vip_of(&self, order: &Resource) -> Option<Option<IpAddr>> {
        self.0.get(&order.reference()).copied()
    }
}

/// The address of the guest's ingress Service, or the one that its pool has for it. `None` without such a Service.
pub fn ingress_vip_in_guest(cluster: &Cluster, hub: &Hub, order: &Resource) -> Result<Option<IpAddr>> {
    with_time_limit(Some(seconds(PATIENCE_SECONDS)), || {
        let guest = guest_of(cluster, hub, order)?;
        let service = guest.collection("v1", "Service", Some("openshift-ingress"))?.get("external-ingress")?;
        let Some(service) = service else { return Ok(None) };
        if let Some(address) = assigned(&service) {
            return Ok(Some(address));
        }
        let pools = guest.collection(METALLB_API, "IPAddressPool", Some(METALLB_NAMESPACE))?;
        Ok(pools.get("ingress-ipaddresspool")?.as_ref().and_then(first_address_of))
    })
}

fn first_address_of(pool: &Value) -> Option<IpAddr> {
    let range = pool["spec"]["addresses"].as_list()?.first()?.as_str()?;
    range.split(['-', '/']).next()?.trim().parse().ok()
}

fn guest_of(cluster: &Cluster, hub: &Hub, order: &Resource) -> Result<Cluster> {
    let namespace = hub.working_namespace(order);
    let mut named = hub.hosted_clusters(order.name()).iter();
    let hosted = named.find(|hosted| hosted["metadata"]["namespace"].as_str() == Some(&namespace));
    let hosted = hosted.ok_or_else(|| format!("there is no HostedCluster {namespace}/{}", order.name()))?;
    let name = hosted["status"]["kubeconfig"]["name"].as_str().ok_or("its HostedCluster has no kubeconfig yet")?;
    let secret = cluster.collection("v1", "Secret", Some(&namespace))?.get(name)?.unwrap_or_default();
    let kubeconfig = kubeconfig_in(&secret["data"]["kubeconfig"]);
    let kubeconfig = kubeconfig.ok_or_else(|| format!("the Secret {namespace}/{name} does not hold a kubeconfig"))?;
    Ok(cluster.guest(&kubeconfig)?.impatient())
}
