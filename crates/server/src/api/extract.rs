//! Extractors for what a path's `{id}` names. Whatever it does not name is a 404.

use std::sync::Arc;

use axum::RequestPartsExt;
use axum::extract::{FromRequestParts, Path};
use axum::http::request::Parts;

use super::answer::{Answer, Refused, blocking};
use crate::queue::Queue;
use crate::store::Job;
use crate::template::Template;

pub struct NamedJob(pub Job);

/// By its id, or by its name.
pub struct NamedTemplate(pub Arc<Template>);

impl FromRequestParts<Arc<Queue>> for NamedJob {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, queue: &Arc<Queue>) -> Answer<Self> {
        let Path(id): Path<i64> = parts.extract().await.map_err(|_| Refused::not_found())?;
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
