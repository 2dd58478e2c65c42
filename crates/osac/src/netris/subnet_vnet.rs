//! A Subnet's V-Net: its gateways, and what they serve by DHCP.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::RangeInclusive;

use ipnet::IpNet;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{Netris, id_of, shown_id};
use rackwright_clients::{self as clients, Permit};
use rackwright_core::value::address::{all_numbers, from_number, host_numbers, to_number};
use rackwright_core::value::{MapExt, Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam::prefix_of;
use super::named::Family;
use super::vnet;

pub struct Vnet<'a> {
    pub call: &'a ModuleCall<'a>,
    pub name: &'a str,
    pub vpc: i64,
    pub vips: Option<IpNet>,
    /// What DHCP serves is then prescribed, and not only a first choice.
    pub has_a_layout: bool,
    pub lock_namespace: &'a str,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    gateway: Ipv4Addr,
    #[schemars(with = "Vec<String>")]
    dhcp_cidrs: Vec<IpNet>,
}

impl Layout {
    pub fn gateway_of(&self, prefix: IpNet, dhcp: bool) -> Value {
        let address = IpAddr::from(self.gateway);
        let gateway = without_dhcp(address, prefix);
        let Some(stretch) = self.longest_stretch().filter(|_| dhcp) else { return gateway };
        let hosts = host_numbers(prefix);
        let range = *stretch.start().max(hosts.start())..=*stretch.end().min(hosts.end());
        serving(&with_dhcp_options(&gateway), range, Some(address.into()))
    }

    pub fn is_for_hosts(&self, address: IpAddr) -> bool {
        address != self.gateway && self.dhcp_cidrs.iter().any(|block| block.contains(&address))
    }

    /// A gateway serves one range, so of blocks with a gap between them only one run can be served.
    fn longest_stretch(&self) -> Option<RangeInclusive<u128>> {
        let mut stretches: Vec<RangeInclusive<u128>> = Vec::new();
        for block in IpNet::aggregate(&self.dhcp_cidrs).into_iter().map(all_numbers) {
            match stretches.last_mut() {
                Some(last) if last.end() + 1 == *block.start() => *last = *last.start()..=*block.end(),
                _ => stretches.push(block),
            }
        }
        stretches.into_iter().max_by_key(|stretch| stretch.end() - stretch.start())
    }
}

pub fn gateway_of(prefix: IpNet, dhcp: bool, vips: Option<IpNet>) -> Value {
    let (first, last) = host_numbers(prefix).into_inner();
    let gateway = without_dhcp(from_number(first, prefix.addr()).unwrap_or(prefix.addr()), prefix);
    if !dhcp || prefix.addr().is_ipv6() {
        return gateway;
    }
    serving(&with_dhcp_options(&gateway), first + 1..=last, vips)
}

fn without_dhcp(address: IpAddr, prefix: IpNet) -> Value {
    map! { "prefix" => format!("{address}/{}", prefix.prefix_len()), "dhcpEnabled" => false }.into()
}

/// As the vendor's provider sends them. The option set 0 is the default one.
fn with_dhcp_options(gateway: &Value) -> Value {
    let options = map! { "dhcp" => map! { "optionSet" => map! { "id" => 0 } }, "dhcpLeaseCount" => 2 };
    merge_patch(&options.into(), gateway)
}

/// `now`, serving what `wanted` does, and with its other settings as they are.
fn serving_like(now: &Value, wanted: &Value) -> Value {
    match served_by(wanted) {
        range if range == served_by(now) => now.clone(),
        Some(range) => serving(&with_dhcp_options(now), range, None),
        None => merge_patch(now, &map! { "dhcpEnabled" => false }.into()),
    }
}

/// The gateway, serving by DHCP the longest stretch of `range` that has no VIP. If there is none, it serves nothing.
fn serving(gateway: &Value, range: RangeInclusive<u128>, vips: Option<IpNet>) -> Value {
    let (first, last) = range.into_inner();
    let stretches = match vips.filter(|vips| vips.addr().is_ipv4()).map(all_numbers) {
        Some(vips) => vec![first.max(vips.end() + 1)..=last, first..=last.min(vips.start().saturating_sub(1))],
        None => vec![first..=last],
    };
    let longest = stretches.into_iter().filter(|part| !part.is_empty()).max_by_key(|part| part.end() - part.start());
    let text = |number: &u128| from_number(*number, IpAddr::from([0; 4])).map(|address| address.to_string());
    let patch = match longest {
        Some(part) => {
            map! { "dhcpEnabled" => true, "dhcp" => map! { "start" => text(part.start()), "end" => text(part.end()) } }
        }
        None => map! { "dhcpEnabled" => false, "dhcp" => Value::Null, "dhcpLeaseCount" => Value::Null },
    };
    merge_patch(gateway, &patch.into())
}

