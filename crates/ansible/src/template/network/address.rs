//! IP addresses and networks as Python's netaddr reads and counts them.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;
use num_bigint::BigInt;
use rackwright_core::value::address::{from_number, host_numbers, offset, parse_network, to_number};
use rackwright_core::value::{BigInteger, Gap, Value};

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

/// As the filter `ipaddr` reads its input, which may be an address's number.
pub fn parse(value: &Value) -> Option<Parsed> {
    if matches!(value, Value::Bool(_)) || !value.truthy() {
        return None;
    }
    let text = value.to_string();
    let has_prefix = text.contains('/');
    if let Some(network) = parse_text(&text) {
        return Some(Parsed { network, has_prefix, given: value.clone() });
    }
    let network = parse_number(&text)?;
    Some(Parsed { network, has_prefix, given: network.spelt().into() })
}

/// An address, with or without a prefix or mask.
pub fn parse_text(text: &str) -> Option<IpNet> {
    let Some((address, prefix)) = text.split_once('/') else { return text.parse::<IpAddr>().ok().map(IpNet::from) };
    let address = address.parse().ok()?;
    let length = prefix.trim().parse().ok().or_else(|| length_of_mask(prefix.parse().ok()?, address))?;
    IpNet::new(address, length).ok()
}

/// `3221225989` or `3221225989/24`. In IPv4, if it fits.
fn parse_number(text: &str) -> Option<IpNet> {
    let (digits, prefix) = text.split_once('/').map_or((text, None), |(digits, prefix)| (digits, Some(prefix)));
    let number = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
    let in_family = |family: IpAddr| {
        let address = from_number(number, family)?;
        prefix.map_or(Some(address.into()), |prefix| IpNet::new(address, prefix.parse().ok()?).ok())
    };
    in_family(Ipv4Addr::UNSPECIFIED.into()).or_else(|| in_family(Ipv6Addr::UNSPECIFIED.into()))
}

/// `mask` is such as `255.255.255.0` or `0.0.0.255`, in the family of `address`.
pub fn length_of_mask(mask: IpAddr, address: IpAddr) -> Option<u8> {
    let inverse = match (mask, address) {
        (IpAddr::V4(mask), IpAddr::V4(_)) => IpAddr::V4(!mask),
        (IpAddr::V6(mask), IpAddr::V6(_)) => IpAddr::V6(!mask),
        _ => return None,
    };
    ipnet::ip_mask_to_prefix(mask).or(ipnet::ip_mask_to_prefix(inverse)).ok()
}

/// For the filters that make text of whatever they are given, so that 0 is an address too.
pub fn parse_as_text(value: &Value) -> Option<IpNet> {
    parse(&value.to_string().into()).map(|parsed| parsed.network)
}

pub fn need(value: &Value) -> Result<IpNet> {
    parse_as_text(value).ok_or_else(|| not_an_address(value))
}

/// As [`need`], where a number does not pass for an address.
pub fn need_text(value: &Value) -> Result<IpNet> {
    parse_text(&value.to_string()).ok_or_else(|| not_an_address(value))
}

fn not_an_address(value: &Value) -> Gap {
    error(format!("{value:?} is not an IP address or network"))
}

/// Written as the C library does it, and so netaddr.
pub trait Spelt {
    fn spelt(&self) -> String;
}

impl Spelt for IpAddr {
    fn spelt(&self) -> String {
        match self {
            Self::V6(address) if let [0, 0, 0, 0, 0, 0, 1..=u16::MAX, _] = address.segments() => {
                format!("::{}", Ipv4Addr::from_bits(address.to_bits() as u32))
            }
            other => other.to_string(),
        }
    }
}

impl Spelt for IpNet {
    fn spelt(&self) -> String {
        format!("{}/{}", self.addr().spelt(), self.prefix_len())
    }
}

pub fn text_or_no(found: Option<impl Spelt>) -> Value {
    found.map_or(NO, |found| found.spelt().into())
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
pub fn usable_neighbour(network: IpNet, by: i128) -> Result<Option<String>> {
    if size(network) == 1 {
        return Ok(None);
    }
    let number = to_number(network.addr()).checked_add_signed(by).ok_or_else(outside_the_space)?;
    let neighbour = from_number(number, network.addr()).filter(|_| usable_numbers(network).contains(&number));
    Ok(neighbour.map(|neighbour| neighbour.spelt()))
}

pub fn outside_the_space() -> Gap {
    error("the result is outside the address space")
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
        ::/127 ::ffff:0:0/96 64:ff9b:1::/48 100::/64 2001::/23 2001:db8::/32 2002::/16 fc00::/7 fe80::/10";
    const EXCEPTIONS: &str =
        "192.0.0.9 192.0.0.10 2001:1::1 2001:1::2 2001:3::/32 2001:4:112::/48 2001:20::/28 2001:30::/28";
    lies_in(address, EXCEPTIONS) || !(lies_in(address, LOCAL) || lies_in(address, SHARED_SPACE))
}
