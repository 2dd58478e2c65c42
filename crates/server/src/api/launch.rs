//! Launching a template. An error never quotes the body, which can hold a pull secret.

use std::sync::Arc;

use axum::body::Bytes;
use axum::extract::{NestedPath, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::IntoResponse;
use rackwright_core::value::json::Json;
use rackwright_core::value::{Map, Value, json, yaml};

use super::answer::{Answer, Refused, blocking};
use super::extract::{NamedTemplate, json_object};
use super::{labels, shapes};
use crate::queue::{Launch, Queue, Refusal};

const USED_FIELDS: [&str; 3] = ["extra_vars", "job_type", "labels"];
/// AWX would pass over these. A job that ignored its limit or its tags would do more than was asked, and one without
/// its credentials would act on the server's own cluster.
const NARROWING_FIELDS: [&str; 4] = ["limit", "job_tags", "skip_tags", "credentials"];

pub async fn launch(
    State(queue): State<Arc<Queue>>,
    base: NestedPath,
    NamedTemplate(template): NamedTemplate,
    body: Bytes,
) -> Answer {
    blocking(move || {
        let fields = json_object(&body)?;
        let ignored_fields = ignored_fields(&fields)?;
        let body = Value::from(fields);
        let launch = Launch {
            variables: variables(&body["extra_vars"])?,
            is_check: is_check(&body["job_type"])?,
            labels: labels::of_launch(&body["labels"], &queue.store)?,
        };
        let id = match queue.launch(&template, &launch)? {
            Ok(id) => id,
            Err(Refusal::Draining) => return Err(Refused::draining()),
            Err(Refusal::Full) => {
                let detail = format!("The queue is full: {} jobs are waiting.", queue.options.most_waiting);
                return Err(Refused::new(StatusCode::TOO_MANY_REQUESTS, &detail));
            }
        };
        let job = queue.store.job(id)?.ok_or_else(Refused::not_found)?;
        let mut shown = shapes::job(base.as_str(), &job, &queue.store)?;
        shown["job"] = id.into();
        shown["ignored_fields"] = ignored_fields.into_iter().map(|field| (field, Json::Null)).collect();
        let location = format!("{}/jobs/{id}/", base.as_str());
        Ok((StatusCode::CREATED, [(LOCATION, location)], axum::Json(shown)).into_response())
    })
    .await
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
        if NARROWING_FIELDS.contains(&&*field) {
            return Err(Refused::wrong_field(&field, "This field is not supported."));
        }
        ignored.push(field);
    }
    Ok(ignored)
}
