//! What a word names: an address, a DNS name, a resource or a host.

use std::collections::HashSet;
use std::net::IpAddr;

use rackwright_clients::dns::canonical;

use super::link::Path;
use super::paths::{Side, Tracer};
use crate::keys::{API_ENDPOINT, INGRESS_ENDPOINT, ORDER_LABEL};
use crate::owner::Owner;
use crate::survey::{Holder, Resource, Target};

pub fn paths_for(tracer: &Tracer<'_>, query: &str) -> Vec<Path> {
    if let Ok(address) = query.trim_matches(['[', ']']).parse() {
        return from_address(tracer, address);
    }
    let ways = [from_resource, from_name, from_host, from_leftovers];
    ways.iter().map(|way| way(tracer, query)).find(|paths| !paths.is_empty()).unwrap_or_default()
}

fn of_resource(tracer: &Tracer<'_>, resource: &Resource) -> Vec<Path> {
    let hub = &tracer.survey.hub;
    let borrowers =
        || ["ExternalIPAttachment", "PublicIPAttachment", "NATGateway"].iter().flat_map(|kind| hub.all(kind));
    let is_it = |other: Option<&Resource>| other.is_some_and(|other| other.owner == resource.owner);
    let leads_to_it = |attachment: &&Resource| {
        let target = tracer.survey.fabric.as_ref().map(|fabric| Target::of(attachment, hub, fabric, tracer.holdings));
        target.is_some_and(|to| {
            is_it(to.cluster) || to.instance.is_some_and(|(host, subnet)| is_it(Some(host)) || is_it(subnet))
        })
    };
    let attached = || borrowers().filter(leads_to_it).map(|attachment| tracer.borrower(attachment));
    match resource.owner.api_kind() {
        "ClusterOrder" if tracer.survey.is_supplied(resource, tracer.holdings) => {
            [tracer.objects_of(&resource.owner)].into_iter().chain(attached()).collect()
        }
        "ClusterOrder" => tracer.cluster(resource, &[Side::Api, Side::Ingress]).into_iter().chain(attached()).collect(),
        "ExternalIPAttachment" | "PublicIPAttachment" | "NATGateway" => vec![tracer.borrower(resource)],
        "ExternalIP" | "PublicIP" => {
            let own = borrowers().filter(|borrower| is_it(hub.lender_to(borrower)));
            let paths: Vec<Path> = own.map(|borrower| tracer.borrower(borrower)).collect();
            if paths.is_empty() { vec![tracer.unattached(resource)] } else { paths }
        }
        _ => [tracer.objects_of(&resource.owner)].into_iter().chain(attached()).collect(),
    }
}

fn from_resource(tracer: &Tracer<'_>, query: &str) -> Vec<Path> {
    let mut wanted = Owner::parse(&query.to_lowercase());
    wanted.namespace = wanted.namespace.or(tracer.reach.namespace.map(str::to_owned));
    let fits = |resource: &&Resource| {
        let kinds = [String::new(), resource.owner.kind.clone(), resource.owner.api_kind().to_lowercase()];
        let is_elsewhere = wanted.namesake_in(Some(resource.namespace())).is_some();
        resource.name() == wanted.name && kinds.contains(&wanted.kind) && !is_elsewhere
    };
    tracer.survey.hub.resources().filter(fits).flat_map(|resource| of_resource(tracer, resource)).collect()
}

/// A URL is taken for its host, and a name under `apps` for the wildcard.
fn from_name(tracer: &Tracer<'_>, query: &str) -> Vec<Path> {
    let without_scheme = query.split_once("://").map_or(query, |(_, rest)| rest);
    let name = canonical(without_scheme.split(['/', ':']).next().unwrap_or_default());
    let hub = &tracer.survey.hub;
    let base_domain = tracer.survey.settings.base_domain.as_deref().unwrap_or_default();
    let within = name.strip_suffix(base_domain).and_then(|within| within.strip_suffix('.')).unwrap_or(&name);
    let of_api = ["api.", "api-int."].iter().find_map(|label| within.strip_prefix(label));
    let (side, rest) = match (within.split_once(".apps."), of_api) {
        (Some((_, rest)), _) => (Side::Ingress, rest),
        (None, Some(rest)) => (Side::Api, rest),
        (None, None) => return Vec::new(),
    };
    let cluster = if within == name { rest.split('.').next().unwrap_or(rest) } else { rest };
    let orders = hub.named("ClusterOrder", cluster);
    if orders.is_empty() {
        return from_leftovers(tracer, cluster);
    }
    let side = if within.starts_with("api-int.") { Side::InternalApi } else { side };
    let of_order = |order: &Resource| match tracer.survey.is_supplied(order, tracer.holdings) {
        true => of_resource(tracer, order),
        false => tracer.cluster(order, &[side]),
    };
    orders.into_iter().flat_map(of_order).collect()
}

