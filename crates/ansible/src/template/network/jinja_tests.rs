//! The tests: what follows `is`.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_core::value::Value;

use super::address::{SHARED_SPACE, is_global, lies_in};
use super::standard;
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::Pattern;
use crate::template::{Result, error};

pub static TESTS: &[Function] = &[
    strict("ansible.utils.ip", "", |call| is_network(call, |_| true)),
    strict("ansible.utils.ipv4", "", |call| is_network(call, IpAddr::is_ipv4)),
    strict("ansible.utils.ipv6", "", |call| is_network(call, IpAddr::is_ipv6)),
    strict("ansible.utils.ip_address", "", |call| address_is(call, |_| true)),
    strict("ansible.utils.ipv4_address", "", |call| address_is(call, |address| address.is_ipv4())),
    strict("ansible.utils.ipv6_address", "", |call| address_is(call, |address| address.is_ipv6())),
    strict("ansible.utils.ipv4_netmask", "", |call| is_mask(call, IpNet::netmask)),
    strict("ansible.utils.ipv4_hostmask", "", |call| is_mask(call, IpNet::hostmask)),
    strict("ansible.utils.loopback", "", |call| address_is(call, |address| address.is_loopback())),
    strict("ansible.utils.multicast", "", |call| address_is(call, |address| address.is_multicast())),
    strict("ansible.utils.unspecified", "", |call| address_is(call, |address| address.is_unspecified())),
    strict("ansible.utils.private", "", |call| {
        address_is(call, |address| !is_global(address) && !lies_in(address, SHARED_SPACE))
    }),
    strict("ansible.utils.public", "", |call| address_is(call, is_global)),
    strict("ansible.utils.mac", "", is_mac),
    strict("ansible.utils.in_network", "network", |call| Ok(holds(call.need("network")?, &call.input).into())),
    strict("ansible.utils.in_one_network", "networks", |call| Ok((networks_holding(call)? == 1).into())),
    strict("ansible.utils.in_any_network", "networks", |call| Ok((networks_holding(call)? > 0).into())),
    strict("ansible.utils.subnet_of", "network_b", |call| Ok(holds(call.need("network_b")?, &call.input).into())),
    strict("ansible.utils.supernet_of", "network_b", |call| Ok(holds(&call.input, call.need("network_b")?).into())),
];

fn address_is(call: &FunctionCall<'_>, holds: fn(IpAddr) -> bool) -> Result {
    Ok(call.input.as_str().and_then(standard::address).is_some_and(holds).into())
}

/// Python is asked for a network under that mask, so a mask that is too short for `10.0.0.0` does not pass.
fn is_mask(call: &FunctionCall<'_>, mask_of: fn(&IpNet) -> IpAddr) -> Result {
    let mask = call.input_text();
    let network = standard::network(&format!("10.0.0.0/{mask}"));
    Ok(network.is_some_and(|network| mask_of(&network).to_string() == mask).into())
}

fn is_mac(call: &FunctionCall<'_>) -> Result {
    const FORMS: &str = r"(?i)^(?:(?:[\da-f]{2}[:-]){5}[\da-f]{2}|(?:[\da-f]{4}\.){2}[\da-f]{4}|[\da-f]{12})$";
    Pattern::new(FORMS)?.is_found_in(call.input_str()?).map(Value::from)
}

fn network(value: &Value) -> Option<IpNet> {
    value.as_str().and_then(standard::network)
}

fn is_network(call: &FunctionCall<'_>, in_family: fn(&IpAddr) -> bool) -> Result {
    Ok(network(&call.input).is_some_and(|network| in_family(&network.addr())).into())
}

fn holds(outer: &Value, inner: &Value) -> bool {
    network(outer).zip(network(inner)).is_some_and(|(outer, inner)| outer.contains(&inner))
}

fn networks_holding(call: &FunctionCall<'_>) -> Result<usize> {
    let networks = call.need("networks")?.as_list().ok_or_else(|| error("`networks` must be a list"))?;
    Ok(networks.iter().filter(|outer| holds(outer, &call.input)).count())
}
