//! Running what a task's hosts want included.

use std::sync::Arc;

use rackwright_core::event::{Event, Report, Status};

use super::progress::Progress;
use super::{StepRunner, Stop};
use crate::engine::frame::Frame;
use crate::engine::include::{Include, Loaded};
use crate::engine::python_checks::{Judged, judge};
use crate::engine::task::{Done, HostTask, ReportExt};
use crate::engine::template_checks::template_problems;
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
    for Done { report, includes } in done {
        let mut earliest = 0;
        for include in includes {
            let joinable = (earliest..parties.len()).find(|index| parties[*index].include == include);
            let index = joinable.unwrap_or(parties.len());
            if joinable.is_none() {
                parties.push(Party { include, members: Vec::new() });
            }
            parties[index].members.push(report);
            earliest = index + 1;
        }
    }
    parties
}

impl StepRunner<'_> {
    pub(super) fn run_includes(
        &self,
        task: &Task,
        outer: &Arc<Frame>,
        done: Vec<Done>,
        mut progress: Progress,
    ) -> Progress {
        for Party { include, mut members } in parties(&done) {
            members.retain(|report| progress.alive.contains(&report.host));
            let hosts: Vec<String> = members.iter().map(|report| report.host.clone()).collect();
            progress.alive.retain(|host| !hosts.contains(host));
            let loaded = self.load_runnable(include, task, outer);
            if hosts.is_empty() {
                continue;
            }
            match loaded {
                Ok(loaded) => progress.join(self.run_loaded(&loaded, hosts)),
                Err(problem) if problem.kind == ProblemKind::Missing => {
                    for report in members {
                        self.fail_include(task, outer, report, &problem);
                    }
                    progress.failed.extend(hosts);
                }
                // No `rescue` or `ignore_errors` may turn what cannot run here into a green job.
                Err(problem) => self.stop(Stop::Problem(problem)),
            }
            progress.alive = self.batch.hosts.in_order(progress.alive);
        }
        progress
    }

    /// Refuses the whole include if a part of it cannot run here.
    fn load_runnable(&self, include: &Include, task: &Task, outer: &Arc<Frame>) -> Result<Loaded<'_>, Problem> {
        let loaded = include.load(self.batch, task, outer)?;
        for problem in loaded.loader.problems.iter().cloned().chain(template_problems(&loaded.steps)) {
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

    fn run_loaded(&self, loaded: &Loaded<'_>, hosts: Vec<String>) -> Progress {
        let run = self.batch.run;
        for host in &hosts {
            run.hosts.with(host, |host| host.tally.ok += 1);
        }
        run.tell(&Event::Included { what: &loaded.what, hosts: &hosts });
        self.handlers.add(&loaded.loader.handlers, &loaded.frame);
        if loaded.is_public {
            self.batch.loaded.lock().public_roles.extend(loaded.loader.roles.iter().cloned());
        }
        self.run_steps(&loaded.steps, &loaded.frame, hosts)
    }

    fn fail_include(&self, task: &Task, outer: &Frame, so_far: &Report, problem: &Problem) {
        let mut report = Report { is_summary: false, status: Status::Failed, ..so_far.clone() };
        report.fail(problem.message.as_str().into());
        self.batch.run.publish(&report);
        HostTask { batch: self.batch, task, frame: outer, host: &report.host }.fail_host(report.result);
    }
}
