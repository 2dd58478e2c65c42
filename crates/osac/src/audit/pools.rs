//! How full each pool of addresses is.

use std::ops::RangeInclusive;

use ipnet::IpNet;
use rackwright_core::value::address::{all_numbers, host_numbers};
use serde::Serialize;

use crate::survey::{Holdings, Survey};

#[derive(Serialize)]
pub struct Pool {
    pub name: String,
    /// `netris`, `metallb` or `nico`.
    pub backend: &'static str,
    /// The ExternalIPPool that it is, if any.
    pub resource: Option<String>,
    pub cidrs: Vec<IpNet>,
    /// Without network and broadcast addresses. An IPv6 pool counts as at most 2^64 - 1.
    pub size: u64,
    pub used: u64,
    pub free: u64,
}

pub fn of(survey: &Survey, holdings: &Holdings<'_>) -> Vec<Pool> {
    let using = holdings.all.iter().filter(|holding| !holding.object.is_record());
    let mut taken: Vec<IpNet> = using.filter_map(|holding| holding.object.addresses).collect();
    let nat_pools = survey.fabric.iter().flat_map(|fabric| &fabric.nat_pools);
    taken.extend(nat_pools.clone().flat_map(|pool| &pool.hosts).map(|host| IpNet::from(*host)));
    taken.sort_by_key(|network| *all_numbers(*network).start());

    let mut pools = Vec::new();
    pools.extend(nat_pools.map(|pool| Pool::of(&pool.subnet.name, "netris", vec![pool.subnet.prefix], &taken)));
    for resource in ["ExternalIPPool", "PublicIPPool"].iter().flat_map(|kind| survey.hub.all(kind)) {
        let backend = if resource.strategy().as_deref() == Some("netris") { "netris" } else { "metallb" };
        let pool = Pool::of(resource.name(), backend, resource.cidrs(), &taken);
        pools.push(Pool { resource: Some(resource.reference()), ..pool });
    }
    pools.extend(survey.settings.nico_ingress.map(|cidr| Pool::of("ingress", "nico", vec![cidr], &taken)));
    pools
}

impl Pool {
    /// `taken` is sorted.
    fn of(name: &str, backend: &'static str, cidrs: Vec<IpNet>, taken: &[IpNet]) -> Self {
        let mut size = 0_u64;
        let mut used = 0_u64;
        for cidr in &cidrs {
            let range = host_numbers(*cidr);
            let of_family = taken.iter().filter(|network| network.addr().is_ipv4() == cidr.addr().is_ipv4());
            size = size.saturating_add(count(*range.start(), *range.end()));
            used = used.saturating_add(covered(&range, of_family.map(|network| all_numbers(*network))));
        }
        Self { name: name.to_owned(), backend, resource: None, cidrs, size, used, free: size - used }
    }
}

fn count(first: u128, last: u128) -> u64 {
    u64::try_from(last - first).unwrap_or(u64::MAX).saturating_add(1)
}

/// How many numbers of `range` lie in any of `parts`, which are sorted by their start and may overlap.
fn covered(range: &RangeInclusive<u128>, parts: impl Iterator<Item = RangeInclusive<u128>>) -> u64 {
    let mut total = 0_u64;
    let mut next = *range.start();
    for part in parts {
        let first = next.max(*part.start());
        let last = *range.end().min(part.end());
        if first <= last {
            total = total.saturating_add(count(first, last));
            next = last.saturating_add(1);
        }
    }
    total
}

#[cfg(test)]
mod tests {
    use rackwright_core::value::address::parse_network;

    use super::*;

    fn pool(cidrs: &str, taken: &str) -> (u64, u64, u64) {
        let networks =
            |text: &str| text.split_whitespace().map(|word| parse_network(word).unwrap()).collect::<Vec<_>>();
        let pool = Pool::of("", "netris", networks(cidrs), &networks(taken));
        (pool.size, pool.used, pool.free)
    }

    #[test]
    fn an_address_counts_once_and_only_inside_the_pool() {
        let taken = "10.0.0.0 10.0.0.1 10.0.0.1 10.0.0.4/30 10.0.0.5 10.0.0.15 10.0.1.1";
        assert_eq!(pool("10.0.0.0/28", taken), (14, 5, 9));
        assert_eq!(pool("10.0.0.0/28 10.0.1.1/32", "0.0.0.0/0"), (15, 15, 0));
        assert_eq!(pool("::/0", "0.0.0.9"), (u64::MAX, 0, u64::MAX));
    }
}
