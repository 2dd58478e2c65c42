//! Each resource against what it asks for. What is compared here is what its built-in role would change.

mod cluster;
mod comparison;
mod external;
mod hosts;
mod prefixes;
mod rules;
mod tenant;

use std::collections::BTreeMap;

pub use self::cluster::is_ingress_in_doubt;
use self::comparison::{Comparison, Site};
use super::finding::{Finding, Kind, trace_command};
use crate::backend::Backend;
use crate::keys::ALLOCATED_ADDRESS;
use crate::survey::{Guests, Holdings, Resource, Survey};

#[derive(Default)]
pub struct Compared {
    pub findings: Vec<Finding>,
    /// By kind.
    pub counts: BTreeMap<String, usize>,
    pub left_out: BTreeMap<String, usize>,
}

/// A resource's role, and how to compare it.
type Way = (&'static str, fn(&mut Comparison<'_>));

fn way_of(resource: &Resource, survey: &Survey) -> Option<Way> {
    let kind = resource.owner.api_kind().replace("PublicIP", "ExternalIP");
    // Only the role for Netris writes that annotation.
    let is_of_metallb = kind.starts_with("ExternalIP") && resource.annotation(ALLOCATED_ADDRESS).is_none();
    let usual = if is_of_metallb { "metallb-l2" } else { "netris" };
    let strategy = resource.strategy().unwrap_or(usual.to_owned());
    Some(match (kind.as_str(), strategy.as_str()) {
        ("ClusterOrder", _) => match survey.backend_of(resource) {
            Backend::Netris | Backend::Nico | Backend::Ci => ("external_access", cluster::compare),
            _ => return None,
        },
        ("ExternalIPPool", "netris") => ("external_ip_pool", external::pool_in_netris),
        ("ExternalIPPool", "metallb-l2") => ("external_ip_pool", external::pool_in_metallb),
        ("ExternalIP", "netris") => ("external_ip", external::address_in_netris),
        ("ExternalIP", "metallb-l2") => ("external_ip", external::address_in_metallb),
        ("ExternalIPAttachment", "netris") => ("attach", external::attachment_in_netris),
        ("ExternalIPAttachment", "metallb-l2") => ("attach", external::attachment_in_metallb),
        ("NATGateway", "netris") => ("nat_gateway", tenant::gateway),
        ("VirtualNetwork", "netris") => ("virtual_network", tenant::network),
        ("Subnet", "netris") => ("subnet", tenant::subnet),
        ("SecurityGroup", "netris") => ("security_group", tenant::security_group),
        _ => return None,
    })
}

pub fn compare_all(survey: &Survey, holdings: &Holdings<'_>, guests: &Guests) -> Compared {
    let site = Site { survey, holdings, guests };
    let mut compared = Compared::default();
    for resource in survey.hub.resources() {
        let kind = resource.owner.api_kind().to_owned();
        let Some((role, compare)) = way_of(resource, survey) else {
            *compared.left_out.entry(kind).or_default() += 1;
            continue;
        };
        *compared.counts.entry(kind).or_default() += 1;
        if let Some(activity) = &resource.activity {
            let detail = format!("{} was not compared: {activity}", resource.reference());
            let command = trace_command(&resource.reference());
            compared.findings.push(Finding::about(Kind::InProgress, &resource.owner, detail, command));
            continue;
        }
        let mut comparison = Comparison::new(&site, resource, role);
        if comparison.has_its_name() {
            compare(&mut comparison);
        }
        compared.findings.extend(comparison.findings);
    }
    compared
}