/// What a gateway serves by DHCP. One that names no range may serve any of its subnet.
fn served_by(gateway: &Value) -> Option<RangeInclusive<u128>> {
    let prefix = prefix_of(gateway).filter(|_| gateway["dhcpEnabled"].to_bool() == Some(true))?;
    let end = |key: &str| gateway["dhcp"][key].as_str()?.parse().ok().map(to_number);
    let whole = host_numbers(prefix);
    Some(end("start").unwrap_or(whole.start() + 1)..=end("end").unwrap_or(*whole.end()))
}

impl Vnet<'_> {
    /// A gateway that is there keeps its settings, but for a DHCP range that takes in VIPs.
    fn clear_of_vips(&self, gateway: &Value) -> Value {
        let Some((vips, served)) = self.vips.zip(served_by(gateway)) else { return gateway.clone() };
        let taken = all_numbers(vips);
        let overlaps = served.start() <= taken.end() && taken.start() <= served.end();
        if overlaps { serving(gateway, served, Some(vips)) } else { gateway.clone() }
    }

    /// Those of `now`, but for another gateway in one of our subnets, and then ours that are missing.
    fn gateways_after(&self, now: &Value, wanted: &Value) -> Value {
        let ours = wanted["gateways"].listed();
        let is_displaced = |gateway: &Value| {
            let rivals = |own: IpNet, other: IpNet| own != other && own.trunc() == other.trunc();
            ours.iter().any(|own| prefix_of(own).zip(prefix_of(gateway)).is_some_and(|(own, other)| rivals(own, other)))
        };
        let mut gateways = now["gateways"].listed();
        gateways.retain(|gateway| !is_displaced(gateway));
        for own in &ours {
            match gateways.iter_mut().find(|gateway| prefix_of(gateway) == prefix_of(own)) {
                Some(gateway) if self.has_a_layout => *gateway = serving_like(gateway, own),
                Some(_) => {}
                None => gateways.push(own.clone()),
            }
        }
        gateways.iter().map(|gateway| self.clear_of_vips(gateway)).collect()
    }
}

impl Family for Vnet<'_> {
    const KIND: &'static str = "V-Net";
    const PATH: &'static str = VNETS;

    /// The list does not show DHCP, so ours is read whole.
    fn list(&self, netris: &Netris) -> clients::Result<Vec<Value>> {
        let listed = netris.list(VNETS)?;
        let named = listed.iter().filter(|vnet| vnet["name"].as_str() == Some(self.name));
        named.filter_map(id_of).map(|id| netris.get(VNETS, id)).collect()
    }

    /// DHCP is ours to judge only where it is prescribed, or could hand out a VIP.
    fn view(&self, vnet: &Value) -> Value {
        let gateways = vnet["gateways"].listed();
        let prefixes: Value = gateways.iter().map(|gateway| &gateway["prefix"]).collect();
        let mut view = map! { "vpc" => shown_id(self.vpc), "state" => &vnet["state"], "gateways" => prefixes };
        if self.has_a_layout || self.vips.is_some() {
            let serving = gateways.iter().filter(|gateway| served_by(gateway).is_some());
            let ranges = serving.map(|gateway| format!("{}-{}", gateway["dhcp"]["start"], gateway["dhcp"]["end"]));
            view.set("dhcp", ranges.collect::<Value>());
        }
        view.into()
    }

    fn owns(&self, vnet: &Value) -> Result<bool> {
        let is_named = vnet["name"].as_str() == Some(self.name);
        if is_named && id_of(&vnet["vpc"]) != Some(self.vpc) {
            return Err(self.foreign(vnet, "it is in another VPC"));
        }
        Ok(is_named)
    }

    fn updated(&self, now: &Value, wanted: &Value) -> Value {
        let ours = map! { "state" => &wanted["state"], "gateways" => self.gateways_after(now, wanted) };
        merge_patch(now, &ours.into())
    }

    fn replace(&self, netris: &Netris, permit: &Permit, now: &Value, body: &Value) -> Result<()> {
        let place = (self.lock_namespace, id_of(now).unwrap_or_default());
        vnet::rewrite(self.call, netris, permit, place, |fresh| self.updated(fresh, body))
    }
}
