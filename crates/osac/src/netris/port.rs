//! Which V-Net a server's port is in.

use std::time::Duration;

use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::placement::{ListedVnet, Manner, Placement, ServerPort};

/// Moves a server's port into a V-Net, or out of it. Gives `previous`, the V-Net that it was in.
#[derive(Deserialize, JsonSchema)]
pub struct Port {
    #[serde(default)]
    state: Presence,
    server: String,
    port: String,
    vnet: String,
    /// With `absent`: where the port goes.
    parking_vnet: Option<String>,
    /// The namespace of the Lease that keeps jobs from overwriting each other's ports. Empty: no Lease.
    lock_namespace: String,
    /// Seconds for the V-Net to be provisioned. Default 300.
    timeout: Option<f64>,
}

pub fn netris_port(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Port = call.parse()?;
    let netris = super::connect(call)?;
    let port = ServerPort::read(&wanted.server, &netris.port(&wanted.server, &wanted.port)?)?;
    let parking = wanted.parking_vnet.as_deref();
    let holders = ListedVnet::holding(&netris, &port, &[&wanted.vnet, parking.unwrap_or_default()])?;
    let manner = Manner { lock_namespace: &wanted.lock_namespace, timeout: wanted.timeout, pause: Duration::ZERO };
    let mut placement = Placement::new(call, &netris, manner);
    match wanted.state {
        Presence::Present => placement.put(&port, &holders, &ListedVnet::required(&netris, &wanted.vnet)?)?,
        Presence::Absent => placement.give_back(&port, &holders, Some(&wanted.vnet), parking)?,
    }
    placement.carry_out()?;
    Ok(map! { "previous" => holders.first().map(|holder| &holder.name) })
}
