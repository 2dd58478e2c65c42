//! What a job is held to.

use std::time::Duration;

use rackwright_core::value::Value;

use crate::template::Template;

/// What OSAC sets on each template that takes a task. Its operator has no limit of its own on a running job.
const TIME_FOR_A_TASK: Duration = Duration::from_secs(3600);

pub struct Terms {
    pub time_limit: Option<Duration>,
    /// Its launcher takes an end without artifacts for a final failure.
    pub needs_artifacts: bool,
}

impl Terms {
    pub fn of(template: Option<&Template>, launched: &Value) -> Self {
        let is_task = launched["osac_job_vars"].get("task").is_some();
        let time_limit = match template.and_then(|template| template.choice.timeout.or(template.definition.timeout)) {
            Some(0) => None,
            Some(seconds) => Some(Duration::from_secs(seconds.into())),
            None => is_task.then_some(TIME_FOR_A_TASK),
        };
        Self { time_limit, needs_artifacts: is_task }
    }
}
