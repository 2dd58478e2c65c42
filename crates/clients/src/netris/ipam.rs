//! Allocations, subnets and their hosts.

use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;
use rackwright_core::value::Value;
use rackwright_core::value::address::parse_network;

use super::{Netris, id_of};
use crate::{Error, Result};

pub const VPCS: &str = "/api/v2/vpc";
pub const ALLOCATIONS: &str = "/api/v2/ipam/allocation";
pub const SUBNETS: &str = "/api/v2/ipam/subnet";

pub struct Subnet {
    pub id: i64,
    pub name: String,
    pub prefix: IpNet,
    pub purpose: String,
    pub sites: Vec<i64>,
}

impl Subnet {
    /// A subnet of one address is how an ExternalIP holds it.
    pub fn is_reservation(&self) -> bool {
        self.prefix.prefix_len() == self.prefix.max_prefix_len()
    }

    pub fn is_nat_pool(&self) -> bool {
        self.purpose == "nat" && !self.is_reservation()
    }
}

pub(super) fn listed_at(path: &str, vpc: i64) -> String {
    format!("/api/v2/ipam{}?filterByVpc={vpc}", if path == ALLOCATIONS { "" } else { "/subnets" })
}

impl Netris {
    /// It need not be the Default one. Controllers from before the flag have it under id 1.
    pub fn system_vpc(&self) -> Result<i64> {
        Ok(self.list(VPCS)?.iter().find(|vpc| vpc["isSystem"].to_bool() == Some(true)).and_then(id_of).unwrap_or(1))
    }

    /// A VPC's [`ALLOCATIONS`] or [`SUBNETS`], out of the tree that they come in.
    pub fn ipam_nodes(&self, path: &str, vpc: i64) -> Result<Vec<Value>> {
        let mut nodes = if vpc < 0 { Vec::new() } else { self.list(&listed_at(path, vpc))? };
        let mut by_id = IndexMap::new();
        while let Some(node) = nodes.pop() {
            nodes.extend(node["children"].listed());
            if (node["type"].as_str() == Some("allocation")) == (path == ALLOCATIONS) {
                by_id.insert(id_of(&node), node);
            }
        }
        let mut nodes = self.overlaid(path, by_id.into_values().collect());
        nodes.retain(|node| id_of(&node["vpc"]).is_none_or(|own| own == vpc));
        Ok(nodes)
    }

    pub fn subnets(&self, vpc: i64) -> Result<Vec<Subnet>> {
        let read = |node: Value| {
            let unreadable =
                || Error::permanent(format!("Netris lists the subnet {} without a usable id and prefix", node["name"]));
            let (id, prefix) = id_of(&node).zip(parse_network(&node["prefix"].to_string())).ok_or_else(unreadable)?;
            let sites = node["sites"].listed().iter().filter_map(id_of).collect();
            Ok(Subnet { id, name: node["name"].to_string(), prefix, purpose: node["purpose"].to_string(), sites })
        };
        let mut subnets = self.ipam_nodes(SUBNETS, vpc)?.into_iter().map(read).collect::<Result<Vec<_>>>()?;
        subnets.sort_by_key(|subnet| subnet.prefix);
        Ok(subnets)
    }

    /// The subnets that public addresses come from.
    pub fn public_subnets(&self) -> Result<Vec<Subnet>> {
        self.subnets(self.system_vpc()?)
    }

    pub fn hosts(&self, subnet: &Subnet) -> Result<Vec<IpAddr>> {
        let address = |host: &Value| {
            let address = parse_network(&host["address"].to_string()).map(|network| network.addr());
            address.ok_or_else(|| {
                Error::permanent(format!(
                    "Netris lists a host of {} with the address {:?}",
                    subnet.prefix, host["address"]
                ))
            })
        };
        self.list(&format!("/api/v2/ipam/hosts/{}", subnet.id))?.iter().map(address).collect()
    }
}
