//! A cluster's hosts, and their way out.

use ipnet::IpNet;
use rackwright_clients::netris::id_of;
use rackwright_clients::nico::status_of;
use rackwright_core::value::Value;

use super::comparison::Comparison;
use super::rules::{Shape, WantedRule};
use crate::audit::job::Job;
use crate::backend::Backend;
use crate::survey::{Fabric, NicoSite, gateways_of};

pub fn compare(comparison: &mut Comparison<'_>, backend: Backend) {
    let survey = comparison.site.survey;
    comparison.job = Job::of("cluster_infra", comparison.resource).on(backend, comparison.site.survey);
    match (backend, &survey.fabric, &survey.nico) {
        (Backend::Netris, Some(fabric), _) => in_netris(comparison, fabric),
        (Backend::Nico, _, Some(nico)) => in_nico(comparison, nico),
        _ => {}
    }
}

/// `None` if the order leaves it to the template. Of requests for one class, the first counts.
fn nodes_asked_for(comparison: &Comparison<'_>) -> Option<usize> {
    let mut requests = comparison.resource.spec()["nodeRequests"].listed();
    let mut seen = Vec::new();
    requests.retain(|request| {
        let pool = request.get("nodeSet").unwrap_or(&request["resourceClass"]).clone();
        let is_first = !seen.contains(&pool);
        seen.push(pool);
        is_first
    });
    let counts = requests.iter().filter_map(|request| usize::try_from(request["numberOfNodes"].as_int()?).ok());
    counts.reduce(usize::saturating_add)
}

/// Hosts are given and taken by the whole cluster job, which is more than a repair.
fn compare_count(comparison: &mut Comparison<'_>, has: usize, holder: &str) {
    if let Some(asked) = nodes_asked_for(comparison).filter(|asked| *asked != has) {
        let repair = std::mem::replace(&mut comparison.job.role, "cluster");
        comparison.for_the_job(None, format!("the order asks for {asked} hosts, and {holder} has {has}"));
        comparison.job.role = repair;
    }
}

fn in_netris(comparison: &mut Comparison<'_>, fabric: &Fabric) {
    let order = comparison.resource;
    let cluster = fabric.server_cluster(order.name()).cloned().unwrap_or_default();
    let servers = cluster["servers"].listed().iter().filter(|server| !server["shared"].truthy()).count();
    compare_count(comparison, servers, &format!("the server cluster {}", order.name()));
    let holdings = comparison.site.holdings;
    let public = holdings.claimed(order, "snat").or(holdings.in_use(order, "snat"));
    if servers > 0 || public.is_some() {
        let name = format!("{}-snat", order.name());
        let now = fabric.rules.named(&name).first().and_then(|stored| stored.rule.source);
        let shape = Shape::WayOut { source: hosts_network(&cluster, now) };
        comparison.rule(fabric, &WantedRule { name, public, vpc: id_of(&cluster["vpc"]), shape });
    }
}

/// Of several V-Nets, the one that the rule is for, if it is for any.
fn hosts_network(cluster: &Value, source: Option<IpNet>) -> Option<IpNet> {
    let networks: Vec<IpNet> = gateways_of(cluster).iter().map(|(_, gateway)| gateway.trunc()).collect();
    let around_source = networks.iter().find(|network| source.is_some_and(|source| network.contains(&source)));
    around_source.or(networks.first()).copied()
}

fn in_nico(comparison: &mut Comparison<'_>, nico: &NicoSite) {
    let instances = nico.instances_of(comparison.resource.name());
    compare_count(comparison, instances.len(), "NICo");
    for instance in instances.iter().filter(|instance| instance["status"].as_str() == Some("Error")) {
        comparison.for_the_job(None, format!("the NICo instance {} is in {}", instance["name"], status_of(instance)));
    }
}
