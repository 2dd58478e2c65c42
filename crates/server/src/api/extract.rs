//! What a request names and carries. A path's `{id}` that names nothing is a 404.

use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::{FromRequestParts, Path};
use axum::http::StatusCode;
use axum::http::request::Parts;
use rackwright_core::value::{Map, json};

use super::answer::{Answer, Refused, blocking};
use crate::queue::Queue;
use crate::store::Job;
use crate::template::Template;
use crate::workflow::Workflow;

pub struct Id(pub i64);

pub struct NamedJob(pub Job);

/// By its id, or by its name.
pub struct NamedTemplate(pub Arc<Template>);

/// By its id, or by its name.
pub struct NamedWorkflow(pub Arc<Workflow>);

/// A job that is a workflow's run.
pub struct NamedRun(pub Job);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        let Path(id) = parts.extract().await.map_err(|_| Refused::not_found())?;
        Ok(Self(id))
    }
}

impl FromRequestParts<Arc<Queue>> for NamedJob {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, queue: &Arc<Queue>) -> Answer<Self> {
        let Id(id) = parts.extract().await?;
        let queue = queue.clone();
        let job = blocking(move || Ok(queue.store.job(id)?)).await?;
        job.map(Self).ok_or_else(Refused::not_found)
    }
}

impl FromRequestParts<Arc<Queue>> for NamedTemplate {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, queue: &Arc<Queue>) -> Answer<Self> {
        let Path(id_or_name): Path<String> = parts.extract().await.map_err(|_| Refused::not_found())?;
        let by_id = id_or_name.parse().ok().and_then(|id| queue.template(id));
        let template = by_id.or_else(|| queue.template_named(&id_or_name));
        template.cloned().map(Self).ok_or_else(Refused::not_found)
    }
}

impl FromRequestParts<Arc<Queue>> for NamedWorkflow {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, queue: &Arc<Queue>) -> Answer<Self> {
        let Path(id_or_name): Path<String> = parts.extract().await.map_err(|_| Refused::not_found())?;
        let is_named = |own: &&Arc<Workflow>| own.name == id_or_name || own.id.to_string() == id_or_name;
        queue.options.workflows.iter().find(is_named).cloned().map(Self).ok_or_else(Refused::not_found)
    }
}

impl FromRequestParts<Arc<Queue>> for NamedRun {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, queue: &Arc<Queue>) -> Answer<Self> {
        let NamedJob(job) = parts.extract_with_state(queue).await?;
        if job.is_workflow() { Ok(Self(job)) } else { Err(Refused::not_found()) }
    }
}

/// Unlike axum's `Json`, this takes an empty body and any content type, and its error never quotes the body.
pub fn json_object(body: &[u8]) -> Answer<Map> {
    let text = String::from_utf8_lossy(body);
    if text.trim().is_empty() {
        return Ok(Map::new());
    }
    let object = json::parse(&text).unwrap_or_default().as_map().cloned();
    object.ok_or_else(|| Refused::new(StatusCode::BAD_REQUEST, "JSON parse error: the body must be a JSON object."))
}
