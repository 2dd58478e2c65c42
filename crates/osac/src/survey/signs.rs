//! Whose each object says it is, by its name, comment, description or labels.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_clients::dns::RecordSet;
use rackwright_clients::netris::ipam::SUBNETS;
use rackwright_clients::netris::nat::{RULES, Rule};
use rackwright_clients::netris::{ACLS, L4LB, id_of};
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{Value, map};

use super::fabric::{Fabric, StoredRule};
use super::hub::Hub;
use super::metallb::MetalLb;
use super::nico::{NicoSite, cluster_of};
use super::records::Records;
use crate::claims::Ledger;
use crate::hub::ExternalIp;
use crate::hub::metallb::{held_by, noted_namespace};
use crate::names;
use crate::netris::ipam::{description_of, prefix_of};
use crate::netris::vpc::is_of_site;
use crate::netris::{acls, description};
use crate::owner::Owner;

/// How a rule's name ends, how its comment starts, its owner's kind, and the address's purpose.
const RULE_SIGNS: [(&str, &str, &str, &str); 6] = [
    ("-api-dnat", "OSAC API DNAT for ", "ClusterOrder", "api"),
    ("-ingress-http-dnat", "OSAC ingress HTTP DNAT for ", "ClusterOrder", "ingress"),
    ("-ingress-https-dnat", "OSAC ingress HTTPS DNAT for ", "ClusterOrder", "ingress"),
    ("-snat", "OSAC SNAT for ", "ClusterOrder", "snat"),
    ("-dnat", "OSAC ExternalIPAttachment ", "ExternalIPAttachment", ""),
    ("-snat", "OSAC NATGateway ", "NATGateway", ""),
];
/// Of what older releases of OSAC made for a cluster, with a balancer's port.
const OLD_RULE_ENDINGS: [&str; 3] = ["-ingress-443", "-ingress", "-api"];
const OLD_BALANCERS: [(&str, i128); 3] = [("-ingress-https", 443), ("-ingress-http", 80), ("-api", 6443)];

/// Anything in a controller, a registry or the zone.
#[derive(Clone)]
pub struct Object {
    pub kind: &'static str,
    pub name: String,
    /// The public addresses that it uses, or that a record points at.
    pub addresses: Option<IpNet>,
    /// Of an allocation or a subnet.
    pub network: Option<IpNet>,
    pub stored: Stored,
    /// Whose it would be. The likeliest comes first.
    pub candidates: Vec<Owner>,
    /// Only OSAC makes such a thing. Otherwise its name may be a coincidence.
    pub is_surely_osacs: bool,
}

/// Where an object is, as far as removing it goes.
#[derive(Clone)]
pub enum Stored {
    InNetris {
        path: &'static str,
        id: i64,
        shown: Value,
    },
    Service {
        namespace: String,
        name: String,
    },
    Record(RecordSet),
    Claim,
    NicoClaim,
    /// It has parts, or hosts, that only this role takes down.
    ByRole(&'static str),
}

impl Object {
    fn new(kind: &'static str, name: impl ToString, stored: Stored) -> Self {
        Self {
            kind,
            name: name.to_string(),
            addresses: None,
            network: None,
            stored,
            candidates: Vec::new(),
            is_surely_osacs: false,
        }
    }

    fn on(self, addresses: Option<IpNet>) -> Self {
        Self { addresses, ..self }
    }

    fn surely_of(self, owner: Owner) -> Self {
        Self { candidates: vec![owner], is_surely_osacs: true, ..self }
    }

    /// A name that is made of an id is no coincidence.
    fn perhaps_of(self, candidates: impl IntoIterator<Item = Owner>) -> Self {
        let candidates: Vec<Owner> = candidates.into_iter().collect();
        let is_by_id =
            |owner: &Owner| names::id_in(&owner.name).is_some_and(|id| names::of(owner.api_kind(), id) == owner.name);
        Self { is_surely_osacs: candidates.first().is_some_and(is_by_id), candidates, ..self }
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.addresses.map(|addresses| addresses.addr())
    }

