//! How a cluster is published: its VIPs, its NAT rules and its names.

use std::net::IpAddr;

use rackwright_clients::netris::id_of;
use rackwright_core::value::{Value, map};

use super::comparison::Comparison;
use super::hosts;
use super::rules::{Shape, WantedRule};
use crate::audit::job::Job;
use crate::backend::Backend;
use crate::keys::{API_ENDPOINT, INGRESS_ENDPOINT};
use crate::namesakes::has_vips;
use crate::survey::{ApiService, Fabric, Resource, Survey, cluster_names};

const API_PORT: u16 = 6443;

/// One address for the API, and one for the ingress.
#[derive(Clone, Copy)]
struct Pair {
    api: Option<IpAddr>,
    ingress: Option<IpAddr>,
}

fn ingress_targets(fabric: &Fabric, order: &Resource) -> Vec<IpAddr> {
    fabric.ingress_rules_of(order.name()).filter_map(|rule| Some(rule.target?.addr())).collect()
}

/// Where the annotation and what else names the VIP disagree, only the guest can tell which is right.
pub fn is_ingress_in_doubt(survey: &Survey, order: &Resource) -> bool {
    let annotated = order.address_in(INGRESS_ENDPOINT);
    let targets = survey.fabric.iter().flat_map(|fabric| ingress_targets(fabric, order)).collect::<Vec<_>>();
    annotated.is_some_and(|annotated| !targets.is_empty() && !targets.contains(&annotated))
}

pub fn compare(comparison: &mut Comparison<'_>) {
    let order = comparison.resource;
    let backend = comparison.site.survey.backend_of(order);
    let Some(service) = comparison.hub.api_service(order) else { return };
    if backend == Backend::Netris && comparison.fabric().is_none() {
        return;
    }
    if !comparison.site.survey.is_supplied(order, comparison.site.holdings) {
        compare_access(comparison, backend, &service);
        hosts::compare(comparison, backend);
    }
}

fn compare_access(comparison: &mut Comparison<'_>, backend: Backend, service: &ApiService) {
    let order = comparison.resource;
    let own = comparison.site.holdings.of_resource(order);
    let is_published = has_vips(&order.object) || own.iter().any(|own| own.purpose == "api" || own.object.is_record());
    comparison.job = Job::of("external_access", order).on(backend, comparison.site.survey);
    if service.address.is_none() {
        let lack = if service.exists { "has no address" } else { "does not exist" };
        comparison.job.role = "cluster";
        comparison.for_the_job(None, format!("the Service {} {lack}", service.name));
        return;
    }
    if !is_published {
        comparison.repairable(None, "the cluster is not published: it has no VIPs, no NAT rules and no names".into());
        return;
    }
    let vips = Pair { api: service.address, ingress: ingress_vip(comparison, backend) };
    let public = match comparison.site.survey.fabric.as_ref().filter(|_| backend == Backend::Netris) {
        Some(fabric) => compare_rules(comparison, fabric, vips, service.port),
        None => vips,
    };
    compare_annotations(comparison, backend, vips, &service.name);
    compare_names(comparison, public);
}

/// Also tells the job which VIP to keep, and whether the guest may be left alone.
fn ingress_vip(comparison: &mut Comparison<'_>, backend: Backend) -> Option<IpAddr> {
    let order = comparison.resource;
    let survey = comparison.site.survey;
    let annotated = order.address_in(INGRESS_ENDPOINT);
    let in_guest = comparison.site.guests.ingress_vip_of(order);
    let forwarded_to = survey.fabric.as_ref().and_then(|fabric| ingress_targets(fabric, order).first().copied());
    let vip = match backend {
        Backend::Nico => comparison.site.holdings.claimed(order, "ingress").or(annotated),
        _ => in_guest.flatten().or(annotated).or(forwarded_to),
    };
    let setting = if backend == Backend::Ci { "external_access_ingress_ip" } else { "netris_metallb_ingress_ip" };
    if backend != Backend::Nico && (vip != annotated || vip.is_none() || backend == Backend::Ci) {
        comparison.job = comparison.job.clone().with(setting, vip.map(|vip| vip.to_string()).unwrap_or_default());
    }
    let is_guest_right = in_guest.map_or(!is_ingress_in_doubt(survey, order), |in_guest| in_guest == vip);
    comparison.job = comparison.job.clone().with("_leaves_guest_alone", is_guest_right);
    if in_guest.is_some_and(|in_guest| in_guest != vip) && backend != Backend::Ci {
        let shown = |vip: Option<IpAddr>| map! { "address" => vip.map(|vip| vip.to_string()) };
        let object = "the guest's Service openshift-ingress/external-ingress";
        comparison.fields(object, vip, shown(in_guest.flatten()), shown(vip));
    }
    vip
}

