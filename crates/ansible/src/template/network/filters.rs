//! The filters.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use rackwright_core::value::address::{all_numbers, from_number, offset, to_number};
use rackwright_core::value::{Value, coerce, map};

use super::address::{NO, Parsed, need, nth, parse, size, text_or_no, usable_neighbour, usable_numbers};
use super::mac::{hwaddr, slaac};
use super::query::{answer, ipaddr};
use crate::template::budget::checked_count;
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    strict("ansible.utils.ipaddr ipaddr", "query version", |call| {
        ipaddr(&call.input, &call.text_or("query", ""), call.int_or("version", 0)?)
    }),
    strict("ansible.utils.ipv4 ipv4", "query", |call| ipaddr(&call.input, &call.text_or("query", ""), 4)),
    strict("ansible.utils.ipv6 ipv6", "query", |call| ipaddr(&call.input, &call.text_or("query", ""), 6)),
    strict("ansible.utils.ipwrap ipwrap", "", ipwrap),
    strict("ansible.utils.ipmath ipmath", "amount", ipmath),
    strict("ansible.utils.nthhost nthhost", "query", nthhost),
    strict("ansible.utils.next_nth_usable next_nth_usable", "offset", |call| nth_usable(call, 1)),
    strict("ansible.utils.previous_nth_usable previous_nth_usable", "offset", |call| nth_usable(call, -1)),
    strict("ansible.utils.ipsubnet ipsubnet", "query index", ipsubnet),
    strict("ansible.utils.network_in_network network_in_network", "test", |call| {
        Ok(need(&call.input)?.contains(&need(call.need("test")?)?).into())
    }),
    strict("ansible.utils.network_in_usable network_in_usable", "test", network_in_usable),
    strict("ansible.utils.reduce_on_network reduce_on_network", "network", reduce_on_network),
    strict("ansible.utils.cidr_merge cidr_merge", "action", cidr_merge),
    strict("ansible.utils.usable_range usable_range", "", usable_range),
    strict("ansible.utils.ip4_hex ip4_hex", "delimiter", ip4_hex),
    strict("ansible.utils.ipcut", "amount", ipcut),
    strict("ansible.utils.ipv6form", "format", ipv6form),
    strict("ansible.utils.hwaddr ansible.utils.macaddr hwaddr macaddr", "query", hwaddr),
    strict("ansible.utils.slaac slaac", "query", slaac),
];

fn ipwrap(call: &FunctionCall<'_>) -> Result {
    let wrap = |value: &Value| {
        // Only an address by itself gets its normal form first.
        let normal = if call.input.as_list().is_some() { Some(value.clone()) } else { ipaddr(value, "", 0).ok() };
        let wrapped = normal.as_ref().and_then(parse).and_then(|parsed| answer(&parsed, "wrap").ok());
        wrapped.unwrap_or_else(|| value.clone())
    };
    match call.input.as_list() {
        Some(items) => Ok(items.iter().map(wrap).collect()),
        None => Ok(wrap(&call.input)),
    }
}

fn ipmath(call: &FunctionCall<'_>) -> Result {
    let sum = offset(need(&call.input)?.addr(), call.int("amount")?);
    Ok(sum.ok_or_else(|| error("the result is outside the address space"))?.to_string().into())
}

fn nthhost(call: &FunctionCall<'_>) -> Result {
    let Some(index) = call.get("query").and_then(coerce::to_int) else { return Ok(NO) };
    let Some(Parsed { network, .. }) = parse(&call.input) else { return Ok(NO) };
    if index < -size(network) {
        return Err(error("the index is out of range"));
    }
    Ok(text_or_no(nth(network, index)))
}

fn network_in_usable(call: &FunctionCall<'_>) -> Result {
    let usable = usable_numbers(need(&call.input)?);
    let inner = all_numbers(need(call.need("test")?)?);
    Ok((usable.contains(inner.start()) && usable.contains(inner.end())).into())
}

fn reduce_on_network(call: &FunctionCall<'_>) -> Result {
    let outer = need(call.need("network")?)?;
    Ok(call.items()?.into_iter().filter(|item| need(item).is_ok_and(|inner| outer.contains(&inner))).collect())
}

fn usable_range(call: &FunctionCall<'_>) -> Result {
    let network = need(&call.input)?;
    let count = checked_count(size(network))?;
    let addresses = all_numbers(network).filter_map(|number| from_number(number, network.addr()));
    let addresses: Value = addresses.map(|address| address.to_string()).collect();
    Ok(map! { "usable_ips" => addresses, "number_of_ips" => count }.into())
}

fn ip4_hex(call: &FunctionCall<'_>) -> Result {
    let octets = call.input_str()?.parse::<Ipv4Addr>().map_err(error)?.octets();
    Ok(octets.map(|octet| format!("{octet:02x}")).join(&call.text_or("delimiter", "")).into())
}

