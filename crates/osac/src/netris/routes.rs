//! `uri` requests to Netris, understood: a plan shows the object that each one changes, and later reads see it.

use rackwright_ansible::modules::web::{KnownApi, KnownRoute};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Rehearsal;
use rackwright_clients::http::Request;
use rackwright_clients::netris::id_of;
use rackwright_clients::netris::nat::Rule;
use rackwright_core::value::{Map, MapExt, Value, map, merge_patch};

pub const API: KnownApi = KnownApi { is_login, route_of: |request| Some(Box::new(Route::of(request)?)) };

fn is_login(request: &Request, body: &Value) -> bool {
    request.url.trim_end_matches('/').ends_with("/api/auth") && body.get("auth_scheme_id").is_some()
}

const NAT_RULE: &str = "NAT rule";
const VNET: &str = "V-Net";

/// The path that is written, the kind, and the path that lists it.
const ROUTES: [(&str, &str, &str); 7] = [
    ("nat", NAT_RULE, "nat"),
    ("l4lb", "load balancer", "l4lb"),
    ("vnet", VNET, "vnet"),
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
        if !has_session(request) {
            return None;
        }
        let url = request.url.split('?').next()?.trim_end_matches('/');
        let (controller, rest) = url.split_once("/api/v2/")?;
        let (path, id) = split_off_id(rest);
        let (_, kind, list) = ROUTES.iter().find(|(written, _, listed)| path == *written || path == *listed)?;
        Some(Self { controller: controller.to_owned(), kind, list_url: format!("{controller}/api/v2/{list}"), id })
    }

    /// Planned objects have no id yet, so they are kept by name.
    fn key(&self, object: &Value) -> String {
        format!("{}#{}", self.list_url, object["name"])
    }

    /// A written object, as Netris would give it back.
    fn read_shape(&self, object: &Value) -> Value {
        if self.kind != NAT_RULE {
            return object.clone();
        }
        let mut patch = Map::new();
        for key in ["action", "state", "protocol"] {
            if object[key].as_str().is_some() {
                patch.set(key, map! { "value" => &object[key] });
            }
        }
        if let Some(address) = object["destinationAddress"].as_str()
            && Rule::read(object).action == "DNAT"
        {
            patch.set("destinationAddress", address.trim_end_matches("/32"));
        }
        merge_patch(object, &patch.into())
    }

    fn shown(&self, object: &Value) -> Value {
        if self.kind == NAT_RULE && !object.is_null() { Rule::read(object).summary() } else { object.clone() }
    }

    /// A list or one object, as it would be after the planned writes.
    fn as_planned(&self, rehearsal: &Rehearsal, data: &Value) -> Value {
        if data.as_list().is_none() {
            return self.one_as_planned(rehearsal, data);
        }
        rehearsal.overlay(data.listed(), |object| self.key(object), |key, object| key == self.key(object)).into()
    }

    fn one_as_planned(&self, rehearsal: &Rehearsal, object: &Value) -> Value {
        rehearsal.get(&self.key(object)).flatten().unwrap_or(object.clone())
    }

    /// The object that `request` writes to, read in the same session.
    fn read(&self, call: &ModuleCall<'_>, request: &Request, id: i64) -> Result<Option<Value>> {
        let url = if self.kind == VNET { format!("{}/{id}", self.list_url) } else { self.list_url.clone() };
        let read = Request {
            headers: request.headers.clone(),
            tls: request.tls.clone(),
            timeout: request.timeout,
            ..Request::get(&url)
        };
        let envelope = read.send(&call.gate)?.success()?.json()?;
        let data = match (envelope.get("data"), &call.rehearsal) {
            (None, _) => return Ok(None),
            (Some(data), Some(rehearsal)) => self.as_planned(rehearsal, data),
            (Some(data), None) => data.clone(),
        };
        Ok(data.listed().into_iter().find(|object| id_of(object) == Some(id)))
    }
}

fn has_session(request: &Request) -> bool {
    request.headers.iter().any(|(name, value)| name.eq_ignore_ascii_case("cookie") && value.contains("connect.sid="))
}

fn split_off_id(path: &str) -> (&str, Option<i64>) {
    if let Some((collection, last)) = path.rsplit_once('/')
        && let Ok(id) = last.parse()
    {
        return (collection, Some(id));
    }
    (path, None)
}

impl KnownRoute for Route {
    fn overlaid(&self, rehearsal: &Rehearsal, envelope: &Value) -> Value {
        let mut envelope = envelope.as_map().cloned().unwrap_or_default();
        if let Some(data) = envelope.get_mut("data") {
            *data = match self.id {
                Some(_) => self.one_as_planned(rehearsal, data),
                None => self.as_planned(rehearsal, data),
            };
        }
        envelope.into()
    }

    fn change(&self, call: &ModuleCall<'_>, request: &Request, body: &Value) -> Result<Option<Change>> {
        let before = match self.id {
            Some(id) => {
                let Some(found) = self.read(call, request, id)? else { return Ok(None) };
                found
            }
            None => Value::Null,
        };
        let after = if request.method == http::Method::DELETE { Value::Null } else { merge_patch(&before, body) };
        let named = if after.is_null() { &before } else { &after };
        if let Some(rehearsal) = &call.rehearsal {
            let id = match self.id {
                Some(id) => id.into(),
                None => Value::unknown(format!("the id of the {} {}", self.kind, named["name"])),
            };
            let planned =
                (!after.is_null()).then(|| merge_patch(&self.read_shape(&after), &map! { "id" => id }.into()));
            rehearsal.put(self.key(named), planned);
        }
        let name = named["name"].to_string();
        Ok(Change::between(self.kind, &name, &self.controller, self.shown(&before), self.shown(&after)))
    }

    fn acceptance(&self, later: &Value) -> Value {
        map! { "isSuccess" => true, "data" => later }.into()
    }
}
