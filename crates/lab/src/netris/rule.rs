//! A NAT rule, as the controller keeps it.

use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use serde_json::Value;

use super::body::id_of;
use crate::json::ValueExt;

const ANY_PORT: &str = "1-65535";

pub struct Rule {
    pub name: String,
    pub action: String,
    pub state: String,
    pub protocol: String,
    pub site: i64,
    pub vpc: i64,
    pub source: Option<IpNet>,
    pub source_port: String,
    pub destination: Option<IpNet>,
    pub destination_port: String,
    /// 0 for none.
    pub port_group: i64,
    /// Where a DNAT rule leads.
    pub target: Option<IpNet>,
    pub target_port: String,
    /// The address or pool that any other rule translates to.
    pub snat_to: Option<IpNet>,
    pub comment: String,
}

impl Rule {
    /// From the body of a write. A site's file may also have a rule as it is read.
    pub fn read(body: &Value) -> Self {
        let action = text_in(body, "action").to_uppercase();
        let is_dnat = action == "DNAT";
        let protocol = text_in(body, "protocol").to_lowercase();
        let has_ports = matches!(protocol.as_str(), "tcp" | "udp");
        let port = |key: &str, unset: &str| {
            let given = text_in(body, key);
            if has_ports && !matches!(given.as_str(), "" | "0") { given } else { unset.to_owned() }
        };
        Self {
            name: text_in(body, "name"),
            action,
            state: text_in(body, "state").to_lowercase(),
            protocol,
            site: id_of(&body["site"]).unwrap_or_default(),
            vpc: id_of(&body["vpc"]).unwrap_or_default(),
            source: network_in(body, "sourceAddress"),
            source_port: port("sourcePort", ANY_PORT),
            destination: network_in(body, "destinationAddress"),
            destination_port: port("destinationPort", ANY_PORT),
            port_group: id_of(&body["portGroup"]).unwrap_or_default(),
            target: if is_dnat { network_in(body, "dnatToIP") } else { None },
            target_port: port("dnatToPort", ""),
            snat_to: if is_dnat { None } else { network_in(body, "snatToIP").or(network_in(body, "snatToPool")) },
            comment: text_in(body, "comment"),
        }
    }

    pub fn is_dnat(&self) -> bool {
        self.action == "DNAT"
    }

    pub fn is_enabled(&self) -> bool {
        self.state == "enabled"
    }

    /// The public addresses that the rule uses.
    pub fn public(&self) -> Option<IpNet> {
        if self.is_dnat() { self.destination } else { self.snat_to }
    }

    /// Whether both rules would translate the same packet.
    pub fn competes_with(&self, other: &Self) -> bool {
        let both = [self, other];
        let are_live = both.iter().all(|rule| rule.is_dnat() && rule.is_enabled());
        let share_address = match (self.destination, other.destination) {
            (Some(own), Some(theirs)) => theirs.contains(&own.addr()),
            _ => false,
        };
        let share_protocol = self.protocol == other.protocol || both.iter().any(|rule| rule.protocol == "all");
        let own_ports = self.destination_ports();
        let their_ports = other.destination_ports();
        let share_port = own_ports.start() <= their_ports.end() && their_ports.start() <= own_ports.end();
        are_live && share_address && share_protocol && share_port
    }

    fn destination_ports(&self) -> RangeInclusive<u16> {
        let ports = self.destination_port.as_str();
        let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
        first.parse().unwrap_or(1)..=last.parse().unwrap_or(u16::MAX)
    }
}

/// Empty if it is not set. As it is read, a choice is an object with a `value`.
fn text_in(body: &Value, key: &str) -> String {
    let value = body[key].get("value").unwrap_or(&body[key]);
    if value.is_set() { value.text() } else { String::new() }
}

/// A bare address is a network of one.
fn network_in(body: &Value, key: &str) -> Option<IpNet> {
    let text = text_in(body, key);
    text.parse().ok().or_else(|| text.parse::<IpAddr>().ok().map(IpNet::from))
}
