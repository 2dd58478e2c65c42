//! The tests: what follows `is`.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_core::value::Value;
use rackwright_core::value::address::to_number;

use super::address::{SHARED_SPACE, is_global, lies_in, need};
use crate::template::Result;
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::regex::Pattern;

pub static TESTS: &[Function] = &[
    strict("ansible.utils.ip", "", |call| is_network(call, |_| true)),
    strict("ansible.utils.ipv4", "", |call| is_network(call, IpAddr::is_ipv4)),
    strict("ansible.utils.ipv6", "", |call| is_network(call, IpAddr::is_ipv6)),
    strict("ansible.utils.ip_address", "", |call| address_is(call, |_| true)),
    strict("ansible.utils.ipv4_address", "", |call| address_is(call, |address| address.is_ipv4())),
    strict("ansible.utils.ipv6_address", "", |call| address_is(call, |address| address.is_ipv6())),
    strict("ansible.utils.ipv4_netmask", "", |call| {
        address_is(call, |mask| mask.is_ipv4() && ipnet::ip_mask_to_prefix(mask).is_ok())
    }),
    strict("ansible.utils.ipv4_hostmask", "", |call| {
        address_is(call, |mask| mask.is_ipv4() && (to_number(mask) + 1).is_power_of_two())
    }),
    strict("ansible.utils.loopback", "", |call| address_is(call, |address| address.is_loopback())),
    strict("ansible.utils.multicast", "", |call| address_is(call, |address| address.is_multicast())),
    strict("ansible.utils.unspecified", "", |call| address_is(call, |address| address.is_unspecified())),
    strict("ansible.utils.private", "", |call| {
        address_is(call, |address| !is_global(address) && !lies_in(address, SHARED_SPACE))
    }),
    strict("ansible.utils.public", "", |call| address_is(call, is_global)),
    strict("ansible.utils.mac", "", is_mac),
    strict("ansible.utils.in_network ansible.utils.subnet_of", "network", |call| {
        Ok((networks_holding(call) == 1).into())
    }),
    strict("ansible.utils.in_one_network", "network", |call| Ok((networks_holding(call) == 1).into())),
    strict("ansible.utils.in_any_network", "network", |call| Ok((networks_holding(call) > 0).into())),
    strict("ansible.utils.supernet_of", "network", |call| Ok(holds(&call.input, call.need("network")?).into())),
];

fn address_is(call: &FunctionCall<'_>, holds: fn(IpAddr) -> bool) -> Result {
    Ok(call.input_text().parse().is_ok_and(holds).into())
}

fn is_mac(call: &FunctionCall<'_>) -> Result {
    const FORMS: &str = r"(?i)^(?:(?:[\da-f]{2}[:-]){5}[\da-f]{2}|(?:[\da-f]{4}\.){2}[\da-f]{4}|[\da-f]{12})$";
    Pattern::new(FORMS)?.is_found_in(&call.input_text()).map(Value::from)
}

/// An address, or a network with no host bits set. The tests do not take a number for one, as the filters do.
fn exact_network(value: &Value) -> Option<IpNet> {
    need(value).ok().filter(|network| *network == network.trunc() && value.to_string().contains(['.', ':']))
}

fn is_network(call: &FunctionCall<'_>, in_family: fn(&IpAddr) -> bool) -> Result {
    Ok(exact_network(&call.input).is_some_and(|network| in_family(&network.addr())).into())
}

fn holds(outer: &Value, inner: &Value) -> bool {
    exact_network(outer).zip(exact_network(inner)).is_some_and(|(outer, inner)| outer.contains(&inner))
}

fn networks_holding(call: &FunctionCall<'_>) -> usize {
    let networks = call.get("network").map(Value::listed).unwrap_or_default();
    networks.iter().filter(|outer| holds(outer, &call.input)).count()
}
