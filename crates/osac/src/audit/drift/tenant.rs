//! A tenant's network in Netris: its VPC, Subnets, security groups and gateway.

use ipnet::IpNet;
use rackwright_clients::netris::id_of;
use rackwright_core::value::address::{from_number, host_numbers, parse_network};
use rackwright_core::value::{Map, MapExt, Value, map};

use super::comparison::Comparison;
use super::external::{lender, lent_address};
use super::prefixes::compare_prefixes;
use super::rules::{Shape, WantedRule};
use crate::netris::acls::content;
use crate::netris::ipam::prefix_of;
use crate::netris::security_group::acls_for;
use crate::survey::{Fabric, Ipam, Resource, Stored};

fn prefixes_of(comparison: &Comparison<'_>, resource: &Resource) -> Vec<(String, IpNet)> {
    let name = comparison.name_for(resource);
    let named = |(field, ending): (&str, &str)| {
        let prefix = parse_network(resource.spec()[field].as_str()?.trim())?;
        Some((format!("{name}{ending}"), prefix))
    };
    [("ipv4Cidr", ""), ("ipv6Cidr", "-ipv6")].into_iter().filter_map(named).collect()
}

fn vpc_of<'f>(fabric: &'f Fabric, name: &str) -> Option<(i64, &'f Ipam)> {
    let vpc = fabric.tenant_vpc(name)?;
    Some((vpc, fabric.ipam.get(&vpc)?))
}

pub fn network(comparison: &mut Comparison<'_>) {
    let Some(fabric) = comparison.fabric() else { return };
    let name = comparison.name_for(comparison.resource);
    let wanted = prefixes_of(comparison, comparison.resource);
    match vpc_of(fabric, &name) {
        Some((_, ipam)) => compare_prefixes(comparison, "IPAM allocation", &ipam.allocations, &wanted),
        None => comparison.missing(&format!("the VPC {name}"), None),
    }
}

/// The resource's VirtualNetwork, its VPC, and what that holds.
fn home<'a>(comparison: &mut Comparison<'a>, fabric: &'a Fabric) -> Option<(&'a Resource, i64, &'a Ipam)> {
    let resource = comparison.resource;
    let Some(network) = comparison.hub.referred("VirtualNetwork", resource, &resource.spec()["virtualNetwork"]) else {
        if comparison.hub.knows_all("VirtualNetwork", Some(resource.namespace())) {
            comparison.needs_a_person(None, "its VirtualNetwork does not exist".into());
        }
        return None;
    };
    let name = comparison.name_for(network);
    let Some((vpc, ipam)) = vpc_of(fabric, &name) else {
        comparison.missing(&format!("the VPC {name}, and so all of it,"), None);
        return None;
    };
    Some((network, vpc, ipam))
}

pub fn subnet(comparison: &mut Comparison<'_>) {
    let Some(fabric) = comparison.fabric() else { return };
    let Some((_, vpc, ipam)) = home(comparison, fabric) else { return };
    let name = &comparison.name_for(comparison.resource);
    let wanted = prefixes_of(comparison, comparison.resource);
    compare_prefixes(comparison, "IPAM subnet", &ipam.subnets, &wanted);
    let object = format!("the V-Net {name}");
    let Some(vnet) = fabric.vnets.named(name).first() else { return comparison.missing(&object, None) };
    if id_of(&vnet["vpc"]) != Some(vpc) {
        return comparison.needs_a_person(None, format!("{object} is in another VPC. Rename or remove it in Netris"));
    }
    let gateways: Vec<IpNet> = vnet["gateways"].listed().iter().filter_map(prefix_of).collect();
    let mut is = map! { "state" => vnet["state"].to_string().to_lowercase() };
    let mut should_be = map! { "state" => "active" };
    for (_, prefix) in wanted {
        let field = format!("gateway of {prefix}");
        let own = gateways.iter().find(|gateway| gateway.trunc() == prefix);
        is.set(&field, own.map(|gateway| gateway.addr().to_string()));
        let given = comparison.resource.task_input()["ipam"]["gateway_ipv4"].as_str().map(str::to_owned);
        let first = from_number(*host_numbers(prefix).start(), prefix.addr()).map(|first| first.to_string());
        should_be.set(&field, given.or(first));
    }
    comparison.fields(&object, None, is, should_be);
}

