//! The request in a network task's input, which holds all that the task needs to know.

use ipnet::Ipv4Net;
use rackwright_ansible::modules::Result;
use rackwright_core::value::address::{host_numbers, to_number};
use rackwright_core::value::{Map, Value, map};

use super::fields::{Cidrs, Details, ExternalIp, Layout, Network, Request, RuleNames, as_texts, rule_named_after};
use crate::contract::{Field, Snapshot, Task};
use crate::names;
use crate::owner::Owner;

pub fn request_in(task: &Task<'_>, kind: &str) -> Result<Request> {
    let resource = task.field("resource").snapshot(kind)?;
    let details = match kind {
        "VirtualNetwork" => virtual_network(task)?,
        "Subnet" => subnet(task)?,
        "SecurityGroup" => security_group(task)?,
        "ExternalIPPool" => {
            let cidrs = task.unless_removal(pool_cidrs(&task.field("resource")))?;
            Details::Pool { cidrs: as_texts(&cidrs.unwrap_or_default()), needs_common_subnet: true }
        }
        "ExternalIP" => {
            let cidrs = task.unless_removal(pool_cidrs(&task.field("external_ip_pool")))?;
            Details::Address { pool_cidrs: Some(cidrs.unwrap_or_default()) }
        }
        "ExternalIPAttachment" => Details::Attachment { rule: rule_names(kind, &resource) },
        "NATGateway" => gateway(task, rule_names(kind, &resource))?,
        _ => Details::Other,
    };
    Ok(Request { owner: resource.owner(kind), older_name: resource.older_name, strategy: "netris".into(), details })
}

/// As `attachment_info` gives them.
pub fn ends_of_attachment(task: &Task<'_>) -> Result<Map> {
    let namespace = task.field("resource").snapshot("ExternalIPAttachment")?.namespace;
    let name = names::of("ExternalIP", task.field("external_ip.id").id()?);
    let address = task.field("external_ip.address").address()?.to_string();
    let target = task.field("destination.address").address()?.to_string();
    let domain = task.field("destination.routing_domain");
    let mut network = Map::new();
    if domain.at("type").one_of(&["tenant_virtual_network", "provider_management"])? == "tenant_virtual_network" {
        let uuid = domain.at("virtual_network_id").id()?;
        let vpc = names::of("VirtualNetwork", uuid);
        network = map! { "name" => vpc, "network_uuid" => uuid, "namespace" => namespace.as_deref() };
    }
    Ok(map! {
        "external_ip" => Owner::new("ExternalIP", namespace.as_deref(), &name).to_string(),
        "address" => &address,
        "reserved_address" => &address,
        "target" => target,
        "network" => network,
    })
}

fn virtual_network(task: &Task<'_>) -> Result<Details> {
    let cidr = task.unless_removal(task.field("resource.spec.ipv4Cidr").if_given(Field::network))?;
    Ok(Details::Network { cidrs: only_ipv4(cidr.flatten()), needs_vni: needs_vni(task)? })
}

fn subnet(task: &Task<'_>) -> Result<Details> {
    let network = task.unless_removal(parent(task))?.unwrap_or_default();
    let own = task.field("resource.spec.ipv4Cidr");
    let cidr = task.unless_removal(match network.ipv4_cidr.parse() {
        Ok(outer) => own.network_in(outer),
        Err(_) => own.network(),
    })?;
    let layout = task.unless_removal(cidr.map(|cidr| layout(&task.field("ipam"), cidr)).transpose())?.flatten();
    let needs_vni = needs_vni(task)?;
    Ok(Details::Subnet { network, cidrs: only_ipv4(cidr), vip_cidr: String::new(), layout, needs_vni })
}

fn layout(ipam: &Field<'_>, cidr: Ipv4Net) -> Result<Layout> {
    let given = ipam.at("gateway_ipv4");
    let gateway = given.address()?;
    if !host_numbers(cidr.into()).contains(&to_number(gateway.into())) {
        return Err(given.wrong(&format!("a host's address in {cidr}")));
    }
    let blocks = ipam.at("physical_ipv4_cidrs").items()?;
    let dhcp_cidrs = blocks.iter().map(|block| block.network_in(cidr)).collect::<Result<_>>()?;
    Ok(Layout { gateway, dhcp_cidrs })
}

fn security_group(task: &Task<'_>) -> Result<Details> {
    let rules = |key: &str| -> Result<Vec<Value>> {
        let given = task.unless_removal(task.field("resource.spec").at(key).items())?;
        let wanted = given.filter(|_| !task.is_removal).unwrap_or_default();
        Ok(wanted.iter().map(|rule| rule.value.clone()).collect())
    };
    Ok(Details::SecurityGroup {
        network: task.unless_removal(parent(task))?.unwrap_or_default(),
        ingress: rules("ingressRules")?,
        egress: rules("egressRules")?,
        is_enforced_elsewhere: true,
    })
}

fn gateway(task: &Task<'_>, rule: RuleNames) -> Result<Details> {
    let network = task.unless_removal(parent(task))?.unwrap_or_default();
    let source = task.unless_removal(task.field("virtual_network.spec.ipv4Cidr").network())?;
    let external_ip = task.unless_removal(external_ip(&task.field("external_ip")))?.unwrap_or_default();
    Ok(Details::Gateway { network, source: only_ipv4(source).ipv4, external_ip, rule })
}

fn external_ip(given: &Field<'_>) -> Result<ExternalIp> {
    let id = given.at("id").id()?;
    let address = Some(given.at("address").address()?);
    Ok(ExternalIp { name: names::of("ExternalIP", id), uuid: id.to_owned(), address })
}

fn parent(task: &Task<'_>) -> Result<Network> {
    let given = task.field("virtual_network");
    let Snapshot { id, name, older_name, .. } = given.snapshot("VirtualNetwork")?;
    let cidr = given.at("spec.ipv4Cidr").if_given(Field::network)?;
    let vni = given.at("status.l3Vni").if_given(|vni| {
        vni.value.as_int().and_then(|number| i64::try_from(number).ok()).ok_or_else(|| vni.wrong("a whole number"))
    })?;
    let vni = vni.filter(|vni| *vni != 0);
    Ok(Network { uuid: id, vpc: name, older_vpc: older_name, ipv4_cidr: only_ipv4(cidr).ipv4, vni })
}

fn pool_cidrs(pool: &Field<'_>) -> Result<Vec<Ipv4Net>> {
    pool.snapshot("ExternalIPPool")?;
    let cidrs = pool.at("spec.cidrs");
    let [only] = &cidrs.items()?[..] else { return Err(cidrs.wrong("a list of exactly one CIDR")) };
    Ok(vec![only.network()?])
}

fn needs_vni(task: &Task<'_>) -> Result<bool> {
    let network_type = task.field("network_type").if_given(|given| given.one_of(&["evpn"]));
    Ok(task.unless_removal(network_type)?.flatten().is_some())
}

fn rule_names(kind: &str, resource: &Snapshot) -> RuleNames {
    RuleNames {
        current: map! { "name" => &resource.name, "comment" => format!("OSAC {kind} {}", resource.id) },
        older: resource.older_name.as_deref().map(|name| rule_named_after(kind, name)),
    }
}

fn only_ipv4(cidr: Option<Ipv4Net>) -> Cidrs {
    Cidrs { ipv4: cidr.map(|cidr| cidr.to_string()).unwrap_or_default(), ipv6: String::new() }
}
