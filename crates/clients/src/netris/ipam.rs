//! Allocations, subnets and their hosts.

use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;
use rackwright_core::runtime;
use rackwright_core::value::Value;
use rackwright_core::value::address::parse_network;

use super::client::Netris;
use super::ids::id_of;
use super::paths::NAT_RULES;
pub use super::paths::{ALLOCATIONS, SUBNETS, VPCS};
use crate::{Error, MOST_REQUESTS_AT_ONCE, Result};

pub struct Subnet {
    pub id: i64,
    pub name: String,
    pub prefix: IpNet,
    pub purpose: String,
    pub sites: Vec<i64>,
}

impl Subnet {
    fn read(node: &Value) -> Result<Self> {
        let name = node["name"].to_string();
        let unreadable = || Error::permanent(format!("Netris lists the subnet {name} without a usable id and prefix"));
        Ok(Self {
            id: id_of(node).ok_or_else(unreadable)?,
            prefix: parse_network(&node["prefix"].to_string()).ok_or_else(unreadable)?,
            purpose: node["purpose"].to_string(),
            sites: node["sites"].listed().iter().filter_map(id_of).collect(),
            name,
        })
    }

    /// A subnet of one address is how an ExternalIP holds it.
    pub fn is_reservation(&self) -> bool {
        self.prefix.prefix_len() == self.prefix.max_prefix_len()
    }

    pub fn is_nat_pool(&self) -> bool {
        self.purpose == "nat" && !self.is_reservation()
    }
}

/// An address that is in use. A DHCP lease is one with a MAC address.
pub struct Host {
    pub address: IpAddr,
    pub name: String,
    pub macs: Vec<String>,
}

impl Host {
    fn read(subnet: &Subnet, entry: &Value) -> Result<Self> {
        let given = &entry["address"];
        let unreadable =
            || Error::permanent(format!("Netris lists a host of {} with the address {given:?}", subnet.prefix));
        Ok(Self {
            address: parse_network(&given.to_string()).ok_or_else(unreadable)?.addr(),
            name: entry["name"].as_str().unwrap_or_default().to_owned(),
            macs: entry["mac"].listed().iter().filter_map(|mac| mac["address"].as_str().map(str::to_owned)).collect(),
        })
    }
}

fn listed_at(path: &str, vpc: i64) -> String {
    format!("/api/v2/ipam{}?filterByVpc={vpc}", if path == ALLOCATIONS { "" } else { "/subnets" })
}

impl Netris {
    /// It need not be the Default one. Controllers from before the flag have it under id 1.
    pub fn system_vpc(&self) -> Result<i64> {
        let vpcs = self.list(VPCS)?;
        let system = vpcs.iter().find(|vpc| vpc["isSystem"].to_bool() == Some(true));
        Ok(system.and_then(id_of).unwrap_or(1))
    }

    /// Reads side by side the lists that public addresses are checked against, as far as their paths are known by now.
    /// An error is left to the read that needs the reply.
    pub fn read_holdings_ahead(&self) -> Result<()> {
        let mut paths: Vec<_> =
            self.shared.reads.lock().keys().filter(|path| path.starts_with("/api/v2/ipam/")).cloned().collect();
        if paths.is_empty() {
            paths.push(listed_at(SUBNETS, self.system_vpc()?));
        }
        paths.extend([NAT_RULES, VPCS].map(String::from));
        let once = self.impatient();
        runtime::in_parallel(&paths, MOST_REQUESTS_AT_ONCE, |path| drop(once.read(path)));
        Ok(())
    }

    /// A VPC's [`ALLOCATIONS`] or [`SUBNETS`], out of the tree that they come in.
    pub fn ipam_nodes(&self, path: &str, vpc: i64) -> Result<Vec<Value>> {
        let is_only_planned = vpc < 0;
        let mut nodes = if is_only_planned { Vec::new() } else { self.list(&listed_at(path, vpc))? };
        let mut by_id = IndexMap::new();
        while let Some(node) = nodes.pop() {
            nodes.extend(node["children"].listed());
            let path_of_node = if node["type"].as_str() == Some("allocation") { ALLOCATIONS } else { SUBNETS };
            if path_of_node == path {
                by_id.insert(id_of(&node), node);
            }
        }
        let mut nodes = self.overlaid(path, by_id.into_values().collect());
        nodes.retain(|node| id_of(&node["vpc"]).is_none_or(|own| own == vpc));
        Ok(nodes)
    }

    pub fn subnets(&self, vpc: i64) -> Result<Vec<Subnet>> {
        let mut subnets = self.ipam_nodes(SUBNETS, vpc)?.iter().map(Subnet::read).collect::<Result<Vec<_>>>()?;
        subnets.sort_by_key(|subnet| subnet.prefix);
        Ok(subnets)
    }

    /// The subnets that public addresses come from.
    pub fn public_subnets(&self) -> Result<Vec<Subnet>> {
        self.subnets(self.system_vpc()?)
    }

    pub fn hosts(&self, subnet: &Subnet) -> Result<Vec<IpAddr>> {
        Ok(self.host_entries(subnet)?.iter().map(|host| host.address).collect())
    }

    pub fn host_entries(&self, subnet: &Subnet) -> Result<Vec<Host>> {
        let is_only_planned = subnet.id < 0;
        if is_only_planned {
            return Ok(Vec::new());
        }
        let entries = self.list(&format!("/api/v2/ipam/hosts/{}", subnet.id))?;
        entries.iter().map(|entry| Host::read(subnet, entry)).collect()
    }
}
