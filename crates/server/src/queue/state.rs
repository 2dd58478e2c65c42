//! The jobs that have not ended. A launch's secrets are held here, and in clear nowhere else.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use rackwright_core::value::Value;

use super::terms::Terms;
use crate::executor::{Handle, Work};
use crate::selection::Selection;
use crate::store::Review;
use crate::template::Template;

#[derive(Default)]
pub struct State {
    pub waiting: VecDeque<Waiting>,
    pub running: HashMap<i64, Running>,
    /// By job. They have no process, and take no place in the queue.
    pub under_review: HashMap<i64, UnderReview>,
    /// No more launches are taken.
    pub is_draining: bool,
    /// The drain's time is up: no more jobs are started.
    pub has_stopped: bool,
}

pub struct Waiting {
    pub work: Work,
    pub keys: Vec<String>,
    pub terms: Terms,
    pub stage: Stage,
}

/// A job, to the thread that sees its process to the end.
pub struct Followed {
    pub id: i64,
    pub keys: Vec<String>,
    /// `None` if a server that has been restarted no longer has it.
    pub template: Option<Arc<Template>>,
    pub terms: Terms,
    pub stage: Stage,
}

pub struct Running {
    pub keys: Vec<String>,
    pub handle: Arc<Handle>,
    pub is_planning: bool,
}

pub struct UnderReview {
    pub case: Case,
    pub review: Review,
    /// Only its own resource's, so that later jobs on that do not overtake it.
    pub key: Option<String>,
}

pub enum Stage {
    Unreviewed,
    Planning(Case),
    HeldToPlan(Case),
}

/// All that it takes to start another process of a reviewed job.
#[derive(Clone)]
pub struct Case {
    pub id: i64,
    pub template: Arc<Template>,
    pub variables: Value,
    pub selection: Selection,
    /// A reviewer has launched it, so an earlier denial does not stand for it.
    pub asks_anew: bool,
}

impl Stage {
    /// For the log.
    pub fn heading(&self) -> Option<&'static str> {
        match self {
            Self::Unreviewed => None,
            Self::Planning(_) => Some("planning, for review"),
            Self::HeldToPlan(_) => Some("running, held to that plan"),
        }
    }
}
