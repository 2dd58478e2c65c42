//! The Subnet that a task works in, as the modules for Netris take it.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use rackwright_ansible::modules::Result;
use rackwright_core::value::address::{host_numbers, to_number};
use rackwright_core::value::{Map, map};

use crate::contract::{Field, Snapshot, Task};

/// What its object may be called in Netris, the likeliest first.
pub fn names_of(snapshot: Snapshot) -> Vec<String> {
    [snapshot.name].into_iter().chain(snapshot.older_name).collect()
}

pub fn segment_of(task: &Task<'_>) -> Result<Map> {
    let network = task.field("virtual_network").if_given(|given| given.snapshot("VirtualNetwork"))?;
    Ok(map! {
        "names" => names_of(task.field("subnet").snapshot("Subnet")?),
        "network_names" => network.map(names_of).unwrap_or_default(),
        "cidr" => task.unless_removal(cidr_of(task))?.map(|cidr| cidr.to_string()),
    })
}

fn cidr_of(task: &Task<'_>) -> Result<Ipv4Net> {
    task.field("subnet.spec.ipv4Cidr").network()
}

pub fn gateway_of(task: &Task<'_>) -> Result<String> {
    let cidr = cidr_of(task)?;
    let is_for_a_host = |address: &Ipv4Addr| host_numbers(cidr.into()).contains(&to_number((*address).into()));
    let gateway = task.field("ipam.gateway_ipv4");
    let address =
        gateway.parsed(&format!("a host's address in {cidr}"), |text| text.parse().ok().filter(is_for_a_host));
    Ok(address?.to_string())
}

/// One of the lists in `ipam`, which must not be empty.
pub fn ranges_of(task: &Task<'_>, key: &str) -> Result<Vec<String>> {
    let cidr = cidr_of(task)?;
    let list = task.field("ipam").at(key);
    let items = list.items()?;
    if items.is_empty() {
        return Err(list.wrong("a list with at least one range"));
    }
    items.iter().map(|item: &Field<'_>| Ok(item.network_in(cidr)?.to_string())).collect()
}
