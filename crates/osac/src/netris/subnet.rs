//! A tenant's Subnet, as IPAM subnets and a V-Net.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::{Presence, yes};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{Netris, id_of};
use rackwright_core::value::address::{all_numbers, host_numbers};
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam::{Subnets, network};
use super::named::Family;
use super::network::Addressed;
use super::older_names::{self, UnderOneName};
use super::subnet_vnet::{Layout, Vnet, gateway_of};
use super::vpc::{self, Home};
use super::{vnet, vni};
use crate::namesakes::may_go_on;
use crate::owner::Owner;

/// Makes or removes the IPAM subnets and the V-Net of a Subnet.
#[derive(Deserialize, JsonSchema)]
pub struct Subnet {
    /// The VirtualNetwork's name. Removal does without it.
    vpc: Option<String>,
    /// Serves where no VPC has the name `vpc`.
    older_vpc: Option<String>,
    /// The VNI that the VPC must have.
    vpc_vni: Option<i64>,
    /// The `gateway`, and the `dhcp_cidrs` that it serves. Default: the first usable address, serving the others.
    layout: Option<Layout>,
    /// Also wait for the V-Net's `vni`, and give it.
    #[serde(default)]
    needs_vni: bool,
    /// Serve IPv4 addresses by DHCP.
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
    subnet: &'a Subnet,
}

pub fn netris_subnet(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Addressed = call.parse()?;
    let mut subnet: Subnet = call.parse()?;
    let netris = super::connect(call)?;
    let namespace = wanted.namespace.as_deref();
    if let (Some(name), Some(older)) = (&subnet.vpc, subnet.older_vpc.clone()) {
        subnet.vpc = Some(vpc::name_in_use(call, &netris, namespace, name, || Ok(Some(older)))?);
    }
    let under = |name: &str| -> Result<Parts<'_>> {
        let owner = Owner::new("Subnet", namespace, name);
        Ok(Parts { call, netris: netris.clone(), owner, named: wanted.prefixes(name)?, subnet: &subnet })
    };
    let older = wanted.older_name.as_deref().map(under).transpose()?;
    older_names::bring_to(wanted.state, &under(&wanted.name)?, older.as_ref())
}

impl UnderOneName for Parts<'_> {
    /// The IPAM subnets are made first and removed last.
    fn is_there(&self) -> Result<bool> {
        let Home::In(vpc) = self.home()? else { return Ok(false) };
        self.subnets_in(vpc).are_there(self.call, &self.netris)
    }

    fn make(&self) -> Result<Map> {
        let vips = self.subnet.vips(&self.named)?;
        if let Some(vips) = vips.filter(|vips| self.has_a_gateway_in(*vips)) {
            let warning = format!("the VIP range {vips} takes in the gateway, which MetalLB must not hand out");
            self.call.journal.warn(warning);
        }
        let vpc = self.home()?.required(self.subnet.vpc.as_deref())?;
        self.check_vni_of(vpc)?;
        let body = self.vnet_body(vpc, vips)?;
        may_go_on(self.call, &self.owner, Presence::Present, self.rival()?)?;
        let vnet = self.vnet_in(vpc, vips);
        // Another owner's V-Net of this name fails the job before its first write.
        vnet.owned(&self.netris)?;
        self.subnets_in(vpc).ensure(self.call, &self.netris)?;
        let made = vnet.converge(self.call, &self.netris, &[body])?;
        let id = made.first().and_then(id_of).ok_or("the V-Net has disappeared")?;
        vnet::await_provisioned(self.call, &self.netris, id, self.subnet.timeout)?;
        let mut result = Map::new();
        if self.subnet.needs_vni {
            result.set("vni", vni::of_vnet(self.call, &self.netris, id)?);
        }
        Ok(result)
    }

    fn remove(&self) -> Result<()> {
        let homes = match self.home()? {
            Home::In(vpc) => vec![vpc],
            Home::Nowhere if self.subnet.vpc.is_none() => self.vpcs_with_its_subnets()?,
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
}

impl Parts<'_> {
    /// With another VNI than the hub's network has, every job would succeed and no packet arrive.
    fn check_vni_of(&self, vpc: i64) -> Result<()> {
        let Some(expected) = self.subnet.vpc_vni else { return Ok(()) };
        let actual = vni::of_vpc(self.call, &self.netris, vpc)?;
        if actual.waits_on().is_some() || actual == expected.into() {
            return Ok(());
        }
        let name = self.subnet.vpc.as_deref().unwrap_or_default();
        Err(format!("the VPC {name} has the VNI {actual}, and its VirtualNetwork {expected}: it was replaced").into())
    }

    fn vpcs_with_its_subnets(&self) -> Result<Vec<i64>> {
        let is_own = |name: &str, prefix: IpNet| match &self.named[..] {
            [] => name == self.owner.name,
            named => named.contains(&(name.to_owned(), prefix)),
        };
        let mut found = Vec::new();
        for vpc in self.netris.list(VPCS)?.iter().filter(|vpc| !vpc::is_of_site(vpc)).filter_map(id_of) {
            if self.netris.subnets(vpc)?.iter().any(|subnet| is_own(&subnet.name, subnet.prefix)) {
                found.push(vpc);
            }
        }
        Ok(found)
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
        Vnet {
            call: self.call,
            name: &self.owner.name,
            vpc,
            vips,
            has_a_layout: self.subnet.layout.is_some(),
            lock_namespace: &self.subnet.lock_namespace,
        }
    }

    fn vnet_body(&self, vpc: i64, vips: Option<IpNet>) -> Result<Value> {
        let gateways = self.named.iter().map(|(_, prefix)| match &self.subnet.layout {
            Some(layout) if prefix.addr().is_ipv4() => layout.gateway_of(*prefix, self.subnet.dhcp),
            _ => gateway_of(*prefix, self.subnet.dhcp, vips),
        });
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
