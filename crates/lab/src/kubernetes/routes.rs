//! The API server's paths and methods.

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequest, Path, Query, Request, State};
use axum::http::HeaderMap;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get};
use futures::StreamExt;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::kinds;
use super::refusal::{Refusal, Result};
use super::selector::Selector;
use super::store::{Part, Scope, Store};
use crate::http::{self, Parameters, header, json_reply, or_else};
use crate::json::{self, ValueExt};

type Shared = Arc<Mutex<Store>>;

pub fn router(store: Shared, token: &str) -> Router {
    let on_collection = or_else(get(list).post(create), not_allowed);
    let on_object = or_else(get(read).put(replace).patch(patch).delete(delete), unsupported);
    let mut router =
        Router::new().route("/version", any(version)).route("/api", any(core_versions)).route("/apis", any(groups));
    for api in ["/api/{version}", "/apis/{group}/{version}"] {
        router = router.route(api, any(resources));
        for collection in ["{plural}", "namespaces/{namespace}/{plural}"] {
            router = router
                .route(&format!("{api}/{collection}"), on_collection.clone())
                .route(&format!("{api}/{collection}/{{name}}"), on_object.clone())
                .route(&format!("{api}/{collection}/{{name}}/{{*subresource}}"), on_object.clone());
        }
    }
    router
        .fallback(async || Refusal::not_found("the path"))
        .layer(from_fn_with_state(format!("Bearer {token}"), authenticate))
        .with_state(store)
}

async fn authenticate(State(expected): State<String>, request: Request, next: Next) -> Result<Response> {
    if header(request.headers(), "authorization") != expected {
        return Err(Refusal::new(401, "Unauthorized", "Unauthorized"));
    }
    Ok(next.run(request).await)
}

/// The parts of a path. Those that its route lacks are empty.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Target {
    group: Option<String>,
    version: String,
    namespace: Option<String>,
    plural: String,
    name: String,
    subresource: String,
}

impl Target {
    fn api_version(&self) -> String {
        match &self.group {
            Some(group) => format!("{group}/{}", self.version),
            None => self.version.clone(),
        }
    }
}

/// A request about a kind that the server has.
struct Call {
    target: Target,
    scope: Scope,
    query: Parameters,
    /// Without `application/`.
    media_type: String,
    body: Value,
    is_dry_run: bool,
}

impl FromRequest<Shared> for Call {
    type Rejection = Response;

    async fn from_request(request: Request, store: &Shared) -> std::result::Result<Self, Response> {
        let (Path(target), Query(query), headers, body) =
            <(Path<Target>, Query<Parameters>, HeaderMap, Bytes)>::from_request(request, store).await?;
        let scope = scope_of(&store.lock(), &target, &query).map_err(Refusal::into_response)?;
        let media_type = header(&headers, "content-type").trim_start_matches("application/").to_owned();
        let body = json::parse_or_null(&body);
        let is_dry_run = http::is_dry_run(&query, &body);
        Ok(Self { target, scope, query, media_type, body, is_dry_run })
    }
}

fn scope_of(store: &Store, target: &Target, query: &Parameters) -> Result<Scope> {
    let api_version = target.api_version();
    let kind = store.kinds.iter().find(|kind| kind.api_version == api_version && kind.plural() == target.plural);
    let parameter = |name: &str| query.get(name).map_or("", String::as_str);
    Ok(Scope {
        kind: kind.ok_or_else(|| Refusal::not_found(&target.plural))?.clone(),
        namespace: target.namespace.clone(),
        selector: Selector::parse(parameter("labelSelector"), parameter("fieldSelector")),
    })
}

impl Call {
    fn stored(&self, store: &Store) -> Result<Value> {
        store.get(&self.scope, &self.target.name)
    }

    /// Puts what `change` makes of the stored object in its place.
    fn update(&self, store: &Shared, change: impl FnOnce(&Value) -> Result<Value>) -> Result<Response> {
        let is_of_status = self.target.subresource.split('/').next() == Some("status");
        let part = if is_of_status { Part::Status } else { Part::AllButStatus };
        let mut store = store.lock();
        let stored = self.stored(&store)?;
        let wanted = change(&stored)?;
        Ok(json_reply(200, &store.update(&stored, &wanted, part, self.is_dry_run)?))
    }

    fn unsupported(&self) -> Refusal {
        Refusal::new(415, "UnsupportedMediaType", format!("the simulated server does not take {}", self.media_type))
    }
}

async fn version() -> Response {
    json_reply(200, &json!({"major": "1", "minor": "34", "gitVersion": "v1.34.0-lab"}))
}

async fn core_versions() -> Response {
    json_reply(200, &json!({"kind": "APIVersions", "versions": ["v1"]}))
}

async fn groups(State(store): State<Shared>) -> Response {
    json_reply(200, &kinds::group_list(&store.lock().kinds))
}

async fn resources(State(store): State<Shared>, Path(target): Path<Target>) -> Result<Response> {
    let api_version = target.api_version();
    let list = kinds::resource_list(&store.lock().kinds, &api_version);
    Ok(json_reply(200, &list.ok_or_else(|| Refusal::not_found(&api_version))?))
}

async fn list(State(store): State<Shared>, call: Call) -> Response {
    if !call.query.contains_key("watch") {
        return json_reply(200, &store.lock().list(&call.scope));
    }
    let after = call.query.get("resourceVersion").and_then(|version| version.parse().ok()).unwrap_or(0);
    let lines = store.lock().watch(call.scope, after);
    http::reply(200, "application/json", Body::from_stream(lines.map(Ok::<_, Infallible>)))
}

async fn create(State(store): State<Shared>, call: Call) -> Result<Response> {
    let created = store.lock().create(&call.scope, call.body, call.is_dry_run)?;
    Ok(json_reply(201, &created))
}

async fn not_allowed(_: Call) -> Refusal {
    Refusal::new(405, "MethodNotAllowed", "the server does not allow this method")
}

async fn read(State(store): State<Shared>, call: Call) -> Result<Response> {
    let stored = call.stored(&store.lock())?;
    Ok(json_reply(200, &stored))
}

async fn replace(State(store): State<Shared>, call: Call) -> Result<Response> {
    call.update(&store, |_| Ok(call.body.clone()))
}

async fn patch(State(store): State<Shared>, call: Call) -> Result<Response> {
    call.update(&store, |stored| match call.media_type.as_str() {
        "merge-patch+json" => Ok(stored.clone().merged(&call.body)),
        "strategic-merge-patch+json" if call.scope.kind.api_version == "v1" => Ok(stored.clone().merged(&call.body)),
        "json-patch+json" => after_json_patch(stored, &call.body),
        _ => Err(call.unsupported()),
    })
}

fn after_json_patch(object: &Value, operations: &Value) -> Result<Value> {
    let operations = json_patch::Patch::deserialize(operations).map_err(Refusal::invalid)?;
    let mut patched = object.clone();
    json_patch::patch(&mut patched, &operations).map_err(Refusal::invalid)?;
    Ok(patched)
}

async fn delete(State(store): State<Shared>, call: Call) -> Result<Response> {
    let mut store = store.lock();
    let stored = call.stored(&store)?;
    Ok(json_reply(200, &store.delete(stored, &call.body["preconditions"], call.is_dry_run)?))
}

async fn unsupported(State(store): State<Shared>, call: Call) -> Result<Response> {
    call.stored(&store.lock())?;
    Err(call.unsupported())
}
