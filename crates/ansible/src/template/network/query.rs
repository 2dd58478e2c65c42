//! The queries of the filter `ipaddr`.

use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;
use rackwright_core::value::address::{from_number, to_number};
use rackwright_core::value::{BigInteger, Value};

use super::address::{
    NO, Parsed, Spelt, exact_size, is_global, length_of_mask, lies_in, nth, parse, parse_text, size, text_or_no,
    usable_neighbour, usable_numbers,
};
use crate::template::{Result, error};

/// `version` is 4, 6, or 0 for either.
pub fn ipaddr(value: &Value, query: &str, version: i128) -> Result {
    if let Some(items) = value.as_list() {
        let answers = items.iter().map(|item| ipaddr(item, query, version)).collect::<Result<Vec<_>>>()?;
        return Ok(answers.into_iter().filter(Value::truthy).collect());
    }
    let parsed = parse(value).map(|parsed| if version == 6 { with_number_in_ipv6(parsed, value) } else { parsed });
    match parsed {
        Some(parsed) if version == 0 || parsed.network.addr().is_ipv4() == (version == 4) => answer(&parsed, query),
        _ => Ok(NO),
    }
}

fn with_number_in_ipv6(parsed: Parsed, value: &Value) -> Parsed {
    let Ok(number) = value.to_string().parse() else { return parsed };
    let network = IpNet::from(IpAddr::from(Ipv6Addr::from_bits(number)));
    Parsed { network, has_prefix: false, given: network.spelt().into() }
}

pub fn answer(parsed: &Parsed, query: &str) -> Result {
    let Parsed { network, has_prefix, given } = parsed;
    let address = network.addr();
    let size = size(*network);
    let prefix = network.prefix_len();
    let is_host = size <= 2 || address != network.network();
    let when = |holds: bool, text: String| Value::from(holds.then_some(text));
    let given_if = |holds: bool| Value::from(holds.then(|| given.clone()));
    let usable = usable_numbers(*network);
    let show = |number: &u128| from_number(*number, address).map(|address| address.spelt()).unwrap_or_default();
    let both = |first: IpAddr, second: IpAddr| format!("{} {}", first.spelt(), second.spelt());
    Ok(match query {
        "" if *has_prefix => network.spelt().into(),
        "" => address.spelt().into(),
        "6to4" => six_to_four(parsed),
        "first_usable" | "last_usable" | "range_usable" | "next_usable" | "previous_usable" | "peer" if !has_prefix => {
            return Err(error("Not a network address"));
        }
        "bool" => true.into(),
        "address" | "ip" => when(is_host || address.is_ipv6(), address.spelt()),
        "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
            text_or_no((size <= 2 || (is_host && address != network.broadcast())).then_some(*network))
        }
        "host" => when(is_host, network.spelt()),
        "ip/prefix" => when(size > 1 && is_host, network.spelt()),
        "ip_netmask" => when(size > 1 && is_host, both(address, network.netmask())),
        "cidr" => network.spelt().into(),
        "net" => when(size > 1 && address == network.network(), network.spelt()),
        "network" | "network_id" => network.network().spelt().into(),
        "network/prefix" | "subnet" => network.trunc().spelt().into(),
        "network_netmask" => both(network.network(), network.netmask()).into(),
        "network_wildcard" => both(network.network(), network.hostmask()).into(),
        "netmask" => network.netmask().spelt().into(),
        "hostmask" | "wildcard" => network.hostmask().spelt().into(),
        "prefix" => u32::from(prefix).into(),
        "broadcast" => when(size > 2, network.broadcast().spelt()),
        "size" => exact_size(*network, 0),
        "size_usable" => match size {
            1 => 0.into(),
            2 => 2.into(),
            _ => exact_size(*network, 2),
        },
        "first_usable" => when(size > 1, show(usable.start())),
        "last_usable" => when(size > 1, show(usable.end())),
        "range_usable" => when(size > 1, format!("{}-{}", show(usable.start()), show(usable.end()))),
        "next_usable" => usable_neighbour(*network, 1)?.into(),
        "previous_usable" => usable_neighbour(*network, -1)?.into(),
        "peer" if size == 2 || (size == 4 && usable.contains(&to_number(address))) => {
            show(if to_number(address) == *usable.start() { usable.end() } else { usable.start() }).into()
        }
        "peer" => return Err(error("not a host of a point-to-point network")),
        "int" if *has_prefix => format!("{}/{prefix}", to_number(address)).into(),
        "int" => BigInteger::value(to_number(address).into()),
        "version" => (if address.is_ipv4() { 4 } else { 6 }).into(),
        "type" => (if size == 1 || address != network.network() { "address" } else { "network" }).into(),
        "revdns" => reverse_name(address).into(),
        "wrap" if address.is_ipv6() && *has_prefix => format!("[{}]/{prefix}", address.spelt()).into(),
        "wrap" if address.is_ipv6() => format!("[{}]", address.spelt()).into(),
        "wrap" => given.clone(),
        "ipv4" | "v4" => match address {
            IpAddr::V6(address) => text_or_no(embedded_ipv4(address, prefix)),
            IpAddr::V4(_) => given.clone(),
        },
        "ipv6" | "v6" => match address {
            IpAddr::V4(address) => format!("{}/{}", address.to_ipv6_mapped(), prefix + 96).into(),
            IpAddr::V6(_) => given.clone(),
        },
        "private" => given_if(!is_global(address)),
        "public" => given_if(is_public(address)),
        "loopback" | "lo" => given_if(address.is_loopback()),
        "multicast" => given_if(address.is_multicast()),
        "unicast" => given_if(!address.is_multicast()),
        "link-local" => given_if(lies_in(address, "169.254.0.0/16 fe80::/10")),
        _ => by_index_or_network(parsed, query)?,
    })
}

/// A number asks for the address at that index, and a network whether the input lies in it.
fn by_index_or_network(parsed: &Parsed, query: &str) -> Result {
    let Parsed { network, given, .. } = parsed;
    if query.trim().parse::<f64>().is_ok() {
        if size(*network) == 1 {
            return answer(parsed, "");
        }
        let address = query.trim().parse().ok().and_then(|index| nth(*network, index));
        return Ok(text_or_no(address.and_then(|address| IpNet::new(address, network.prefix_len()).ok())));
    }
    let outer = parse_text(query).ok_or_else(|| error(format!("the query `{query}` is not supported")))?;
    Ok(outer.contains(network).then_some(given).into())
}

fn embedded_ipv4(address: Ipv6Addr, prefix: u8) -> Option<IpNet> {
    IpNet::new(address.to_ipv4()?.into(), prefix.checked_sub(96)?).ok()
}

fn is_public(address: IpAddr) -> bool {
    is_global(address) && !address.is_multicast() && length_of_mask(address, address).is_none()
}

/// An IPv4 host's 6to4 address, or an IPv6 host that has one.
fn six_to_four(Parsed { network, has_prefix, given }: &Parsed) -> Value {
    let is_network = network.addr() == network.network();
    let is_for_hosts = is_public(network.addr()) || !is_global(network.addr());
    match network.addr() {
        IpAddr::V4(address) if is_for_hosts && (size(*network) == 1 || !is_network) => {
            format!("2002:{:04x}:{:04x}::1/48", address.to_bits() >> 16, address.to_bits() & 0xffff).into()
        }
        address if lies_in(address, "2002::/16") && !(*has_prefix && is_network) => given.clone(),
        _ => NO,
    }
}

fn reverse_name(address: IpAddr) -> String {
    hickory_proto::rr::Name::from(address).to_string()
}
