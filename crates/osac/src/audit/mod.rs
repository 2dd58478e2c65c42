//! What is wrong on a whole site: a pure function of one [`Survey`].
//!
//! `drift` compares each resource with what it asks for, `addresses` and `orphans` go through the objects instead, and
//! `repair` turns findings into plays.

mod addresses;
mod drift;
mod finding;
mod job;
mod orphans;
mod pools;
mod repair;

use std::collections::{BTreeMap, HashSet};

use rackwright_ansible::modules::Foresight::Exact;
use rackwright_ansible::modules::{Module, arguments};
use serde::Serialize;

pub use self::finding::{Choice, Difference, Finding, Kind};
pub use self::pools::Pool;
pub use self::repair::Repairs;
use crate::survey::{Guests, Holder, Holdings, Survey};
pub use crate::survey::{Reach, listed_cluster_records};

pub const FORMAT_VERSION: u32 = 1;

pub static MODULES: &[Module] = &[
    Module {
        names: &["rackwright.osac.claim_addresses"],
        arguments: &[arguments::<repair::claims::Unclaimed>()],
        foresight: Exact,
        run: repair::claims::claim_addresses,
    },
    Module {
        names: &["rackwright.osac.remove_orphans"],
        arguments: &[arguments::<repair::removal::Orphans>()],
        foresight: Exact,
        run: repair::removal::remove_orphans,
    },
];

#[derive(Serialize)]
pub struct Report {
    pub format_version: u32,
    /// False if something could not be read, or a resource is in progress.
    pub complete: bool,
    /// How many of each kind were compared.
    pub resources: BTreeMap<String, usize>,
    /// How many of each kind have a strategy, or a manager, that the audit does not know.
    pub not_compared: BTreeMap<String, usize>,
    /// How many objects of each kind were never OSAC's.
    pub foreign: BTreeMap<&'static str, usize>,
    pub pools: Vec<Pool>,
    pub findings: Vec<Finding>,
    #[serde(skip)]
    job_namespace: Option<String>,
}

/// `every_guest` also asks each guest cluster for its ingress VIP, and not only those whose VIP is in doubt.
pub fn audit(reach: &Reach<'_>, every_guest: bool) -> Report {
    let survey = Survey::read(reach);
    let in_doubt = |order: &_| every_guest || drift::is_ingress_in_doubt(&survey, order);
    let guests = Guests::read(reach, &survey.hub, in_doubt, &survey.unread);
    let mut report = Report::of(&survey, &guests);
    if let Some(namespace) = reach.namespace {
        report.findings.retain(|finding| finding.concerns(namespace));
    }
    report
}

impl Report {
    fn of(survey: &Survey, guests: &Guests) -> Self {
        let holdings = survey.holdings();
        let compared = drift::compare_all(survey, &holdings, guests);
        let mut findings = compared.findings;
        findings.extend(orphans::among(survey, &holdings));
        let shared = addresses::shared(survey, &holdings);
        findings.extend(addresses::unclaimed(survey, &holdings, &shared));
        addresses::withhold_repairs(&mut findings, &shared);
        findings.extend(shared);
        findings.extend(survey.unread.all().into_iter().map(Finding::unread));
        findings.sort_by(|a, b| (a.kind, &a.resource).cmp(&(b.kind, &b.resource)));
        Self {
            format_version: FORMAT_VERSION,
            complete: findings.iter().all(|finding| !matches!(finding.kind, Kind::Unread | Kind::InProgress)),
            resources: compared.counts,
            not_compared: compared.left_out,
            foreign: foreign_among(&holdings),
            pools: pools::of(survey, &holdings),
            findings,
            job_namespace: survey.settings.job_namespace.clone(),
        }
    }

    /// What is unread stays, as it may hide any finding. `wanted` has kinds of finding, and resources.
    pub fn keep_only(&mut self, wanted: &[String]) {
        // A saved plan names thousands, each in full.
        let (exact, loose): (HashSet<&String>, HashSet<&String>) = wanted.iter().partition(|word| word.contains(':'));
        self.findings.retain(|finding| {
            let is_named = exact.contains(&finding.selector()) || loose.iter().any(|word| finding.is_selected_by(word));
            is_named || finding.kind == Kind::Unread
        });
    }

    /// Whether a read failed, and not only met a limit.
    pub fn has_failed(&self) -> bool {
        self.findings.iter().any(|finding| finding.is_failure)
    }

    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(move |finding| finding.kind == kind)
    }
}

fn foreign_among(holdings: &Holdings<'_>) -> BTreeMap<&'static str, usize> {
    let mut counts = BTreeMap::new();
    for holding in holdings.all.iter().filter(|holding| matches!(holding.holder, Holder::Foreign)) {
        *counts.entry(holding.object.kind).or_default() += 1;
    }
    counts
}
