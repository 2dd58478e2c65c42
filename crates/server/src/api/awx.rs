//! AWX's routes, as far as the OSAC operator and the `awx` command use them.

use std::sync::Arc;

use axum::http::StatusCode;
use axum::response::IntoResponse;
use rackwright_core::value::json::Json;
use rackwright_core::value::{Map, Value, json as json_text, yaml};
use serde_json::json;

use super::{Answer, Refused, Request, lists, not_found, ok, refused, shapes};
use crate::page;
use crate::queue::{Queue, Refusal};
use crate::store::{Event, Job, Query};
use crate::templates::Template;

pub fn route(queue: &Arc<Queue>, request: &Request) -> Answer {
    let (base, segments) = (request.base, request.path.split('/').skip(1).collect::<Vec<_>>());
    let template = |id: &str| {
        id.parse()
            .ok()
            .and_then(|id| queue.template(id))
            .or(queue.options.templates.iter().find(|own| own.name == id))
            .ok_or_else(not_found)
    };
    let job =
        |id: &str| -> Answer<Job> { queue.store.job(id.parse().map_err(|_| not_found())?)?.ok_or_else(not_found) };
    let jobs = |query: Query| lists::stored(&queue.store, request, query, |job: &Job| shapes::job(base, job));
    match (&*request.method, &segments[..]) {
        ("GET", []) => ok(["ping", "jobs", "job_templates", "workflow_job_templates"]
            .into_iter()
            .map(|name| (name, format!("{base}/{name}/")))
            .collect()),
        ("GET", ["ping"]) => ok(shapes::ping()),
        ("OPTIONS", _) => {
            Ok(([("allow", "GET, HEAD, OPTIONS")], axum::Json(shapes::options(&segments))).into_response())
        }
        ("GET", ["job_templates"]) => {
            lists::given(request, queue.options.templates.iter().map(|own| shapes::template(base, own)).collect())
        }
        ("GET", ["workflow_job_templates"]) => lists::given(request, Vec::new()),
        ("GET", ["job_templates", id]) => ok(shapes::template(base, template(id)?)),
        ("GET", ["job_templates", id, "launch"]) => template(id).and_then(|_| ok(shapes::launch_needs())),
        ("POST", ["job_templates", id, "launch"]) => launch(queue, template(id)?, request),
        ("GET", ["job_templates", id, "jobs"]) => jobs(Query::of("job_template", template(id)?.id)),
        ("GET", ["jobs"]) => jobs(Query::default()),
        ("GET", ["jobs", id]) => ok(shapes::job(base, &job(id)?)),
        ("GET", ["jobs", id, "cancel"]) => ok(json!({"can_cancel": !job(id)?.status.has_ended()})),
        ("POST", ["jobs", id, "cancel"]) if queue.cancel(job(id)?.id)? => Ok(StatusCode::ACCEPTED.into_response()),
        ("GET", ["jobs", id, "stdout"]) => stdout(&queue.store.stdout(job(id)?.id)?, request),
        ("GET", ["jobs", id, "job_events"]) => {
            let is_whole = request.parameter("no_truncate").is_some();
            lists::stored(&queue.store, request, Query::of("job", job(id)?.id), |event: &Event| {
                shapes::event(event, is_whole)
            })
        }
        ("GET", _) | (_, ["workflow_job_templates", _, ..]) => Err(not_found()),
        (method, _) => Err(refused(StatusCode::METHOD_NOT_ALLOWED, &format!("Method \"{method}\" not allowed."))),
    }
}

/// An error never quotes the body, which can hold a pull secret.
fn launch(queue: &Arc<Queue>, template: &Arc<Template>, request: &Request) -> Answer {
    let wrong = |field: &str, why: &str| Refused(StatusCode::BAD_REQUEST, json!({field: [why]}));
    let text = String::from_utf8_lossy(&request.body);
    let body = if text.trim().is_empty() { Some(Map::new().into()) } else { json_text::parse(&text).ok() };
    let body = body
        .filter(|body| body.as_map().is_some())
        .ok_or_else(|| refused(StatusCode::BAD_REQUEST, "JSON parse error: the body must be a JSON object."))?;
    let variables = match &body["extra_vars"] {
        empty if empty.is_null() || empty.as_str().is_some_and(|text| text.trim().is_empty()) => Map::new().into(),
        Value::Text(text) => json_text::parse(text).ok().or_else(|| yaml::parse_data(text).ok()?.pop()).into(),
        given => given.clone(),
    };
    variables.as_map().ok_or_else(|| wrong("extra_vars", "Must be a JSON object, or JSON or YAML text for one."))?;
    let is_check = match body.get("job_type").filter(|given| !given.is_null()).map(Value::to_string).as_deref() {
        None | Some("run") => false,
        Some("check") => true,
        Some(_) => return Err(wrong("job_type", "Must be run or check.")),
    };
    // AWX would pass over them. A job that ignored its limit or its tags would do more than was asked.
    let given = body.as_map().into_iter().flatten().filter(|(_, value)| value.truthy()).map(|(key, _)| key.to_string());
    let (narrowing, ignored): (Vec<_>, Vec<_>) = given
        .filter(|key| !["extra_vars", "job_type"].contains(&&**key))
        .partition(|key| ["limit", "job_tags", "skip_tags"].contains(&&**key));
    if let Some(field) = narrowing.first() {
        return Err(wrong(field, "This field is not supported."));
    }
    let id = queue.launch(template, &variables, is_check)?.map_err(|refusal| match refusal {
        Refusal::Full => refused(
            StatusCode::TOO_MANY_REQUESTS,
            &format!("The queue is full: {} jobs are waiting.", queue.options.most_waiting),
        ),
        Refusal::Draining => refused(StatusCode::SERVICE_UNAVAILABLE, "The server is draining."),
    })?;
    let mut job = shapes::job(request.base, &queue.store.job(id)?.ok_or_else(not_found)?);
    (job["job"], job["ignored_fields"]) = (id.into(), ignored.into_iter().map(|key| (key, Json::Null)).collect());
    Ok((StatusCode::CREATED, [("location", format!("{}/jobs/{id}/", request.base))], axum::Json(job)).into_response())
}

fn stdout(coloured: &str, request: &Request) -> Answer {
    let (format, lines) =
        (request.parameter("format").unwrap_or("txt"), coloured.split_inclusive('\n').collect::<Vec<_>>());
    let line = |name: &str, default: usize| {
        request.parameter(name).and_then(|number| number.parse().ok()).unwrap_or(default).min(lines.len())
    };
    let (start, end) = (line("start_line", 0), line("end_line", lines.len()));
    match format.trim_end_matches("_download") {
        "ansi" => Ok(coloured.to_owned().into_response()),
        "txt" => Ok(anstream::adapter::strip_str(coloured).to_string().into_response()),
        "html" => Ok(page::bare_log(coloured)),
        "json" => ok(
            json!({"range": {"start": start, "end": end, "absolute_end": lines.len()}, "content": lines.get(start..end).unwrap_or_default().concat()}),
        ),
        _ => Err(not_found()),
    }
}
