//! A cluster's ingress address, claimed in OSAC's own registry.

use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::address::{first_free, host_numbers};
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::claims::Registry;
use crate::hub::ClusterCidrs;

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
    /// Only check `cidr`.
    #[serde(default)]
    check_only: bool,
}

pub fn nico_address(call: &ModuleCall<'_>) -> Result<Map> {
    let Address { state, cluster, cidr, registry_namespace, cluster_cidrs, check_only } = call.parse()?;
    let pool = match cidr.trim().parse::<IpNet>() {
        _ if state == Presence::Absent => None,
        Ok(pool @ IpNet::V4(_)) => Some(pool),
        Ok(_) => {
            return Err(format!(
                "NVIDIA_BMM_INGRESS_CIDR is {cidr}, and OSAC's nico-ip-registry can only hold IPv4 addresses"
            )
            .into());
        }
        Err(_) => {
            return Err(format!(
                "set NVIDIA_BMM_INGRESS_CIDR (or the variable nico_ingress_cidr) to a CIDR; it is {cidr:?}"
            )
            .into());
        }
    };
    pool.map(|pool| cluster_cidrs.check_apart_from(pool)).transpose()?;
    if check_only {
        return Ok(Map::new());
    }
    let ledger = Registry::of_nico(&call.cluster()?, &registry_namespace)?.amend(call, &cluster, |ledger| {
        match pool {
            None => ledger.retain(|_, holder| *holder != cluster),
            Some(_) if ledger.values().any(|holder| *holder == cluster) => {}
            Some(pool) => {
                let free = first_free(pool, host_numbers(pool), ledger.keys().map(|address| IpNet::from(*address)));
                ledger.insert(free.ok_or_else(|| format!("no address is free in {pool}"))?, cluster.clone());
            }
        }
        Ok(())
    })?;
    Ok(
        map! { "address" => ledger.iter().find(|(_, holder)| **holder == cluster).map(|(address, _)| address.to_string()) },
    )
}
