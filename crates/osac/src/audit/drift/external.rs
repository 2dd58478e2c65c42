//! Pools, ExternalIPs and attachments, in Netris and in MetalLB.

use std::net::IpAddr;

use rackwright_core::value::{Value, map};

use super::comparison::Comparison;
use super::prefixes::compare_prefixes;
use super::rules::{Shape, WantedRule};
use crate::hub::ExternalIp;
use crate::hub::metallb::held_by;
use crate::keys::ALLOCATED_ADDRESS;
use crate::survey::{Resource, Target};

pub fn pool_in_netris(comparison: &mut Comparison<'_>) {
    let Some(fabric) = comparison.fabric() else { return };
    let name = comparison.name_for(comparison.resource);
    let cidrs = comparison.resource.cidrs();
    let name_of = |index| if cidrs.len() == 1 { name.to_owned() } else { format!("{name}-{index}") };
    let wanted: Vec<_> = cidrs.iter().enumerate().map(|(index, cidr)| (name_of(index), *cidr)).collect();
    compare_prefixes(comparison, "IPAM allocation", &fabric.public_ipam().allocations, &wanted);
}

pub fn pool_in_metallb(comparison: &mut Comparison<'_>) {
    let Some(metallb) = &comparison.site.survey.metallb else { return };
    let name = comparison.resource.name();
    let object = format!("the IPAddressPool {name}");
    let Some(pool) = metallb.pools.get(name) else { return comparison.missing(&object, None) };
    let cidrs: Value =
        comparison.resource.spec()["cidrs"].listed().iter().map(|cidr| cidr.to_string().trim().to_owned()).collect();
    let is = map! { "addresses" => &pool["spec"]["addresses"], "autoAssign" => &pool["spec"]["autoAssign"] };
    comparison.fields(&object, None, is, map! { "addresses" => cidrs, "autoAssign" => false });
}

fn shown(address: Option<IpAddr>) -> Value {
    map! { "address" => address.map(|address| address.to_string()) }.into()
}

/// Tenants know an ExternalIP by its address, so the controller outranks the claim.
fn compare_claim(comparison: &mut Comparison<'_>, held: IpAddr) {
    if let Some(claimed) = comparison.site.holdings.claimed(comparison.resource, ExternalIp::PURPOSE) {
        comparison.fields("the claim", Some(held), shown(Some(claimed)), shown(Some(held)));
    }
}

/// Only the operator writes a status.
fn compare_status(comparison: &mut Comparison<'_>, held: IpAddr) {
    if let Some(told) = comparison.resource.allocated_address().filter(|told| *told != held) {
        comparison.needs_a_person(Some(held), format!("its status has {told}, and it holds {held}"));
    }
}

pub fn address_in_netris(comparison: &mut Comparison<'_>) {
    if comparison.fabric().is_none() {
        return;
    }
    let ip = comparison.resource;
    let told = ip.allocated_address();
    let Some(reserved) = comparison.site.holdings.in_use(ip, ExternalIp::PURPOSE) else {
        return comparison
            .missing(&format!("the IPAM subnet {}, which reserves its address,", comparison.name_for(ip)), told);
    };
    if ip.task_input().truthy() {
        compare_status(comparison, reserved);
    } else {
        let object = format!("the annotation {ALLOCATED_ADDRESS}");
        comparison.fields(&object, Some(reserved), shown(told), shown(Some(reserved)));
    }
    compare_claim(comparison, reserved);
}

pub fn address_in_metallb(comparison: &mut Comparison<'_>) {
    if comparison.site.survey.metallb.is_none() {
        return;
    }
    let ip = comparison.resource;
    let Some(held) = comparison.site.holdings.in_use(ip, ExternalIp::PURPOSE) else {
        let detail = format!("no Service holds its address: {} has none, or is missing", parking_name(ip));
        comparison.repairable(ip.allocated_address(), detail);
        return;
    };
    compare_status(comparison, held);
    compare_claim(comparison, held);
}

fn parking_name(ip: &Resource) -> String {
    format!("osac-{}-{}", if ip.owner.api_kind() == "PublicIP" { "pip" } else { "eip" }, ip.name())
}

/// The ExternalIP whose address an attachment or a gateway uses.
pub fn lender<'a>(comparison: &mut Comparison<'a>) -> Option<&'a Resource> {
    let found = comparison.hub.lender_to(comparison.resource);
    if found.is_none() && comparison.hub.knows_all("ExternalIP", Some(comparison.resource.namespace())) {
        comparison.needs_a_person(None, "its ExternalIP does not exist".into());
    }
    found
}

/// The reserved address outranks the annotation, which is repaired first.
pub fn lent_address(comparison: &Comparison<'_>, ip: &Resource) -> Option<IpAddr> {
    comparison.site.holdings.in_use(ip, ExternalIp::PURPOSE).or(ip.allocated_address())
}

pub fn attachment_in_netris(comparison: &mut Comparison<'_>) {
    let Some(fabric) = comparison.fabric() else { return };
    let Some(ip) = lender(comparison) else { return };
    let target = Target::of(comparison.resource, comparison.hub, fabric, comparison.site.holdings);
    let name = comparison.site.holdings.rule_name_for(comparison.resource, "-dnat");
    let shape = Shape::Whole { target: target.address };
    comparison.rule(fabric, &WantedRule { name, public: lent_address(comparison, ip), vpc: target.vpc, shape });
}

pub fn attachment_in_metallb(comparison: &mut Comparison<'_>) {
    let Some(metallb) = &comparison.site.survey.metallb else { return };
    let Some(ip) = lender(comparison) else { return };
    let key = format!("osac.openshift.io/{}-target-namespace", ip.owner.kind);
    let Some(namespace) = comparison.resource.annotation(&key) else {
        return comparison.needs_a_person(None, format!("it has no annotation {key}"));
    };
    let name = format!("{}-ingress", parking_name(ip));
    let object = format!("the Service {namespace}/{name}");
    let address = lent_address(comparison, ip);
    let mut named = metallb.services_named(&name).iter();
    match named.find(|service| service["metadata"]["namespace"].as_str() == Some(namespace)) {
        Some(service) => comparison.fields(&object, address, shown(held_by(service)), shown(address)),
        None => comparison.missing(&object, address),
    }
}