/// The first `amount` bits of an address, or for a negative amount the last.
fn ipcut(call: &FunctionCall<'_>) -> Result {
    let address = need(&call.input)?.addr();
    let amount = call.int("amount")?;
    let width = if address.is_ipv4() { 32 } else { 128 };
    let bits = format!("{:0width$b}", to_number(address));
    let count = (amount.unsigned_abs() as usize).min(width);
    let kept = if amount < 0 { &bits[width - count..] } else { &bits[..count] };
    let number = |bits: &[u8]| bits.iter().fold(0_u16, |sum, bit| sum << 1 | u16::from(*bit == b'1'));
    let text = if address.is_ipv4() {
        kept.as_bytes().chunks(8).map(|bits| number(bits).to_string()).collect::<Vec<_>>().join(".")
    } else {
        kept.as_bytes().chunks(16).map(|bits| format!("{:x}", number(bits))).collect::<Vec<_>>().join(":")
    };
    Ok(text.into())
}

fn ipv6form(call: &FunctionCall<'_>) -> Result {
    let address = call.input_str()?.parse::<Ipv6Addr>().map_err(error)?;
    match call.text("format")?.as_str() {
        "compress" => Ok(address.to_string().into()),
        "expand" => Ok(address.segments().map(|group| format!("{group:04x}")).join(":").into()),
        "x509" => Ok(address.segments().map(|group| format!("{group:x}")).join(":").into()),
        other => Err(error(format!("there is no format `{other}`"))),
    }
}

fn cidr_merge(call: &FunctionCall<'_>) -> Result {
    let networks = call.items()?.iter().map(need).collect::<Result<Vec<_>>>()?;
    if call.text_or("action", "merge") != "span" {
        // A network that takes in no other keeps the address that it was written with.
        let as_written =
            |merged: &IpNet| match networks.iter().filter(|own| merged.contains(*own)).collect::<Vec<_>>()[..] {
                [only] => only.to_string(),
                _ => merged.to_string(),
            };
        return Ok(IpNet::aggregate(&networks).iter().map(as_written).collect());
    }
    if networks.windows(2).any(|pair| pair[0].addr().is_ipv4() != pair[1].addr().is_ipv4()) {
        return Err(error("no network spans both IPv4 and IPv6"));
    }
    let mut wider = std::iter::successors(networks.first().map(IpNet::trunc), IpNet::supernet);
    Ok(wider.find(|span| networks.iter().all(|network| span.contains(network))).map(|span| span.to_string()).into())
}

fn nth_usable(call: &FunctionCall<'_>, direction: i128) -> Result {
    let Some(Parsed { network, .. }) = parse(&call.input) else { return Ok(NO) };
    let by = call.int("offset")?.saturating_mul(direction);
    Ok(usable_neighbour(network, by).into())
}

fn ipsubnet(call: &FunctionCall<'_>) -> Result {
    let Some(Parsed { network, .. }) = parse(&call.input) else { return Ok(NO) };
    let Some(query) = call.get("query").filter(|query| query.as_str() != Some("")) else {
        return Ok(network.trunc().to_string().into());
    };
    let index = call.get("index").and_then(coerce::to_int);
    match coerce::to_int(query) {
        None => rank_in(need(query)?, network),
        Some(prefix) if prefix > network.max_prefix_len().into() => Ok(NO),
        Some(prefix) if index.is_some() && size(network) > 1 && prefix < network.prefix_len().into() => {
            Ok(text_or_no((index == Some(0)).then(|| format!("{}/{prefix}", network.network()))))
        }
        Some(prefix) if size(network) == 1 => Ok(network_around(network, prefix, index)),
        Some(prefix) => subnets_of(network, prefix, index),
    }
}

/// Which subnet of its size `network` is in `outer`, counting from 1.
fn rank_in(outer: IpNet, network: IpNet) -> Result {
    if !outer.contains(&network) {
        return Err(error(format!("{network} is not in {outer}")));
    }
    let distance = to_number(network.network()) - to_number(outer.network());
    Ok((distance / size(network) as u128 + 1).to_string().into())
}

fn network_around(host: IpNet, prefix: i128, index: Option<i128>) -> Value {
    let prefix = match index {
        Some(index) if index < 0 => i128::from(host.prefix_len()) + index,
        _ => prefix.saturating_add(index.unwrap_or(0)),
    };
    text_or_no(with_prefix(host.addr(), prefix))
}

/// The subnet at `index`, or without one how many there are.
fn subnets_of(network: IpNet, prefix: i128, index: Option<i128>) -> Result {
    let first = with_prefix(network.network(), prefix).filter(|first| network.contains(first));
    let first = first.ok_or_else(|| error(format!("{network} has no subnets of size /{prefix}")))?;
    let count = size(network) / size(first);
    let Some(index) = index else { return Ok(count.to_string().into()) };
    if !(-count..count).contains(&index) {
        return Ok(NO);
    }
    let start = offset(network.network(), index.rem_euclid(count) * size(first));
    Ok(text_or_no(start.and_then(|start| with_prefix(start, prefix))))
}

fn with_prefix(address: IpAddr, prefix: i128) -> Option<IpNet> {
    let network = IpNet::new(address, prefix.try_into().ok()?).ok()?;
    Some(network.trunc())
}
