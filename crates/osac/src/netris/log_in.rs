//! Reading ahead, so that a job's waits for Netris overlap its waits for the hub.

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::MOST_REQUESTS_AT_ONCE;
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::{CLUSTER_TEMPLATES, Netris, SERVER_CLUSTERS};
use rackwright_core::runtime::in_parallel;
use rackwright_core::value::Map;
use schemars::JsonSchema;
use serde::Deserialize;

/// Logs in, and reads the VPCs, server clusters and pools, in the background. An error is left to the task that needs
/// them.
#[derive(Deserialize, JsonSchema)]
pub struct LogIn {}

pub fn netris_log_in(call: &ModuleCall<'_>) -> Result<Map> {
    if let Ok(netris) = super::connect(call) {
        call.in_background(move || read_ahead(&netris.impatient()));
    }
    Ok(Map::new())
}

/// The NAT rules are left out: a claim reads them after the ledger.
fn read_ahead(netris: &Netris) -> Result<()> {
    let lists =
        in_parallel(&[VPCS, SERVER_CLUSTERS, CLUSTER_TEMPLATES], MOST_REQUESTS_AT_ONCE, |path| netris.list(path));
    for list in lists {
        list?;
    }
    for pool in netris.public_subnets()? {
        if pool.is_nat_pool() && pool.sites.contains(&netris.site_id()) {
            netris.hosts(&pool)?;
        }
    }
    Ok(())
}
