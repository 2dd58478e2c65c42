//! The artifact `osac_error`. Without it the operator never tries a creation again, whatever went wrong.

use std::sync::atomic::{AtomicBool, Ordering};

use rackwright_core::context::RunContext;
use rackwright_core::value::{Map, map};

use super::INPUT;
use super::task::is_a_task;
use crate::site::WrongSetting;

#[derive(Default)]
struct IsForATask(AtomicBool);

/// Call it as soon as the run's variables are known, so that a run that cannot even start is answered too.
pub fn note_launch(variables: &Map) {
    let is_for_a_task = variables.get(INPUT).is_some_and(is_a_task);
    RunContext::current().kept::<IsForATask>().0.store(is_for_a_task, Ordering::Relaxed);
}

/// The artifacts that a failed run owes its launcher: none, unless it was for a task.
pub fn error_artifact(message: &str, is_worth_retrying: bool) -> Map {
    if !RunContext::current().kept::<IsForATask>().0.load(Ordering::Relaxed) {
        return Map::new();
    }
    let error = map! { "message" => message, "retryable" => is_worth_retrying || WrongSetting::was_met() };
    map! { "osac_error" => error }
}
