//! ExternalIPs and their pools.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::ipam::ALLOCATIONS;
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::addresses::{Addresses, Reservation, claim};
use super::ipam::{Allocations, OWNERS, Subnets, network};
use super::ownership::{holds_words, serves_an_external_ip};
use crate::hub::{ALLOCATED_ADDRESS, ExternalIp};

/// Makes or removes the IPAM allocations of an ExternalIPPool, in the System VPC.
#[derive(Deserialize, JsonSchema)]
pub struct Pool {
    #[serde(default)]
    state: Presence,
    name: String,
    cidrs: Vec<String>,
}

fn pool_description(name: &str) -> String {
    format!("OSAC ExternalIPPool {name}")
}

pub fn netris_pool(call: &ModuleCall<'_>) -> Result<Map> {
    let (Pool { state, name, cidrs }, netris) = (call.parse()?, super::connect(call)?);
    let named = cidrs.iter().enumerate().map(|(index, cidr)| {
        Ok((if cidrs.len() == 1 { name.clone() } else { format!("{name}-{index}") }, network(cidr)?))
    });
    let allocations = Allocations {
        vpc: netris.system_vpc()?,
        description: pool_description(&name),
        named: named.collect::<Result<_>>()?,
        purpose: "",
    };
    match allocations.named.iter().find(|(_, prefix)| prefix.addr().is_ipv6()) {
        _ if state == Presence::Absent => allocations.check_unused(&netris)?,
        Some((_, prefix)) => return Err(format!("Netris NAT is IPv4 only, so {prefix} cannot be a pool").into()),
        None if cidrs.is_empty() => return Err(format!("the pool {name} has no CIDR").into()),
        None => {}
    }
    allocations.bring_to(state, call, &netris).map(|()| Map::new())
}

/// Claims an address of its pool for an ExternalIP, reserves it in Netris and annotates the resource; or undoes that,
/// unless the address is attached. Gives `address`.
#[derive(Deserialize, JsonSchema)]
pub struct Address {
    #[serde(default)]
    state: Presence,
    /// An ExternalIP or PublicIP.
    resource: Value,
    registry_namespace: String,
}

