//! MetalLB's allocator: a Service gets the address that it is pinned to if it may share it or no other has it,
//! and one without a pin gets a free one. As in MetalLB, a pin reserves nothing: those without one may come first.

use std::collections::HashSet;
use std::io;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::client::Client;
use super::hub::Hub;
use super::objects::name_of;
use crate::json::ValueExt;

const POOL: &str = "metallb.universe.tf/address-pool";
const PIN: &str = "metallb.universe.tf/loadBalancerIPs";
const SHARING_KEY: &str = "metallb.universe.tf/allow-shared-ip";

pub fn assign_addresses(hub: &Hub) -> io::Result<()> {
    if hub.own_pools.is_empty() {
        return Ok(());
    }
    for pool in hub.client.list("metallb.io/v1beta1", "IPAddressPool", Some("metallb-system"))? {
        if hub.own_pools.contains(&name_of(&pool)) {
            assign_from(&hub.client, &pool)?;
        }
    }
    Ok(())
}

pub fn assign_in_guest(guest: &Client) -> io::Result<()> {
    for pool in guest.list("metallb.io/v1beta1", "IPAddressPool", Some("metallb-system"))? {
        assign_from(guest, &pool)?;
    }
    Ok(())
}

/// An entry of a pool: a network, or a range of one address.
fn network_of(entry: &Value) -> Option<IpNet> {
    let text = entry.as_str()?;
    match text.split_once('-') {
        Some((first, last)) if first == last => first.parse::<IpAddr>().ok().map(IpNet::from),
        _ => text.parse().ok(),
    }
}

fn assign_from(cluster: &Client, pool: &Value) -> io::Result<()> {
    let networks: Vec<IpNet> = pool["spec"]["addresses"].items().iter().filter_map(network_of).collect();
    let mut services = cluster.list("v1", "Service", None)?;
    services.retain(|service| *annotation(service, POOL) == pool["metadata"]["name"]);
    services.sort_by_key(|service| annotation(service, PIN).is_set());
    let mut holders: Vec<(IpAddr, &Value)> =
        services.iter().filter_map(|service| Some((address_of(service)?, service))).collect();
    for service in services.iter().filter(|service| address_of(service).is_none()) {
        if let Some(address) = choose(service, &networks, &holders) {
            cluster.set_status(service, json!({"loadBalancer": {"ingress": [{"ip": address.to_string()}]}}))?;
            holders.push((address, service));
        }
    }
    Ok(())
}

/// `holders` are the pool's Services that have an address.
fn choose(service: &Value, networks: &[IpNet], holders: &[(IpAddr, &Value)]) -> Option<IpAddr> {
    let Some(pin) = annotation(service, PIN).as_str() else {
        let taken: HashSet<IpAddr> = holders.iter().map(|(address, _)| *address).collect();
        return networks.iter().flat_map(usable_addresses).find(|address| !taken.contains(address));
    };
    let pin: IpAddr = pin.parse().ok()?;
    let is_open = holders.iter().all(|(address, holder)| *address != pin || may_share(holder, service));
    let is_in_pool = networks.iter().any(|network| network.contains(&pin));
    (is_open && is_in_pool).then_some(pin)
}

/// Without the network's own address, and in IPv4 its broadcast address, if it is big enough to have them.
fn usable_addresses(network: &IpNet) -> impl Iterator<Item = IpAddr> {
    // `avoidBuggyIPs` is about IPv4 alone: the real controller hands out an IPv6 network's first address.
    network.hosts()
}

fn annotation<'a>(service: &'a Value, key: &str) -> &'a Value {
    &service["metadata"]["annotations"][key]
}

fn address_of(service: &Value) -> Option<IpAddr> {
    service["status"]["loadBalancer"]["ingress"][0]["ip"].as_str()?.parse().ok()
}

fn may_share(one: &Value, other: &Value) -> bool {
    let key = annotation(one, SHARING_KEY);
    let shares_a_port = ports_of(one).any(|own| ports_of(other).any(|port| port == own));
    key.is_set() && key == annotation(other, SHARING_KEY) && !shares_a_port
}

fn ports_of(service: &Value) -> impl Iterator<Item = &Value> {
    service["spec"]["ports"].items().iter().map(|port| &port["port"])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_without_a_pin_gets_the_lowest_free_host() {
        let chosen = |network: &str, taken: &[&str]| {
            let holders: Vec<_> = taken.iter().map(|address| (address.parse().unwrap(), &Value::Null)).collect();
            choose(&Value::Null, &[network.parse().unwrap()], &holders).map(|address| address.to_string())
        };
        assert_eq!(chosen("192.0.2.0/30", &["192.0.2.1"]).as_deref(), Some("192.0.2.2"));
        assert_eq!(chosen("192.0.2.0/30", &["192.0.2.1", "192.0.2.2"]), None);
        assert_eq!(chosen("192.0.2.0/31", &[]).as_deref(), Some("192.0.2.0"));
        assert_eq!(chosen("2001:db8::/32", &[]).as_deref(), Some("2001:db8::"));
    }
}
