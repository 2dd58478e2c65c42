//! The scheduled audit, and traces. Each is a job, since only a job has the controllers' settings.

use std::sync::Arc;

use rackwright_core::value::{Map, Value, json, map};

use crate::catalogue::id_of;
use crate::definitions::Definition;
use crate::error::{Error, Result};
use crate::schedule::Schedule;
use crate::settings::{Choice, Runner, ScheduleChoice, Settings};
use crate::store::{Job, Query, Store};
use crate::template::{Roles, Template};

pub const AUDIT: &str = "rackwright-audit";
pub const TRACE: &str = "rackwright-trace";
const USUAL_GROUP: &str = "cluster";

/// Both templates, and the audit's schedule. `None` unless the settings ask for it.
pub fn offer(settings: &Settings, roles: Roles) -> Result<Option<([Arc<Template>; 2], Schedule)>> {
    let Some(wanted) = &settings.audit else { return Ok(None) };
    let group = settings.groups.iter().find(|group| group.name == wanted.group.as_deref().unwrap_or(USUAL_GROUP));
    if let (Some(name), None) = (&wanted.group, group) {
        return Err(Error::Setting(format!("audit.group is {name}, and there is no such group")));
    }
    let template = |name: &str, command: &str| {
        Arc::new(Template {
            id: id_of(name),
            name: name.to_owned(),
            runner: Runner::BuiltIn,
            target: command.to_owned(),
            directory: None,
            choice: Choice { environment: settings.environment.clone(), ..Choice::default() },
            definition: Definition::default(),
            fixed_vars: map! { "namespace" => wanted.namespace.clone() },
            group: group.cloned(),
            fallback: None,
            for_other_managers: None,
            is_command: true,
            roles,
        })
    };
    let templates = [template(AUDIT, "audit"), template(TRACE, "trace")];
    let rrule = format!("DTSTART:20200101T000000Z RRULE:FREQ=MINUTELY;INTERVAL={}", wanted.every_minutes);
    let choice = ScheduleChoice { template: Some(AUDIT.into()), rrule: Some(rrule), ..ScheduleChoice::default() };
    let schedule = Schedule::of(AUDIT, choice, &templates, &[]);
    Ok(Some((templates, schedule.map_err(|why| Error::Setting(format!("the audit's schedule {why}")))?)))
}

/// The last audit that has ended, however it did.
pub fn last_audit(store: &Store) -> Result<Option<Job>> {
    let mut query = Query::of("job_template", id_of(AUDIT));
    query.require_that("finished IS NOT NULL AND status != 'canceled'");
    query.order_by("id", true);
    query.limit = Some(1);
    Ok(store.select(&query)?.pop())
}

/// What an audit or a trace has found. Null if it did not get that far.
pub fn result_of(job: &Job) -> Value {
    let artifacts = json::parse(&job.artifacts).unwrap_or(Map::new().into());
    artifacts[if job.name == AUDIT { "audit" } else { "trace" }].clone()
}