pub fn netris_external_ip(call: &ModuleCall<'_>) -> Result<Map> {
    let (Address { state, resource, registry_namespace }, netris) = (call.parse()?, super::connect(call)?);
    let ip = ExternalIp::of(&resource)?;
    let resources = ip.collection(&call.cluster()?)?;
    let live = resources.get(&ip.name)?;
    let former =
        live.as_ref().and_then(|live| live["metadata"]["annotations"][ALLOCATED_ADDRESS].as_str()?.trim().parse().ok());
    let reserved = netris
        .public_subnets()?
        .into_iter()
        .find(|subnet| subnet.name == ip.name && subnet.is_reservation())
        .map(|subnet| subnet.prefix.addr());
    let wanted = Addresses {
        state,
        owner: ip.owner(),
        purposes: [(ExternalIp::PURPOSE.into(), Vec::new())].into(),
        registry_namespace,
        use_edge_addresses: false,
        check_only: false,
    };
    let reserve = |state: Presence, address: IpAddr| {
        let named = vec![(ip.name.clone(), address.into())];
        Subnets {
            vpc: netris.system_vpc()?,
            description: format!("OSAC ExternalIP {}", ip.name),
            named,
            purpose: "nat",
        }
        .bring_to(state, call, &netris)
    };
    let annotate = |address: Option<IpAddr>| {
        let annotations = map! { ALLOCATED_ADDRESS => address.map(|address| address.to_string()) };
        Object::amend(call, &resources, &ip.name, map! { "metadata" => map! { "annotations" => annotations } })
    };
    if state == Presence::Absent {
        ip.check_detached(live.as_ref().unwrap_or(&resource))?;
        check_unused(&netris, &ip.name, reserved)?;
        // First, so that no attachment can start on an address that is going. One may have started just before.
        annotate(None)?;
        check_unused(&netris, &ip.name, reserved).or_else(|failure| annotate(former).and(Err(failure)))?;
        reserved.map(|address| reserve(Presence::Absent, address)).transpose()?;
        return claim(call, &netris, &wanted, Some(&Reservation { name: ip.name.clone(), pool: Vec::new(), former }))
            .map(|_| Map::new());
    }
    if live.is_none() {
        return Err(format!("{} does not exist", resources.describe(&ip.name)).into());
    }
    if let Some(other) =
        netris.public_subnets()?.iter().find(|subnet| subnet.name == ip.name && !subnet.is_reservation())
    {
        return Err(format!(
            "the IPAM subnet {} belongs to another owner: it is {}, not one address",
            other.name, other.prefix
        )
        .into());
    }
    let pool = if reserved.is_some() { Vec::new() } else { allocations_of(&netris, &ip.pool(&call.cluster()?)?)? };
    let reservation = Reservation { name: ip.name.clone(), pool, former };
    let claim_address = || -> Result<IpAddr> {
        let claimed = claim(call, &netris, &wanted, Some(&reservation))?;
        Ok(*claimed.get(ExternalIp::PURPOSE).ok_or("the claim was released by another job")?)
    };
    let address = claim_address()?;
    reserve(Presence::Present, address)?;
    if reserved.is_none() {
        // Between the claim and the reservation, a tool that knows no claims may have taken the address.
        let rules = netris.always_fresh().nat_rules()?;
        if let Some((_, rival)) = rules.iter().find(|(_, rule)| rule.uses(address) && !serves_an_external_ip(rule)) {
            let advice = match reserve(Presence::Absent, address) {
                Ok(()) => "The next run picks another".to_owned(),
                Err(failure) => format!("Remove that rule, or the subnet {}: {}", ip.name, failure.message),
            };
            return Err(
                format!("the NAT rule {} took {address} while it was being reserved. {advice}", rival.name).into()
            );
        }
    }
    // Or a removal may have released the claim.
    if reserved.is_none() && claim_address()? != address {
        return Err(format!("the claim on {address} was lost while it was being reserved. Run the job again").into());
    }
    annotate(Some(address))?;
    Ok(map! { "address" => address.to_string() })
}

fn check_unused(netris: &Netris, name: &str, address: Option<IpAddr>) -> Result<()> {
    let rules = netris.nat_rules()?;
    match rules.iter().find(|(_, rule)| address.is_some_and(|address| rule.uses(address))) {
        Some((_, rule)) => {
            Err(format!("{name} is still attached: the NAT rule {} uses its address. Detach it first", rule.name)
                .into())
        }
        None => Ok(()),
    }
}

fn allocations_of(netris: &Netris, pool: &str) -> Result<Vec<ipnet::IpNet>> {
    let all = netris.ipam_nodes(ALLOCATIONS, netris.system_vpc()?)?;
    let is_numbered = |name: &str| {
        name.strip_prefix(pool)
            .and_then(|rest| rest.strip_prefix('-'))
            .is_some_and(|index| index.parse::<u32>().is_ok())
    };
    // A pool of one CIDR has no numbered allocations: `a-1` is then the pool of that name.
    let has_one = all.iter().any(|allocation| allocation["name"].as_str() == Some(pool));
    let is_own = |allocation: &&Value| match allocation["description"]
        .as_str()
        .filter(|description| OWNERS.iter().any(|owner| description.starts_with(owner)))
    {
        Some(description) => holds_words(description, &pool_description(pool)),
        None => allocation["name"].as_str().is_some_and(|name| if has_one { name == pool } else { is_numbered(name) }),
    };
    let mut prefixes: Vec<_> =
        all.iter().filter(is_own).filter_map(|allocation| parse_network(&allocation["prefix"].to_string())).collect();
    prefixes.sort();
    if prefixes.is_empty() {
        return Err(format!("Netris has no allocation of the pool {pool}. Create the ExternalIPPool first").into());
    }
    Ok(prefixes)
}
