//! What a resource that is gone has left behind.

use rackwright_core::value::{Map, Value, map};

use super::finding::{Finding, Kind, Repair, repair_command, trace_command};
use super::job::Job;
use crate::owner::Owner;
use crate::survey::{Holder, Holding, Holdings, Stored, Survey, reference_to};

pub fn among(survey: &Survey, holdings: &Holdings<'_>) -> Vec<Finding> {
    let orphaned = holdings.all.iter().filter_map(|holding| match &holding.holder {
        Holder::Gone(owner) => Some(finding_of(survey, holdings, holding, owner)),
        _ => None,
    });
    orphaned.collect()
}

fn finding_of(survey: &Survey, holdings: &Holdings<'_>, holding: &Holding<'_>, owner: &Owner) -> Finding {
    let reference = reference_to(owner);
    let detail = format!("{} belongs to {}, which is gone", holding.object.described(), owner.described());
    let address = holding.object.address();
    if let Some(reason) = reason_to_keep(survey, holdings, holding, owner) {
        let command = trace_command(&address.map_or(owner.name.clone(), |address| address.to_string()));
        return Finding { address, ..Finding::about(Kind::Orphan, owner, format!("{detail}, but {reason}"), command) };
    }
    let repair = match holding.object.stored {
        Stored::ByRole(role) => Repair::Job(Box::new(removal_by(role, holdings, holding, owner))),
        _ => Repair::Removal(owner.clone()),
    };
    let finding = Finding::about(Kind::Orphan, owner, detail, repair_command(&reference, true));
    Finding { address, repair: Some(repair), ..finding }
}

/// Why deleting it would cut off something that still runs.
pub fn reason_to_keep(
    survey: &Survey,
    holdings: &Holdings<'_>,
    holding: &Holding<'_>,
    owner: &Owner,
) -> Option<String> {
    if owner.api_kind() == "FabricDomain" {
        return Some("its servers may still be at work in it. Delete it in Netris".into());
    }
    if owner.kind == Owner::CLUSTER {
        let hosted = &survey.hub.hosted_clusters(&owner.name).first()?["metadata"];
        return Some(format!("the HostedCluster {}/{} is still there", hosted["namespace"], hosted["name"]));
    }
    let holds_the_address = matches!(owner.api_kind(), "ExternalIP" | "PublicIP");
    let neighbours = holdings.on(holding.object.address().filter(|_| holds_the_address)?);
    let is_borrower = |other: &&&Holding<'_>| other.purpose.is_empty() && matches!(other.holder, Holder::Live(_));
    let borrower = neighbours.iter().filter(|other| !other.object.is_record()).find(is_borrower)?;
    Some(format!("{} still uses the address", borrower.object.described()))
}

fn removal_by(role: &'static str, holdings: &Holdings<'_>, holding: &Holding<'_>, owner: &Owner) -> Job {
    let networks: Vec<_> = holdings.left_by(owner).iter().filter_map(|own| own.object.network).collect();
    let of_family = |is_ipv4| networks.iter().find(|own| own.addr().is_ipv4() == is_ipv4).map(ToString::to_string);
    let spec = match role {
        "cluster_infra" => Map::new(),
        "external_ip_pool" => map! { "cidrs" => networks.iter().map(ToString::to_string).collect::<Value>() },
        _ => map! { "ipv4Cidr" => of_family(true), "ipv6Cidr" => of_family(false) },
    };
    let job = Job::removing(role, owner, spec);
    match holding.object.kind {
        "server cluster" => job.with("network_steps_collection", "netris.steps"),
        "NICo VPC" | "NICo instance" => job.with("network_steps_collection", "nico.steps"),
        "IPAddressPool" => job.with("template_id_override", "metallb-l2"),
        _ => job.with("template_id_override", "netris"),
    }
}
