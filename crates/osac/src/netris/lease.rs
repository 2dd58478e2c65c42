//! The address that Netris's DHCP server has given a host.

use std::collections::BTreeSet;
use std::net::IpAddr;

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Waited;
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::ipam::Host;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::segment::Segment;
use super::subnet_vnet::Layout;

const POLL_SECONDS: f64 = 5.0;

/// Waits until a host has one lease in each of its Subnets. Gives `leases`, each with `subnet_ref`, `interface`,
/// `ip_address` and `mac_address`.
#[derive(Deserialize, JsonSchema)]
pub struct Leases {
    server: String,
    attachments: Vec<Attachment>,
    /// Seconds to wait for each.
    timeout: f64,
}

#[derive(Deserialize, JsonSchema)]
struct Attachment {
    subnet: Segment,
    #[serde(default)]
    subnet_ref: String,
    #[serde(default)]
    port: String,
    /// Without it, the lease is the one that has the server's name.
    #[serde(default)]
    mac: String,
    /// A lease outside its `dhcp_cidrs` is left over from other settings.
    layout: Option<Layout>,
}

pub fn netris_leases(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Leases = call.parse()?;
    if wanted.attachments.is_empty() {
        return Err("the host has no physical network attachment, and so no lease to find".into());
    }
    let netris = super::connect(call)?;
    let mut leases = Vec::new();
    for attachment in &wanted.attachments {
        leases.push(map! {
            "subnet_ref" => &attachment.subnet_ref,
            "interface" => &attachment.port,
            "ip_address" => wanted.await_address(call, &netris, attachment)?,
            "mac_address" => &attachment.mac,
        });
    }
    Ok(map! { "leases" => leases })
}

impl Leases {
    fn await_address(&self, call: &ModuleCall<'_>, netris: &Netris, attachment: &Attachment) -> Result<Value> {
        let subnets = netris.subnets(attachment.subnet.required_vpc(netris)?)?;
        let subnet = attachment.subnet.ipam_subnet(&subnets)?;
        let look = || Ok(attachment.among(&self.server, &netris.host_entries(subnet)?));
        let outcome = call.waiter().poll(self.timeout, POLL_SECONDS, look)?;
        let holder = if attachment.mac.is_empty() { &self.server } else { &attachment.mac };
        let what = format!("the DHCP lease of {holder} in {}", subnet.name);
        let address = call.waiter().waited(&what, self.timeout, outcome)?;
        Ok(address.map_or_else(|| Value::unknown(&what), |address| address.to_string().into()))
    }
}

impl Attachment {
    /// Of several, nothing tells which one the host uses.
    fn among(&self, server: &str, hosts: &[Host]) -> Waited<IpAddr> {
        let own: BTreeSet<IpAddr> =
            hosts.iter().filter(|host| self.is_for(server, host)).map(|host| host.address).collect();
        let usable: Vec<IpAddr> = own.iter().copied().filter(|address| self.allows(*address)).collect();
        match (&usable[..], own.first()) {
            ([only], _) => Ok(*only),
            ([], None) => Err("it has none yet".into()),
            ([], Some(stray)) => Err(format!("it has only {stray}, which is outside the range for hosts")),
            (several, _) => Err(format!("it has {} leases: {several:?}", several.len())),
        }
    }

    fn is_for(&self, server: &str, host: &Host) -> bool {
        if self.mac.is_empty() {
            return host.name == server;
        }
        let spelt_alike = |mac: &str| mac.trim().to_lowercase().replace('-', ":");
        host.macs.iter().any(|mac| spelt_alike(mac) == spelt_alike(&self.mac))
    }

    fn allows(&self, address: IpAddr) -> bool {
        self.layout.as_ref().is_none_or(|layout| layout.is_for_hosts(address))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn found(mac: &str, hosts: &[Host]) -> Waited<String> {
        let layout = json!({"gateway": "10.0.0.1", "dhcp_cidrs": ["10.0.0.128/25"]});
        let arguments = json!({"subnet": {"names": []}, "mac": mac, "layout": layout});
        let attachment: Attachment = serde_json::from_value(arguments).unwrap();
        attachment.among("s1", hosts).map(|address| address.to_string())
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
