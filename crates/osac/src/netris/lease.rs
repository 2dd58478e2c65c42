//! The address that Netris's DHCP server has given a host.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Waited;
use rackwright_clients::netris::ipam::Host;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::segment::Segment;

const POLL_SECONDS: f64 = 5.0;

/// Gives the `address` of the one lease that a host has in a Subnet.
#[derive(Deserialize, JsonSchema)]
pub struct Lease {
    subnet: Segment,
    /// Without `mac`, the lease is the one of this name.
    server: String,
    #[serde(default)]
    mac: String,
    /// A lease outside these is left over from other settings. Default: the whole Subnet.
    #[schemars(with = "Option<Vec<String>>")]
    within: Option<Vec<IpNet>>,
    /// Seconds to wait for it.
    timeout: f64,
}

pub fn netris_lease(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Lease = call.parse()?;
    let netris = super::connect(call)?;
    let subnets = netris.subnets(wanted.subnet.required_vpc(&netris)?)?;
    let subnet = wanted.subnet.ipam_subnet(&subnets)?;
    let look = || Ok(wanted.among(&netris.host_entries(subnet)?));
    let outcome = call.waiter().poll(wanted.timeout, POLL_SECONDS, look)?;
    let holder = if wanted.mac.is_empty() { &wanted.server } else { &wanted.mac };
    let what = format!("the DHCP lease of {holder} in {}", subnet.name);
    let address = call.waiter().waited(&what, wanted.timeout, outcome)?;
    Ok(map! { "address" => address.map_or_else(|| Value::unknown(&what), |address| address.to_string().into()) })
}

impl Lease {
    /// Of several, nothing tells which one the host uses.
    fn among(&self, hosts: &[Host]) -> Waited<IpAddr> {
        let own: BTreeSet<IpAddr> = hosts.iter().filter(|host| self.is_for(host)).map(|host| host.address).collect();
        let usable: Vec<IpAddr> = own.iter().copied().filter(|address| self.allows(*address)).collect();
        match (&usable[..], own.first()) {
            ([only], _) => Ok(*only),
            ([], None) => Err("it has none yet".into()),
            ([], Some(stray)) => Err(format!("it has only {stray}, which is outside the range for hosts")),
            (several, _) => Err(format!("it has {} leases: {several:?}", several.len())),
        }
    }

    fn is_for(&self, host: &Host) -> bool {
        if self.mac.is_empty() {
            return host.name == self.server;
        }
        let spelt_alike = |mac: &str| mac.trim().to_lowercase().replace('-', ":");
        host.macs.iter().any(|mac| spelt_alike(mac) == spelt_alike(&self.mac))
    }

    fn allows(&self, address: IpAddr) -> bool {
        self.within.as_ref().is_none_or(|ranges| ranges.iter().any(|range| range.contains(&address)))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(mac: &str, hosts: &[Host]) -> Waited<String> {
        let arguments =
            json!({"subnet": {"names": []}, "server": "s1", "mac": mac, "within": ["10.0.0.128/25"], "timeout": 0});
        let lease: Lease = serde_json::from_value(arguments).unwrap();
        lease.among(hosts).map(|address| address.to_string())
    }

    fn host(address: &str, name: &str, mac: &str) -> Host {
        Host { address: address.parse().unwrap(), name: name.into(), macs: vec![mac.into()] }
    }

    #[test]
    fn a_mac_address_in_any_spelling_outranks_the_name() {
        let hosts = [host("10.0.0.130", "s1", "02:00:00:00:00:0a"), host("10.0.0.131", "", "02:00:00:00:00:0b")];
        assert_eq!(found("02-00-00-00-00-0B", &hosts), Ok("10.0.0.131".into()));
        assert_eq!(found("", &hosts), Ok("10.0.0.130".into()));
        assert_eq!(found("02:00:00:00:00:0c", &hosts), Err("it has none yet".into()));
    }

    #[test]
    fn a_lease_outside_the_range_does_not_count_and_two_inside_are_no_answer() {
        let mac = "02:00:00:00:00:0a";
        let hosts = ["10.0.0.9", "10.0.0.130", "10.0.0.131"].map(|address| host(address, "s1", mac));
        assert!(found(mac, &hosts[..1]).unwrap_err().contains("only 10.0.0.9"));
        assert_eq!(found(mac, &hosts[..2]), Ok("10.0.0.130".into()));
        assert_eq!(found(mac, &hosts), Err("it has 2 leases: [10.0.0.130, 10.0.0.131]".into()));
    }
}
