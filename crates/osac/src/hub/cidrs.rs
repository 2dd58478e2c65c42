//! A cluster's own networks, which no network of its hosts may overlap.

use ipnet::IpNet;
use rackwright_ansible::modules::Result;
use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ClusterCidrs {
    pod: String,
    service: String,
}

impl ClusterCidrs {
    pub fn check_apart_from(&self, hosts: IpNet) -> Result<()> {
        self.refuse(hosts, |own| own.contains(&hosts) || hosts.contains(&own))
    }

    /// For a block from which the hosts' network is yet to be taken.
    pub fn check_not_around(&self, block: IpNet) -> Result<()> {
        self.refuse(block, |own| own.contains(&block))
    }

    /// One that is no CIDR is left to `cluster_settings`, which refuses it.
    fn refuse(&self, hosts: IpNet, collides: impl Fn(IpNet) -> bool) -> Result<()> {
        for (field, text) in [("podCIDR", &self.pod), ("serviceCIDR", &self.service)] {
            if text.trim().parse().is_ok_and(&collides) {
                return Err(format!("the {field} {} overlaps the hosts' network {hosts}", text.trim()).into());
            }
        }
        Ok(())
    }
}
