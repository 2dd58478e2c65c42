//! The network that a cluster's hosts are in, and the ingress VIP inside it.

use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::Fault;
use rackwright_clients::netris::{CLUSTER_TEMPLATES, SERVER_CLUSTERS, id_of};
use rackwright_core::value::address::{from_number, host_numbers, to_number};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::server_cluster::dedicated_servers;
use crate::hub::ClusterCidrs;
use crate::hub::nmstate::host_addresses;

/// OSAC's own, for a cluster of which Netris has no gateway.
const USUAL_GATEWAY: &str = "192.168.101.1/24";
/// Where OSAC's own 192.168.101.28 lies in its network.
const USUAL_VIP_OFFSET: u128 = 28;
const AUTO: &str = "auto";

/// Finds the network of a cluster's hosts, from its server cluster or else from the template, and checks it. Gives
/// `gateway`, `ingress_vip`, and `taken_servers`, those that other server clusters have.
#[derive(Deserialize, JsonSchema)]
pub struct ClusterNetwork {
    name: String,
    /// Of a server cluster that is yet to be made.
    template_id: Option<i64>,
    /// By resource class: `server_cluster_template_id` and `vpc_interfaces`.
    #[serde(default)]
    classes: IndexMap<String, Value>,
    /// With its prefix length, or `auto`.
    gateway: String,
    /// An address, `auto`, or empty for none.
    ingress_vip: String,
    /// The one that the cluster has now, which `auto` keeps if it can.
    #[serde(default)]
    current_vip: String,
    /// Where the NMStateConfigs are. The VIP must be none of their addresses.
    agent_namespace: Option<String>,
    /// `pod` and `service`, which the hosts' network must not overlap.
    #[serde(default)]
    cluster_cidrs: ClusterCidrs,
}

/// What Netris has of one cluster's V-Nets.
pub struct Layout<'a> {
    pub name: &'a str,
    pub cluster: Option<&'a Value>,
    pub template: Option<&'a Value>,
    /// The hosts' data interfaces.
    pub interfaces: &'a [Value],
    /// Addresses that are meant to be in the hosts' network, the surest first.
    pub landmarks: &'a [IpAddr],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Gateway {
    Fixed(IpNet),
    /// Netris will take the cluster's subnet from this allocation.
    Within(IpNet),
    /// Netris has none.
    Unset,
}

pub fn template_among(templates: &[Value], id: Option<i64>) -> Result<&Value> {
    let found = templates.iter().find(|template| id_of(template) == id);
    let id = id.unwrap_or_default();
    Ok(found.ok_or_else(|| format!("Netris has no server cluster template {id}. Check NETRIS_RESOURCE_CLASS_MAP"))?)
}

pub fn netris_cluster_network(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: ClusterNetwork = call.parse()?;
    let netris = super::connect(call)?;
    let given_gateway = wanted.given_gateway()?;
    let is_own = |cluster: &Value| {
        cluster["name"].as_str() == Some(&wanted.name)
            && id_of(&cluster["site"]).is_none_or(|id| id == netris.site_id())
    };
    let (own, others): (Vec<Value>, Vec<Value>) = netris.list(SERVER_CLUSTERS)?.into_iter().partition(is_own);
    let cluster = match own.first().and_then(|listed| Some((id_of(listed)?, listed))) {
        Some((id, listed)) if listed["resources"].is_null() => Some(netris.get(SERVER_CLUSTERS, id)?),
        listed => listed.map(|(_, listed)| listed.clone()),
    };
    let template_id = cluster.as_ref().and_then(|cluster| id_of(&cluster["srvClusterTemplate"])).or(wanted.template_id);
    let templates = if template_id.is_some() { netris.list(CLUSTER_TEMPLATES)? } else { Vec::new() };
    let template = match template_among(&templates, template_id) {
        Err(failure) if cluster.is_none() && template_id.is_some() => return Err(failure),
        found => found.ok(),
    };
    let interfaces = wanted.data_interfaces(template_id);
    let hosts = wanted.host_addresses(call)?;
    let vips = [&wanted.ingress_vip, &wanted.current_vip].into_iter().filter_map(|vip| vip.trim().parse().ok());
    let landmarks: Vec<IpAddr> = hosts.iter().copied().chain(vips).collect();
    let layout = Layout {
        name: &wanted.name,
        cluster: cluster.as_ref(),
        template,
        interfaces: &interfaces,
        landmarks: &landmarks,
    };
    let found = layout.gateway(given_gateway)?;

    let gateway = match found {
        Gateway::Unset => Gateway::Fixed(USUAL_GATEWAY.parse().map_err(|_| "the usual gateway is no CIDR")?),
        found => found,
    };
    match gateway {
        // Without a template, no host is about to be given an address in the usual network.
        Gateway::Fixed(_) if found == Gateway::Unset && wanted.template_id.is_none() => {}
        Gateway::Fixed(gateway) => wanted.cluster_cidrs.check_apart_from(gateway.trunc())?,
        Gateway::Within(allocation) => wanted.cluster_cidrs.check_not_around(allocation)?,
        Gateway::Unset => {}
    }
    let is_known = found != Gateway::Unset || wanted.template_id.is_some();
    Ok(map! {
        "gateway" => gateway.to_value(&wanted.name),
        "ingress_vip" => wanted.ingress_vip(gateway, is_known, &hosts)?,
        "taken_servers" => others.iter().flat_map(dedicated_servers).collect::<Value>(),
    })
}

