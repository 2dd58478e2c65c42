//! The controller's paths and methods, and the envelope around each reply.

use std::future::{Ready, ready};
use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{FromRequest, Path, Query, Request, State};
use axum::http::{HeaderMap, Method, Uri};
use axum::response::Response;
use axum::routing::{MethodRouter, delete, get, post, put};
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};

use super::controller::Controller;
use super::refusal::{Answer, Refusal, Result, bad};
use crate::http::{Parameters, header, json_reply, or_else, with_header};
use crate::json;

type Shared = Arc<Mutex<Controller>>;

pub fn router(controller: Shared) -> Router {
    let unknown = act(|_, call| Err(call.unknown()));
    let mut router = Router::new();
    for (path, methods) in routes() {
        let methods = or_else(methods, unknown.clone());
        router = router.route(&format!("/api/v2{path}"), methods.clone()).route(path, methods);
    }
    router.route("/api/auth", post(log_in)).fallback(unknown).with_state(controller)
}

/// Each is served with and without `/api/v2` before it. Those that start with `/api` are of the API's first version.
fn routes() -> Vec<(&'static str, MethodRouter<Shared>)> {
    vec![
        ("/api/auth", get(act(|_, _| Ok(json!({}))))),
        ("/sites", get(act(|netris, _| Ok(netris.site_list())))),
        ("/vpc", get(act(|netris, _| Ok(netris.vpc_list()))).post(act(|netris, call| netris.create_vpc(&call.body)))),
        ("/vpc/{id}", delete(act(|netris, call| netris.delete_vpc(call.id()?)))),
        ("/ipam", get(act(|netris, call| Ok(netris.allocation_tree(call.vpc_filter()?))))),
        ("/ipam/subnets", get(act(|netris, call| Ok(netris.subnet_tree(call.vpc_filter()?, |_| true))))),
        ("/ipam/hosts/{id}", get(act(|netris, call| netris.hosts(call.id()?)))),
        ("/ipam/allocation", post(act(|netris, call| netris.store_allocation(None, &call.body)))),
        (
            "/ipam/allocation/{id}",
            put(act(|netris, call| netris.store_allocation(Some(call.id()?), &call.body)))
                .delete(act(|netris, call| netris.delete_allocation(call.id()?))),
        ),
        ("/ipam/subnet", post(act(|netris, call| netris.store_subnet(None, &call.body)))),
        (
            "/ipam/subnet/{id}",
            put(act(|netris, call| netris.store_subnet(Some(call.id()?), &call.body)))
                .delete(act(|netris, call| netris.delete_subnet(call.id()?))),
        ),
        (
            "/nat",
            get(act(|netris, _| Ok(netris.rule_list()))).post(act(|netris, call| netris.store_rule(None, &call.body))),
        ),
        (
            "/nat/{id}",
            get(act(|netris, call| netris.read_rule(call.id()?)))
                .put(act(|netris, call| netris.store_rule(Some(call.id()?), &call.body)))
                .delete(act(|netris, call| netris.delete_rule(call.id()?))),
        ),
        ("/hw", get(act(|netris, _| Ok(netris.servers().collect())))),
        // It lists only ports that are neither cabled nor bonded, and here every port is cabled.
        ("/hw/ports", get(act(|_, _| Ok(json!([]))))),
        ("/ports", get(act(|netris, call| Ok(netris.port_list(call.query.get("switchID")))))),
        (
            "/vnet",
            get(act(|netris, call| Ok(netris.vnet_list(call.vpc_filter()?))))
                .post(act(|netris, call| netris.store_vnet(None, &call.body))),
        ),
        (
            "/vnet/{id}",
            get(act(|netris, call| netris.read_vnet(call.id()?)))
                .put(act(|netris, call| netris.store_vnet(Some(call.id()?), &call.body)))
                .delete(act(|netris, call| netris.delete_vnet(call.id()?))),
        ),
        ("/server-cluster-template", get(act(|netris, _| Ok(json!(netris.site.cluster_templates))))),
        ("/server-cluster-template/{id}", get(act(|netris, call| netris.template(call.id()?).cloned()))),
        (
            "/server-cluster",
            get(act(|netris, _| Ok(netris.advance_clusters().cluster_list())))
                .post(act(|netris, call| netris.create_cluster(&call.body))),
        ),
        (
            "/server-cluster/{id}",
            get(act(|netris, call| netris.advance_clusters().read_cluster(call.id()?)))
                .put(act(|netris, call| netris.update_cluster(call.id()?, &call.body)))
                .delete(act(|netris, call| netris.delete_cluster(call.id()?))),
        ),
        (
            "/api/acl",
            get(act(|netris, call| Ok(netris.acl_list(call.vpc_filter()?))))
                .post(act(|netris, call| netris.store_acl(None, &call.body)))
                .put(act(|netris, call| netris.update_acl(&call.body)))
                .delete(act(|netris, call| netris.delete_acls(&call.body))),
        ),
        ("/l4lb", get(act(|netris, _| Ok(netris.load_balancer_list())))),
        ("/l4lb/{id}", delete(act(|netris, call| netris.delete_load_balancer(call.id()?)))),
    ]
}

