//! What an executor is given, and what it gives back.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rackwright_core::value::{MapExt, Value};
use tokio_util::sync::CancellationToken;

use crate::selection::Selection;
use crate::store::Review;
use crate::template::Template;

pub const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);
/// A job that is told to stop finishes the write that it has sent, which NICo can take 65 s over.
pub const TIME_TO_STOP: Duration = Duration::from_secs(90);

/// Holds the plan that a job with `--reviewed` must keep to.
pub const REVIEWED_PLAN_VARIABLE: &str = "rackwright_reviewed_plan";
/// Tells a job that its resource has lost its secrets, and is to be read from the hub.
pub const REREAD_VARIABLE: &str = "rackwright_rereads_resource";

pub struct Work {
    pub id: i64,
    /// Tells the processes of one job apart: a reviewed job has several, one after the other.
    pub(super) name: String,
    pub template: Arc<Template>,
    /// JSON.
    pub(super) variables: String,
    /// The command line after the program's name, without the variables.
    pub(super) arguments: Vec<String>,
}

impl Work {
    pub fn new(id: i64, template: &Arc<Template>, launched: &Value, is_check: bool, selection: &Selection) -> Self {
        let template = template.for_launch(launched);
        let variables = template.variables(launched, id).to_json().to_string();
        Self { id, name: id.to_string(), variables, arguments: template.arguments(is_check, selection), template }
    }

    /// Makes the plan for a review.
    pub fn planning(id: i64, review: i64, template: &Arc<Template>, launched: &Value, selection: &Selection) -> Self {
        Self { name: format!("{id}-plan-{review}"), ..Self::new(id, template, launched, true, selection) }
    }

    /// Does what a review's plan holds, and nothing else.
    pub fn held_to(review: &Review, template: &Arc<Template>, launched: &Value, selection: &Selection) -> Self {
        let mut variables = launched.as_map().cloned().unwrap_or_default();
        variables.set(REVIEWED_PLAN_VARIABLE, &review.plan);
        let mut work = Self::new(review.job, template, &variables.into(), false, selection);
        work.arguments.push("--reviewed".into());
        Self { name: format!("{}-run-{}", review.job, review.id), ..work }
    }
}

/// What the queue and a job's thread tell each other.
#[derive(Default)]
pub struct Handle {
    pub stop: CancellationToken,
    is_canceled: AtomicBool,
    has_timed_out: AtomicBool,
    outlives_server: AtomicBool,
}

impl Handle {
    /// Stops the job at a user's wish, and not for a shutdown.
    pub fn cancel(&self) {
        self.is_canceled.store(true, Ordering::Relaxed);
        self.stop.cancel();
    }

    pub fn is_canceled(&self) -> bool {
        self.is_canceled.load(Ordering::Relaxed)
    }

    pub fn time_out(&self) {
        self.has_timed_out.store(true, Ordering::Relaxed);
        self.stop.cancel();
    }

    pub fn has_timed_out(&self) -> bool {
        self.has_timed_out.load(Ordering::Relaxed)
    }

    /// From now on the job runs whether or not this server does.
    pub(super) fn hand_over(&self) {
        self.outlives_server.store(true, Ordering::Relaxed);
    }

    pub fn outlives_server(&self) -> bool {
        self.outlives_server.load(Ordering::Relaxed)
    }
}

pub enum End {
    /// The exit code, and the termination message.
    Exited(i32, Option<String>),
    Lost(String),
}
