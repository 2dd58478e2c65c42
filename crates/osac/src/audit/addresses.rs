//! Addresses that two owners use, and addresses that are in use without a claim.

use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;

use super::finding::{Choice, Finding, Kind, Repair, repair_command, trace_command};
use super::job::Job;
use crate::backend::Backend;
use crate::hub::ExternalIp;
use crate::keys::{ALLOCATED_ADDRESS, INGRESS_ENDPOINT};
use crate::owner::Owner;
use crate::survey::{Holder, Holding, Holdings, Resource, Survey};

/// One of those who use an address.
struct User<'a> {
    /// `None` for what is gone, or was never OSAC's.
    resource: Option<&'a Resource>,
    is_gone: bool,
    /// A resource, or a foreign object.
    name: String,
    purpose: String,
    /// What of theirs is on the address.
    by: Vec<String>,
}

/// Addresses that only a resource's own fields name: an ExternalIP's, and on NICo a cluster's ingress VIP.
fn declared(survey: &Survey) -> Vec<(IpAddr, &Resource, &'static str)> {
    let mut all = Vec::new();
    for ip in survey.hub.all("ExternalIP") {
        all.extend(ip.address_in(ALLOCATED_ADDRESS).map(|address| (address, ip, ExternalIp::PURPOSE)));
    }
    for order in survey.hub.all("ClusterOrder").iter().filter(|order| survey.backend_of(order) == Backend::Nico) {
        all.extend(order.address_in(INGRESS_ENDPOINT).map(|address| (address, order, "ingress")));
    }
    all
}

/// An attachment or a gateway uses its ExternalIP's address, and someone's SNAT rule takes nothing from an address.
fn competes(holding: &Holding<'_>, address: IpAddr, survey: &Survey, holdings: &Holdings<'_>) -> bool {
    let is_borrower = |owner: &Owner| matches!(owner.api_kind(), "ExternalIPAttachment" | "NATGateway");
    match &holding.holder {
        _ if holding.object.is_record() => false,
        Holder::Live(resource) if is_borrower(&resource.owner) => {
            let has_it = |ip: &Resource| {
                [ip.allocated_address(), holdings.in_use(ip, ExternalIp::PURPOSE)].contains(&Some(address))
            };
            let knows_lenders = survey.hub.knows_all("ExternalIP", Some(resource.namespace()));
            knows_lenders && !survey.hub.lender_to(resource).is_some_and(has_it)
        }
        Holder::Gone(owner) | Holder::Unknown(owner) => !is_borrower(owner),
        Holder::Foreign => !holding.object.is_outbound(),
        Holder::Live(_) => true,
    }
}

fn join<'a>(users: &mut Vec<User<'a>>, new: User<'a>) {
    let is_the_same = |known: &&mut User<'_>| {
        let purposes = [&known.purpose, &new.purpose];
        known.name == new.name && (purposes[0] == purposes[1] || purposes.iter().any(|purpose| purpose.is_empty()))
    };
    match users.iter_mut().find(is_the_same) {
        Some(known) => known.by.extend(new.by),
        None => users.push(new),
    }
}

impl<'a> User<'a> {
    fn of(holding: &Holding<'a>) -> Self {
        let by = if holding.object.is_claim() { "the claim".to_owned() } else { holding.object.described() };
        Self {
            resource: if let Holder::Live(resource) = holding.holder { Some(resource) } else { None },
            is_gone: matches!(holding.holder, Holder::Gone(_)),
            name: holding.holder.reference().unwrap_or(by.clone()),
            purpose: holding.purpose.clone(),
            by: vec![by],
        }
    }

    fn is_osacs(&self) -> bool {
        self.resource.is_some() || self.is_gone
    }

    fn described(&self) -> String {
        match (self.resource, self.is_gone) {
            (_, true) => format!("{}, which is gone ({})", self.name, self.by.join(", ")),
            (Some(_), _) => format!("{} ({})", self.name, self.by.join(", ")),
            (None, _) => format!("{}, which is not OSAC's", self.name),
        }
    }

