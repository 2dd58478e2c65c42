//! The tests: what follows `is`.

use std::net::IpAddr;

use rackwright_core::value::Value;
use rackwright_core::value::address::to_number;

use super::address::{SHARED_SPACE, is_global, lies_in, need};
use super::mac::parse_mac;
use crate::template::Result;
use crate::template::function::{Function, FunctionCall, strict};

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
    strict("ansible.utils.mac", "", |call| Ok(parse_mac(&call.input).is_some().into())),
    strict("ansible.utils.in_network ansible.utils.subnet_of", "network", |call| {
        Ok((networks_holding(call) == 1).into())
    }),
    strict("ansible.utils.in_one_network", "network", |call| Ok((networks_holding(call) == 1).into())),
    strict("ansible.utils.in_any_network", "network", |call| Ok((networks_holding(call) > 0).into())),
    strict("ansible.utils.supernet_of", "network", |call| {
        Ok(need(&call.input)?.contains(&need(call.need("network")?)?).into())
    }),
];

fn address_is(call: &FunctionCall<'_>, holds: fn(IpAddr) -> bool) -> Result {
    Ok(call.input_text().parse().is_ok_and(holds).into())
}

/// An address, or a network with no host bits set.
fn is_network(call: &FunctionCall<'_>, in_family: fn(&IpAddr) -> bool) -> Result {
    Ok(need(&call.input).is_ok_and(|network| network == network.trunc() && in_family(&network.addr())).into())
}

fn networks_holding(call: &FunctionCall<'_>) -> usize {
    let holds_input = |outer: &Value| -> Result<bool> { Ok(need(outer)?.contains(&need(&call.input)?)) };
    let networks = call.get("network").map(Value::listed).unwrap_or_default();
    networks.iter().filter(|outer| holds_input(outer) == Ok(true)).count()
}
