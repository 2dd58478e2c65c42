//! Finding what Netris has of a tenant's Subnet, for the jobs that work inside one.

use ipnet::IpNet;
use rackwright_ansible::modules::Result;
use rackwright_clients::netris::ipam::{Subnet, VPCS};
use rackwright_clients::netris::{Netris, id_of};
use schemars::JsonSchema;
use serde::Deserialize;

use super::pending::not_yet;
use super::placement::ListedVnet;
use super::vpc::is_of_site;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Segment {
    /// What its V-Net may be called, the likeliest first.
    names: Vec<String>,
    /// The same for the VPC. A V-Net in another VPC is not the Subnet's. Empty: any VPC.
    #[serde(default)]
    network_names: Vec<String>,
    #[schemars(with = "Option<String>")]
    pub cidr: Option<IpNet>,
}

/// The ids of the tenants' VPCs that have the first of these names that any has. Once a VirtualNetwork has a VPC of its
/// newer name, one of its older name is someone else's.
pub fn vpcs_named(netris: &Netris, names: &[String]) -> Result<Vec<i64>> {
    let vpcs = netris.list(VPCS)?;
    let with_name = |name: &String| {
        let named = vpcs.iter().filter(|vpc| vpc["name"].as_str() == Some(name) && !is_of_site(vpc));
        named.filter_map(id_of).collect::<Vec<_>>()
    };
    Ok(names.iter().map(with_name).find(|ids| !ids.is_empty()).unwrap_or_default())
}

impl Segment {
    /// Where something of the Subnet's may be left: in its VPC, or if nothing tells that any more, in any tenant's.
    pub fn possible_vpcs(&self, netris: &Netris) -> Result<Vec<i64>> {
        if !self.network_names.is_empty() {
            return vpcs_named(netris, &self.network_names);
        }
        match self.vnet(netris)?.and_then(|vnet| vnet.vpc) {
            Some(vpc) => Ok(vec![vpc]),
            None => Ok(netris.list(VPCS)?.iter().filter(|vpc| !is_of_site(vpc)).filter_map(id_of).collect()),
        }
    }

    pub fn vnet(&self, netris: &Netris) -> Result<Option<ListedVnet>> {
        let mut vnets = ListedVnet::all(netris)?;
        if !self.network_names.is_empty() {
            let vpcs = vpcs_named(netris, &self.network_names)?;
            vnets.retain(|vnet| vnet.vpc.is_some_and(|vpc| vpcs.contains(&vpc)));
        }
        Ok(self.names.iter().find_map(|name| vnets.iter().find(|vnet| vnet.name == *name)).cloned())
    }

    pub fn required_vnet(&self, netris: &Netris) -> Result<ListedVnet> {
        self.vnet(netris)?.ok_or_else(|| {
            let place = match &self.network_names[..] {
                [] => String::new(),
                names => format!(" in a VPC {}", names.join(" or ")),
            };
            not_yet(format!("Netris has no V-Net {}{place}. Create the Subnet first", self.names.join(" or ")))
        })
    }

    pub fn required_vpc(&self, netris: &Netris) -> Result<i64> {
        let vnet = self.required_vnet(netris)?;
        Ok(vnet.vpc.ok_or_else(|| format!("Netris lists the V-Net {} without its VPC", vnet.name))?)
    }

    /// Among those of its VPC.
    pub fn ipam_subnet<'s>(&self, subnets: &'s [Subnet]) -> Result<&'s Subnet> {
        let found = match self.cidr {
            Some(cidr) => subnets.iter().find(|subnet| subnet.prefix == cidr),
            None => subnets.iter().find(|subnet| self.names.contains(&subnet.name)),
        };
        let names = self.names.join(" or ");
        found.ok_or_else(|| not_yet(format!("Netris has no IPAM subnet {names}. Create the Subnet first")))
    }
}
