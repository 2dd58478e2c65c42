//! The queries of the filter `ipaddr`.

use std::net::{IpAddr, Ipv6Addr};

use rackwright_core::value::address::{from_number, parse_network, to_number};
use rackwright_core::value::{BigInteger, Value};

use super::address::{
    NO, Parsed, exact_size, is_global, lies_in, nth, parse, size, text_or_no, usable_neighbour, usable_numbers,
};
use crate::template::{Result, error};

/// `version` is 4, 6, or 0 for either.
pub fn ipaddr(value: &Value, query: &str, version: i128) -> Result {
    if let Some(items) = value.as_list() {
        let answers = items.iter().map(|item| ipaddr(item, query, version)).collect::<Result<Vec<_>>>()?;
        return Ok(answers.into_iter().filter(Value::truthy).collect());
    }
    let number = value.to_string().parse().ok().filter(|_| version == 6 && value.truthy());
    let in_ipv6 = number.map(|number| Value::from(format!("{}/128", Ipv6Addr::from_bits(number))));
    let parsed = match &in_ipv6 {
        Some(network) => parse(network).map(|parsed| Parsed { has_prefix: false, ..parsed }),
        None => parse(value),
    };
    match parsed {
        Some(parsed) if version == 0 || parsed.network.addr().is_ipv4() == (version == 4) => answer(&parsed, query),
        _ => Ok(NO),
    }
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
    let show = |number: &u128| from_number(*number, address).map(|address| address.to_string()).unwrap_or_default();
    let neighbour = |by| usable_neighbour(*network, by);
    Ok(match query {
        "" if *has_prefix => network.to_string().into(),
        "" => address.to_string().into(),
        "6to4" => six_to_four(parsed),
        "first_usable" | "last_usable" | "range_usable" | "next_usable" | "previous_usable" | "peer" if !has_prefix => {
            return Err(error("Not a network address"));
        }
        "bool" => true.into(),
        "address" | "ip" => when(is_host || address.is_ipv6(), address.to_string()),
        "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
            text_or_no((size <= 2 || (is_host && address != network.broadcast())).then_some(network))
        }
        "host" => when(is_host, network.to_string()),
        "ip/prefix" => when(size > 1 && is_host, network.to_string()),
        "ip_netmask" => when(size > 1 && is_host, format!("{address} {}", network.netmask())),
        "cidr" => network.to_string().into(),
        "net" => when(size > 1 && address == network.network(), network.to_string()),
        "network" | "network_id" => network.network().to_string().into(),
        "network/prefix" | "subnet" => network.trunc().to_string().into(),
        "network_netmask" => format!("{} {}", network.network(), network.netmask()).into(),
        "network_wildcard" => format!("{} {}", network.network(), network.hostmask()).into(),
        "netmask" => network.netmask().to_string().into(),
        "hostmask" | "wildcard" => network.hostmask().to_string().into(),
        "prefix" => u32::from(prefix).into(),
        "broadcast" => when(size > 2, network.broadcast().to_string()),
        "size" => exact_size(*network, 0),
        "size_usable" => match size {
            1 => 0.into(),
            2 => 2.into(),
            _ => exact_size(*network, 2),
        },
        "first_usable" => when(size > 1, show(usable.start())),
        "last_usable" => when(size > 1, show(usable.end())),
        "range_usable" => when(size > 1, format!("{}-{}", show(usable.start()), show(usable.end()))),
        "next_usable" => neighbour(1).into(),
        "previous_usable" => neighbour(-1).into(),
        "peer" if size == 2 || (size == 4 && usable.contains(&to_number(address))) => {
            neighbour(1).or(neighbour(-1)).into()
        }
        "peer" => return Err(error("not a host of a point-to-point network")),
        "int" if *has_prefix => format!("{}/{prefix}", to_number(address)).into(),
        "int" => BigInteger::value(to_number(address).into()),
        "version" => (if address.is_ipv4() { 4 } else { 6 }).into(),
        "type" => (if size == 1 || address != network.network() { "address" } else { "network" }).into(),
        "revdns" => reverse_name(address).into(),
        "wrap" if address.is_ipv6() && *has_prefix => format!("[{address}]/{prefix}").into(),
        "wrap" if address.is_ipv6() => format!("[{address}]").into(),
        "wrap" => given.clone(),
        "ipv4" | "v4" => match address {
            IpAddr::V6(address) => {
                text_or_no(address.to_ipv4().map(|address| format!("{address}/{}", prefix.saturating_sub(96))))
            }
            IpAddr::V4(_) => given.clone(),
        },
        "ipv6" | "v6" => match address {
            IpAddr::V4(address) => format!("{}/{}", address.to_ipv6_mapped(), prefix + 96).into(),
            IpAddr::V6(_) => given.clone(),
        },
        "private" => given_if(!is_global(address)),
        "public" => given_if(is_global(address) && !address.is_multicast() && !is_mask(address)),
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
    if let Ok(index) = query.parse() {
        if size(*network) == 1 {
            return answer(parsed, "");
        }
        return Ok(text_or_no(nth(*network, index).map(|address| format!("{address}/{}", network.prefix_len()))));
    }
    let outer = parse_network(query).ok_or_else(|| error(format!("the query `{query}` is not supported")))?;
    Ok(outer.contains(network).then_some(given).into())
}

fn is_mask(address: IpAddr) -> bool {
    ipnet::ip_mask_to_prefix(address).is_ok() || to_number(address).checked_add(1).is_some_and(u128::is_power_of_two)
}

/// An IPv4 host's 6to4 address, or an IPv6 host that has one.
fn six_to_four(Parsed { network, has_prefix, given }: &Parsed) -> Value {
    let is_network = network.addr() == network.network();
    match network.addr() {
        IpAddr::V4(address) if size(*network) == 1 || !is_network => {
            format!("2002:{:04x}:{:04x}::1/48", address.to_bits() >> 16, address.to_bits() & 0xffff).into()
        }
        address if lies_in(address, "2002::/16") && !(*has_prefix && is_network) => given.clone(),
        _ => NO,
    }
}

fn reverse_name(address: IpAddr) -> String {
    hickory_proto::rr::Name::from(address).to_string()
}
