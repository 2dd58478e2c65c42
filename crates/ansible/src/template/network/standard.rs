//! Addresses as Python's own `ipaddress` reads and writes them, which the tests and two filters use instead of netaddr.

use std::net::IpAddr;

use ipnet::IpNet;

use super::address::length_of_mask;

/// An IPv6 address may name its interface, as in `fe80::1%eth0`.
pub fn address(text: &str) -> Option<IpAddr> {
    match text.split_once('%') {
        Some((_, interface)) if interface.is_empty() || interface.contains(['%', '/']) => None,
        Some((address, _)) => address.parse().ok().map(IpAddr::V6),
        None => text.parse().ok(),
    }
}

/// An address, or a network with no host bits set.
pub fn network(text: &str) -> Option<IpNet> {
    let Some((first, prefix)) = text.split_once('/') else { return address(text).map(IpNet::from) };
    let first = address(first)?;
    let length = if prefix.bytes().all(|byte| byte.is_ascii_digit()) {
        prefix.parse().ok()?
    } else {
        length_of_mask(IpAddr::V4(prefix.parse().ok()?), first)?
    };
    IpNet::new(first, length).ok().filter(|network| *network == network.trunc())
}

/// Before 3.13, Python writes no IPv6 address with dots.
pub fn compressed(address: IpAddr) -> String {
    match address {
        IpAddr::V6(address) if let [0, 0, 0, 0, 0, 0xffff, high, low] = address.segments() => {
            format!("::ffff:{high:x}:{low:x}")
        }
        other => other.to_string(),
    }
}
