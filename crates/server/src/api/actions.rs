//! What a user can do to a job: cancel it, run it again, and approve or deny its plan. The page calls the same.

use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{NestedPath, State};
use axum::http::{Method, StatusCode};
use rackwright_core::value::json::Json;
use rackwright_core::value::{Value, secret};
use serde_json::json;

use super::answer::{Answer, Refused, blocking, ok};
use super::extract::{NamedJob, json_object};
use super::launch::created;
use crate::conductor;
use crate::queue::{Decision, Launch, Queue, Undecided};
use crate::store::Job;
use crate::users::{Right, User};

const LONGEST_COMMENT: usize = 1000;
/// For the links in a reply to the page, whose own routes are not nested.
const USUAL_BASE: &str = "/api/v2";

type Server = State<Arc<Queue>>;

pub async fn cancel(
    State(queue): Server,
    Extension(user): Extension<User>,
    NamedJob(job): NamedJob,
) -> Answer<StatusCode> {
    let is_accepted = blocking(move || Ok(queue.cancel(job.id, &user.name)?)).await?;
    if is_accepted { Ok(StatusCode::ACCEPTED) } else { Err(Refused::not_allowed(&Method::POST)) }
}

pub async fn relaunch_needs(_: NamedJob) -> Answer {
    ok(json!({"passwords_needed_to_start": [], "retry_counts": {}}))
}

pub async fn relaunch(
    State(queue): Server,
    base: NestedPath,
    Extension(user): Extension<User>,
    NamedJob(job): NamedJob,
) -> Answer {
    blocking(move || run_again(&queue, base.as_str(), &user, &job)).await
}

pub async fn relaunch_from_page(
    State(queue): Server,
    Extension(user): Extension<User>,
    NamedJob(job): NamedJob,
) -> Answer {
    blocking(move || run_again(&queue, USUAL_BASE, &user, &job)).await
}

/// It gets none of the labels: the operator would take it for its own launch.
fn run_again(queue: &Arc<Queue>, base: &str, user: &User, job: &Job) -> Answer {
    let refused = |why: &str| Refused::new(StatusCode::BAD_REQUEST, &format!("This job cannot run again: {why}."));
    let launch = Launch {
        variables: queue.variables_to_repeat(job).map_err(refused)?,
        is_check: job.is_check(),
        selection: job.selection(),
        user: user.name.clone(),
        asks_anew: user.may(Right::Approve),
        ..Launch::default()
    };
    let workflow = queue.options.workflows.iter().find(|workflow| workflow.id == job.job_template);
    let launched = match (queue.template(job.job_template), workflow) {
        (Some(template), _) => queue.launch(template, &launch)?,
        (None, Some(workflow)) => conductor::launch(queue, workflow, &launch)?,
        (None, None) => return Err(refused("its template is no longer served")),
    };
    created(queue, base, launched, Vec::new())
}

/// The last that the job has made for review, or a check job's.
pub async fn plan(State(queue): Server, NamedJob(job): NamedJob) -> Answer {
    let text = blocking(move || Ok(queue.store.plan_of(&job)?)).await?;
    ok(text.and_then(|text| serde_json::from_str::<Json>(&text).ok()).ok_or_else(Refused::not_found)?)
}

pub async fn approve(
    State(queue): Server,
    Extension(user): Extension<User>,
    NamedJob(job): NamedJob,
    body: Bytes,
) -> Answer<StatusCode> {
    blocking(move || decide(&queue, &user, &job, &body, true)).await
}

pub async fn deny(
    State(queue): Server,
    Extension(user): Extension<User>,
    NamedJob(job): NamedJob,
    body: Bytes,
) -> Answer<StatusCode> {
    blocking(move || decide(&queue, &user, &job, &body, false)).await
}

fn decide(queue: &Arc<Queue>, user: &User, job: &Job, body: &[u8], approves: bool) -> Answer<StatusCode> {
    let body = Value::from(json_object(body)?);
    let comment = secret::redact(body["comment"].as_str().unwrap_or_default().trim());
    if comment.chars().count() > LONGEST_COMMENT {
        return Err(Refused::wrong_field("comment", &format!("May have {LONGEST_COMMENT} characters.")));
    }
    let review =
        body.get("approval").filter(|given| !given.is_null()).map(|given| given.to_string().parse()).transpose();
    let review = review.map_err(|_| Refused::wrong_field("approval", "Must be the id of the job's approval."))?;
    let conflict = |detail| Err(Refused::new(StatusCode::CONFLICT, detail));
    match queue.decide(job.id, &Decision { approves, user: &user.name, comment: &comment, review })? {
        Ok(()) => Ok(StatusCode::NO_CONTENT),
        Err(Undecided::NotWaiting) => conflict("This job is not waiting for a reviewer."),
        Err(Undecided::OtherPlan) => conflict("This job has been planned again since. Read its new plan."),
    }
}
