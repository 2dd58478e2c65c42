//! Schedules. They are read here, and changed where they are defined.

use std::sync::Arc;

use axum::extract::{NestedPath, State};
use jiff::Timestamp;
use rackwright_core::value::json::Json;
use serde_json::json;

use super::answer::{Answer, Refused, blocking, ok};
use super::extract::{Id, NamedTemplate, NamedWorkflow};
use super::lists::Listing;
use crate::queue::Queue;
use crate::schedule::Schedule;
use crate::store::Query;

pub async fn list(State(queue): State<Arc<Queue>>, base: NestedPath, listing: Listing) -> Answer {
    page(queue, base, listing, None).await
}

pub async fn of_template(
    State(queue): State<Arc<Queue>>,
    base: NestedPath,
    NamedTemplate(template): NamedTemplate,
    listing: Listing,
) -> Answer {
    page(queue, base, listing, Some(template.id)).await
}

pub async fn of_workflow(
    State(queue): State<Arc<Queue>>,
    base: NestedPath,
    NamedWorkflow(workflow): NamedWorkflow,
    listing: Listing,
) -> Answer {
    page(queue, base, listing, Some(workflow.id)).await
}

async fn page(queue: Arc<Queue>, base: NestedPath, listing: Listing, target: Option<i64>) -> Answer {
    blocking(move || {
        let wanted = queue.options.schedules.iter().filter(|own| target.is_none_or(|id| id == own.target.id()));
        listing.of_given(wanted.map(|schedule| shape(base.as_str(), schedule)).collect())
    })
    .await
}

pub async fn one(State(queue): State<Arc<Queue>>, base: NestedPath, Id(id): Id) -> Answer {
    blocking(move || ok(shape(base.as_str(), named(&queue, id)?))).await
}

pub async fn jobs(State(queue): State<Arc<Queue>>, base: NestedPath, Id(id): Id, listing: Listing) -> Answer {
    let query = Query::of("schedule", &named(&queue, id)?.name);
    listing.of_jobs(queue, base, query).await
}

fn named(queue: &Queue, id: i64) -> Answer<&Schedule> {
    queue.options.schedules.iter().find(|schedule| schedule.id == id).ok_or_else(Refused::not_found)
}

fn shape(base: &str, schedule: &Schedule) -> Json {
    let url = format!("{base}/schedules/{}/", schedule.id);
    let next_run = schedule.is_enabled.then(|| schedule.recurrence.next_after(Timestamp::now())).flatten();
    json!({
        "id": schedule.id,
        "type": "schedule",
        "related": {"unified_jobs": format!("{url}jobs/")},
        "url": url,
        "summary_fields": {"unified_job_template": {"id": schedule.target.id(), "name": schedule.target.name()}},
        "name": schedule.name,
        "unified_job_template": schedule.target.id(),
        "rrule": schedule.rrule,
        "enabled": schedule.is_enabled,
        "next_run": next_run.map(|time| time.to_string()),
    })
}
