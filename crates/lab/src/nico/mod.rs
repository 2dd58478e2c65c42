//! NICo's REST API and a token issuer: routes, paging and errors as the server's source has them.

mod store;

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Instant;

use axum::response::Response;
use base64::Engine;
use parking_lot::Mutex;
use rackwright_clients::nico::Kind;
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Value, map};
pub use store::Store;

use super::http::{self, Request, json_reply, typed_reply};
use super::site;
use super::tap::Tap;

/// The status, the message, and `data`.
type Refusal = (u16, String, Value);

struct Server {
    site: site::Nico,
    store: Arc<Mutex<Store>>,
    /// Each token, and when it expires.
    tokens: Mutex<HashMap<String, Instant>>,
}

/// Also gives its URL. The issuer is at `/token` there.
pub fn serve(site: &site::Nico, tap: &Tap) -> io::Result<(Arc<Mutex<Store>>, String)> {
    let store = Arc::new(Mutex::new(Store::new(site).map_err(io::Error::other)?));
    let server = Server { site: site.clone(), store: store.clone(), tokens: Mutex::default() };
    let url = http::serve("nico", tap, move |request| {
        server.route(request).unwrap_or_else(|(status, message, data)| {
            json_reply(status, map! { "source" => &server.site.path_prefix, "message" => message, "data" => data })
        })
    })?;
    Ok((store, url))
}

fn refusal(status: u16, message: impl Into<String>) -> Refusal {
    (status, message.into(), Value::Null)
}

impl Server {
    fn issue_token(&self, request: &Request) -> Response {
        let (site, form): (_, HashMap<_, _>) =
            (&self.site, url::form_urlencoded::parse(&request.raw_body).into_owned().collect());
        let basic =
            base64::engine::general_purpose::STANDARD.encode(format!("{}:{}", site.client_id, site.client_secret));
        let by_basic =
            request.header("authorization") == format!("Basic {basic}") && !site.behaviour.secret_in_form_only;
        let by_form =
            form.get("client_id") == Some(&site.client_id) && form.get("client_secret") == Some(&site.client_secret);
        if form.get("grant_type").is_none_or(|grant| grant != "client_credentials") || !(by_basic || by_form) {
            return json_reply(401, map! { "error" => "invalid_client" });
        }
        let (token, lifetime) =
            (format!("lab-token-{}", uuid::Uuid::new_v4().simple()), site.behaviour.token_seconds.unwrap_or(3600.0));
        self.tokens.lock().insert(token.clone(), Instant::now() + seconds(lifetime));
        json_reply(200, map! { "access_token" => token, "token_type" => "Bearer", "expires_in" => lifetime })
    }

    fn route(&self, request: &Request) -> Result<Response, Refusal> {
        let (segments, method) = (request.segments(), request.method.as_str());
        let rest = match &segments[..] {
            ["token"] if method == "POST" => return Ok(self.issue_token(request)),
            ["v2", "org", org, prefix, rest @ ..] if *prefix == self.site.path_prefix => {
                let expiry = request
                    .header("authorization")
                    .strip_prefix("Bearer ")
                    .and_then(|token| self.tokens.lock().get(token).copied());
                expiry
                    .filter(|expiry| Instant::now() < *expiry)
                    .ok_or_else(|| refusal(401, "Invalid authorization token in request"))?;
                (*org == self.site.org)
                    .then(|| rest.join("/"))
                    .ok_or_else(|| refusal(403, "User does not have access to this org"))?
            }
            _ => return Err(refusal(404, "Not Found")),
        };
        if self.site.behaviour.refuse_queries && !request.query.is_empty() {
            return Err(refusal(400, "Query parameters are not allowed"));
        }
        let block = &self.site.ip_block;
        if method == "GET" && rest.strip_prefix("ipblock/") == Some(&block.id) {
            let (prefix, length) = (block.prefix.addr().to_string(), u32::from(block.prefix.prefix_len()));
            return Ok(json_reply(200, map! { "id" => &block.id, "prefix" => prefix, "prefixLength" => length }));
        }
        // `instance/type` comes last, and must be tried before `instance`.
        let routed = Kind::ALL.into_iter().rev().find_map(|kind| {
            Some((
                kind,
                rest.strip_prefix(kind.route()).filter(|id| id.is_empty() || id.starts_with('/'))?.strip_prefix('/'),
            ))
        });
        let (kind, id) = routed.ok_or_else(|| refusal(404, "Not Found"))?;
        let mut store = self.store.lock();
        store.pass(0.0);
        match (method, id, kind) {
            ("GET", None, _) => page(&store, kind, &request.query),
            ("GET", Some(id), _) => Ok(json_reply(200, store.get(kind, id)?)),
            (_, _, Kind::InstanceType) => Err(refusal(403, "User does not have Provider Admin role with org")),
            ("POST", None, _) => Ok(json_reply(201, store.create(kind, &request.body)?)),
            ("DELETE", Some(id), Kind::Peering) => store.delete(kind, id).map(|()| typed_reply(204, "text/plain", "")),
            ("DELETE", Some(id), _) => {
                store.delete(kind, id).map(|()| typed_reply(202, "text/plain", "Deletion request was accepted"))
            }
            ("PATCH", Some(id), Kind::Vpc | Kind::Prefix | Kind::Instance) => {
                Ok(json_reply(200, store.update(kind, id, &request.body)?))
            }
            _ => Err(refusal(405, "Method Not Allowed")),
        }
    }
}

fn page(store: &Store, kind: Kind, query: &HashMap<String, String>) -> Result<Response, Refusal> {
    let number = |key: &str, default: usize, most: usize| {
        let given = query.get(key).map_or(Some(default), |given| given.parse().ok());
        given
            .filter(|given| (1..=most).contains(given))
            .ok_or_else(|| refusal(400, "Failed to validate pagination request data"))
    };
    let (page, size) = (number("pageNumber", 1, 1 << 30)?, number("pageSize", 20, 100)?);
    let filters: &[&str] = match kind {
        Kind::Vpc | Kind::InstanceType => &["siteId", "status"],
        Kind::Prefix => &["siteId", "vpcId", "status"],
        Kind::Peering => &["siteId"],
        Kind::Instance => &["siteId", "vpcId", "name", "status", "instanceTypeId", "machineId"],
    };
    query.get("vpcId").filter(|_| kind == Kind::Prefix).map(|id| store.get(Kind::Vpc, id)).transpose()?;
    let is_wanted = |object: &&Value| {
        filters.iter().all(|key| query.get(*key).is_none_or(|wanted| object[*key].as_str() == Some(wanted)))
            && query.get("query").is_none_or(|words| object["name"].to_string().contains(words))
    };
    let all: Vec<_> = store.all(kind).filter(is_wanted).collect();
    let paging =
        Value::from(map! { "pageNumber" => page, "pageSize" => size, "total" => all.len(), "orderBy" => Value::Null });
    let listed: Value = all.into_iter().skip((page - 1) * size).take(size).collect();
    Ok(http::with_header(json_reply(200, listed), "x-pagination", &paging.to_json().to_string()))
}