    pub fn is_claim(&self) -> bool {
        matches!(self.stored, Stored::Claim | Stored::NicoClaim)
    }

    pub fn is_record(&self) -> bool {
        matches!(self.stored, Stored::Record(_))
    }

    /// A claim and a record only name it.
    pub fn uses_its_address(&self) -> bool {
        !self.is_claim() && !self.is_record()
    }

    pub fn is_outbound(&self) -> bool {
        matches!(&self.stored, Stored::InNetris { path: RULES, shown, .. } if shown["action"].as_str() != Some("DNAT"))
    }

    /// `the NAT rule demo-api-dnat`.
    pub fn described(&self) -> String {
        format!("the {} {}", self.kind, self.name)
    }
}

fn cluster(name: &str) -> Owner {
    Owner::new(Owner::CLUSTER, None, name)
}

fn stored_at(path: &'static str, object: &Value, shown: impl Into<Value>) -> Stored {
    Stored::InNetris { path, id: id_of(object).unwrap_or_default(), shown: shown.into() }
}

pub fn in_netris(fabric: &Fabric, hub: &Hub) -> Vec<Object> {
    let mut objects: Vec<Object> = fabric.rules.all().map(|stored| of_rule(stored, fabric.site_id())).collect();
    objects.extend(fabric.balancers.iter().map(|balancer| of_balancer(balancer, fabric)));
    objects.extend(fabric.acls.iter().flat_map(|acls| acls.all()).map(of_acl));
    objects.extend(fabric.server_clusters.all().map(|listed| of_server_cluster(listed, fabric)));
    let pools: Vec<Object> = fabric.public_ipam().allocations.all().map(of_public_allocation).collect();
    let is_live = |pool: &Owner| !hub.named("ExternalIPPool", &pool.name).is_empty();
    let of_osac = pools.iter().filter(|pool| pool.is_surely_osacs || pool.candidates.iter().any(is_live));
    let osacs_prefixes: Vec<IpNet> = of_osac.filter_map(|pool| pool.network).collect();
    objects.extend(fabric.public_ipam().subnets.all().filter_map(|node| of_reservation(node, &osacs_prefixes)));
    objects.extend(pools);
    objects.extend(fabric.vpcs.all().filter(|vpc| !is_of_site(vpc)).flat_map(|vpc| in_tenant_vpc(vpc, fabric)));
    objects
}

fn of_rule(StoredRule { id, rule }: &StoredRule, site: i64) -> Object {
    let stored = Stored::InNetris { path: RULES, id: *id, shown: rule.summary() };
    let object = Object::new("NAT rule", &rule.name, stored).on(rule.public());
    let by_name = |(ending, _, kind, purpose): &(&str, &str, &str, &str)| {
        Some(Owner::new(kind, None, rule.name.strip_suffix(ending)?).for_purpose(purpose))
    };
    for sign @ (_, start, _, _) in &RULE_SIGNS {
        let Some(owner) = by_name(sign).filter(|owner| says(rule, &format!("{start}{}", owner.name))) else { continue };
        // Another site may have a hub of its own.
        return if rule.site == site { object.surely_of(owner) } else { object.perhaps_of([owner]) };
    }
    if rule.site != site {
        return object;
    }
    if let Some(id) = names::id_in(&rule.name) {
        let kind = ["ExternalIPAttachment", "NATGateway"].into_iter().find(|kind| names::of(kind, id) == rule.name);
        return object.perhaps_of(kind.map(|kind| Owner::new(kind, None, &rule.name)));
    }
    let old = OLD_RULE_ENDINGS.iter().find_map(|ending| rule.name.strip_suffix(ending)).map(cluster);
    match old {
        Some(owner) if rule.comment.starts_with("OSAC ") => object.surely_of(owner),
        old => object.perhaps_of(RULE_SIGNS.iter().filter_map(by_name).chain(old)),
    }
}

fn says(rule: &Rule, words: &str) -> bool {
    crate::netris::ownership::holds_words(&rule.comment, words)
}

fn of_balancer(balancer: &Value, fabric: &Fabric) -> Object {
    let name = balancer["name"].to_string();
    let stored = stored_at(L4LB, balancer, map! { "ip" => &balancer["ip"], "port" => &balancer["port"] });
    let object = Object::new("load balancer", &name, stored).on(parse_network(&balancer["ip"].to_string()));
    let signed = OLD_BALANCERS.iter().find_map(|(ending, port)| Some((name.strip_suffix(ending)?, *port)));
    match signed.filter(|_| fabric.is_on_site(balancer)) {
        Some((owner, port)) if balancer["port"].as_int() == Some(port) => object.surely_of(cluster(owner)),
        signed => object.perhaps_of(signed.map(|(owner, _)| cluster(owner))),
    }
}

fn of_acl(acl: &Value) -> Object {
    let name = acl["name"].to_string();
    let object = Object::new("ACL", &name, stored_at(ACLS, acl, acls::content(acl)));
    let group = ["-ingress-", "-egress-"].iter().find_map(|direction| name.rsplit_once(direction));
    let Some((group, _)) = group else { return object };
    let owner = Owner::new("SecurityGroup", None, group);
    let comment = acl["comment"].as_str().unwrap_or_default();
    if comment.starts_with(&format!("OSAC SG {group} ")) { object.surely_of(owner) } else { object.perhaps_of([owner]) }
}

fn of_server_cluster(listed: &Value, fabric: &Fabric) -> Object {
    let name = listed["name"].to_string();
    let (kind, role) = match names::id_in(&name) {
        Some(_) => ("FabricDomain", "fabric_domain"),
        None => ("ClusterOrder", "cluster_infra"),
    };
    let owner = fabric.is_on_site(listed).then(|| Owner::new(kind, None, &name));
    Object::new("server cluster", &name, Stored::ByRole(role)).perhaps_of(owner)
}

/// By its description, or else perhaps of the resource of this kind that has one of these names.
fn of_ipam_node(object: Object, node: &Value, kind: &str, names: &[Option<&str>]) -> Object {
    let object = Object { network: prefix_of(node), ..object };
    match description::owner_in(description_of(node)) {
        Some(owner) => object.surely_of(owner),
        None => object.perhaps_of(names.iter().flatten().map(|name| Owner::new(kind, None, name))),
    }
}

fn of_public_allocation(node: &Value) -> Object {
    let name = node["name"].to_string();
    let numbered = name.rsplit_once('-').filter(|(_, index)| index.parse::<u32>().is_ok()).map(|(pool, _)| pool);
    let object = Object::new("IPAM allocation", &name, Stored::ByRole("external_ip_pool"));
    of_ipam_node(object, node, "ExternalIPPool", &[Some(&name), numbered])
}

/// OSAC's own role describes none, but nothing else reserves addresses inside one of its pools.
fn of_reservation(node: &Value, osacs_pools: &[IpNet]) -> Option<Object> {
    let prefix = prefix_of(node).filter(|prefix| prefix.prefix_len() == prefix.max_prefix_len())?;
    let name = node["name"].to_string();
    let stored = stored_at(SUBNETS, node, map! { "prefix" => prefix.to_string() });
    let object = Object::new("IPAM subnet", &name, stored).on(Some(prefix));
    let mut object = of_ipam_node(object, node, "ExternalIP", &[Some(&name)]);
    let is_like_osacs = description_of(node).is_empty() && node["purpose"].as_str() == Some("nat");
    object.is_surely_osacs |= is_like_osacs && osacs_pools.iter().any(|pool| pool.contains(&prefix));
    for owner in &mut object.candidates {
        *owner = owner.for_purpose(ExternalIp::PURPOSE);
    }
    Some(object)
}

/// The VPC, with its allocations and subnets. A cluster's VPC goes with its server cluster.
fn in_tenant_vpc(vpc: &Value, fabric: &Fabric) -> Vec<Object> {
    let id = id_of(vpc).filter(|id| Some(*id) != fabric.management_vpc);
    let Some(ipam) = id.and_then(|id| fabric.ipam.get(&id)) else { return Vec::new() };
    let name = vpc["name"].to_string();
    let of_node = |node: &Value, kind, owners_kind, role| {
        let name = node["name"].to_string();
        let names = [Some(name.as_str()), name.strip_suffix("-ipv6")];
        of_ipam_node(Object::new(kind, &name, Stored::ByRole(role)), node, owners_kind, &names)
    };
    let candidates = [Owner::new("VirtualNetwork", None, &name)];
    let mut objects = vec![Object::new("VPC", &name, Stored::ByRole("virtual_network")).perhaps_of(candidates)];
    let of_allocation = |node| of_node(node, "IPAM allocation", "VirtualNetwork", "virtual_network");
    objects.extend(ipam.allocations.all().map(of_allocation));
    objects.extend(ipam.subnets.all().map(|node| of_node(node, "IPAM subnet", "Subnet", "subnet")));
    objects
}

pub fn in_nico(nico: &NicoSite) -> Vec<Object> {
    let of_object = |kind, listed: &Value| {
        let object = Object::new(kind, &listed["name"], Stored::ByRole("cluster_infra"));
        match cluster_of(listed) {
            Some(name) => object.surely_of(cluster(name)),
            None => object,
        }
    };
    let vpcs = nico.vpcs.iter().map(|vpc| of_object("NICo VPC", vpc));
    vpcs.chain(nico.instances.iter().map(|instance| of_object("NICo instance", instance))).collect()
}

pub fn in_metallb(metallb: &MetalLb) -> Vec<Object> {
    let owner_by_label = |object: &Value, kinds: [&str; 2], namespace: Option<&str>| {
        kinds.iter().find_map(|kind| {
            let name = object["metadata"]["labels"][&format!("osac.openshift.io/{}", kind.to_lowercase())].as_str()?;
            Some(Owner::new(kind, namespace, name))
        })
    };
    let mut objects = Vec::new();
    for service in metallb.services.values().flatten() {
        let Some(owner) = owner_by_label(service, ["ExternalIP", "PublicIP"], None) else { continue };
        let namespace = service["metadata"]["namespace"].to_string();
        let name = service["metadata"]["name"].to_string();
        let object = Object::new("Service", format!("{namespace}/{name}"), Stored::Service { namespace, name });
        objects.push(object.on(held_by(service).map(IpNet::from)).surely_of(owner.for_purpose(ExternalIp::PURPOSE)));
    }
    for (name, pool) in &metallb.pools {
        let object = Object::new("IPAddressPool", name, Stored::ByRole("external_ip_pool"));
        objects.push(match owner_by_label(pool, ["ExternalIPPool", "PublicIPPool"], noted_namespace(pool)) {
            Some(owner) => object.surely_of(owner),
            None => object,
        });
    }
    objects
}

pub fn in_ledger(ledger: &Ledger, stored: Stored) -> Vec<Object> {
    let of_claim = |(address, holder): (IpAddr, &Owner)| {
        let is_bare_name = holder.kind.is_empty();
        let owner = if is_bare_name { cluster(&holder.name).for_purpose("ingress") } else { holder.clone() };
        Object::new("claim on", address, stored.clone()).on(Some(address.into())).surely_of(owner)
    };
    ledger.claims().map(of_claim).collect()
}

/// Any OpenShift cluster has such names, the hub too. Those that point into our pools are OSAC's.
pub fn in_zone(records: &Records, pools: &[IpNet]) -> Vec<Object> {
    let of_set = |set: &RecordSet| {
        let address = set.values.first().and_then(|value| parse_network(value));
        let object = Object::new("DNS record", &set.name, Stored::Record(set.clone())).on(address);
        let is_in_a_pool = address.is_some_and(|address| pools.iter().any(|pool| pool.contains(&address)));
        match records.cluster_in(&set.name).map(cluster) {
            Some(owner) if is_in_a_pool => object.surely_of(owner),
            owner => object.perhaps_of(owner),
        }
    };
    records.all().map(of_set).collect()
}
