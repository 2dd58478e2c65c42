//! A cluster's ingress address, claimed in OSAC's own registry.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::address::{first_free, host_numbers};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::claims::{Ledger, Registry};
use crate::hub::ClusterCidrs;
use crate::owner::Owner;

/// Claims one address of `cidr` for a cluster in the ConfigMap `nico-ip-registry`, or releases it. Gives `address`.
#[derive(Deserialize, JsonSchema)]
pub struct Address {
    #[serde(default)]
    state: Presence,
    cluster: String,
    #[serde(default)]
    cidr: String,
    registry_namespace: String,
    /// `pod` and `service`, which `cidr` must not overlap.
    #[serde(default)]
    cluster_cidrs: ClusterCidrs,
    /// Only check `cidr`, as `check_nico_address` does.
    #[serde(default)]
    check_only: bool,
}

pub fn nico_address(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Address = call.parse()?;
    if wanted.check_only {
        return check_nico_address(call);
    }
    let pool = wanted.pool()?;
    let registry = Registry::of_nico(&call.cluster()?, &wanted.registry_namespace)?;
    let owner = Owner::parse(&wanted.cluster);
    let Some(pool) = pool else {
        // Only the guest's own MetalLB uses the address, and it goes with the guest.
        registry.release(call, &owner, &[&owner.purpose], |_| Ok(()))?;
        return Ok(map! { "address" => Value::Null });
    };
    let claimed = registry.claim_one(call, &owner, |ledger| choose(pool, &owner, ledger))?;
    Ok(map! { "address" => claimed.address().to_string() })
}

pub fn check_nico_address(call: &ModuleCall<'_>) -> Result<Map> {
    call.parse::<Address>()?.pool()?;
    Ok(Map::new())
}

impl Address {
    /// A release needs none.
    fn pool(&self) -> Result<Option<IpNet>> {
        if self.state == Presence::Absent {
            return Ok(None);
        }
        let cidr = &self.cidr;
        let pool: IpNet = cidr.trim().parse().map_err(|_| {
            format!("set NVIDIA_BMM_INGRESS_CIDR (or the variable nico_ingress_cidr) to a CIDR; it is {cidr:?}")
        })?;
        if pool.addr().is_ipv6() {
            let why = "OSAC's nico-ip-registry can only hold IPv4 addresses";
            return Err(format!("NVIDIA_BMM_INGRESS_CIDR is {cidr}, and {why}").into());
        }
        self.cluster_cidrs.check_apart_from(pool)?;
        Ok(Some(pool))
    }
}

fn choose(pool: IpNet, owner: &Owner, ledger: &Ledger) -> Result<IpAddr> {
    let free = || first_free(pool, host_numbers(pool), ledger.addresses().map(IpNet::from));
    Ok(ledger.address_of(owner).or_else(free).ok_or_else(|| format!("no address is free in {pool}"))?)
}
