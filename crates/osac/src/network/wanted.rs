//! The arguments of `host_network`.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_ansible::modules::Result;
use rackwright_ansible::modules::resource::Presence;
use rackwright_core::value::Value;
use schemars::JsonSchema;
use serde::Deserialize;

use super::addressing::Route;

/// Gives an interface a static address and routes, or takes them away. The host undoes the change by itself unless a
/// new connection to it succeeds and finds the change made.
#[derive(Deserialize, JsonSchema)]
pub struct HostNetwork {
    #[serde(default)]
    pub state: Presence,
    pub interface: String,
    /// With its prefix length.
    #[schemars(with = "String")]
    pub address: IpNet,
    /// Adds a default route, with metric 50.
    gateway: Option<IpAddr>,
    #[serde(default)]
    routes: Vec<Route>,
    /// On Linux, a whole nmstate document to apply instead of the template's. It must give the same address and routes.
    pub nmstate: Option<Value>,
    /// Seconds until the host undoes the change. Default 120.
    rollback_after: Option<u16>,
    /// Only check the arguments, and that the host answers and has the interface.
    #[serde(default)]
    pub check_only: bool,
}

impl HostNetwork {
    /// The routes and the default route, if all of them fit the address.
    pub fn checked_routes(&self) -> Result<Vec<Route>> {
        let everywhere = IpNet::new(self.address.addr(), 0).map_err(|error| error.to_string())?.trunc();
        let mut routes = self.routes.clone();
        if let Some(gateway) = self.gateway {
            routes.push(Route { destination: everywhere, gateway, metric: 50 });
        }
        for Route { destination, gateway, .. } in &routes {
            let is_a_network = everywhere.contains(destination) && *destination == destination.trunc();
            if !is_a_network || !self.address.contains(gateway) {
                let address = self.address;
                return Err(
                    format!("a route to {destination} through {gateway} does not fit the address {address}").into()
                );
            }
        }
        Ok(routes)
    }

    /// Seconds.
    pub fn rollback_after(&self) -> u16 {
        self.rollback_after.unwrap_or(120).max(5)
    }

    pub fn is_ipv4(&self) -> bool {
        self.address.addr().is_ipv4()
    }

    pub fn family(&self) -> &'static str {
        if self.is_ipv4() { "ipv4" } else { "ipv6" }
    }
}