pub fn gateway(comparison: &mut Comparison<'_>) {
    let Some(fabric) = comparison.fabric() else { return };
    let Some(ip) = lender(comparison) else { return };
    let gateway = comparison.resource;
    let network = comparison.hub.referred("VirtualNetwork", gateway, &gateway.spec()["virtualNetwork"]);
    let of_network = network.and_then(|network| network.spec()["ipv4Cidr"].as_str());
    let source = gateway.annotation("osac.openshift.io/vn-ipv4-cidr").or(of_network);
    let wanted = WantedRule {
        name: comparison.site.holdings.rule_name_for(gateway, "-snat"),
        public: lent_address(comparison, ip),
        vpc: network.map_or(fabric.management_vpc, |network| fabric.tenant_vpc(&comparison.name_for(network))),
        shape: Shape::WayOut { source: source.and_then(|source| parse_network(source.trim())) },
    };
    comparison.rule(fabric, &wanted);
}

fn acl_view(acl: &Value) -> Map {
    let mut view = content(acl);
    view.set("vpc", id_of(&acl["vpc"]));
    view
}

pub fn security_group(comparison: &mut Comparison<'_>) {
    let Some(fabric) = comparison.fabric() else { return };
    let Some(acls) = &fabric.acls else { return };
    // Under the newest contract Netris does not enforce a group, unless it did before.
    let is_enforced = !comparison.site.holdings.of_resource(comparison.resource).is_empty();
    if comparison.resource.task_input().truthy() && !is_enforced {
        return;
    }
    let Some((network, vpc, ipam)) = home(comparison, fabric) else { return };
    let group = comparison.resource;
    let cidrs: Vec<IpNet> = prefixes_of(comparison, network).into_iter().map(|(_, prefix)| prefix).collect();
    let mut subnets: Vec<IpNet> = ipam.subnets.all().filter_map(prefix_of).collect();
    subnets.sort();
    let wanted = match acls_for(group.name(), group.spec(), &cidrs, &subnets, vpc) {
        Ok(wanted) => wanted,
        Err(failure) => return comparison.for_the_job(None, failure.message),
    };
    let own = comparison.site.holdings.of_resource(group);
    let names =
        own.iter().filter(|own| matches!(own.object.stored, Stored::InNetris { .. })).map(|own| &own.object.name);
    let found: Vec<&Value> = names.filter_map(|name| acls.named(name).first()).collect();
    // OSAC's own role names the whole VirtualNetwork where ours names each Subnet, which lets the same through.
    let for_the_whole = acls_for(group.name(), group.spec(), &cidrs, &cidrs, vpc).unwrap_or_default();
    for body in &wanted {
        let object = format!("the ACL {}", body["name"]);
        let whole =
            for_the_whole.iter().find(|whole| whole["comment"] == body["comment"] && whole["proto"] == body["proto"]);
        let is_covered = whole.is_some_and(|whole| found.iter().any(|acl| acl_view(acl) == acl_view(whole)));
        match found.iter().find(|acl| acl["name"] == body["name"]) {
            _ if is_covered => {}
            Some(acl) => comparison.fields(&object, None, acl_view(acl), acl_view(body)),
            None => comparison.missing(&object, None),
        }
    }
    for acl in found.iter().filter(|acl| wanted.iter().all(|body| body["name"] != acl["name"])) {
        comparison.repairable(None, format!("the ACL {} is of no rule of the group", acl["name"]));
    }
}
