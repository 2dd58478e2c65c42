//! Takes a set of hosts through steps in lockstep.
//!
//! Blocks, includes and handlers hold steps in turn, so the files here are one recursion, entered by
//! [`StepRunner::run_steps`].

mod blocks;
mod failures;
mod includes;
mod meta;
mod progress;
mod roles;
mod tasks;
mod throttle;

use std::collections::HashSet;
use std::sync::Arc;

use failures::Failures;
use parking_lot::Mutex;
use progress::Progress;
use roles::RoleRuns;
use throttle::Throttle;

use super::batch::{Batch, NO_HOST};
use super::frame::{Frame, Part};
use super::handlers::Handlers;
use super::task::tags_admit;
use crate::playbook::{Problem, Step};

/// Decides, for one batch, which step comes next on which hosts.
pub struct StepRunner<'a> {
    pub batch: &'a Batch<'a>,
    handlers: Handlers<'a>,
    failures: Failures<'a>,
    /// `max_fail_percentage`, as a part of one.
    most_failed: Option<f64>,
    role_runs: RoleRuns,
    throttle: Throttle,
    stop: Mutex<Option<Stop>>,
}

/// Why a batch ends early.
pub enum Stop {
    EndBatch,
    EndPlay,
    /// By `max_fail_percentage`. Only `always` sections still run.
    TooManyFailed,
    Problem(Problem),
}

impl<'a> StepRunner<'a> {
    pub fn new(batch: &'a Batch<'a>, most_failed: Option<f64>) -> Self {
        Self {
            batch,
            handlers: Handlers::of_play(batch),
            failures: Failures::new(&batch.hosts),
            most_failed,
            role_runs: RoleRuns::default(),
            throttle: Throttle::new(batch.run.options.forks),
            stop: Mutex::default(),
        }
    }

    /// Runs `pre_tasks`, `tasks` or `post_tasks`, then the handlers. Gives the hosts that go on.
    pub fn run_section(&self, steps: &[Step], hosts: Vec<String>, force_handlers: bool) -> Vec<String> {
        let frame = &self.batch.frame;
        let mut progress = self.run_steps(steps, frame, hosts);
        if !self.does_tag_always_run(frame) {
            if self.handlers.has_topics() {
                self.batch.run.warn_once("as in Ansible, handlers do not run when the tag `always` is skipped");
            }
            return progress.alive;
        }
        if !force_handlers {
            progress.failed.clear();
        }
        self.run_despite_failure(progress, |hosts| self.flush_handlers(frame, hosts)).alive
    }

    pub fn run_steps(&self, steps: &[Step], frame: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let mut progress = Progress::of(hosts);
        self.failures.catch_up(&mut progress, frame);
        for step in steps {
            if self.is_stopped_in(frame) {
                progress.alive.clear();
            }
            if progress.alive.is_empty() {
                break;
            }
            let hosts = std::mem::take(&mut progress.alive);
            progress.join(match step {
                Step::Block(block) => self.run_block(block, frame, hosts),
                Step::Task(task) => self.run_task(task, frame, hosts),
            });
            progress.alive = self.batch.hosts.in_order(progress.alive);
            self.failures.catch_up(&mut progress, frame);
        }
        progress
    }

    /// Takes the failed hosts through `work` with the others. Getting through it does not make up for the failure.
    fn run_despite_failure(&self, mut progress: Progress, work: impl FnOnce(Vec<String>) -> Progress) -> Progress {
        let mut failed = std::mem::take(&mut progress.failed);
        self.failures.spare(&failed);
        let entering = [std::mem::take(&mut progress.alive), failed.clone()].concat();
        let after = work(self.batch.hosts.in_order(entering));
        let got_through: HashSet<_> = after.alive.iter().collect();
        failed.retain(|host| got_through.contains(host) && !self.failures.is_forgiven(host));
        progress.join(after);
        let still_failed: HashSet<_> = failed.iter().collect();
        progress.alive.retain(|host| !still_failed.contains(host));
        progress.failed.extend(failed);
        progress
    }

    /// Runs what was notified, in the order of definition. A handler can notify one that follows it.
    ///
    /// A `rescue` around `flushed_in` catches a handler's failure too.
    fn flush_handlers(&self, flushed_in: &Frame, hosts: Vec<String>) -> Progress {
        let is_rescuable = flushed_in.is_in(Part::Rescuable);
        for host in &hosts {
            self.handlers.make_due(host);
        }
        let mut progress = Progress::of(hosts);
        for handler in (0..).map_while(|index| self.handlers.get(index)).filter(|handler| handler.is_due_anywhere()) {
            let due = progress.take_alive_if(|host| handler.take_turn(host));
            if due.is_empty() {
                continue;
            }
            let frame = if is_rescuable { handler.frame.of_part(Part::Rescuable) } else { handler.frame.clone() };
            progress.join(self.run_steps(&[Step::Task(handler.task.clone())], &frame, due));
            progress.alive = self.batch.hosts.in_order(progress.alive);
            self.failures.catch_up(&mut progress, flushed_in);
        }
        progress
    }

    /// Ansible flushes handlers and notes a role's end in hidden tasks that have this tag.
    fn does_tag_always_run(&self, frame: &Frame) -> bool {
        tags_admit(self.batch, NO_HOST, frame, &self.batch.play.position, Some("always"))
    }

    /// Whether the batch's failures leave nothing more to run.
    pub fn has_ended_run(&self) -> bool {
        matches!(*self.stop.lock(), Some(Stop::TooManyFailed)) || self.failures.have_ended_run()
    }

    /// The first reason counts.
    pub fn stop(&self, stop: Stop) {
        self.stop.lock().get_or_insert(stop);
    }

    pub fn into_stop(self) -> Option<Stop> {
        self.stop.into_inner()
    }

    fn is_stopped_in(&self, frame: &Frame) -> bool {
        match *self.stop.lock() {
            None => false,
            Some(Stop::TooManyFailed) => !frame.is_in(Part::Always),
            Some(_) => true,
        }
    }
}