impl ClusterNetwork {
    fn given_gateway(&self) -> Result<Option<IpNet>> {
        let text = self.gateway.trim();
        if text.is_empty() || text.eq_ignore_ascii_case(AUTO) {
            return Ok(None);
        }
        let gateway = text.parse::<ipnet::Ipv4Net>().map_err(|_| {
            format!("netris_template_ipv4_gateway is {text:?}, which is not an IPv4 address with its prefix length")
        })?;
        Ok(Some(gateway.into()))
    }

    fn host_addresses(&self, call: &ModuleCall<'_>) -> Result<Vec<IpAddr>> {
        let Some(namespace) = &self.agent_namespace else { return Ok(Vec::new()) };
        match host_addresses(&call.cluster()?, namespace, &self.name) {
            // external_access by itself needs no other right to the Agents.
            Err(error) if error.fault == Fault::Status(403) => {
                call.journal.warn(format!("whether a host has the ingress VIP's address is not known: {error}"));
                Ok(Vec::new())
            }
            listed => Ok(listed?),
        }
    }

    fn data_interfaces(&self, template_id: Option<i64>) -> Vec<Value> {
        let of_template =
            self.classes.values().filter(|class| id_of(&class["server_cluster_template_id"]) == template_id);
        of_template.filter_map(|class| class["vpc_interfaces"].listed().into_iter().next()).collect()
    }

    fn ingress_vip(&self, gateway: Gateway, is_known: bool, hosts: &[IpAddr]) -> Result<Value> {
        let text = self.ingress_vip.trim();
        if text.is_empty() {
            return Ok("".into());
        }
        if text.eq_ignore_ascii_case(AUTO) {
            let Gateway::Fixed(gateway) = gateway else { return Ok(gateway.to_value(&self.name)) };
            let vip = usual_vip(gateway, self.current_vip.trim().parse().ok(), hosts)
                .ok_or_else(|| format!("{} has no room for an ingress VIP", gateway.trunc()))?;
            return Ok(vip.to_string().into());
        }
        let vip: IpAddr = text.parse().map_err(|_| format!("the ingress VIP '{text}' is not an IP address"))?;
        let why = match gateway {
            _ if vip.is_ipv6() => "is IPv6, and Netris NAT can only use IPv4".to_owned(),
            _ if hosts.contains(&vip) => "is the address of one of the hosts".to_owned(),
            Gateway::Fixed(gateway) if is_known && gateway.addr() == vip => "is the hosts' gateway".to_owned(),
            Gateway::Fixed(network) | Gateway::Within(network)
                if is_known && !host_numbers(network).contains(&to_number(vip)) =>
            {
                format!("is outside the hosts' network {}", network.trunc())
            }
            _ => return Ok(vip.to_string().into()),
        };
        Err(format!("the ingress VIP {vip} {why}. Set netris_metallb_ingress_ip to another address, or to auto").into())
    }
}

/// Where the usual place is taken, or the network too small for it, the last address that is free.
fn usual_vip(gateway: IpNet, current: Option<IpAddr>, hosts: &[IpAddr]) -> Option<IpAddr> {
    let usable = host_numbers(gateway);
    let preferred = current.map(to_number).into_iter().chain([to_number(gateway.network()) + USUAL_VIP_OFFSET]);
    let candidates = preferred.filter(|number| usable.contains(number)).chain(usable.clone().rev());
    let mut addresses = candidates.filter_map(|number| from_number(number, gateway.addr()));
    addresses.find(|address| *address != gateway.addr() && !hosts.contains(address))
}

