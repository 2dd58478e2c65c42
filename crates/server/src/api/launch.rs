//! Launching a template or a workflow. An error never quotes the body, which can hold a pull secret.

use std::sync::Arc;

use axum::Extension;
use axum::body::Bytes;
use axum::extract::{NestedPath, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use rackwright_core::value::json::Json;
use rackwright_core::value::{Map, Value, json, yaml};

use super::answer::{Answer, Refused, blocking};
use super::extract::{NamedTemplate, NamedWorkflow, json_object};
use super::{labels, shapes};
use crate::conductor;
use crate::queue::{Launch, Queue, Refusal};
use crate::selection::Selection;
use crate::store::Origin;
use crate::users::{Right, User};

const USED_FIELDS: [&str; 6] = ["extra_vars", "job_type", "labels", "limit", "job_tags", "skip_tags"];
/// AWX would pass over these. A job without its credentials or its inventory would act on the wrong thing.
const REDIRECTING_FIELDS: [&str; 2] = ["credentials", "inventory"];
const LONGEST_SELECTION: usize = 16 << 10;

pub async fn launch(
    State(queue): State<Arc<Queue>>,
    base: NestedPath,
    NamedTemplate(template): NamedTemplate,
    Extension(user): Extension<User>,
    body: Bytes,
) -> Answer {
    blocking(move || {
        let definition = &template.definition;
        let Request { mut launch, ignored_fields } =
            Request::read(&body, &queue, &user, !definition.ignores_variables)?;
        launch.is_check |= definition.is_check;
        if let Some((field, why)) = template.refusal_of(&launch.selection, &launch.variables) {
            return Err(Refused::wrong_field(field, &why));
        }
        created(&queue, base.as_str(), queue.launch(&template, &launch)?, ignored_fields)
    })
    .await
}

pub async fn launch_workflow(
    State(queue): State<Arc<Queue>>,
    base: NestedPath,
    NamedWorkflow(workflow): NamedWorkflow,
    Extension(user): Extension<User>,
    body: Bytes,
) -> Answer {
    blocking(move || {
        let Request { launch, ignored_fields } = Request::read(&body, &queue, &user, workflow.takes_variables)?;
        if launch.is_check {
            return Err(Refused::wrong_field("job_type", "A workflow has no plan. Ask its templates for theirs."));
        }
        let mut templates = workflow.graph.nodes.iter().filter_map(|node| queue.template_named(&node.template));
        if let Some((field, why)) = templates.find_map(|own| own.refusal_of(&launch.selection, &launch.variables)) {
            return Err(Refused::wrong_field(field, &why));
        }
        created(&queue, base.as_str(), conductor::launch(&queue, &workflow, &launch)?, ignored_fields)
    })
    .await
}

struct Request {
    launch: Launch,
    ignored_fields: Vec<String>,
}

impl Request {
    fn read(body: &[u8], queue: &Queue, user: &User, takes_variables: bool) -> Answer<Self> {
        let fields = json_object(body)?;
        let mut ignored_fields = ignored_fields(&fields)?;
        let body = Value::from(fields);
        let mut variables = variables(&body["extra_vars"])?;
        if !takes_variables && variables.truthy() {
            variables = Map::new().into();
            ignored_fields.push("extra_vars".into());
        }
        let launch = Launch {
            variables,
            is_check: is_check(&body["job_type"])?,
            labels: labels::of_launch(&body["labels"], &queue.store)?,
            selection: selection(&body)?,
            origin: Origin::Client,
            user: user.name.clone(),
            asks_anew: user.may(Right::Approve),
        };
        Ok(Self { launch, ignored_fields })
    }
}

pub fn created(queue: &Queue, base: &str, launched: Result<i64, Refusal>, ignored_fields: Vec<String>) -> Answer {
    let id = match launched {
        Ok(id) => id,
        Err(Refusal::Draining) => return Err(Refused::draining()),
        Err(Refusal::Full) => {
            let detail = format!("The queue is full: {} jobs are waiting.", queue.options.most_waiting);
            return Err(Refused::new(StatusCode::TOO_MANY_REQUESTS, &detail));
        }
    };
    let job = queue.store.job(id)?.ok_or_else(Refused::not_found)?;
    let mut shown = shapes::job(base, &job, &queue.store)?;
    shown[shapes::type_of(&job)] = id.into();
    shown["ignored_fields"] = ignored_fields.into_iter().map(|field| (field, Json::Null)).collect();
    let location = shapes::url_of(base, &job);
    Ok((StatusCode::CREATED, [(LOCATION, location)], axum::Json(shown)).into_response())
}

fn selection(body: &Value) -> Answer<Selection> {
    let text = |field: &str| match &body[field] {
        Value::Null => Ok(String::new()),
        Value::Text(text) if text.len() > LONGEST_SELECTION => {
            Err(Refused::wrong_field(field, &format!("May have {LONGEST_SELECTION} bytes.")))
        }
        Value::Text(text) if !text.contains('\0') => Ok(text.trim().to_owned()),
        _ => Err(Refused::wrong_field(field, "Not a valid string.")),
    };
    let selection = Selection { limit: text("limit")?, job_tags: text("job_tags")?, skip_tags: text("skip_tags")? };
    // Ansible would read a file of that name, and then tell which of its lines match no host.
    if selection.limit.split([',', ':', ' ', '\t', '\n']).any(|part| part.starts_with('@')) {
        return Err(Refused::wrong_field("limit", "May not name a file."));
    }
    Ok(selection)
}

fn variables(extra_vars: &Value) -> Answer<Value> {
    let variables: Value = match extra_vars {
        Value::Null => Map::new().into(),
        Value::Text(text) if text.trim().is_empty() => Map::new().into(),
        Value::Text(text) => json::parse(text).ok().or_else(|| yaml::parse_data(text).ok()?.pop()).into(),
        given => given.clone(),
    };
    if variables.as_map().is_none() {
        return Err(Refused::wrong_field("extra_vars", "Must be a JSON object, or JSON or YAML text for one."));
    }
    Ok(variables)
}

fn is_check(job_type: &Value) -> Answer<bool> {
    if job_type.is_null() {
        return Ok(false);
    }
    match job_type.as_str() {
        Some("run") => Ok(false),
        Some("check") => Ok(true),
        _ => Err(Refused::wrong_field("job_type", "Must be run or check.")),
    }
}

fn ignored_fields(fields: &Map) -> Answer<Vec<String>> {
    let mut ignored = Vec::new();
    for (field, value) in fields {
        let field = field.to_string();
        if !value.truthy() || USED_FIELDS.contains(&&*field) {
            continue;
        }
        if REDIRECTING_FIELDS.contains(&&*field) {
            return Err(Refused::wrong_field(&field, "This field is not supported."));
        }
        ignored.push(field);
    }
    Ok(ignored)
}
