//! Running what a task's hosts want included.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use rackwright_core::event::{Event, Report};

use super::progress::Progress;
use super::{StepRunner, Stop};
use crate::engine::frame::{Frame, Part};
use crate::engine::include::{Include, Loaded};
use crate::engine::python_checks::{Judged, judge};
use crate::engine::task::{Done, HostTask, ReportExt};
use crate::engine::template_checks::selected_problems;
use crate::playbook::{Problem, ProblemKind, Task};

/// Hosts that go through an include together.
struct Party<'a> {
    include: &'a Include,
    /// Each host's report of the including task.
    members: Vec<&'a Report>,
}

/// Each host keeps its own order, also when it includes the same thing twice.
fn parties(done: &[Done]) -> Vec<Party<'_>> {
    let mut parties: Vec<Party<'_>> = Vec::new();
    let mut by_fingerprint: HashMap<u64, Vec<usize>> = HashMap::new();
    for Done { report, includes, .. } in done {
        let mut earliest = 0;
        for include in includes {
            let alike = by_fingerprint.entry(include.fingerprint()).or_default();
            let late_enough = &alike[alike.partition_point(|index| *index < earliest)..];
            let joinable = late_enough.iter().copied().find(|index| parties[*index].include == include);
            let index = joinable.unwrap_or(parties.len());
            if joinable.is_none() {
                alike.push(index);
                parties.push(Party { include, members: Vec::new() });
            }
            parties[index].members.push(report);
            earliest = index + 1;
        }
    }
    parties
}

/// What was loaded, and for whom.
pub(super) struct Included<'a> {
    loaded: Loaded<'a>,
    hosts: Vec<String>,
}

impl StepRunner<'_> {
    /// Loads and counts all that the hosts want, before any of it runs. A host fails if one of its wishes does.
    pub(super) fn load_includes(
        &self,
        task: &Task,
        outer: &Arc<Frame>,
        done: &[Done],
        progress: &mut Progress,
    ) -> Vec<Included<'_>> {
        let mut included = Vec::new();
        for Party { include, members } in parties(done) {
            let hosts: Vec<String> = members.iter().map(|report| report.host.clone()).collect();
            match self.load_runnable(include, task, outer, &hosts[0]) {
                Ok(loaded) => {
                    self.take_in(&loaded, &hosts);
                    included.push(Included { loaded, hosts });
                }
                Err(problem) if problem.kind == ProblemKind::Missing => {
                    for report in members {
                        self.fail_include(outer, report, &problem, progress);
                    }
                }
                // No `rescue` or `ignore_errors` may turn what cannot run here into a green job.
                Err(problem) => self.stop(Stop::Problem(problem)),
            }
        }
        included
    }

    /// `culprits` have failed in the including task itself.
    pub(super) fn run_includes(
        &self,
        included: &[Included<'_>],
        outer: &Frame,
        mut culprits: Vec<String>,
        mut progress: Progress,
    ) -> Progress {
        if included.is_empty() {
            return progress;
        }
        // In Ansible, what such a host did get runs at the start of the `rescue` or `always` that it goes to.
        if !matches!(outer.part, Part::Rescuable | Part::BeforeAlways) {
            culprits.clear();
        }
        let culprits: HashSet<_> = culprits.into_iter().collect();
        let mut alive: HashSet<_> = progress.alive.drain(..).collect();
        let mut failed: HashSet<_> = progress.failed.extract_if(.., |host| culprits.contains(host)).collect();
        for Included { loaded, hosts } in included {
            let party = Progress {
                failed: hosts.iter().filter_map(|host| failed.take(host)).collect(),
                ..Progress::of(hosts.iter().filter_map(|host| alive.take(host)).collect())
            };
            let mut after =
                self.run_despite_failure(party, |hosts| self.run_steps(&loaded.steps, &loaded.frame, hosts));
            alive.extend(after.alive.drain(..));
            failed.extend(after.failed.extract_if(.., |host| culprits.contains(host)));
            progress.join(after);
        }
        progress.alive = self.batch.hosts.in_order(alive.into_iter().collect());
        progress.failed.extend(self.batch.hosts.in_order(failed.into_iter().collect()));
        progress
    }

    /// Refuses the whole include if a part of it cannot run here.
    fn load_runnable(
        &self,
        include: &Include,
        task: &Task,
        outer: &Arc<Frame>,
        host: &str,
    ) -> Result<Loaded<'_>, Problem> {
        let loaded = include.load(self.batch, task, outer)?;
        let is_selected = |task: &Task, frame: &Frame| HostTask { batch: self.batch, task, frame, host }.is_selected();
        let of_steps = selected_problems(&loaded.steps, &loaded.frame, &is_selected);
        for problem in loaded.loader.problems.iter().cloned().chain(of_steps) {
            let bridge = self.batch.run.library.surroundings.bridge();
            let Judged::Stands(problem) = judge(problem, bridge, std::slice::from_ref(&self.batch.play.dir)) else {
                continue;
            };
            if !problem.fails_only_if_reached() {
                return Err(problem);
            }
        }
        Ok(loaded)
    }

    fn take_in(&self, loaded: &Loaded<'_>, hosts: &[String]) {
        let run = self.batch.run;
        for host in hosts {
            run.hosts.with(host, |host| host.tally.ok += 1);
        }
        run.tell(&Event::Included { what: &loaded.what, hosts });
        self.handlers.add(&loaded.steps, &loaded.frame);
        self.batch.loaded.write().add_roles(&loaded.loader.roles);
    }

    /// As in Ansible, it counts as failed even if a `rescue` follows or `ignore_errors` is set.
    fn fail_include(&self, outer: &Frame, so_far: &Report, problem: &Problem, progress: &mut Progress) {
        let mut report = Report { is_summary: false, is_ignored: false, ..so_far.clone() };
        report.fail(problem.message.as_str().into());
        let run = self.batch.run;
        run.hosts.with(&report.host, |host| host.tally.failed += 1);
        run.tell(&Event::Finished(&report));
        if let Some(index) = progress.alive.iter().position(|host| *host == report.host) {
            progress.alive.remove(index);
            self.failures.fail(&report.host, outer, progress);
        }
        self.batch.hosts.write_off(&report.host);
    }
}