/// Gives the public addresses: those that are claimed, or else in use.
fn compare_rules(comparison: &mut Comparison<'_>, fabric: &Fabric, vips: Pair, api_port: Option<u16>) -> Pair {
    let order = comparison.resource;
    let name = order.name();
    let holdings = comparison.site.holdings;
    let address_for = |purpose| holdings.claimed(order, purpose).or(holdings.in_use(order, purpose));
    let public = Pair { api: address_for("api"), ingress: vips.ingress.and(address_for("ingress")) };
    let own_vpc = fabric.server_cluster(name).and_then(|cluster| id_of(&cluster["vpc"]));
    // Without a server cluster, the job was told the VPC.
    let vpc = own_vpc.or(fabric.ingress_rules_of(name).next().map(|rule| rule.vpc));
    if let (None, Some(vpc)) = (own_vpc, vpc) {
        comparison.job = comparison.job.clone().with("server_cluster_vpc_id", vpc);
    }
    let shape = Shape::Port { public_port: API_PORT, target: vips.api, target_port: api_port };
    let api = WantedRule { name: format!("{name}-api-dnat"), public: public.api, vpc: fabric.management_vpc, shape };
    comparison.rule(fabric, &api);
    for (protocol, port) in [("http", 80), ("https", 443)].into_iter().filter(|_| vips.ingress.is_some()) {
        let shape = Shape::Port { public_port: port, target: vips.ingress, target_port: Some(port) };
        let name = format!("{name}-ingress-{protocol}-dnat");
        comparison.rule(fabric, &WantedRule { name, public: public.ingress, vpc, shape });
    }
    public
}

fn compare_annotations(comparison: &mut Comparison<'_>, backend: Backend, vips: Pair, service: &str) {
    let order = comparison.resource;
    // OSAC's own role for CI writes none.
    if backend == Backend::Ci && !has_vips(&order.object) {
        return;
    }
    let sources = [
        (API_ENDPOINT, vips.api, format!("the Service {service}")),
        (INGRESS_ENDPOINT, vips.ingress, "the ingress".into()),
    ];
    for (key, vip, source) in sources {
        if let Some(vip) = vip.filter(|vip| order.address_in(key) != Some(*vip)) {
            let object = format!("the order's annotation disagrees with {source}");
            let is = map! { key => order.annotation(key) };
            comparison.fields(&object, Some(vip), is, map! { key => vip.to_string() });
        }
    }
}

fn compare_names(comparison: &mut Comparison<'_>, public: Pair) {
    let Some(records) = &comparison.site.survey.records else { return };
    let names = cluster_names(comparison.resource.name(), records.base_domain());
    for (name, address) in names.iter().zip([public.api, public.api, public.ingress]) {
        let (Some(address), Some(found)) = (address, records.addresses_of(name)) else { continue };
        let object = format!("the DNS record {name}");
        if found.is_empty() {
            comparison.missing(&object, Some(address));
        } else {
            let is = Value::from(found.join(", "));
            comparison.fields(
                &object,
                Some(address),
                map! { "address" => is },
                map! { "address" => address.to_string() },
            );
        }
    }
}
