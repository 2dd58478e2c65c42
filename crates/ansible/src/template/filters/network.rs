//! The address filters and tests of `ansible.utils`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use rackwright_core::value::address::{all_numbers, from_number, host_numbers, offset, parse_network, to_number};
use rackwright_core::value::{Value, coerce, map};

use crate::template::budget::checked_count;
use crate::template::function::{Function, FunctionCall, strict};
use crate::template::{Result, error};

const NO: Value = Value::Bool(false);

pub static FILTERS: &[Function] = &[
    strict("ansible.utils.ipaddr ipaddr", "query version", |c| {
        ipaddr(&c.input, &c.text_or("query", ""), c.int_or("version", 0)?)
    }),
    strict("ansible.utils.ipv4 ipv4", "query", |c| ipaddr(&c.input, &c.text_or("query", ""), 4)),
    strict("ansible.utils.ipv6 ipv6", "query", |c| ipaddr(&c.input, &c.text_or("query", ""), 6)),
    strict("ansible.utils.ipwrap ipwrap", "", |c| {
        let wrap =
            |value: &Value| parse(value).and_then(|parsed| parsed.answer("wrap").ok()).unwrap_or_else(|| value.clone());
        Ok(c.input.as_list().map_or_else(|| wrap(&c.input), |items| items.iter().map(wrap).collect()))
    }),
    strict("ansible.utils.ipmath ipmath", "amount", |c| {
        let sum = offset(need(&c.input)?.addr(), c.int("amount")?);
        Ok(sum.ok_or_else(|| error("the result is outside the address space"))?.to_string().into())
    }),
    strict("ansible.utils.nthhost nthhost", "query", |c| {
        let index = c.get("query").and_then(coerce::to_int);
        Ok(text_or_no(parse(&c.input).zip(index).and_then(|(parsed, index)| nth(parsed.network, index))))
    }),
    strict("ansible.utils.next_nth_usable next_nth_usable", "offset", |c| nth_usable(c, 1)),
    strict("ansible.utils.previous_nth_usable previous_nth_usable", "offset", |c| nth_usable(c, -1)),
    strict("ansible.utils.ipsubnet ipsubnet", "query index", ipsubnet),
    strict("ansible.utils.network_in_network network_in_network", "test", |c| {
        Ok(need(&c.input)?.contains(&need(c.need("test")?)?).into())
    }),
    strict("ansible.utils.network_in_usable network_in_usable", "test", |c| {
        let (usable, inner) = (usable_numbers(need(&c.input)?), all_numbers(need(c.need("test")?)?));
        Ok((usable.contains(inner.start()) && usable.contains(inner.end())).into())
    }),
    strict("ansible.utils.reduce_on_network reduce_on_network", "network", |c| {
        let outer = need(c.need("network")?)?;
        Ok(c.items()?.into_iter().filter(|item| need(item).is_ok_and(|inner| outer.contains(&inner))).collect())
    }),
    strict("ansible.utils.cidr_merge cidr_merge", "action", cidr_merge),
    strict("ansible.utils.usable_range usable_range", "", |c| {
        let network = need(&c.input)?;
        let count = checked_count(size(network))?;
        let addresses = all_numbers(network)
            .filter_map(|number| from_number(number, network.addr()))
            .map(|address| address.to_string());
        Ok(map! { "usable_ips" => addresses.collect::<Value>(), "number_of_ips" => count }.into())
    }),
    strict("ansible.utils.ip4_hex ip4_hex", "delimiter", |c| {
        let octets = c.input_str()?.parse::<Ipv4Addr>().map_err(error)?.octets();
        Ok(octets.map(|octet| format!("{octet:02x}")).join(&c.text_or("delimiter", "")).into())
    }),
    strict("ansible.utils.ipcut", "amount", |c| {
        let (address, amount) = (need(&c.input)?.addr(), c.int("amount")?);
        let (width, group) = if address.is_ipv4() { (32, 8) } else { (128, 16) };
        let bits = format!("{:0width$b}", to_number(address));
        let count = (amount.unsigned_abs() as usize).min(width);
        let kept = if amount < 0 { &bits[width - count..] } else { &bits[..count] };
        let groups = kept
            .as_bytes()
            .chunks(group)
            .map(|bits| bits.iter().fold(0_u16, |sum, bit| sum << 1 | u16::from(*bit == b'1')));
        Ok(if address.is_ipv4() {
            groups.map(|n| n.to_string()).collect::<Vec<_>>().join(".")
        } else {
            groups.map(|n| format!("{n:x}")).collect::<Vec<_>>().join(":")
        }
        .into())
    }),
    strict("ansible.utils.ipv6form", "format", |c| {
        let address = c.input_str()?.parse::<Ipv6Addr>().map_err(error)?;
        match c.text("format")?.as_str() {
            "compress" => Ok(address.to_string().into()),
            "expand" => Ok(address.segments().map(|group| format!("{group:04x}")).join(":").into()),
            "x509" => Ok(address.segments().map(|group| format!("{group:x}")).join(":").into()),
            other => Err(error(format!("there is no format `{other}`"))),
        }
    }),
    strict("ansible.utils.hwaddr ansible.utils.macaddr hwaddr macaddr", "query", hwaddr),
    strict("ansible.utils.slaac slaac", "query", |c| {
        let network = need(&c.input).ok().filter(|network| network.addr().is_ipv6());
        Ok(text_or_no(network.zip(c.get("query").and_then(parse_mac)).and_then(|(network, [a, b, c, d, e, f])| {
            offset(network.network(), u64::from_be_bytes([a ^ 2, b, c, 0xff, 0xfe, d, e, f]).into())
        })))
    }),
];

