//! A tenant's VirtualNetwork, as a VPC.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::{SERVER_CLUSTERS, id_of};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam::{Allocations, network};
use super::named::Family;

#[derive(Deserialize, JsonSchema)]
pub struct Addressed {
    #[serde(default)]
    pub state: Presence,
    pub name: String,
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
    let (wanted, netris): (Addressed, _) = (call.parse()?, super::connect(call)?);
    let (named, management) = (wanted.prefixes()?, call.parse::<VirtualNetwork>()?.management_vpc_id);
    let of_clusters =
        netris.list(SERVER_CLUSTERS)?.into_iter().filter(|cluster| cluster["name"].as_str() == Some(&wanted.name));
    let reserved = of_clusters.map(|cluster| id_of(&cluster["vpc"])).chain([id_of(&management.into())]).collect();
    let vpc = Vpc { name: &wanted.name, tenant: id_of(&netris.tenant()?), reserved };
    let allocations_in = |vpc: &Value| Allocations {
        vpc: id_of(vpc).unwrap_or_default(),
        description: format!("OSAC VirtualNetwork {}", wanted.name),
        named: named.clone(),
        purpose: "",
    };
    if wanted.state == Presence::Present {
        let made =
            vpc.converge(call, &netris, &[map! { "name" => &wanted.name, "adminTenant" => netris.tenant()? }.into()])?;
        let made = made.first().ok_or("the VPC has disappeared")?;
        allocations_in(made).bring_to(Presence::Present, call, &netris)?;
        return Ok(map! { "vpc_id" => id_of(made) });
    }
    for found in vpc.list(&netris)? {
        if vpc.owns(&found)? {
            allocations_in(&found).check_unused(&netris)?;
            allocations_in(&found).bring_to(Presence::Absent, call, &netris)?;
        }
    }
    vpc.converge(call, &netris, &[]).map(|_| Map::new())
}

impl Family for Vpc<'_> {
    const KIND: &'static str = "VPC";
    const PATH: &'static str = VPCS;

    fn view(&self, vpc: &Value) -> Value {
        map! { "tenant" => id_of(&vpc["adminTenant"]) }.into()
    }

    fn owns(&self, vpc: &Value) -> Result<bool> {
        match vpc["name"].as_str() == Some(self.name) {
            true if super::vpc::is_of_site(vpc) || self.reserved.contains(&id_of(vpc)) => {
                Err(self.foreign(vpc, "it is the site's own, or a cluster's"))
            }
            true if id_of(&vpc["adminTenant"]) != self.tenant => {
                Err(self.foreign(vpc, "its tenant is not NETRIS_TENANT_ID"))
            }
            is_named => Ok(is_named),
        }
    }
}
