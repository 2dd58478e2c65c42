//! A tenant's Subnet, as IPAM subnets and a V-Net.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::{Presence, yes};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{Netris, id_of};
use rackwright_core::value::address::{all_numbers, host_numbers};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam::{Subnets, network};
use super::named::Family;
use super::network::Addressed;
use super::subnet_vnet::{Vnet, gateway_of};
use super::vnet;
use super::vpc::{self, Home};
use crate::namesakes::may_go_on;
use crate::owner::Owner;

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

/// What a Subnet has in Netris.
struct Parts<'a> {
    call: &'a ModuleCall<'a>,
    netris: Netris,
    owner: Owner,
    named: Vec<(String, IpNet)>,
    subnet: Subnet,
}

pub fn netris_subnet(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Addressed = call.parse()?;
    let parts = Parts {
        call,
        subnet: call.parse()?,
        netris: super::connect(call)?,
        owner: Owner::new("Subnet", wanted.namespace.as_deref(), &wanted.name),
        named: wanted.prefixes()?,
    };
    match wanted.state {
        Presence::Present => parts.make()?,
        Presence::Absent => parts.remove()?,
    }
    Ok(Map::new())
}

impl Parts<'_> {
    fn make(&self) -> Result<()> {
        let vips = self.subnet.vips(&self.named)?;
        if let Some(vips) = vips.filter(|vips| self.has_a_gateway_in(*vips)) {
            let warning = format!("the VIP range {vips} takes in the gateway, which MetalLB must not hand out");
            self.call.journal.warn(warning);
        }
        let vpc = self.home()?.required(self.subnet.vpc.as_deref())?;
        let body = self.vnet_body(vpc, vips)?;
        may_go_on(self.call, &self.owner, Presence::Present, self.rival()?)?;
        let vnet = self.vnet_in(vpc, vips);
        // Another owner's V-Net of this name fails the job before its first write.
        vnet.owned(&self.netris)?;
        self.subnets_in(vpc).ensure(self.call, &self.netris)?;
        let made = vnet.converge(self.call, &self.netris, &[body])?;
        let id = made.first().and_then(id_of).ok_or("the V-Net has disappeared")?;
        vnet::await_provisioned(self.call, &self.netris, id, self.subnet.timeout)
    }

    fn remove(&self) -> Result<()> {
        let homes = match self.home()? {
            Home::In(vpc) => vec![vpc],
            Home::Nowhere if self.subnet.vpc.is_none() => vpcs_with(&self.netris, &self.named)?,
            Home::Nowhere | Home::Taken { .. } => Vec::new(),
        };
        let has_the_vnet = may_go_on(self.call, &self.owner, Presence::Absent, self.rival()?)?;
        for vpc in homes {
            if self.rival_in(vpc)?.is_some() {
                continue;
            }
            if has_the_vnet {
                self.vnet_in(vpc, None).converge(self.call, &self.netris, &[])?;
            }
            self.subnets_in(vpc).remove(self.call, &self.netris)?;
        }
        Ok(())
    }

    fn home(&self) -> Result<Home> {
        Home::of(self.call, &self.netris, &self.owner, self.subnet.vpc.as_deref())
    }

    /// The namesake that has the V-Net of our name.
    fn rival(&self) -> Result<Option<Owner>> {
        let vnets = self.netris.list(VNETS)?;
        let named = vnets.iter().find(|vnet| vnet["name"].as_str() == Some(&self.owner.name));
        let Some(vpc) = named.and_then(|vnet| id_of(&vnet["vpc"])) else { return Ok(None) };
        self.rival_in(vpc)
    }

    /// A Subnet is in the namespace of its VirtualNetwork. Where that is not known, its IPAM subnets may tell.
    fn rival_in(&self, id: i64) -> Result<Option<Owner>> {
        if self.owner.namespace.is_some()
            && let Some(found) = self.netris.list(VPCS)?.iter().find(|listed| id_of(listed) == Some(id))
            && let Some(namespace) = vpc::namespace_of(self.call, &self.netris, found)?
        {
            return Ok(self.owner.namesake_in(Some(&namespace)));
        }
        self.subnets_in(id).rival(self.call, &self.netris)
    }

    fn has_a_gateway_in(&self, vips: IpNet) -> bool {
        let mut around = self.named.iter().filter(|(_, prefix)| prefix.contains(&vips));
        around.any(|(_, prefix)| all_numbers(vips).contains(host_numbers(*prefix).start()))
    }

    fn subnets_in(&self, vpc: i64) -> Subnets<'_> {
        Subnets { vpc, owner: &self.owner, named: self.named.clone(), purpose: "common" }
    }

    fn vnet_in(&self, vpc: i64, vips: Option<IpNet>) -> Vnet<'_> {
        Vnet { call: self.call, name: &self.owner.name, vpc, vips, lock_namespace: &self.subnet.lock_namespace }
    }

    fn vnet_body(&self, vpc: i64, vips: Option<IpNet>) -> Result<Value> {
        let gateways = self.named.iter().map(|(_, prefix)| gateway_of(*prefix, self.subnet.dhcp, vips));
        let body = map! {
            "name" => &self.owner.name,
            "vpc" => map! { "id" => vpc },
            "tenant" => self.netris.tenant()?,
            "sites" => vec![map! { "id" => self.netris.site_id() }],
            "state" => "active",
            "vlan" => "auto",
            "gateways" => gateways.collect::<Value>(),
            "guestTenants" => Value::Null.listed(),
            "ports" => Value::Null.listed(),
        };
        Ok(body.into())
    }
}

/// The tenants' VPCs that have one of these subnets.
fn vpcs_with(netris: &Netris, named: &[(String, IpNet)]) -> Result<Vec<i64>> {
    let mut found = Vec::new();
    for vpc in netris.list(VPCS)?.iter().filter(|vpc| !vpc::is_of_site(vpc)).filter_map(id_of) {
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
