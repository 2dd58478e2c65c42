//! Describes a live site as a site file. Only what the roles read is kept, by name, so that no secret can come along.

mod dns;
mod kubernetes;
mod netris;
mod nico;

use rackwright_clients::kubernetes::{Cluster, Credentials};
use rackwright_clients::{Gate, Result};
use rackwright_core::Environment;
use rackwright_core::value::Value;
use rackwright_lab::site::{self, Site};

pub fn capture(environment: &Environment) -> Result<Site> {
    let gate = Gate::new(true).with_settings(environment)?;
    let hub = Cluster::connect(&Credentials::default(), environment, &gate, None)?;
    let objects = kubernetes::hub_objects(&hub)?;
    let of_kind = |kind: &'static str| objects.iter().filter(move |object| object["kind"].as_str() == Some(kind));

    let mut guests = Vec::new();
    for hosted in of_kind("HostedCluster") {
        match kubernetes::guest(&hub, hosted, &gate.impatient()) {
            Ok(guest) => guests.push(guest),
            Err(error) => tracing::warn!("the guest cluster {} is left out: {error}", hosted["metadata"]["name"]),
        }
    }
    let clusters: Vec<String> = of_kind("ClusterOrder").map(|order| order["metadata"]["name"].to_string()).collect();
    let has = |setting: &str| environment.first(&[setting]).is_some();
    Ok(Site {
        version: site::VERSION,
        netris: if has("NETRIS_CONTROLLER_URL") { Some(netris::capture(environment, &gate)?) } else { None },
        nico: if has("NVIDIA_BMM_API_URL") { Some(nico::capture(environment, &gate)?) } else { None },
        dns: dns::capture(environment, &clusters, &gate)?,
        hub: objects.iter().map(Value::to_json).collect(),
        guests,
        controllers: false,
    })
}
