//! What a module tells the engine while it runs.

use std::cell::RefCell;
use std::sync::Arc;

use rackwright_clients::Review;
use rackwright_core::change::Change;
use rackwright_core::value::python::UNKNOWN;
use rackwright_core::value::{Dict, Map};

use super::failure::Result;

/// What a module asks of the engine, or tells it.
pub enum Effect {
    Changed(Change),
    Warning(String),
    /// A wait that a dry run did not sit through.
    Deferred(String),
    /// Something that a dry run cannot tell about the task.
    Hole(String),
    /// A prediction that is not ours.
    Unverified(String),
    NestedPlan(String),
    SetFacts(Map),
    GatheredFacts(Map),
    IncludeVars(Arc<Dict>),
    AddHost {
        name: String,
        groups: Vec<String>,
        variables: Map,
    },
    JoinGroup {
        group: String,
        parents: Vec<String>,
    },
}

impl Effect {
    pub fn warning(&self) -> Option<&str> {
        if let Self::Warning(message) = self { Some(message) } else { None }
    }
}

pub struct Journal<'a> {
    pub review: Review<'a>,
    /// The run is held to a reviewed plan, so its changes must be described as the plan's were.
    pub is_reviewed: bool,
    pub effects: RefCell<Vec<Effect>>,
}

impl Journal<'_> {
    pub fn report(&self, effect: Effect) {
        self.effects.borrow_mut().push(effect);
    }

    pub fn change_count(&self) -> usize {
        self.effects.borrow().iter().filter(|effect| matches!(effect, Effect::Changed(_))).count()
    }

    pub fn warn(&self, message: impl Into<String>) {
        self.report(Effect::Warning(message.into()));
    }

    /// Announces a change that no `diff` produced, such as a command.
    pub fn announce(&self, change: Change) -> Result<()> {
        (self.review)(&change)?;
        self.report(Effect::Changed(change));
        Ok(())
    }

    /// In a dry run, announces a change to an object whose name only the real run can tell.
    pub fn foresee(&self, kind: &str, patch: Map) -> Result<()> {
        match Change::between(kind, UNKNOWN, UNKNOWN, Map::new().into(), patch.into()) {
            Some(change) => self.announce(change),
            None => Ok(()),
        }
    }
}
