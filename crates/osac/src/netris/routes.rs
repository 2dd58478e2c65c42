//! `uri` requests to Netris, understood: a plan shows the object that each one changes, and later reads see it.

use rackwright_ansible::modules::web::{KnownApi, KnownRoute};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Rehearsal;
use rackwright_clients::http::Request;
use rackwright_clients::netris::id_of;
use rackwright_clients::netris::nat::Rule;
use rackwright_core::value::{Map, Value, map, merge_patch};

pub const API: KnownApi = KnownApi { is_login, route_of: |request| Some(Box::new(Route::of(request)?)) };

fn is_login(request: &Request, body: &Value) -> bool {
    request.url.trim_end_matches('/').ends_with("/api/auth") && body.get("auth_scheme_id").is_some()
}

/// The path that is written, the kind, and the path that lists it.
const ROUTES: [(&str, &str, &str); 7] = [
    ("nat", "NAT rule", "nat"),
    ("l4lb", "load balancer", "l4lb"),
    ("vnet", "V-Net", "vnet"),
    ("vpc", "VPC", "vpc"),
    ("server-cluster", "server cluster", "server-cluster"),
    ("ipam/subnet", "IPAM subnet", "ipam/subnets"),
    ("ipam/allocation", "IPAM allocation", "ipam"),
];

struct Route {
    controller: String,
    kind: &'static str,
    list_url: String,
    id: Option<i64>,
}

impl Route {
    fn of(request: &Request) -> Option<Self> {
        let (controller, rest) = request.url.split('?').next()?.trim_end_matches('/').split_once("/api/v2/")?;
        let (path, id) =
            rest.rsplit_once('/').and_then(|(path, id)| Some((path, Some(id.parse().ok()?)))).unwrap_or((rest, None));
        let has_session = request
            .headers
            .iter()
            .any(|(name, value)| name.eq_ignore_ascii_case("cookie") && value.contains("connect.sid="));
        let (_, kind, list) =
            ROUTES.iter().find(|(written, _, listed)| has_session && [written, listed].contains(&&path))?;
        Some(Self { controller: controller.to_owned(), kind, list_url: format!("{controller}/api/v2/{list}"), id })
    }

    /// Planned objects have no id yet, so they are kept by name.
    fn key(&self, object: &Value) -> String {
        format!("{}#{}", self.list_url, object["name"])
    }

    fn read_shape(&self, object: &Value) -> Value {
        if self.kind != "NAT rule" {
            return object.clone();
        }
        let labelled = ["action", "state", "protocol"]
            .into_iter()
            .filter(|key| object[*key].as_str().is_some())
            .map(|key| (key.into(), map! { "value" => &object[key] }.into()));
        let bare = object["destinationAddress"]
            .as_str()
            .filter(|_| Rule::read(object).action == "DNAT")
            .map(|address| ("destinationAddress".into(), address.trim_end_matches("/32").into()));
        merge_patch(object, &labelled.chain(bare).collect::<Map>().into())
    }
}

impl KnownRoute for Route {
    fn overlaid(&self, rehearsal: &Rehearsal, envelope: &Value) -> Value {
        let data = match (&envelope["data"], self.id) {
            (list @ Value::List(_), None) => rehearsal
                .overlay(list.listed(), |object| self.key(object), |key, object| key == self.key(object))
                .into(),
            (one, _) => rehearsal.get(&self.key(one)).flatten().unwrap_or(one.clone()),
        };
        envelope
            .as_map()
            .into_iter()
            .flatten()
            .map(|(key, value)| (key.clone(), if key.as_str() == Some("data") { data.clone() } else { value.clone() }))
            .collect::<Map>()
            .into()
    }

    fn change(&self, call: &ModuleCall<'_>, request: &Request, body: &Value) -> Result<Option<Change>> {
        let before = match self.id {
            Some(id) => {
                let url = if self.kind == "V-Net" { format!("{}/{id}", self.list_url) } else { self.list_url.clone() };
                let read = Request {
                    headers: request.headers.clone(),
                    tls: request.tls.clone(),
                    timeout: request.timeout,
                    ..Request::get(&url)
                };
                let mut envelope = read.send(&call.gate)?.success()?.json()?;
                envelope = call.rehearsal.as_ref().map_or(envelope.clone(), |rehearsal| {
                    Self { id: None, controller: String::new(), list_url: self.list_url.clone(), ..*self }
                        .overlaid(rehearsal, &envelope)
                });
                let Some(found) = envelope["data"].listed().into_iter().find(|object| id_of(object) == Some(id)) else {
                    return Ok(None);
                };
                found
            }
            None => Value::Null,
        };
        let after = if request.method == http::Method::DELETE { Value::Null } else { merge_patch(&before, body) };
        let named = if after.is_null() { &before } else { &after };
        if let Some(rehearsal) = &call.rehearsal {
            let id = self
                .id
                .map_or_else(|| Value::unknown(format!("the id of the {} {}", self.kind, named["name"])), Value::from);
            rehearsal.put(
                self.key(named),
                (!after.is_null()).then(|| merge_patch(&self.read_shape(&after), &map! { "id" => id }.into())),
            );
        }
        let shown = |object: &Value| {
            if self.kind == "NAT rule" && !object.is_null() { Rule::read(object).summary() } else { object.clone() }
        };
        Ok(Change::between(self.kind, &named["name"].to_string(), &self.controller, shown(&before), shown(&after)))
    }

    fn acceptance(&self, later: &Value) -> Value {
        map! { "isSuccess" => true, "data" => later }.into()
    }
}