impl Gateway {
    pub fn to_value(self, cluster: &str) -> Value {
        match self {
            Self::Fixed(gateway) => gateway.to_string().into(),
            Self::Within(_) => Value::unknown(format!("the subnet that Netris gives {cluster}")),
            Self::Unset => Value::Null,
        }
    }
}

impl Layout<'_> {
    /// The one that is `given`, else that of the V-Net with the hosts' data interface, else the only one, else the one
    /// with a landmark. It never guesses.
    pub fn gateway(&self, given: Option<IpNet>) -> Result<Gateway> {
        let vnets = self.vnets()?;
        let all: Vec<Gateway> = vnets.iter().flat_map(|(_, gateways)| gateways.clone()).collect();
        let refuse = |why: String| {
            let describe = |(name, gateways): &(String, Vec<Gateway>)| match gateways.first() {
                Some(Gateway::Fixed(gateway)) => format!("{name} ({gateway})"),
                Some(Gateway::Within(allocation)) => format!("{name} (in {allocation})"),
                _ => format!("{name} (no gateway)"),
            };
            let choices: Vec<String> = vnets.iter().map(describe).collect();
            Err(format!("{why}. Its V-Nets are {}. Check netris_template_ipv4_gateway", choices.join(", ")).into())
        };
        let candidates = match &self.vnets_of_interfaces()[..] {
            [name] => match vnets.iter().find(|(own, _)| own == name) {
                Some((_, gateways)) => gateways.clone(),
                None if given.is_some() => all.clone(),
                None => return refuse(format!("the server cluster {} has no V-Net {name}", self.name)),
            },
            _ => all.clone(),
        };
        if let Some(given) = given {
            let may_be_given = |gateway: &Gateway| match gateway {
                Gateway::Within(allocation) => allocation.contains(&given),
                other => *other == Gateway::Fixed(given),
            };
            if candidates.is_empty() || candidates.iter().any(may_be_given) {
                return Ok(Gateway::Fixed(given));
            }
            return refuse(format!("the server cluster {} has no gateway {given} for its hosts", self.name));
        }
        let around = |address: &IpAddr| {
            candidates.iter().copied().find(|own| matches!(own, Gateway::Fixed(gateway) if gateway.contains(address)))
        };
        match (&candidates[..], self.landmarks.iter().find_map(around)) {
            (&[only], _) | (_, Some(only)) => Ok(only),
            _ if all.is_empty() => Ok(Gateway::Unset),
            _ => refuse(format!("which gateway the hosts of {} use cannot be told", self.name)),
        }
    }

    fn planned_vnets(&self) -> Vec<(String, Value)> {
        let entries = self.template.map(|template| template["vnets"].listed()).unwrap_or_default();
        entries.into_iter().map(|entry| (format!("{}-{}", self.name, entry["postfix"]), entry)).collect()
    }

    fn vnets_of_interfaces(&self) -> Vec<String> {
        let has_interface =
            |entry: &Value| entry["serverNics"].listed().iter().any(|nic| self.interfaces.contains(nic));
        self.planned_vnets().into_iter().filter(|(_, entry)| has_interface(entry)).map(|(name, _)| name).collect()
    }

    /// Each V-Net's name and IPv4 gateways: as they are, or as the template will make them.
    fn vnets(&self) -> Result<Vec<(String, Vec<Gateway>)>> {
        let made = self.cluster.map(|cluster| cluster["resources"]["vnets"].listed()).unwrap_or_default();
        let fixed = |prefix: &Value| prefix.as_str()?.trim().parse().ok();
        if !made.is_empty() {
            let gateways = |vnet: &Value| {
                vnet["ipv4Gateways"]
                    .listed()
                    .iter()
                    .filter_map(|own| fixed(&own["prefix"]))
                    .map(Gateway::Fixed)
                    .collect()
            };
            return Ok(made.iter().map(|vnet| (vnet["name"].to_string(), gateways(vnet))).collect());
        }
        let mut vnets = Vec::new();
        for (name, entry) in self.planned_vnets() {
            let planned = &entry["ipv4Gateway"];
            let gateway = fixed(planned).map(Gateway::Fixed).or(fixed(&planned["allocation"]).map(Gateway::Within));
            if gateway.is_none() && planned.truthy() && self.cluster.is_none() {
                return Err(format!("the template gives {name} the gateway {planned}, which is not supported").into());
            }
            vnets.push((name, gateway.into_iter().collect()));
        }
        Ok(vnets)
    }
}
