//! Arithmetic on IP addresses, without ever listing a network.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;

pub fn to_number(address: IpAddr) -> u128 {
    match address {
        IpAddr::V4(address) => address.to_bits().into(),
        IpAddr::V6(address) => address.to_bits(),
    }
}

/// The address with this number in the family of `like`.
pub fn from_number(number: u128, like: IpAddr) -> Option<IpAddr> {
    if like.is_ipv4() {
        Some(Ipv4Addr::from_bits(number.try_into().ok()?).into())
    } else {
        Some(Ipv6Addr::from_bits(number).into())
    }
}

pub fn offset(address: IpAddr, by: i128) -> Option<IpAddr> {
    from_number(to_number(address).checked_add_signed(by)?, address)
}

pub fn all_numbers(network: IpNet) -> RangeInclusive<u128> {
    to_number(network.network())..=to_number(network.broadcast())
}

/// Leaves out the network and broadcast addresses of a network that is big enough to have them.
pub fn host_numbers(network: IpNet) -> RangeInclusive<u128> {
    let (first, last) = all_numbers(network).into_inner();
    if last - first < 2 {
        return first..=last;
    }
    // IPv6 has no broadcast address.
    let last_host = if network.addr().is_ipv4() { last - 1 } else { last };
    first + 1..=last_host
}

/// `10.0.0.1/24`, or a bare address as a network of one.
pub fn parse_network(text: &str) -> Option<IpNet> {
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}

/// The lowest address of `pool` with a number in `range` and outside all of `taken`. The work grows with what is
/// taken, not with the pool.
pub fn first_free(pool: IpNet, range: RangeInclusive<u128>, taken: impl Iterator<Item = IpNet>) -> Option<IpAddr> {
    let mut taken: Vec<_> =
        taken.filter(|network| network.addr().is_ipv4() == pool.addr().is_ipv4()).map(all_numbers).collect();
    taken.sort_by_key(|taken| *taken.start());
    let mut candidate = *range.start();
    for numbers in &taken {
        if numbers.contains(&candidate) {
            candidate = numbers.end().checked_add(1)?;
        }
    }
    if range.contains(&candidate) { from_number(candidate, pool.addr()) } else { None }
}
