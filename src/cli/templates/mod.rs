//! `templates`: how `serve` would run each template, workflow and schedule.

mod assessment;
mod listing;

use std::collections::BTreeMap;
use std::path::Path;

use assessment::{Assessment, Assessor, Way};
use clap::{Args, ValueEnum};
use jiff::Timestamp;
use listing::{Listing, Row};
use rackwright_core::files;
use rackwright_server::{Offer, Template, playbook_folder};

use super::stopped::Result;
use super::{exit, offer};
use crate::report;

const SHOWN_RUNS: usize = 5;
/// Most of OSAC's playbooks only include one of these, by the resource's template or strategy.
const ROLES_THAT_LAUNCHES_NAME: &str = "collections/ansible_collections/osac/templates/roles";

#[derive(Args)]
#[command(after_help = "Give it the flags and the environment of `serve`. The exit code is 4 if anything cannot run.")]
pub struct Flags {
    #[command(flatten)]
    offer: offer::Flags,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
}

pub fn templates(flags: &Flags) -> Result {
    let (_, offer) = flags.offer.read()?;
    let mut listing = listing_of(&offer);
    if let Some(project) = &flags.offer.project {
        add_roles(&mut listing, &playbook_folder(project))?;
    }
    match flags.format {
        Format::Text => report::out(&listing.text()),
        Format::Json => report::data(&format!("{:#}", listing.json())),
    }
    Ok(if listing.is_all_served() { exit::OK } else { exit::CANNOT_RUN })
}

fn listing_of(offer: &Offer) -> Listing {
    let mut assessor = Assessor::default();
    let mut listing = Listing::default();
    let mut ways: BTreeMap<&str, Way> = BTreeMap::new();
    for template in &offer.templates {
        let row = row_of_template(template, offer.defined_templates.contains(&template.name), &mut assessor);
        ways.insert(&template.name, row.assessment.way);
        listing.add("template", row);
    }
    for workflow in &offer.workflows {
        let nodes = &workflow.graph.nodes;
        let way_of = |template: &String| ways.get(template.as_str()).copied().unwrap_or(Way::CannotRun);
        let mut assessment = Assessment::of(nodes.iter().map(|node| way_of(&node.template)).max().unwrap_or_default());
        let blocked = nodes.iter().filter(|node| way_of(&node.template) == Way::CannotRun);
        assessment.lacks = blocked.map(|node| format!("its template {} cannot run", node.template)).collect();
        ways.insert(&workflow.name, assessment.way);
        let names: Vec<&str> = nodes.iter().map(|node| node.name.as_str()).collect();
        listing.add("workflow", Row { runs: names.join(", "), ..Row::new(&workflow.name, assessment) });
    }
    for schedule in &offer.schedules {
        let target = schedule.target.name();
        let way = if schedule.is_enabled { ways.get(target).copied().unwrap_or(Way::CannotRun) } else { Way::Off };
        let next = |time: &Timestamp| schedule.recurrence.next_after(*time);
        let times = std::iter::successors(next(&Timestamp::now()), next).take(SHOWN_RUNS);
        let next_runs = if schedule.is_enabled { times.collect() } else { Vec::new() };
        listing
            .add("schedule", Row { runs: target.into(), next_runs, ..Row::new(&schedule.name, Assessment::of(way)) });
    }
    for unserved in &offer.unserved {
        let way = if unserved.is_needless { Way::NotNeeded } else { Way::NotServed };
        let why = format!("{}: it {}", unserved.place, unserved.why);
        let assessment = Assessment { lacks: vec![why], ..Assessment::of(way) };
        listing.add(unserved.kind.word(), Row { is_defined: true, ..Row::new(&unserved.name, assessment) });
    }
    listing
}

fn add_roles(listing: &mut Listing, project: &Path) -> Result<()> {
    let folder = project.join(ROLES_THAT_LAUNCHES_NAME);
    if !folder.is_dir() {
        return Ok(());
    }
    for role in files::list(&folder)?.iter().filter(|path| path.is_dir()) {
        let name = format!("osac.templates.{}", files::file_name(role));
        listing.add("role", Row::new(&name, assessment::of_role(role, project)));
    }
    Ok(())
}

fn row_of_template(template: &Template, is_defined: bool, assessor: &mut Assessor) -> Row {
    Row {
        runs: template.target.rsplit('/').next().unwrap_or_default().to_owned(),
        group: template.group.as_ref().map(|group| group.name.clone()),
        is_defined,
        fallback: template.fallback.as_ref().map(|fallback| assessor.assess(fallback)),
        ..Row::new(&template.name, assessor.assess(template))
    }
}