pub static TESTS: &[Function] = &[
    strict("ansible.utils.ip", "", |c| Ok(need(&c.input).is_ok_and(|network| network == network.trunc()).into())),
    strict("ansible.utils.ipv4", "", |c| {
        Ok(need(&c.input).is_ok_and(|net| net == net.trunc() && net.addr().is_ipv4()).into())
    }),
    strict("ansible.utils.ipv6", "", |c| {
        Ok(need(&c.input).is_ok_and(|net| net == net.trunc() && net.addr().is_ipv6()).into())
    }),
    strict("ansible.utils.ip_address", "", |c| address_is(c, |_| true)),
    strict("ansible.utils.ipv4_address", "", |c| address_is(c, |address| address.is_ipv4())),
    strict("ansible.utils.ipv6_address", "", |c| address_is(c, |address| address.is_ipv6())),
    strict("ansible.utils.ipv4_netmask", "", |c| {
        address_is(c, |mask| mask.is_ipv4() && ipnet::ip_mask_to_prefix(mask).is_ok())
    }),
    strict("ansible.utils.ipv4_hostmask", "", |c| {
        address_is(c, |mask| mask.is_ipv4() && (to_number(mask) + 1).is_power_of_two())
    }),
    strict("ansible.utils.loopback", "", |c| address_is(c, |address| address.is_loopback())),
    strict("ansible.utils.multicast", "", |c| address_is(c, |address| address.is_multicast())),
    strict("ansible.utils.unspecified", "", |c| address_is(c, |address| address.is_unspecified())),
    strict("ansible.utils.private", "", |c| {
        address_is(c, |address| !is_global(address) && !lies_in(address, SHARED_SPACE))
    }),
    strict("ansible.utils.public", "", |c| address_is(c, is_global)),
    strict("ansible.utils.mac", "", |c| Ok(parse_mac(&c.input).is_some().into())),
    strict("ansible.utils.in_network ansible.utils.subnet_of", "network", |c| Ok((networks_holding(c) == 1).into())),
    strict("ansible.utils.in_one_network", "network", |c| Ok((networks_holding(c) == 1).into())),
    strict("ansible.utils.in_any_network", "network", |c| Ok((networks_holding(c) > 0).into())),
    strict("ansible.utils.supernet_of", "network", |c| Ok(need(&c.input)?.contains(&need(c.need("network")?)?).into())),
];

const SHARED_SPACE: &str = "100.64.0.0/10";

struct Parsed {
    network: IpNet,
    has_prefix: bool,
    given: Value,
}

fn parse(value: &Value) -> Option<Parsed> {
    let text = Some(value.to_string()).filter(|_| !matches!(value, Value::Bool(_)) && value.truthy())?;
    let (address, prefix) = text.split_once('/').map_or((&*text, None), |(address, prefix)| (address, Some(prefix)));
    let numbered = address
        .parse::<u128>()
        .ok()
        .map(|number| from_number(number, Ipv4Addr::UNSPECIFIED.into()).unwrap_or(Ipv6Addr::from_bits(number).into()));
    let address = numbered.or_else(|| address.parse().ok())?;
    let network = match prefix {
        Some(prefix) => {
            IpNet::new(address, prefix.parse().ok().or_else(|| ipnet::ip_mask_to_prefix(prefix.parse().ok()?).ok())?)
                .ok()?
        }
        None => address.into(),
    };
    let given = match (numbered, prefix) {
        (Some(_), Some(_)) => network.to_string().into(),
        (Some(address), None) => address.to_string().into(),
        (None, _) => value.clone(),
    };
    Some(Parsed { network, has_prefix: prefix.is_some(), given })
}

