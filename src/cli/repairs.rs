//! An audit's repairs as a saved plan, and applying one.
//!
//! The plan's targets say which findings it is for. Applying it audits again, makes the same plays, and holds them to
//! the plan as any run is held.

use std::path::Path;

use rackwright_core::context::RunContext;
use rackwright_core::plan::Plan;
use rackwright_core::{Environment, files};
use rackwright_osac::audit::{self, Kind, Repairs, Report};

use super::execution::PlanningPass;
use super::stopped::{Result, Stopped};
use super::target::GivenPlay;
use super::{exit, run, run_flags, whole_site};
use crate::report::{self, Summary};

const TARGET: &str = "audit";
const NAMESPACE: &str = "--namespace=";
const GUESTS: &str = "--guests";

/// Which findings are meant.
pub struct Selection {
    pub whole_site: whole_site::Flags,
    /// Empty: all.
    pub only: Vec<String>,
    pub asks_every_guest: bool,
    pub deletes_orphans: bool,
}

impl Selection {
    pub fn audit(&self, environment: &Environment) -> Result<Report> {
        let read = || self.whole_site.reading(environment, |reach| audit::audit(reach, self.asks_every_guest));
        let mut found = RunContext::current().separate_pass().enter(read)?;
        if !self.only.is_empty() {
            found.keep_only(&self.only);
        }
        Ok(found)
    }

    /// `None` if the targets are not an audit's.
    fn of_targets(targets: &[String]) -> Option<Self> {
        let words = targets.split_first().filter(|(first, _)| *first == TARGET)?.1;
        let namespace = words.iter().find_map(|word| word.strip_prefix(NAMESPACE)).map(str::to_owned);
        Some(Self {
            whole_site: whole_site::Flags { namespace, ..whole_site::Flags::default() },
            only: words.iter().filter(|word| !word.starts_with("--")).cloned().collect(),
            asks_every_guest: words.iter().any(|word| word == GUESTS),
            // Its findings are named one by one, so it has orphans only if it was made to delete them.
            deletes_orphans: true,
        })
    }

    /// What `run` and `plan` are to do.
    fn as_flags(&self, found: &Report, mut flags: run_flags::Flags) -> Result<run_flags::Flags> {
        if let Some(unread) = found.of_kind(Kind::Unread).next().filter(|_| found.has_failed()) {
            return Err(Stopped::because(format!("nothing is repaired from a partial audit: {}", unread.detail)));
        }
        let repairs = Repairs::of(found, self.deletes_orphans, self.whole_site.namespace());
        flags.targets = vec![TARGET.to_owned()];
        flags.targets.extend(self.whole_site.namespace().map(|namespace| format!("{NAMESPACE}{namespace}")));
        flags.targets.extend(self.asks_every_guest.then(|| GUESTS.to_owned()));
        flags.targets.extend(repairs.selection.iter().cloned());
        flags.inputs.inventory = vec![format!("localhost,{}", repairs.hosts.join(","))];
        flags.settings_folder = Some(files::BUILT_IN.into());
        let variables = repairs.variables();
        flags.given_play = Some(GivenPlay { plays: repairs.plays, variables, folder: files::BUILT_IN.into() });
        Ok(flags)
    }
}

pub fn save(selection: &Selection, found: &Report, environment: Environment, path: &Path, say: fn(&str)) -> Result<()> {
    let flags = selection.as_flags(found, run_flags::Flags::default())?;
    let has_repairs = flags.given_play.as_ref().is_some_and(|given| !given.plays.is_empty());
    let mut plan = Plan::new(&flags.targets);
    if has_repairs {
        let pass = PlanningPass::make(&flags, environment, &Summary::default())?;
        say(&format!("\n{}", report::plan_as_text(&pass.plan)));
        if pass.exit_code != exit::OK {
            return Err(Stopped::because("planning a repair failed, so no plan was saved. --only chooses others"));
        }
        plan = pass.plan;
    }
    std::fs::write(path, plan.to_json() + "\n")
        .map_err(|error| Stopped::because(format!("cannot write {}: {error}", path.display())))?;
    let is_kept = |kind| kind == Kind::Orphan && !selection.deletes_orphans;
    let left = found.findings.iter().filter(|finding| !finding.is_repairable() || is_kept(finding.kind)).count();
    say(&format!("\nSaved. `rackwright run --plan {}` makes these changes, and no others.", path.display()));
    if left > 0 {
        say(&format!("It leaves {left} finding(s): those that need a person, and orphans without --delete-orphans."));
    }
    Ok(())
}

/// Whether a run means the repairs in its plan, by naming no other target.
pub fn are_meant_by(flags: &run_flags::Flags) -> bool {
    let names_the_audit = flags.targets == [TARGET] && !files::is_file(TARGET.as_ref());
    flags.plan.is_some() && (flags.targets.is_empty() || names_the_audit)
}

pub fn apply(flags: &run_flags::Flags, mut environment: Environment, summary: &Summary) -> Result {
    let path = flags.plan.as_deref().unwrap_or(Path::new(""));
    let wrong = |why: String| Stopped::because(format!("{}: {why}", path.display()));
    let plan = Plan::parse(&files::read_text(path)?).map_err(wrong)?;
    let selection = Selection::of_targets(&plan.targets);
    let selection = selection.ok_or_else(|| wrong(format!("give its targets too: {}", plan.targets.join(" "))))?;
    if plan.changes.is_empty() || selection.only.is_empty() {
        report::out("The plan has no changes.");
        return Ok(exit::OK);
    }
    let found = selection.audit(&environment)?;
    let flags = selection.as_flags(&found, flags.clone())?;
    if flags.given_play.as_ref().is_none_or(|given| given.plays.is_empty()) {
        return Err(wrong(
            "it does not hold, so nothing was changed: the audit finds none of that to repair now".into(),
        ));
    }
    environment.0.insert("ANSIBLE_DISPLAY_SKIPPED_HOSTS".into(), "false".into());
    run::run(&flags, environment, summary)
}
