//! IP addresses and networks as Python's netaddr reads and counts them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;
use num_bigint::BigInt;
use rackwright_core::value::address::{from_number, host_numbers, offset, parse_network, to_number};
use rackwright_core::value::{BigInteger, Value};

use crate::template::{Result, error};

/// What these filters give for an input that does not fit.
pub const NO: Value = Value::Bool(false);

/// Neither public nor private.
pub const SHARED_SPACE: &str = "100.64.0.0/10";

pub struct Parsed {
    pub network: IpNet,
    pub has_prefix: bool,
    /// The input, with a number written as an address.
    pub given: Value,
}

pub fn parse(value: &Value) -> Option<Parsed> {
    if matches!(value, Value::Bool(_)) || !value.truthy() {
        return None;
    }
    let text = value.to_string();
    let (address, prefix) = text.split_once('/').map_or((&*text, None), |(address, prefix)| (address, Some(prefix)));
    let numbered = address.parse().ok().map(with_number);
    let address = numbered.or_else(|| address.parse().ok())?;
    let network = match prefix {
        Some(prefix) => IpNet::new(address, prefix_length(prefix)?).ok()?,
        None => address.into(),
    };
    let given = if numbered.is_some() { network.to_string().into() } else { value.clone() };
    Some(Parsed { network, has_prefix: prefix.is_some(), given })
}

/// In IPv4, if the number fits.
fn with_number(number: u128) -> IpAddr {
    from_number(number, Ipv4Addr::UNSPECIFIED.into()).unwrap_or(Ipv6Addr::from_bits(number).into())
}

/// From `24`, `255.255.255.0` or `0.0.0.255`.
fn prefix_length(text: &str) -> Option<u8> {
    let of_netmask = || ipnet::ip_mask_to_prefix(text.parse().ok()?).ok();
    let of_hostmask = || ipnet::ipv4_mask_to_prefix(!text.parse::<Ipv4Addr>().ok()?).ok();
    text.parse().ok().or_else(of_netmask).or_else(of_hostmask)
}

pub fn need(value: &Value) -> Result<IpNet> {
    parse(value).map(|parsed| parsed.network).ok_or_else(|| error(format!("{value:?} is not an IP address or network")))
}

pub fn text_or_no(found: Option<impl ToString>) -> Value {
    found.map_or(NO, |found| found.to_string().into())
}

pub fn size(network: IpNet) -> i128 {
    2_i128.saturating_pow((network.max_prefix_len() - network.prefix_len()).into())
}

/// How many addresses it has, less `reserved`. In IPv6 that can be more than [`size`] holds.
pub fn exact_size(network: IpNet, reserved: u8) -> Value {
    BigInteger::value((BigInt::from(1) << (network.max_prefix_len() - network.prefix_len())) - reserved)
}

/// netaddr leaves out the last address in IPv6 too.
pub fn usable_numbers(network: IpNet) -> RangeInclusive<u128> {
    let (first, last) = host_numbers(network).into_inner();
    if network.addr().is_ipv6() && size(network) > 2 { first..=last - 1 } else { first..=last }
}

/// The address that is `by` away from the network's own, if it is usable.
pub fn usable_neighbour(network: IpNet, by: i128) -> Option<String> {
    let neighbour = offset(network.addr(), by)?;
    let is_usable = size(network) > 1 && usable_numbers(network).contains(&to_number(neighbour));
    is_usable.then(|| neighbour.to_string())
}

pub fn nth(network: IpNet, index: i128) -> Option<IpAddr> {
    let address = if index < 0 { offset(network.broadcast(), index + 1) } else { offset(network.network(), index) };
    address.filter(|address| network.contains(address))
}

pub fn lies_in(address: IpAddr, networks: &str) -> bool {
    networks.split_whitespace().filter_map(parse_network).any(|network| network.contains(&address))
}

/// By IANA's special-purpose registries.
pub fn is_global(address: IpAddr) -> bool {
    const LOCAL: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
        192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 \
        ::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";
    !lies_in(address, LOCAL) && !lies_in(address, SHARED_SPACE)
}
