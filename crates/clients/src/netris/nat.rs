//! NAT rules. The controller reads them out in another shape than it takes them in.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{MapExt, Value, map};

use super::client::Netris;
use super::ids::{id_of, shown_id};
pub use super::paths::NAT_RULES as RULES;
use crate::Result;

pub const ANY_PORT: &str = "1-65535";

#[derive(Clone, Default, PartialEq)]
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
    pub port_group: i64,
    pub target: Option<IpNet>,
    pub target_port: String,
    /// The address or pool that an SNAT rule translates to.
    pub snat_to: Option<IpNet>,
    pub comment: String,
}

impl Rule {
    pub fn read(rule: &Value) -> Self {
        let text = |key: &str| {
            // Some fields come as a label and a value.
            let value = rule[key].get("value").unwrap_or(&rule[key]);
            if value.truthy() { value.to_string() } else { String::new() }
        };
        let network = |key: &str| parse_network(&text(key));
        let protocol = text("protocol").to_lowercase();
        let has_ports = ["tcp", "udp"].contains(&protocol.as_str());
        let port = |key: &str, unset: &str| {
            let port = text(key);
            if has_ports && !["", "0"].contains(&port.as_str()) { port } else { unset.to_owned() }
        };
        let is_dnat = text("action").eq_ignore_ascii_case("DNAT");
        Self {
            name: text("name"),
            action: text("action").to_uppercase(),
            state: text("state").to_lowercase(),
            site: id_of(&rule["site"]).unwrap_or_default(),
            vpc: id_of(&rule["vpc"]).unwrap_or_default(),
            source: network("sourceAddress"),
            source_port: port("sourcePort", ANY_PORT),
            destination: network("destinationAddress"),
            destination_port: port("destinationPort", ANY_PORT),
            port_group: id_of(&rule["portGroup"]).unwrap_or_default(),
            target: if is_dnat { network("dnatToIP") } else { None },
            target_port: port("dnatToPort", ""),
            snat_to: if is_dnat { None } else { network("snatToIP").or(network("snatToPool")) },
            comment: text("comment"),
            protocol,
        }
    }

    /// The body of a POST or PUT.
    pub fn body(&self) -> Value {
        let network = |network: Option<IpNet>| network.map(|network| network.to_string());
        let mut body = map! {
            "name" => &self.name,
            "action" => &self.action,
            "state" => &self.state,
            "protocol" => &self.protocol,
            "site" => map! { "id" => self.site },
            "vpc" => map! { "id" => self.vpc },
            "sourceAddress" => network(self.source),
            "sourcePort" => &self.source_port,
            "destinationAddress" => network(self.destination),
            "destinationPort" => &self.destination_port,
            "portGroup" => map! { "id" => self.port_group },
            "comment" => &self.comment,
        };
        body.extend(match self.snat_to {
            Some(public) => map! { "snatToIP" => public.addr().to_string() },
            None => map! { "dnatToIP" => network(self.target), "dnatToPort" => &self.target_port },
        });
        body.into()
    }

    /// The rule as people read it.
    pub fn summary(&self) -> Value {
        let end = |network: Option<IpNet>, port: &str| {
            let address =
                network.map(|network| network.to_string().trim_end_matches("/32").to_owned()).unwrap_or_default();
            if ["", ANY_PORT].contains(&port) { address } else { format!("{address}:{port}") }
        };
        let mut shown = map! {
            "action" => &self.action,
            "protocol" => &self.protocol,
            "public" => end(self.public(), &self.destination_port),
            "target" => end(self.target, &self.target_port),
            "source" => end(self.source, &self.source_port),
            "port_group" => self.port_group,
            "vpc" => shown_id(self.vpc),
            "state" => &self.state,
            "comment" => &self.comment,
        };
        if self.snat_to.is_some()
            && let Some(destination) = self.destination
        {
            shown.set("destination", destination.to_string());
        }
        shown.retain(|_, value| value.truthy() || value.as_gap().is_some());
        shown.into()
    }

    /// The public addresses that the rule uses.
    pub fn public(&self) -> Option<IpNet> {
        if self.action == "DNAT" { self.destination } else { self.snat_to }
    }

    pub fn uses(&self, address: IpAddr) -> bool {
        self.public().is_some_and(|public| public.contains(&address))
    }

    /// This rule, with each way in which `now` lets less through. Also gives those ways, in words.
    pub fn narrowed_like(&self, now: &Self) -> (Self, Vec<String>) {
        let mut rule = self.clone();
        let mut ways = Vec::new();
        let inside = |wanted: Option<IpNet>, given: Option<IpNet>| {
            given.filter(|given| wanted.is_some_and(|wanted| wanted != *given && wanted.contains(given)))
        };
        if let Some(source) = inside(self.source, now.source) {
            rule.source = Some(source);
            ways.push(format!("its source is {source}"));
        }
        // Under another action the other fields have another meaning.
        if now.action != self.action {
            return (rule, ways);
        }
        if let Some(destination) = inside(self.destination, now.destination) {
            rule.destination = Some(destination);
            ways.push(format!("its destination is {destination}"));
        }
        if self.protocol == "all" && now.protocol != "all" {
            rule.protocol = now.protocol.clone();
            rule.destination_port = now.destination_port.clone();
            rule.target_port = now.target_port.clone();
            rule.port_group = now.port_group;
            ways.push(format!("it is only for {} {}", now.protocol, now.destination_port));
        }
        if rule.protocol == now.protocol && now.source_port != self.source_port {
            rule.source_port = now.source_port.clone();
            ways.push(format!("its source ports are {}", now.source_port));
        }
        // A rule on another address is not the access that we gave, so switching it off has not withdrawn ours.
        if now.state == "disabled" && now.public() == self.public() {
            rule.state = now.state.clone();
            ways.push("it is disabled".into());
        }
        (rule, ways)
    }

    /// Whether both rules would translate the same packet.
    pub fn competes_with(&self, other: &Self) -> bool {
        let is_live = |rule: &Self| rule.action == "DNAT" && rule.state == "enabled";
        let (own_first, own_last) = self.destination_ports();
        let (other_first, other_last) = other.destination_ports();
        let shares_protocol = self.protocol == other.protocol || self.protocol == "all" || other.protocol == "all";
        let shares_port = own_first <= other_last && other_first <= own_last;
        is_live(self)
            && is_live(other)
            && self.destination.is_some_and(|own| other.uses(own.addr()))
            && shares_protocol
            && shares_port
    }

    /// The first and the last.
    fn destination_ports(&self) -> (u16, u16) {
        let ports = self.destination_port.as_str();
        let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
        (first.parse().unwrap_or(1), last.parse().unwrap_or(u16::MAX))
    }
}

impl Netris {
    /// Every rule, of every site and VPC, with its id.
    pub fn nat_rules(&self) -> Result<Vec<(i64, Rule)>> {
        Ok(self.list(RULES)?.iter().map(|rule| (id_of(rule).unwrap_or_default(), Rule::read(rule))).collect())
    }
}
