//! Each built-in role on each backend that takes only requests.

use std::process::Command;

use super::harness::{Harness, Step, Subject};
use super::writes::Writes;
use crate::support::cases::{CASES, Case, chosen_cases};
use crate::support::parallel::{in_background, side_by_side};
use crate::support::site::{Parts, Site};
use crate::support::task_names::role_of_task;

const TRIALS_AT_ONCE: usize = 8;

impl Subject for Case {
    fn new_site(&self) -> Site {
        self.site(Parts::Simulated)
    }

    fn job(&self, site: &Site, step: Step) -> Command {
        let step = if step == Step::Make { self.make } else { self.remove };
        // On a busy machine a job could last until it renews its lease, which would be one more write.
        site.step("run", step, &["-e", "cluster_lease_duration=600"])
    }
}

fn is_of_a_task(case: &Case) -> bool {
    role_of_task(case.remove).is_some()
}

/// Gives how many writes the cases make.
fn survive_every_trial(is_chosen: impl Fn(&Case) -> bool) -> usize {
    let cases: Vec<Case> = chosen_cases().into_iter().filter(is_chosen).collect();
    in_background(|| {
        let each: Vec<&Case> = cases.iter().collect();
        let harnesses = side_by_side(&each, TRIALS_AT_ONCE, |case| Harness::new(*case, Writes::Requests));
        let mut trials = Vec::new();
        for (number, harness) in harnesses.iter().enumerate() {
            trials.extend(harness.trials().into_iter().map(|trial| (number, &cases[number], trial)));
        }
        side_by_side(&trials, TRIALS_AT_ONCE, |(number, _, trial)| harnesses[*number].survives(*trial));
        harnesses.iter().map(|harness| harness.writes_to_make + harness.writes_to_remove).sum()
    })
}

#[track_caller]
fn assert_documented(words: &str) {
    if chosen_cases().len() < CASES.len() {
        return println!("Of the chosen cases alone: {words}");
    }
    let page = include_str!("../../../docs/guarantees.md");
    assert!(page.contains(words), "docs/guarantees.md should say `{words}`");
}

#[test]
fn every_role_survives_a_crash_or_a_lost_reply_at_each_write() {
    let writes = survive_every_trial(|case| !is_of_a_task(case));
    assert_documented(&format!("{writes} writes"));
}

#[test]
fn every_task_survives_a_crash_or_a_lost_reply_at_each_write() {
    let writes = survive_every_trial(is_of_a_task);
    assert_documented(&format!("{writes} more for the operator's tasks"));
    assert_documented(&format!("{} pairs", CASES.len()));
}
