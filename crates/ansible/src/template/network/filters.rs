//! The filters.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use rackwright_core::value::address::{all_numbers, from_number, offset, to_number};
use rackwright_core::value::{Sequence, Value, coerce, map};

use super::address::{
    NO, Spelt, need, need_text, nth, outside_the_space, parse, parse_as_text, size, text_or_no, usable_neighbour,
    usable_numbers,
};
use super::mac::{hwaddr, slaac};
use super::query::{answer, ipaddr};
use super::standard;
use super::subnets::ipsubnet;
use crate::template::budget::checked_count;
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::{Result, error};

pub static FILTERS: &[Function] = &[
    strict("ansible.utils.ipaddr ipaddr", "query version", |call| query(call, call.int_or("version", 0)?)),
    strict("ansible.utils.ipv4 ipv4", "query", |call| query(call, 4)),
    strict("ansible.utils.ipv6 ipv6", "query", |call| query(call, 6)),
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

fn query(call: &FunctionCall<'_>, version: i128) -> Result {
    if !is_text_or_list(&call.input) && call.input.type_name() != "int" && call.input.as_int().is_none() {
        return Err(call.expected("text, an integer or a list"));
    }
    ipaddr(&call.input, &call.text_or("query", ""), version)
}

fn is_text_or_list(value: &Value) -> bool {
    value.as_str().is_some() || value.sequence_kind() == Some(Sequence::List)
}

fn ipwrap(call: &FunctionCall<'_>) -> Result {
    if !is_text_or_list(&call.input) && !matches!(call.input, Value::Bool(_)) {
        return Err(call.expected("text or a list"));
    }
    let wrap = |value: &Value| {
        if value.as_list().is_some() {
            return ipaddr(value, "wrap", 0).ok().filter(Value::truthy).unwrap_or_else(|| value.clone());
        }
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
    let sum = offset(need_text(&call.input)?.addr(), call.int("amount")?);
    Ok(sum.ok_or_else(outside_the_space)?.spelt().into())
}

fn nthhost(call: &FunctionCall<'_>) -> Result {
    let Some(index) = call.get("query").and_then(coerce::to_int) else { return Ok(NO) };
    let Some(network) = parse_as_text(&call.input) else { return Ok(NO) };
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
    Ok(listed(call)?.into_iter().filter(|item| need(item).is_ok_and(|inner| outer.contains(&inner))).collect())
}

fn usable_range(call: &FunctionCall<'_>) -> Result {
    let network = standard::network(call.input_str()?).ok_or_else(|| call.expected("a network with no host bits"))?;
    let count = checked_count(size(network))?;
    let addresses = all_numbers(network).filter_map(|number| from_number(number, network.addr()));
    let addresses: Value = addresses.map(standard::compressed).collect();
    Ok(map! { "usable_ips" => addresses, "number_of_ips" => count }.into())
}

fn ip4_hex(call: &FunctionCall<'_>) -> Result {
    let octets = call.input_str()?.parse::<Ipv4Addr>().map_err(error)?.octets();
    Ok(octets.map(|octet| format!("{octet:02x}")).join(&call.text_or("delimiter", "")).into())
}

/// The first `amount` bits of an address, or for a negative amount the last.
fn ipcut(call: &FunctionCall<'_>) -> Result {
    let address: IpAddr = call.input_str()?.parse().map_err(error)?;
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
    let text = call.input_str()?;
    let address = standard::address(text).ok_or_else(|| error(format!("{:?} is not an IP address", call.input)))?;
    let interface = text.find('%').map_or("", |at| &text[at..]);
    Ok(match (call.text("format")?.as_str(), address, interface) {
        ("compress", _, _) | ("expand", IpAddr::V4(_), _) => standard::compressed(address) + interface,
        ("expand", IpAddr::V6(address), "") => address.segments().map(|group| format!("{group:04x}")).join(":"),
        ("x509", IpAddr::V6(address), "") => address.segments().map(|group| format!("{group:x}")).join(":"),
        (format, _, _) => return Err(error(format!("{:?} cannot be written as `{format}`", call.input))),
    }
    .into())
}

fn cidr_merge(call: &FunctionCall<'_>) -> Result {
    let networks = listed(call)?.iter().map(need_text).collect::<Result<Vec<_>>>()?;
    match call.text_or("action", "merge").as_str() {
        "merge" => Ok(merged(&networks)),
        "span" => span(&networks),
        other => Err(error(format!("there is no action `{other}`"))),
    }
}

/// Text stands for the list of its parts between commas.
fn listed(call: &FunctionCall<'_>) -> Result<Vec<Value>> {
    match &call.input {
        Value::Text(text) => Ok(text.split(',').map(Value::from).collect()),
        Value::List(items) => Ok(items.to_vec()),
        _ => Err(call.expected("a list")),
    }
}

fn merged(networks: &[IpNet]) -> Value {
    // A network that takes in no other keeps the address that it was written with.
    let as_written = |whole: &IpNet| match networks.iter().filter(|own| whole.contains(*own)).collect::<Vec<_>>()[..] {
        [only] => only.spelt(),
        _ => whole.spelt(),
    };
    IpNet::aggregate(&networks.to_vec()).iter().map(as_written).collect()
}

fn span(networks: &[IpNet]) -> Result {
    if let [only] = networks {
        return Ok(only.spelt().into());
    }
    if networks.windows(2).any(|pair| pair[0].addr().is_ipv4() != pair[1].addr().is_ipv4()) {
        return Err(error("no network spans both IPv4 and IPv6"));
    }
    let mut wider = std::iter::successors(networks.first().map(IpNet::trunc), IpNet::supernet);
    Ok(wider.find(|span| networks.iter().all(|network| span.contains(network))).map(|span| span.spelt()).into())
}

fn nth_usable(call: &FunctionCall<'_>, direction: i128) -> Result {
    let by = call.int("offset")?.saturating_mul(direction);
    let Some(network) = parse_as_text(&call.input) else { return Ok(NO) };
    Ok(usable_neighbour(network, by)?.into())
}
