//! An interface's addresses and routes, as data.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_core::value::{Value, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Route {
    #[schemars(with = "String")]
    pub destination: IpNet,
    pub gateway: IpAddr,
    #[serde(default = "usual_metric")]
    pub metric: u32,
}

fn usual_metric() -> u32 {
    100
}

/// An interface's addresses and gateway routes, in the family of the wanted address.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
pub struct Addressing {
    pub addresses: Vec<IpNet>,
    pub routes: Vec<Route>,
    /// The addresses came by DHCP, so an undo must turn that on again.
    #[serde(default)]
    pub dhcp: bool,
}

impl Addressing {
    /// Without this address, and the routes that only it could reach.
    pub fn without(&self, gone: IpNet) -> Self {
        let addresses: Vec<_> = self.addresses.iter().copied().filter(|address| *address != gone).collect();
        let is_stranded = |route: &Route| {
            gone.contains(&route.gateway) && !addresses.iter().any(|address| address.contains(&route.gateway))
        };
        let routes = self.routes.iter().filter(|route| !is_stranded(route)).cloned().collect();
        Self { addresses, routes, dhcp: false }
    }

    pub fn to_value(&self) -> Value {
        serde_json::to_value(self).unwrap_or_default().into()
    }

    pub fn shown(&self) -> Value {
        let in_words = |route: &Route| format!("{} via {} metric {}", route.destination, route.gateway, route.metric);
        Value::from(map! {
            "addresses" => &self.to_value()["addresses"],
            "routes" => self.routes.iter().map(in_words).collect::<Value>(),
            "dhcp" => self.dhcp,
        })
    }
}
