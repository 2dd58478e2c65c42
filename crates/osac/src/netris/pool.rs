//! An ExternalIPPool, as IPAM allocations.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{Failure, ModuleCall, Result};
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::ipam::ALLOCATIONS;
use rackwright_core::value::{Map, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::description;
use super::ipam::{Allocations, Subnets, description_of, network, prefix_of};
use super::named::Family;
use super::older_names::{self, UnderOneName};
use super::snapshot::COMMON_ENDING;
use crate::namesakes::{check_parent, may_go_on};
use crate::owner::Owner;

/// Makes or removes the IPAM allocations of an ExternalIPPool, in the System VPC.
#[derive(Deserialize, JsonSchema)]
pub struct Pool {
    #[serde(default)]
    state: Presence,
    name: String,
    /// Allocations that the pool has under this name are kept, and none are made under `name`.
    older_name: Option<String>,
    /// The resource's. It keeps a pool of the same name in another namespace apart.
    namespace: Option<String>,
    cidrs: Vec<String>,
    /// Fill each new allocation with a subnet of the purpose `common`, as OSAC's own role does for NAT's sake.
    #[serde(default)]
    needs_common_subnet: bool,
}

/// What a pool has in Netris.
struct Parts<'a> {
    call: &'a ModuleCall<'a>,
    netris: &'a Netris,
    vpc: i64,
    owner: Owner,
    named: Vec<(String, IpNet)>,
    needs_common_subnet: bool,
}

pub fn netris_pool(call: &ModuleCall<'_>) -> Result<Map> {
    let pool: Pool = call.parse()?;
    let netris = super::connect(call)?;
    let vpc = netris.system_vpc()?;
    let under = |name: &str| -> Result<Parts<'_>> {
        let owner = Owner::new("ExternalIPPool", pool.namespace.as_deref(), name);
        // An older pool may have reservations already, and no source says that Netris puts a subnet around others.
        let needs_common_subnet = pool.needs_common_subnet && name == pool.name;
        Ok(Parts { call, netris: &netris, vpc, owner, named: pool.prefixes(name)?, needs_common_subnet })
    };
    let older = pool.older_name.as_deref().map(under).transpose()?;
    older_names::bring_to(pool.state, &under(&pool.name)?, older.as_ref())
}

impl Pool {
    fn prefixes(&self, name: &str) -> Result<Vec<(String, IpNet)>> {
        let mut named = Vec::new();
        for (index, cidr) in self.cidrs.iter().enumerate() {
            let own_name = if self.cidrs.len() == 1 { name.to_owned() } else { format!("{name}-{index}") };
            named.push((own_name, network(cidr)?));
        }
        Ok(named)
    }
}

impl UnderOneName for Parts<'_> {
    fn is_there(&self) -> Result<bool> {
        self.allocations().are_there(self.call, self.netris)
    }

    fn make(&self) -> Result<Map> {
        self.may_go_on(Presence::Present)?;
        if let Some((_, prefix)) = self.named.iter().find(|(_, prefix)| prefix.addr().is_ipv6()) {
            return Err(format!("Netris NAT is IPv4 only, so {prefix} cannot be a pool").into());
        }
        if self.named.is_empty() {
            return Err(format!("the pool {} has no CIDR", self.owner.name).into());
        }
        self.allocations().ensure(self.call, self.netris)?;
        if self.needs_common_subnet {
            self.common_subnets().ensure(self.call, self.netris)?;
        }
        Ok(Map::new())
    }

    fn remove(&self) -> Result<()> {
        if !self.may_go_on(Presence::Absent)? {
            return Ok(());
        }
        let common = self.common_subnets().owned(self.netris)?;
        self.allocations().check_unused(self.netris, &common)?;
        if !common.is_empty() {
            self.common_subnets().remove(self.call, self.netris)?;
        }
        self.allocations().remove(self.call, self.netris)
    }
}

impl Parts<'_> {
    fn allocations(&self) -> Allocations<'_> {
        Allocations { vpc: self.vpc, owner: &self.owner, named: self.named.clone(), purpose: "" }
    }

    /// A pool of one address has none: its reservation needs that prefix.
    fn common_subnets(&self) -> Subnets<'_> {
        let with_room = self.named.iter().filter(|(_, prefix)| prefix.prefix_len() < prefix.max_prefix_len());
        let named = with_room.map(|(name, prefix)| (format!("{name}{COMMON_ENDING}"), *prefix)).collect();
        Subnets { vpc: self.vpc, owner: &self.owner, named, purpose: "common" }
    }

    fn may_go_on(&self, state: Presence) -> Result<bool> {
        may_go_on(self.call, &self.owner, state, self.allocations().rival(self.call, self.netris)?)
    }
}

/// For a pool that is known by its CIDRs alone.
pub fn check_allocated(netris: &Netris, cidrs: &[IpNet]) -> Result<()> {
    let allocations = netris.ipam_nodes(ALLOCATIONS, netris.system_vpc()?)?;
    for cidr in cidrs {
        if !allocations.iter().filter_map(prefix_of).any(|prefix| prefix.contains(cidr)) {
            return Err(Failure::for_now(format!("Netris has no allocation {cidr}. Create the ExternalIPPool first")));
        }
    }
    Ok(())
}

/// What an ExternalIP of this pool takes its address from.
pub fn prefixes_of(call: &ModuleCall<'_>, netris: &Netris, pool: &Owner) -> Result<Vec<IpNet>> {
    let vpc = netris.system_vpc()?;
    let all = netris.ipam_nodes(ALLOCATIONS, vpc)?;
    // A pool of one CIDR has no numbered allocations: `a-1` is then the pool of that name.
    let has_one = all.iter().any(|allocation| allocation["name"].as_str() == Some(&pool.name));
    let is_own = |allocation: &&Value| {
        let description = description_of(allocation);
        let name = allocation["name"].to_string();
        if description::names_an_owner(description) {
            description::has_the_name_of(description, pool)
        } else if has_one {
            name == pool.name
        } else {
            name.strip_prefix(&format!("{}-", pool.name)).is_some_and(|index| index.parse::<u32>().is_ok())
        }
    };
    let with_name = |allocation: &Value| Some((allocation["name"].to_string(), prefix_of(allocation)?));
    let named: Vec<(String, IpNet)> = all.iter().filter(is_own).filter_map(with_name).collect();
    let mut prefixes: Vec<IpNet> = named.iter().map(|(_, prefix)| *prefix).collect();
    prefixes.sort();
    if prefixes.is_empty() {
        let advice = "Create the ExternalIPPool first";
        return Err(format!("Netris has no allocation of the pool {}. {advice}", pool.name).into());
    }
    check_parent(call, pool, Allocations { vpc, owner: pool, named, purpose: "" }.rival(call, netris)?)?;
    Ok(prefixes)
}
