//! Each built-in role on each backend that takes only requests.

use std::process::Command;

use super::harness::{Harness, Step, Subject};
use super::writes::Writes;
use crate::support::cases::{CASES, Case};
use crate::support::parallel::{in_background, side_by_side};
use crate::support::site::{Parts, Site};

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

#[test]
fn every_role_survives_a_crash_or_a_lost_reply_at_each_write() {
    in_background(|| {
        let cases = CASES;
        let harnesses = side_by_side(&cases.each_ref(), TRIALS_AT_ONCE, |case| Harness::new(*case, Writes::Requests));
        let mut trials = Vec::new();
        for (number, harness) in harnesses.iter().enumerate() {
            trials.extend(harness.trials().into_iter().map(|trial| (number, &cases[number], trial)));
        }
        side_by_side(&trials, TRIALS_AT_ONCE, |(number, _, trial)| harnesses[*number].survives(*trial));

        let writes: usize = harnesses.iter().map(|harness| harness.writes_to_make + harness.writes_to_remove).sum();
        let page = include_str!("../../../docs/guarantees.md");
        assert!(page.contains(&format!("{writes} writes")), "docs/guarantees.md should say `{writes} writes`");
    });
}
