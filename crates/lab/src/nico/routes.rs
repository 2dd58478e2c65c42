//! NICo's paths and methods, and who may use them.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{Path, Query, Request, State};
use axum::http::HeaderMap;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{any, get, post};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;

use super::issuer::Issuer;
use super::kind::Kind;
use super::paging;
use super::refusal::{Refusal, Result, require};
use super::store::Store;
use crate::http::{Parameters, header, json_reply, or_else, text_reply};
use crate::{json, site};

const API: &str = "/v2/org/{org}/{prefix}";

struct Server {
    site: site::Nico,
    store: Arc<Mutex<Store>>,
    issuer: Issuer,
}

/// The state of one kind's routes.
#[derive(Clone)]
struct Collection {
    server: Arc<Server>,
    kind: Kind,
}

#[derive(Deserialize)]
struct ApiPath {
    org: String,
    prefix: String,
}

#[derive(Deserialize)]
struct ObjectPath {
    id: String,
}

pub fn router(site: &site::Nico, store: Arc<Mutex<Store>>) -> Router {
    let server = Arc::new(Server { site: site.clone(), store, issuer: Issuer::default() });
    // An unknown path of the API has a route too, so that it asks for a token first.
    let mut api = Router::new()
        .route(API, any(not_found))
        .route(&format!("{API}/{{*unknown}}"), any(not_found))
        .route(&format!("{API}/ipblock/{{id}}"), or_else(get(ip_block), not_found));
    for kind in Kind::ALL {
        api = api.merge(routes_of(kind).with_state(Collection { server: server.clone(), kind }));
    }
    api.route_layer(from_fn_with_state(server.clone(), guard))
        .route("/token", post(token).fallback(not_found))
        .fallback(not_found)
        .with_state(server)
}

fn routes_of(kind: Kind) -> Router<Collection> {
    let on_collection = match kind {
        Kind::InstanceType => get(list),
        _ => get(list).post(create),
    };
    let on_object = match kind {
        Kind::InstanceType => get(read),
        Kind::Peering => get(read).delete(delete),
        Kind::Vpc | Kind::Prefix | Kind::Instance => get(read).delete(delete).patch(update),
    };
    let path = format!("{API}/{}", kind.route());
    Router::new()
        .route(&path, or_else(on_collection, not_allowed))
        .route(&format!("{path}/{{*id}}"), or_else(on_object, not_allowed))
}

impl Server {
    fn refuse(&self, Refusal { status, message, data }: Refusal) -> Response {
        json_reply(status, &json!({"source": self.site.path_prefix, "message": message, "data": data}))
    }

    fn admit(&self, path: &ApiPath, query: &Parameters, headers: &HeaderMap) -> Result<()> {
        if path.prefix != self.site.path_prefix {
            return Err(Refusal::not_found());
        }
        if !self.issuer.accepts(header(headers, "authorization")) {
            return Err(Refusal::new(401, "Invalid authorization token in request"));
        }
        if path.org != self.site.org {
            return Err(Refusal::new(403, "User does not have access to this org"));
        }
        require(query.is_empty() || !self.site.behaviour.refuse_queries, "Query parameters are not allowed")
    }
}

impl Collection {
    /// Has the store catch up with the clock first.
    fn answer(&self, action: impl FnOnce(&mut Store, Kind) -> Result<Response>) -> Response {
        let mut store = self.server.store.lock();
        store.advance(0.0);
        action(&mut store, self.kind).unwrap_or_else(|refusal| self.server.refuse(refusal))
    }
}

async fn guard(
    State(server): State<Arc<Server>>,
    Path(path): Path<ApiPath>,
    Query(query): Query<Parameters>,
    request: Request,
    next: Next,
) -> Response {
    match server.admit(&path, &query, request.headers()) {
        Ok(()) => next.run(request).await,
        Err(refusal) => server.refuse(refusal),
    }
}

async fn token(State(server): State<Arc<Server>>, headers: HeaderMap, form: Bytes) -> Response {
    match server.issuer.issue(&server.site, header(&headers, "authorization"), &form) {
        Some(grant) => json_reply(200, &grant),
        None => json_reply(401, &json!({"error": "invalid_client"})),
    }
}

async fn not_found(State(server): State<Arc<Server>>) -> Response {
    server.refuse(Refusal::not_found())
}

async fn ip_block(State(server): State<Arc<Server>>, Path(path): Path<ObjectPath>) -> Response {
    let site::IpBlock { id, prefix } = &server.site.ip_block;
    if path.id != *id {
        return server.refuse(Refusal::not_found());
    }
    json_reply(200, &json!({"id": id, "prefix": prefix.addr().to_string(), "prefixLength": prefix.prefix_len()}))
}

async fn list(State(collection): State<Collection>, Query(query): Query<Parameters>) -> Response {
    collection.answer(|store, kind| paging::page(store, kind, &query))
}

async fn create(State(collection): State<Collection>, body: Bytes) -> Response {
    let body = json::parse_or_null(&body);
    collection.answer(|store, kind| Ok(json_reply(201, &store.create(kind, &body)?)))
}

async fn read(State(collection): State<Collection>, Path(path): Path<ObjectPath>) -> Response {
    collection.answer(|store, kind| Ok(json_reply(200, store.get(kind, &path.id)?)))
}

async fn update(State(collection): State<Collection>, Path(path): Path<ObjectPath>, body: Bytes) -> Response {
    let body = json::parse_or_null(&body);
    collection.answer(|store, kind| Ok(json_reply(200, &store.update(kind, &path.id, &body)?)))
}

async fn delete(State(collection): State<Collection>, Path(path): Path<ObjectPath>) -> Response {
    collection.answer(|store, kind| {
        store.delete(kind, &path.id)?;
        Ok(match kind {
            Kind::Peering => text_reply(204, ""),
            _ => text_reply(202, "Deletion request was accepted"),
        })
    })
}

async fn not_allowed(State(collection): State<Collection>) -> Response {
    collection.answer(|_, kind| match kind {
        Kind::InstanceType => Err(Refusal::new(403, "User does not have Provider Admin role with org")),
        _ => Err(Refusal::new(405, "Method Not Allowed")),
    })
}
