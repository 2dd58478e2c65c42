//! An ExternalIPPool, as IPAM allocations.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::ipam::ALLOCATIONS;
use rackwright_core::value::{Map, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::description;
use super::ipam::{Allocations, description_of, network, prefix_of};
use crate::namesakes::{check_parent, may_go_on};
use crate::owner::Owner;

/// Makes or removes the IPAM allocations of an ExternalIPPool, in the System VPC.
#[derive(Deserialize, JsonSchema)]
pub struct Pool {
    #[serde(default)]
    state: Presence,
    name: String,
    /// The resource's. It keeps a pool of the same name in another namespace apart.
    namespace: Option<String>,
    cidrs: Vec<String>,
}

pub fn netris_pool(call: &ModuleCall<'_>) -> Result<Map> {
    let Pool { state, name, namespace, cidrs } = call.parse()?;
    let netris = super::connect(call)?;
    let owner = Owner::new("ExternalIPPool", namespace.as_deref(), &name);
    let vpc = netris.system_vpc()?;
    let mut named = Vec::new();
    for (index, cidr) in cidrs.iter().enumerate() {
        let own_name = if cidrs.len() == 1 { name.clone() } else { format!("{name}-{index}") };
        named.push((own_name, network(cidr)?));
    }
    let allocations = Allocations { vpc, owner: &owner, named, purpose: "" };
    if !may_go_on(call, &owner, state, allocations.rival(call, &netris)?)? {
        return Ok(Map::new());
    }
    if state == Presence::Absent {
        allocations.check_unused(&netris)?;
        allocations.remove(call, &netris)?;
        return Ok(Map::new());
    }
    if let Some((_, prefix)) = allocations.named.iter().find(|(_, prefix)| prefix.addr().is_ipv6()) {
        return Err(format!("Netris NAT is IPv4 only, so {prefix} cannot be a pool").into());
    }
    if cidrs.is_empty() {
        return Err(format!("the pool {name} has no CIDR").into());
    }
    allocations.ensure(call, &netris)?;
    Ok(Map::new())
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