/// A handler that does `action` for a caller who has a session.
fn act(action: fn(&mut Controller, &Call) -> Answer) -> impl Fn(State<Shared>, Call) -> Ready<Response> + Clone {
    move |State(controller), call| {
        let mut controller = controller.lock();
        let answer = admit(&mut controller, &call).and_then(|()| action(&mut controller, &call));
        ready(in_envelope(&controller, answer))
    }
}

fn admit(controller: &mut Controller, call: &Call) -> Result<()> {
    controller.use_session(header(&call.headers, "cookie"))?;
    // A bad filter is refused also where it has no meaning.
    call.vpc_filter()?;
    Ok(())
}

async fn log_in(State(controller): State<Shared>, body: Bytes) -> Response {
    let mut controller = controller.lock();
    match controller.log_in(&json::parse_or_null(&body)) {
        Ok(cookie) => with_header(in_envelope(&controller, Ok(json!({}))), "set-cookie", &cookie),
        Err(refusal) => in_envelope(&controller, Err(refusal)),
    }
}

fn in_envelope(controller: &Controller, answer: Answer) -> Response {
    let status = answer.as_ref().map_or_else(|refusal| refusal.status, |_| 200);
    let mut envelope = json!({
        "isSuccess": answer.is_ok(),
        "message": "",
        "errors": null,
        "data": null,
        "meta": {"apiVersion": "v2", "statusCode": status},
    });
    match answer {
        Ok(data) => envelope["data"] = data,
        Err(Refusal { message, .. }) => {
            envelope["errors"] = json!({"name": "Error", "error": message});
            envelope["message"] = message.into();
        }
    }
    let is_disguised = controller.site.behaviour.failures_inside_200 && status != 401;
    json_reply(if is_disguised { 200 } else { status }, &envelope)
}

/// A request. A bad id or filter is refused only later, since a missing session is to be refused first.
struct Call {
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    id: Option<String>,
    query: Parameters,
    body: Value,
}

impl FromRequest<Shared> for Call {
    type Rejection = Response;

    async fn from_request(request: Request, state: &Shared) -> std::result::Result<Self, Response> {
        type Parts = (Method, Uri, HeaderMap, Option<Path<String>>, Query<Parameters>, Bytes);
        let (method, uri, headers, id, Query(query), body) = Parts::from_request(request, state).await?;
        Ok(Self { method, uri, headers, id: id.map(|Path(id)| id), query, body: json::parse_or_null(&body) })
    }
}

impl Call {
    fn id(&self) -> Result<i64> {
        self.id.as_ref().and_then(|id| id.parse().ok()).ok_or_else(|| bad("Invalid ID"))
    }

    fn vpc_filter(&self) -> Result<Option<i64>> {
        self.query.get("filterByVpc").map(|id| id.parse().map_err(|_| bad("Invalid VPC ID"))).transpose()
    }

    fn unknown(&self) -> Refusal {
        let path = percent_decode_str(self.uri.path()).decode_utf8_lossy();
        Refusal::new(404, format!("Cannot {} {path}", self.method))
    }
}