fn need(value: &Value) -> Result<IpNet> {
    parse(value).map(|parsed| parsed.network).ok_or_else(|| error(format!("{value:?} is not an IP address or network")))
}

fn ipaddr(value: &Value, query: &str, version: i128) -> Result {
    if let Some(items) = value.as_list() {
        let answers = items.iter().map(|item| ipaddr(item, query, version)).collect::<Result<Vec<_>>>()?;
        return Ok(answers.into_iter().filter(Value::truthy).collect());
    }
    parse(value)
        .filter(|parsed| version == 0 || parsed.network.addr().is_ipv4() == (version == 4))
        .map_or(Ok(NO), |parsed| parsed.answer(query))
}

impl Parsed {
    fn answer(&self, query: &str) -> Result {
        let Self { network, has_prefix, given } = self;
        let (address, size, prefix) = (network.addr(), size(*network), network.prefix_len());
        let is_host = size <= 2 || address != network.network();
        let when = |holds: bool, text: String| Value::from(holds.then_some(text));
        let given_if = |holds: bool| Value::from(holds.then(|| given.clone()));
        let usable = usable_numbers(*network);
        let show = |number: &u128| from_number(*number, address).map(|address| address.to_string()).unwrap_or_default();
        let neighbour = |by| {
            offset(address, by)
                .filter(|next| size > 1 && usable.contains(&to_number(*next)))
                .map(|next| next.to_string())
        };
        Ok(match query {
            "" => given.clone(),
            "bool" => true.into(),
            "address" | "ip" => when(is_host || address.is_ipv6(), address.to_string()),
            "address/prefix" | "host/prefix" | "gateway" | "gw" | "hostnet" | "router" => {
                text_or_no((size == 2 || (size > 2 && is_host && address != network.broadcast())).then_some(network))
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
            "size" => size.into(),
            "size_usable" => (if size > 2 { size - 2 } else { size / 2 * 2 }).into(),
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
            "int" => i128::try_from(to_number(address)).map_err(error)?.into(),
            "version" => (if address.is_ipv4() { 4 } else { 6 }).into(),
            "type" => (if size == 1 || address != network.network() { "address" } else { "network" }).into(),
            "revdns" => reverse_name(address).into(),
            "wrap" if address.is_ipv6() => {
                format!("[{address}]{}", if *has_prefix { format!("/{prefix}") } else { String::new() }).into()
            }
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
            "public" => given_if(is_global(address) && !address.is_multicast()),
            "loopback" | "lo" => given_if(address.is_loopback()),
            "multicast" => given_if(address.is_multicast()),
            "unicast" => given_if(!address.is_multicast()),
            "link-local" => given_if(lies_in(address, "169.254.0.0/16 fe80::/10")),
            _ => match (query.parse::<i128>(), parse_network(query)) {
                (Ok(_), _) if size == 1 => given.clone(),
                (Ok(index), _) => text_or_no(nth(*network, index).map(|address| format!("{address}/{prefix}"))),
                (_, Some(outer)) => text_or_no(outer.contains(network).then_some(given)),
                _ => return Err(error(format!("the query `{query}` is not supported"))),
            },
        })
    }
}

fn text_or_no(found: Option<impl ToString>) -> Value {
    found.map_or(NO, |found| found.to_string().into())
}

fn size(network: IpNet) -> i128 {
    2_i128.saturating_pow((network.max_prefix_len() - network.prefix_len()).into())
}

/// netaddr leaves out the last address in IPv6 too.
fn usable_numbers(network: IpNet) -> std::ops::RangeInclusive<u128> {
    let (first, last) = host_numbers(network).into_inner();
    first..=last - u128::from(network.addr().is_ipv6() && size(network) > 2)
}

fn nth(network: IpNet, index: i128) -> Option<IpAddr> {
    let address = if index < 0 { offset(network.broadcast(), index + 1) } else { offset(network.network(), index) };
    address.filter(|address| network.contains(address))
}

fn nth_usable(call: &FunctionCall<'_>, direction: i128) -> Result {
    let Some(Parsed { network, .. }) = parse(&call.input) else { return Ok(NO) };
    let address = offset(network.addr(), call.int("offset")?.saturating_mul(direction));
    Ok(address
        .filter(|address| size(network) > 1 && usable_numbers(network).contains(&to_number(*address)))
        .map(|address| address.to_string())
        .into())
}

fn ipsubnet(call: &FunctionCall<'_>) -> Result {
    let Some(Parsed { network, .. }) = parse(&call.input) else { return Ok(NO) };
    let Some(query) = call.get("query").filter(|query| query.as_str() != Some("")) else {
        return Ok(network.to_string().into());
    };
    let Some(prefix) = coerce::to_int(query) else {
        let outer = need(query)?;
        let inside = outer
            .contains(&network)
            .then(|| (to_number(network.network()) - to_number(outer.network())) / size(network) as u128 + 1);
        return Ok(inside.ok_or_else(|| error(format!("{network} is not in {outer}")))?.to_string().into());
    };
    let with_prefix =
        |address, prefix: i128| IpNet::new(address, prefix.try_into().ok()?).ok().map(|network| network.trunc());
    let index = call.get("index").and_then(coerce::to_int);
    if size(network) == 1 {
        let prefix = match index {
            Some(index) if index < 0 => i128::from(network.prefix_len()) + index,
            _ => prefix.saturating_add(index.unwrap_or(0)),
        };
        return Ok(text_or_no(with_prefix(network.addr(), prefix)));
    }
    let part = with_prefix(network.network(), prefix).filter(|part| network.contains(part));
    let part = part.ok_or_else(|| error(format!("{network} has no subnets of size /{prefix}")))?;
    let count = size(network) / size(part);
    Ok(index.map_or(count.to_string().into(), |index| {
        let start =
            (-count..count).contains(&index).then(|| offset(network.network(), index.rem_euclid(count) * size(part)));
        text_or_no(start.flatten().and_then(|start| with_prefix(start, prefix)))
    }))
}

fn cidr_merge(call: &FunctionCall<'_>) -> Result {
    let networks = call.items()?.iter().map(need).collect::<Result<Vec<_>>>()?;
    if call.text_or("action", "merge") != "span" {
        return Ok(IpNet::aggregate(&networks).iter().map(IpNet::to_string).collect());
    }
    let mut wider = std::iter::successors(networks.first().map(IpNet::trunc), IpNet::supernet);
    Ok(wider.find(|span| networks.iter().all(|network| span.contains(network))).map(|span| span.to_string()).into())
}

fn reverse_name(address: IpAddr) -> String {
    hickory_proto::rr::Name::from(address).to_string()
}

fn lies_in(address: IpAddr, networks: &str) -> bool {
    networks.split_whitespace().filter_map(parse_network).any(|network| network.contains(&address))
}

/// By IANA's special-purpose registries.
fn is_global(address: IpAddr) -> bool {
    const LOCAL: &str = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 192.168.0.0/16 \
        198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 ::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10";
    !lies_in(address, LOCAL) && !lies_in(address, SHARED_SPACE)
}

fn address_is(call: &FunctionCall<'_>, holds: fn(IpAddr) -> bool) -> Result {
    Ok(call.input_text().parse().is_ok_and(holds).into())
}

fn networks_holding(call: &FunctionCall<'_>) -> usize {
    let networks = call.get("network").map(Value::listed).unwrap_or_default();
    networks
        .iter()
        .filter(|outer| need(outer).and_then(|outer| Ok(outer.contains(&need(&call.input)?))).unwrap_or(false))
        .count()
}

fn parse_mac(value: &Value) -> Option<[u8; 6]> {
    let groups: Vec<_> = value.as_str()?.split([':', '-', '.']).collect();
    let width = 12 / groups.len();
    hex::decode(groups.iter().map(|group| format!("{group:0>width$}")).collect::<String>()).ok()?.try_into().ok()
}

fn hwaddr(call: &FunctionCall<'_>) -> Result {
    let query = call.text_or("query", "");
    let Some(mac) = parse_mac(&call.input) else {
        return if ["", "bool"].contains(&&*query) {
            Ok(NO)
        } else {
            Err(error(format!("{:?} is not a hardware address", call.input)))
        };
    };
    let grouped =
        |bytes: usize, separator: &str| mac.chunks(bytes).map(hex::encode).collect::<Vec<_>>().join(separator);
    Ok(match query.as_str() {
        "" => call.input.clone(),
        "bool" => true.into(),
        "int" => mac.iter().fold(0_u64, |sum, byte| sum << 8 | u64::from(*byte)).into(),
        "bare" => grouped(6, "").to_uppercase().into(),
        "cisco" => grouped(2, ".").into(),
        "eui48" | "win" => grouped(1, "-").to_uppercase().into(),
        "linux" => grouped(1, ":").into(),
        "unix" => mac.map(|byte| format!("{byte:x}")).join(":").into(),
        "pgsql" | "postgresql" | "psql" => grouped(3, ":").into(),
        other => return Err(error(format!("the query `{other}` is not supported"))),
    })
}
