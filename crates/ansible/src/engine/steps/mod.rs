//! Takes a set of hosts through steps in lockstep.
//!
//! Blocks, includes and handlers hold steps in turn, so the files here are one recursion, entered by
//! [`StepRunner::run_steps`].

mod blocks;
mod includes;
mod meta;
mod progress;
mod tasks;

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;
use progress::Progress;

use super::batch::Batch;
use super::frame::{Frame, Part};
use super::handlers::Handlers;
use crate::playbook::{Problem, Step};

/// Decides, for one batch, which step comes next on which hosts.
pub struct StepRunner<'a> {
    pub batch: &'a Batch<'a>,
    pub handlers: Handlers,
    max_fail_percentage: Option<f64>,
    /// Each host with each identity of a role that has run on it.
    completed_roles: Mutex<HashSet<(String, String)>>,
    stop: Mutex<Option<Stop>>,
}

/// Why a batch ends early.
pub enum Stop {
    EndBatch,
    EndPlay,
    /// `any_errors_fatal` or `max_fail_percentage`: only `always` sections still run.
    Fatal,
    Problem(Problem),
}

impl<'a> StepRunner<'a> {
    pub fn new(batch: &'a Batch<'a>, max_fail_percentage: Option<f64>) -> Self {
        Self {
            batch,
            handlers: Handlers::default(),
            max_fail_percentage,
            completed_roles: Mutex::default(),
            stop: Mutex::default(),
        }
    }

    pub fn run_steps(&self, steps: &[Step], frame: &Arc<Frame>, hosts: Vec<String>) -> Progress {
        let mut progress = Progress::of(hosts);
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
        }
        progress
    }

    /// Runs what was notified, in the order of definition. A handler can notify one that follows it.
    ///
    /// A `rescue` around `flushed_in` catches a handler's failure too.
    pub fn flush_handlers(&self, flushed_in: &Frame, hosts: Vec<String>) -> Progress {
        let is_rescuable = flushed_in.is_in(Part::Rescuable);
        let mut progress = Progress::of(hosts);
        // A handler that includes a role adds to the list.
        for index in 0.. {
            let Some(handler) = self.handlers.get(index) else { break };
            let due = progress.take_alive_if(|host| self.handlers.take_notification(host, index));
            let frame = if is_rescuable { handler.frame.of_part(Part::Rescuable) } else { handler.frame };
            progress.join(self.run_steps(&[Step::Task(handler.task)], &frame, due));
            progress.alive = self.batch.hosts.in_order(progress.alive);
        }
        progress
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
            Some(Stop::Fatal) => !frame.is_in(Part::Always),
            Some(_) => true,
        }
    }
}
