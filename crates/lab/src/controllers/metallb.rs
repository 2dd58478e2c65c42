//! MetalLB's allocator: a Service gets the address that it is pinned to if it may share it or no other has it,
//! and one without a pin gets a free one. As in MetalLB, a pin reserves nothing: those without one may come first.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_clients::Result;
use rackwright_core::value::address::{first_free, host_numbers};
use rackwright_core::value::{Value, map};
use rackwright_osac::hub::metallb::{PIN, POOL, assigned};

use super::{Controllers, name_of};

fn may_share(one: &Value, other: &Value) -> bool {
    let key = |service: &Value| service["metadata"]["annotations"]["metallb.universe.tf/allow-shared-ip"].clone();
    let ports = |service: &Value| service["spec"]["ports"].listed().into_iter().map(|port| port["port"].clone());
    key(one).truthy() && key(one) == key(other) && ports(one).all(|own| ports(other).all(|port| port != own))
}

impl Controllers {
    pub(super) fn assign_addresses(&self) -> Result<()> {
        let own = self.given_names(&["ExternalIPPool", "PublicIPPool"]);
        let pools = if own.is_empty() {
            Vec::new()
        } else {
            self.hub.list("metallb.io/v1beta1", "IPAddressPool", Some("metallb-system"))?
        };
        for pool in pools.iter().filter(|pool| own.contains(&name_of(pool))) {
            let networks: Vec<IpNet> = pool["spec"]["addresses"]
                .listed()
                .iter()
                .filter_map(|network| network.to_string().parse().ok())
                .collect();
            let mut services = self.hub.list("v1", "Service", None)?;
            services.retain(|service| service["metadata"]["annotations"][POOL] == pool["metadata"]["name"]);
            services.sort_by_key(|service| service["metadata"]["annotations"][PIN].truthy());
            let mut taken: Vec<(IpAddr, &Value)> =
                services.iter().filter_map(|service| Some((assigned(service)?, service))).collect();
            for service in services.iter().filter(|service| assigned(service).is_none()) {
                let is_open = |pin: &IpAddr| {
                    taken.iter().all(|(address, holder)| address != pin || may_share(holder, service))
                        && networks.iter().any(|network| network.contains(pin))
                };
                let free = match service["metadata"]["annotations"][PIN].as_str() {
                    Some(pin) => pin.parse().ok().filter(is_open),
                    None => networks.iter().find_map(|network| {
                        first_free(*network, host_numbers(*network), taken.iter().map(|(address, _)| (*address).into()))
                    }),
                };
                if let Some(address) = free {
                    self.hub.set_status(
                        service,
                        map! { "loadBalancer" => map! { "ingress" => vec![map! { "ip" => address.to_string() }] } },
                    )?;
                    taken.push((address, service));
                }
            }
        }
        Ok(())
    }
}
