//! The filter `ipsubnet`, which does four things by what it is given.

use ipnet::IpNet;
use num_bigint::BigInt;
use num_traits::ToPrimitive;
use rackwright_core::value::address::{from_number, to_number};

use super::address::{NO, Spelt, need, parse_as_text, size, text_or_no};
use crate::template::function::FunctionCall;
use crate::template::{Result, error};

pub fn ipsubnet(call: &FunctionCall<'_>) -> Result {
    let index = call.int_if_given("index")?;
    let Some(network) = parse_as_text(&call.input).map(|network| network.trunc()) else { return Ok(NO) };
    let query = call.text_or("query", "");
    if query.is_empty() {
        return Ok(network.spelt().into());
    }
    if !query.bytes().all(|byte| byte.is_ascii_digit()) {
        return rank_in(need(&query.into())?, network);
    }
    match query.parse().ok().filter(|prefix| *prefix <= network.max_prefix_len()) {
        None => Ok(NO),
        Some(prefix) if size(network) == 1 => network_around(network, prefix, index.unwrap_or(0)),
        Some(prefix) => match index {
            Some(index) => Ok(text_or_no(subnet_at(network, prefix, index))),
            None => count_subnets(network, prefix),
        },
    }
}

/// Which subnet of its size `network` is in `outer`, counting from 1.
fn rank_in(outer: IpNet, network: IpNet) -> Result {
    if !outer.contains(&network) {
        return Err(error(format!("{network} is not in {outer}")));
    }
    let distance = BigInt::from(to_number(network.network()) - to_number(outer.network()));
    let before = distance >> (network.max_prefix_len() - network.prefix_len());
    Ok((before + 1_u8).to_string().into())
}

/// `index` picks among the networks around `host`, from `prefix` down to the smallest that has two addresses.
fn network_around(host: IpNet, prefix: u8, index: i128) -> Result {
    let width = i128::from(host.max_prefix_len());
    let count = width - i128::from(prefix);
    // Ansible's own bounds, of which the upper one is half of what there is.
    if index > (width + 1) / 2 || index < -count {
        return Ok(NO);
    }
    if index >= count {
        return Err(error(format!("there are only {count} networks from /{prefix} around {}", host.addr())));
    }
    let length = prefix + index.rem_euclid(count) as u8;
    Ok(text_or_no(IpNet::new(host.addr(), length).ok().map(|network| network.trunc())))
}

fn count_subnets(network: IpNet, prefix: u8) -> Result {
    let more_bits = prefix.checked_sub(network.prefix_len());
    let more_bits = more_bits.ok_or_else(|| error(format!("{network} has no subnets of size /{prefix}")))?;
    Ok((BigInt::from(1) << more_bits).to_string().into())
}

/// With a shorter `prefix` than its own, the network's first address is the only one.
fn subnet_at(network: IpNet, prefix: u8, index: i128) -> Option<IpNet> {
    let Some(more_bits) = prefix.checked_sub(network.prefix_len()) else {
        return IpNet::new(network.network(), prefix).ok().filter(|_| index == 0);
    };
    let from_start = if index < 0 { (BigInt::from(1) << more_bits) + index } else { index.into() };
    let distance = (from_start << (network.max_prefix_len() - prefix)).to_u128()?;
    let first = from_number(to_number(network.network()).checked_add(distance)?, network.addr())?;
    IpNet::new(first, prefix).ok().filter(|subnet| network.contains(subnet))
}
