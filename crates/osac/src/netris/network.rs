//! A tenant's VirtualNetwork, as a VPC.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::{Netris, SERVER_CLUSTERS, id_of};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam::{Allocations, network};
use super::named::Family;
use crate::namesakes::may_go_on;
use crate::owner::Owner;

#[derive(Deserialize, JsonSchema)]
pub struct Addressed {
    #[serde(default)]
    pub state: Presence,
    pub name: String,
    /// The resource's. It keeps one of the same name in another namespace apart.
    pub namespace: Option<String>,
    ipv4_cidr: Option<String>,
    ipv6_cidr: Option<String>,
}

impl Addressed {
    pub fn prefixes(&self) -> Result<Vec<(String, IpNet)>> {
        let mut named = Vec::new();
        for (suffix, is_ipv4, given) in [("", true, &self.ipv4_cidr), ("-ipv6", false, &self.ipv6_cidr)] {
            if let Some(prefix) = given.as_deref().filter(|given| !given.trim().is_empty()).map(network).transpose()? {
                if prefix.addr().is_ipv4() != is_ipv4 {
                    return Err(format!("{prefix} is given for the other address family").into());
                }
                named.push((format!("{}{suffix}", self.name), prefix));
            }
        }
        Ok(named)
    }
}

/// Makes or removes the VPC and the IPAM allocations of a VirtualNetwork.
#[derive(Deserialize, JsonSchema)]
pub struct VirtualNetwork {
    /// Is never taken for a tenant's.
    management_vpc_id: Option<String>,
}

struct Vpc<'a> {
    name: &'a str,
    tenant: Option<i64>,
    /// Those that the site or a cluster lives in.
    reserved: Vec<Option<i64>>,
}

pub fn netris_virtual_network(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Addressed = call.parse()?;
    let netris = super::connect(call)?;
    let named = wanted.prefixes()?;
    let owner = Owner::new("VirtualNetwork", wanted.namespace.as_deref(), &wanted.name);
    let allocations_in = |vpc: &Value| {
        let vpc = id_of(vpc).unwrap_or_default();
        Allocations { vpc, owner: &owner, named: named.clone(), purpose: "" }
    };

    let vpc = Vpc::of(&netris, &wanted.name, call.parse()?)?;
    let present = vpc.owned(&netris)?;
    for found in &present {
        if !may_go_on(call, &owner, wanted.state, allocations_in(found).rival(call, &netris)?)? {
            return Ok(Map::new());
        }
    }
    if wanted.state == Presence::Present {
        let body = map! { "name" => &wanted.name, "adminTenant" => netris.tenant()? };
        let made = vpc.converge(call, &netris, &[body.into()])?;
        let made = made.first().ok_or("the VPC has disappeared")?;
        allocations_in(made).ensure(call, &netris)?;
        return Ok(map! { "vpc_id" => id_of(made) });
    }
    for found in &present {
        allocations_in(found).check_unused(&netris)?;
        allocations_in(found).remove(call, &netris)?;
    }
    vpc.converge(call, &netris, &[])?;
    Ok(Map::new())
}

impl<'a> Vpc<'a> {
    fn of(netris: &Netris, name: &'a str, network: VirtualNetwork) -> Result<Self> {
        let clusters = netris.list(SERVER_CLUSTERS)?;
        let of_that_name = clusters.iter().filter(|cluster| cluster["name"].as_str() == Some(name));
        let mut reserved: Vec<_> = of_that_name.map(|cluster| id_of(&cluster["vpc"])).collect();
        reserved.push(id_of(&network.management_vpc_id.into()));
        Ok(Self { name, tenant: id_of(&netris.tenant()?), reserved })
    }
}

impl Family for Vpc<'_> {
    const KIND: &'static str = "VPC";
    const PATH: &'static str = VPCS;

    fn view(&self, vpc: &Value) -> Value {
        map! { "tenant" => id_of(&vpc["adminTenant"]) }.into()
    }

    fn owns(&self, vpc: &Value) -> Result<bool> {
        if vpc["name"].as_str() != Some(self.name) {
            return Ok(false);
        }
        if super::vpc::is_of_site(vpc) || self.reserved.contains(&id_of(vpc)) {
            return Err(self.foreign(vpc, "it is the site's own, or a cluster's"));
        }
        if id_of(&vpc["adminTenant"]) != self.tenant {
            return Err(self.foreign(vpc, "its tenant is not NETRIS_TENANT_ID"));
        }
        Ok(true)
    }
}