    /// How this one would give the address up.
    fn choice(&self, address: IpAddr) -> Choice {
        let name = &self.name;
        let Some(resource) = self.resource else {
            return if self.is_gone {
                Choice { what: format!("delete what {name} left"), command: repair_command(name, true) }
            } else {
                let command = trace_command(&address.to_string());
                Choice { what: format!("remove or move {name} by hand, and look again"), command }
            };
        };
        let anew = |role: &'static str| {
            let job = Job::of(role, resource);
            format!("{} && {}", job.clone().with(&format!("{role}_state"), "absent").command(), job.command())
        };
        let (what, command) = match (resource.owner.api_kind(), self.purpose.as_str()) {
            ("ClusterOrder", "snat") => (
                format!("delete {} in Netris, and give {name} another way out", self.by.join(" and ")),
                Job::of("cluster_infra", resource).command(),
            ),
            ("ClusterOrder", _) => (format!("publish {name} anew, on other addresses"), anew("external_access")),
            ("ExternalIPAttachment", _) => {
                (format!("move {name} to its own address"), Job::of("attach", resource).command())
            }
            ("NATGateway", _) => {
                (format!("move {name} to its own address"), Job::of("nat_gateway", resource).command())
            }
            _ => (format!("give {name} another address, which its tenant must be told"), anew("external_ip")),
        };
        Choice { what, command }
    }
}

pub fn shared(survey: &Survey, holdings: &Holdings<'_>) -> Vec<Finding> {
    let mut by_address: BTreeMap<IpAddr, Vec<User<'_>>> = BTreeMap::new();
    for address in holdings.addresses() {
        for holding in holdings.on(address).into_iter().filter(|holding| competes(holding, address, survey, holdings)) {
            join(by_address.entry(address).or_default(), User::of(holding));
        }
    }
    for (address, resource, purpose) in declared(survey) {
        let by = vec!["its annotation".to_owned()];
        let user =
            User { resource: Some(resource), is_gone: false, name: resource.reference(), purpose: purpose.into(), by };
        join(by_address.entry(address).or_default(), user);
    }
    by_address.retain(|_, users| users.len() > 1 && users.iter().any(|user| user.resource.is_some()));
    by_address.into_iter().map(|(address, users)| shared_by(address, users)).collect()
}

fn shared_by(address: IpAddr, mut users: Vec<User<'_>>) -> Finding {
    users.sort_by_key(|user| (user.resource.is_none(), !user.is_osacs(), user.name.clone()));
    let described: Vec<String> = users.iter().map(User::described).collect();
    let detail = format!("{address} is used by {}", described.join(" and by "));
    Finding {
        address: Some(address),
        owners: users.iter().map(|user| user.name.clone()).collect(),
        choices: users.iter().map(|user| user.choice(address)).collect(),
        namespaces: users.iter().filter_map(|user| user.resource?.owner.namespace.clone()).collect(),
        ..Finding::new(Kind::Shared, users[0].name.clone(), detail, trace_command(&address.to_string()))
    }
}

/// A job on either owner of a shared address would settle who keeps it.
pub fn withhold_repairs(findings: &mut [Finding], shared: &[Finding]) {
    let disputing: HashSet<&String> = shared.iter().flat_map(|finding| &finding.owners).collect();
    for finding in findings.iter_mut().filter(|finding| finding.kind == Kind::Drift) {
        if disputing.contains(&finding.resource) {
            finding.repair = None;
        }
    }
}

pub fn unclaimed(survey: &Survey, holdings: &Holdings<'_>, shared: &[Finding]) -> Vec<Finding> {
    let disputed: HashSet<IpAddr> = shared.iter().filter_map(|finding| finding.address).collect();
    let mut findings = Vec::new();
    for resource in survey.hub.resources().filter(|resource| resource.activity.is_none()) {
        let is_of_nico = resource.owner.kind == Owner::CLUSTER && survey.backend_of(resource) == Backend::Nico;
        let ledger = if is_of_nico { &survey.nico_ledger } else { &survey.ledger };
        for purpose in ["snat", "api", "ingress", ExternalIp::PURPOSE] {
            let of_nico = resource.address_in(INGRESS_ENDPOINT).filter(|_| is_of_nico && purpose == "ingress");
            let Some(address) = holdings.in_use(resource, purpose).or(of_nico) else { continue };
            if ledger.is_some() && holdings.claimed(resource, purpose).is_none() && !disputed.contains(&address) {
                let holder = Owner { name: holdings.name_for(resource), ..resource.owner.for_purpose(purpose) };
                findings.push(lacks_a_claim(resource, holder, address, is_of_nico));
            }
        }
    }
    findings
}

fn lacks_a_claim(resource: &Resource, holder: Owner, address: IpAddr, is_of_nico: bool) -> Finding {
    let as_what =
        if holder.purpose == ExternalIp::PURPOSE { String::new() } else { format!(" for {}", holder.purpose) };
    let detail = format!("{} uses {address}{as_what}, and has not claimed it", resource.reference());
    let finding =
        Finding::about(Kind::Unclaimed, &resource.owner, detail, repair_command(Kind::Unclaimed.word(), false));
    Finding { address: Some(address), repair: Some(Repair::Claim { holder, is_of_nico }), ..finding }
}
