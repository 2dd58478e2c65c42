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

use super::layout::{Gateway, Layout, dedicated_servers, template_among};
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