/// A server in Netris, an instance in NICo, or an Agent.
fn from_host(tracer: &Tracer<'_>, name: &str) -> Vec<Path> {
    let survey = tracer.survey;
    let mut clusters: Vec<String> = Vec::new();
    for listed in survey.fabric.iter().flat_map(|fabric| fabric.server_clusters.all()) {
        if listed["servers"].listed().iter().any(|server| server["name"].as_str() == Some(name)) {
            clusters.push(listed["name"].to_string());
        }
    }
    let instances =
        survey.nico.iter().flat_map(|nico| &nico.instances).filter(|own| own["name"].as_str() == Some(name));
    clusters.extend(instances.map(|instance| instance["labels"]["cluster"].to_string()));
    let agents = tracer.agents().iter().flatten();
    let named = agents.filter(|agent| {
        [&agent["metadata"]["name"], &agent["spec"]["hostname"]].iter().any(|own| own.as_str() == Some(name))
    });
    clusters.extend(named.map(|agent| agent["metadata"]["labels"][ORDER_LABEL].to_string()));
    clusters.dedup();
    let orders = clusters.iter().flat_map(|cluster| survey.hub.named("ClusterOrder", cluster));
    let mut paths: Vec<Path> = orders.flat_map(|order| tracer.cluster(order, &[Side::Ingress])).collect();
    let is_on_it = |instance: &&Resource| {
        let given = ["externalHostName", "externalHostID"].iter().find_map(|key| instance.spec()[*key].as_str());
        given.is_some_and(|given| given.rsplit('/').next() == Some(name))
    };
    paths.extend(survey.hub.all("BareMetalInstance").iter().filter(is_on_it).flat_map(|own| of_resource(tracer, own)));
    if paths.is_empty() {
        paths.extend(tracer.idle_server(name));
    }
    paths
}

/// What a resource of this name, which is gone, has left.
fn from_leftovers(tracer: &Tracer<'_>, query: &str) -> Vec<Path> {
    let name = query.rsplit('/').next().unwrap_or(query);
    let mut gone: Vec<&Owner> = Vec::new();
    for holding in &tracer.holdings.all {
        if let Holder::Gone(owner) = &holding.holder
            && owner.name == name
            && !gone.contains(&owner)
        {
            gone.push(owner);
        }
    }
    gone.into_iter().map(|owner| tracer.objects_of(owner)).collect()
}

fn from_address(tracer: &Tracer<'_>, address: IpAddr) -> Vec<Path> {
    let mut paths = Vec::new();
    let on_it = tracer.holdings.on(address);
    for holding in &on_it {
        let Holder::Live(resource) = holding.holder else { continue };
        paths.extend(match (resource.owner.api_kind(), holding.purpose.as_str()) {
            ("ClusterOrder", _) if tracer.survey.is_supplied(resource, tracer.holdings) => Vec::new(),
            ("ClusterOrder", "snat") => vec![tracer.way_out(resource)],
            ("ClusterOrder", "ingress") => tracer.cluster(resource, &[Side::Ingress]),
            ("ClusterOrder", _) if holding.object.name.starts_with('*') => tracer.cluster(resource, &[Side::Ingress]),
            ("ClusterOrder", _) => tracer.cluster(resource, &[Side::Api]),
            _ => of_resource(tracer, resource),
        });
    }
    if paths.is_empty() {
        paths.extend((!on_it.is_empty()).then(|| tracer.ownerless(address)));
        paths.extend(from_inner_address(tracer, address));
    }
    let mut titles = HashSet::new();
    paths.retain(|path| titles.insert(path.title.clone()));
    paths
}

/// A VIP, an attachment's target, or a host's address. Several clusters may each have it in a network of their own.
fn from_inner_address(tracer: &Tracer<'_>, address: IpAddr) -> Vec<Path> {
    let hub = &tracer.survey.hub;
    let with_the_host = tracer.clusters_with_host_at(address);
    let mut paths = Vec::new();
    for order in hub.all("ClusterOrder") {
        let of_service = hub.api_service(order).and_then(|service| service.address);
        if [of_service, order.address_in(API_ENDPOINT)].contains(&Some(address)) {
            paths.extend(tracer.cluster(order, &[Side::Api]));
        } else if order.address_in(INGRESS_ENDPOINT) == Some(address)
            || with_the_host.iter().any(|own| own == order.name())
        {
            paths.extend(tracer.cluster(order, &[Side::Ingress]));
        }
    }
    let Some(fabric) = &tracer.survey.fabric else { return paths };
    let attachments = hub.all("ExternalIPAttachment").iter();
    let leading_there =
        attachments.filter(|own| Target::of(own, hub, fabric, tracer.holdings).address == Some(address));
    paths.extend(leading_there.map(|attachment| tracer.borrower(attachment)));
    paths
}
