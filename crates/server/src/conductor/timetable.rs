//! When each schedule is next due.

use std::sync::Arc;

use jiff::Timestamp;
use rackwright_core::value::MapExt;

use super::run;
use crate::error::Result;
use crate::queue::{Launch, Queue};
use crate::schedule::{Schedule, Target};
use crate::store::{Job, Origin, Query};

/// For each of the options' schedules. `None` for one that is off, or has run out.
pub struct Timetable(Vec<Option<Timestamp>>);

impl Timetable {
    /// One whose time came while no server ran is due at once, and only once however many it has missed.
    pub fn resume(queue: &Queue, now: Timestamp) -> Result<Self> {
        let schedules = &queue.options.schedules;
        let enabled: Vec<&str> = schedules.iter().filter(|own| own.is_enabled).map(|own| &*own.name).collect();
        queue.store.forget_schedules_but(&enabled)?;
        let first_time = |schedule: &Schedule| {
            if !schedule.is_enabled {
                return Ok(None);
            }
            let handled_until = queue.store.handled_until(&schedule.name)?.unwrap_or(now).min(now);
            queue.store.note_handled(&schedule.name, handled_until)?;
            Ok(schedule.recurrence.next_after(handled_until))
        };
        Ok(Self(schedules.iter().map(first_time).collect::<Result<_>>()?))
    }

    pub fn launch_due(&mut self, queue: &Arc<Queue>, now: Timestamp) {
        for (schedule, next) in queue.options.schedules.iter().zip(&mut self.0) {
            if next.is_none_or(|next| next > now) {
                continue;
            }
            match handle(queue, schedule) {
                Ok(true) => *next = schedule.recurrence.next_after(now),
                Ok(false) => continue,
                Err(error) => {
                    tracing::warn!("cannot launch the schedule {}: {error}", schedule.name);
                    continue;
                }
            }
            if let Err(error) = queue.store.note_handled(&schedule.name, now) {
                tracing::warn!("{error}");
            }
        }
    }
}

/// Launches it, or passes this time over. False if the queue takes no launch now.
fn handle(queue: &Arc<Queue>, schedule: &Schedule) -> Result<bool> {
    let mut going = Query::of("job_template", schedule.target.id());
    // Another schedule of the same template has other work to do, and may well be due at the same time.
    going.require("(schedule IS NULL OR schedule = ?)", &schedule.name);
    going.require_that("finished IS NULL");
    if let Some(job) = queue.store.select::<Job>(&going)?.first() {
        tracing::info!("the schedule {} passes over a run, since job {} has not ended", schedule.name, job.id);
        return Ok(true);
    }
    let mut variables = schedule.extra_vars.clone();
    variables.set("awx_schedule_id", schedule.id);
    variables.set("awx_schedule_name", &schedule.name);
    let launch = Launch {
        variables: variables.into(),
        selection: schedule.selection.clone(),
        origin: Origin::Schedule(schedule.name.clone()),
        ..Launch::default()
    };
    let launched = match &schedule.target {
        Target::Template(template) => {
            queue.launch(template, &Launch { is_check: template.definition.is_check, ..launch })?
        }
        Target::Workflow(workflow) => run::launch(queue, workflow, &launch)?,
    };
    Ok(launched.is_ok())
}
