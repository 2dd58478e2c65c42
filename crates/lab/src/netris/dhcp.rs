//! The leases of the simulated controller's DHCP server. A server asks for one as soon as its port is in a V-Net.

use std::net::{IpAddr, Ipv4Addr};

use serde_json::Value;

use super::controller::Controller;
use super::servers::Port;
use crate::json::ValueExt;
use crate::site::{Subnet, Vnet};

pub struct Lease<'a> {
    pub address: IpAddr,
    pub server: &'a str,
    /// In lower case, as the controller keeps it.
    pub mac: String,
}

struct Range {
    first: Ipv4Addr,
    last: Ipv4Addr,
}

impl Range {
    /// The vendor's provider nests the range. OSAC's roles write it beside the gateway's prefix.
    fn of(gateway: &Value) -> Option<Self> {
        let end = |nested: &str, flat: &str| gateway["dhcp"][nested].as_str().or(gateway[flat].as_str())?.parse().ok();
        let range = Self { first: end("start", "dhcpStartIp")?, last: end("end", "dhcpEndIp")? };
        (gateway["dhcpEnabled"] == true).then_some(range)
    }

    /// It depends on the port alone, so that a lease stays while other ports come and go.
    fn address_for(&self, port: &Port) -> Option<IpAddr> {
        let earlier_ports = u32::try_from(port.id - 1).ok()?;
        let address = Ipv4Addr::from_bits(self.first.to_bits().checked_add(earlier_ports)?);
        (address <= self.last).then_some(address.into())
    }
}

impl Controller {
    pub(super) fn leases_in(&self, subnet: &Subnet) -> Vec<Lease<'_>> {
        let vnets = self.vnets.rows().filter(|vnet| vnet.vpc_id.unwrap_or(self.default_vpc()) == self.vpc_of(subnet));
        let mut leases: Vec<_> = vnets.flat_map(|vnet| self.leases_of(vnet)).collect();
        leases.retain(|lease| subnet.prefix.contains(&lease.address));
        leases
    }

    fn leases_of(&self, vnet: &Vnet) -> Vec<Lease<'_>> {
        let gateways = vnet.settings.get("gateways").map(Value::items).unwrap_or_default();
        let Some(range) = gateways.iter().find_map(Range::of) else { return Vec::new() };
        let mut leases = Vec::new();
        for port in self.ports().iter().filter(|port| vnet.ports.contains(&port.full_name)) {
            if let Some((mac, address)) = port.mac.zip(range.address_for(port)) {
                leases.push(Lease { address, server: port.server, mac: mac.to_lowercase() });
            }
        }
        leases
    }
}
