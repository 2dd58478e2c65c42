//! A tenant's Subnet, as IPAM subnets and a V-Net.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use rackwright_ansible::modules::resource::{Presence, yes};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{Netris, id_of, shown_id};
use rackwright_clients::{self as clients, Permit};
use rackwright_core::value::address::{all_numbers, from_number, host_numbers, parse_network, to_number};
use rackwright_core::value::{Map, MapExt, Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam::{Subnets, network};
use super::named::Family;
use super::network::Addressed;
use super::vnet;

/// Makes or removes the IPAM subnets and the V-Net of a Subnet. The gateway is its first usable address.
#[derive(Deserialize, JsonSchema)]
pub struct Subnet {
    /// The VirtualNetwork's name. Removal does without it.
    vpc: Option<String>,
    /// Serve the other IPv4 addresses by DHCP.
    #[serde(default = "yes")]
    dhcp: bool,
    /// The part of the Subnet that MetalLB hands out, and DHCP therefore must not.
    vip_cidr: Option<String>,
    /// As for `netris_port`.
    lock_namespace: String,
    /// Seconds for the V-Net to be provisioned. Default 300.
    timeout: Option<f64>,
}

struct Vnet<'a> {
    call: &'a ModuleCall<'a>,
    name: &'a str,
    vpc: i64,
    vips: Option<IpNet>,
    lock_namespace: &'a str,
}

pub fn netris_subnet(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Addressed = call.parse()?;
    let subnet: Subnet = call.parse()?;
    let netris = super::connect(call)?;
    let named = wanted.prefixes()?;
    let vips = if wanted.state == Presence::Present { subnet.vips(&named)? } else { None };
    let has_gateway = |vips: &IpNet| {
        named
            .iter()
            .any(|(_, prefix)| prefix.contains(vips) && all_numbers(*vips).contains(host_numbers(*prefix).start()))
    };
    if let Some(vips) = vips.filter(has_gateway) {
        call.journal.warn(format!("the VIP range {vips} takes in the gateway, which MetalLB must not hand out"));
    }
    let parts = |vpc: i64| {
        let subnets = Subnets {
            vpc,
            description: format!("OSAC Subnet {}", wanted.name),
            named: named.clone(),
            purpose: "common",
        };
        (subnets, Vnet { call, name: &wanted.name, vpc, vips, lock_namespace: &subnet.lock_namespace })
    };
    let parent = subnet.vpc.as_deref().map(|name| super::vpc::named(&netris, name)).transpose()?.flatten();
    if wanted.state == Presence::Absent {
        let homes = if subnet.vpc.is_some() { parent.into_iter().collect() } else { vpcs_with(&netris, &named)? };
        for vpc in homes {
            let (subnets, vnet) = parts(vpc);
            vnet.converge(call, &netris, &[])?;
            subnets.bring_to(Presence::Absent, call, &netris)?;
        }
        return Ok(Map::new());
    }
    let vpc = parent.ok_or_else(|| {
        format!("Netris has no VPC {}. Create the VirtualNetwork first", subnet.vpc.as_deref().unwrap_or_default())
    })?;
    let gateways = named.iter().map(|(_, prefix)| gateway_of(*prefix, subnet.dhcp, vips));
    let body = map! {
        "name" => &wanted.name,
        "vpc" => map! { "id" => vpc },
        "tenant" => netris.tenant()?,
        "sites" => vec![map! { "id" => netris.site_id() }],
        "state" => "active",
        "vlan" => "auto",
        "gateways" => gateways.collect::<Value>(),
        "guestTenants" => Value::Null.listed(),
        "ports" => Value::Null.listed(),
    };
    let (subnets, vnet) = parts(vpc);
    vnet.list(&netris)?.iter().try_for_each(|other| vnet.owns(other).map(drop))?;
    subnets.bring_to(Presence::Present, call, &netris)?;
    let made = vnet.converge(call, &netris, &[body.into()])?;
    let id = made.first().and_then(id_of).ok_or("the V-Net has disappeared")?;
    vnet::await_provisioned(call, &netris, id, subnet.timeout).map(|()| Map::new())
}

/// The tenants' VPCs that have one of these subnets.
fn vpcs_with(netris: &Netris, named: &[(String, IpNet)]) -> Result<Vec<i64>> {
    let mut found = Vec::new();
    for vpc in netris.list(VPCS)?.iter().filter(|vpc| !super::vpc::is_of_site(vpc)).filter_map(id_of) {
        if netris.subnets(vpc)?.iter().any(|own| named.contains(&(own.name.clone(), own.prefix))) {
            found.push(vpc);
        }
    }
    Ok(found)
}

impl Subnet {
    fn vips(&self, named: &[(String, IpNet)]) -> Result<Option<IpNet>> {
        let Some(given) = self.vip_cidr.as_deref().filter(|given| !given.trim().is_empty()) else { return Ok(None) };
        let vips = network(given).map_err(|failure| format!("the VIP range: {}", failure.message))?;
        if !named.iter().any(|(_, prefix)| prefix.contains(&vips)) {
            return Err(format!("the VIP range {vips} is not inside the Subnet").into());
        }
        Ok(Some(vips))
    }
}

fn gateway_of(prefix: IpNet, dhcp: bool, vips: Option<IpNet>) -> Value {
    let (first, last) = host_numbers(prefix).into_inner();
    let address = from_number(first, prefix.addr()).unwrap_or(prefix.addr());
    let gateway = map! { "prefix" => format!("{address}/{}", prefix.prefix_len()), "dhcpEnabled" => false }.into();
    if !dhcp || prefix.addr().is_ipv6() {
        return gateway;
    }
    // As the vendor's provider sends them. The option set 0 is the default one.
    let options = map! { "dhcp" => map! { "optionSet" => map! { "id" => 0 } }, "dhcpLeaseCount" => 2 };
    serving(&merge_patch(&gateway, &options.into()), first + 1..=last, vips)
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

fn prefix_of(gateway: &Value) -> Option<IpNet> {
    parse_network(&gateway["prefix"].to_string())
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
            if gateways.iter().all(|gateway| prefix_of(gateway) != prefix_of(own)) {
                gateways.push(own.clone());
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

    /// DHCP is ours to judge only where it could hand out a VIP.
    fn view(&self, vnet: &Value) -> Value {
        let gateways = vnet["gateways"].listed();
        let prefixes: Value = gateways.iter().map(|gateway| &gateway["prefix"]).collect();
        let mut view = map! { "vpc" => shown_id(self.vpc), "state" => &vnet["state"], "gateways" => prefixes };
        if self.vips.is_some() {
            let serving = gateways.iter().filter(|gateway| served_by(gateway).is_some());
            let ranges = serving.map(|gateway| format!("{}-{}", gateway["dhcp"]["start"], gateway["dhcp"]["end"]));
            view.set("dhcp", ranges.collect::<Value>());
        }
        view.into()
    }

    fn owns(&self, vnet: &Value) -> Result<bool> {
        match vnet["name"].as_str() == Some(self.name) {
            true if id_of(&vnet["vpc"]) != Some(self.vpc) => Err(self.foreign(vnet, "it is in another VPC")),
            is_named => Ok(is_named),
        }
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
