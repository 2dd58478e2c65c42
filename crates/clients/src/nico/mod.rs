//! A client for NVIDIA's NICo.

mod token;

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rackwright_core::Environment;
use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Value, json, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;
use token::Tokens;

use super::http::{Reply, Request};
use super::{Error, Fault, Gate, Permit, Rehearsal, Result};
use crate::cache;

/// The server gives a site 50 seconds to answer a write.
const TIMEOUT: Duration = Duration::from_secs(65);
const LARGEST_PAGE: usize = 100;
const DEFAULT_PAGE: usize = 20;
const MOST_RENEWALS: usize = 3;
const MOST_RELISTINGS: usize = 8;
const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

/// Where the API is, and either a token or how to get one.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Api {
    pub url: String,
    pub org: String,
    /// `nico`, `carbide` or `forge`.
    pub path_prefix: String,
    pub token: Option<Secret>,
    pub token_url: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub scope: String,
}

impl Api {
    pub fn from_environment(environment: &Environment) -> Self {
        let setting = |name: &str| environment.first(&[&format!("NVIDIA_BMM_{name}")]);
        let [url, org, token_url, client_id, scope] =
            ["API_URL", "ORG", "SSA_TOKEN_URL", "CLIENT_ID", "DEFAULT_OAUTH_SCOPE"]
                .map(|name| setting(name).unwrap_or_default());
        let path_prefix = setting("DEFAULT_API_PATH_PREFIX").unwrap_or("forge".into());
        Self {
            url,
            org,
            path_prefix,
            token: None,
            token_url,
            client_id,
            client_secret: setting("CLIENT_SECRET").map(Secret::from),
            scope,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Vpc,
    Prefix,
    Peering,
    Instance,
    InstanceType,
}

impl Kind {
    pub const ALL: [Self; 5] = [Self::Vpc, Self::Prefix, Self::Peering, Self::Instance, Self::InstanceType];

    pub fn route(self) -> &'static str {
        ["vpc", "vpc-prefix", "vpc-peering", "instance", "instance/type"][self as usize]
    }

    pub fn label(self) -> &'static str {
        ["VPC", "VPC prefix", "VPC peering", "instance", "instance type"][self as usize]
    }
}

/// What became of a create.
pub enum Created {
    New,
    /// The name is taken, by the object with this id.
    Duplicate(String),
}

pub struct Nico {
    api: Api,
    base: String,
    tokens: Arc<Tokens>,
    gate: Gate,
    rehearsal: Option<Rehearsal>,
}

impl Nico {
    pub fn connect(api: &Api, gate: &Gate, rehearsal: Option<Rehearsal>) -> Result<Self> {
        let mut api = api.clone();
        for text in
            [&mut api.url, &mut api.org, &mut api.path_prefix, &mut api.token_url, &mut api.client_id, &mut api.scope]
        {
            *text = text.trim().to_owned();
        }
        api.token.take_if(|token| token.expose().is_empty());
        let is_private = |url: url::Url| url.scheme() == "https" || super::http::is_loopback(&url);
        let needs_login = api.token.is_none();
        let problems = [
            (
                !url::Url::parse(&api.url).is_ok_and(|url| url.scheme().starts_with("http")),
                "API_URL",
                "an http or https URL",
            ),
            (api.org.is_empty(), "ORG", "the organisation's name"),
            (
                !["nico", "carbide", "forge"].contains(&&*api.path_prefix),
                "DEFAULT_API_PATH_PREFIX",
                "nico, carbide or forge",
            ),
            (needs_login && !url::Url::parse(&api.token_url).is_ok_and(is_private), "SSA_TOKEN_URL", "an https URL"),
            (needs_login && api.client_id.is_empty(), "CLIENT_ID", "the client's id"),
            (
                needs_login && api.client_secret.as_ref().is_none_or(|secret| secret.expose().is_empty()),
                "CLIENT_SECRET",
                "the client's secret",
            ),
        ];
        if let Some((_, name, meaning)) = problems.iter().find(|(is_wrong, ..)| *is_wrong) {
            return Err(Error::permanent(format!("set NVIDIA_BMM_{name} to {meaning}")));
        }
        let base = format!(
            "{}/v2/org/{}/{}",
            api.url.trim_end_matches('/'),
            utf8_percent_encode(&api.org, IN_SEGMENT),
            api.path_prefix
        );
        let tokens =
            cache::client(&format!("{} {} {}", api.token_url, api.client_id, api.scope), || Ok(Tokens::default()))?;
        Ok(Self { api, base, tokens, gate: gate.clone(), rehearsal })
    }

    pub fn url(&self) -> &str {
        &self.base
    }

    /// The whole list, or an error. A filter on a field that objects have is also applied here, as a proxy may not
    /// pass it on.
    pub fn list(&self, kind: Kind, filters: &[(&str, Value)]) -> Result<Vec<Value>> {
        // Nothing that exists can belong to what is only planned.
        let is_of_planned = filters.iter().any(|(_, wanted)| wanted.waits_on().is_some());
        let mut objects = if is_of_planned { Vec::new() } else { self.list_real(kind, filters)? };
        if let Some(rehearsal) = &self.rehearsal {
            objects = rehearsal.overlay(
                objects,
                |object| self.key(kind, &object["id"]),
                |key, object| key == self.key(kind, &object["id"]),
            );
        }
        objects.retain(|object| filters.iter().all(|(key, wanted)| object.get(key).is_none_or(|own| own == wanted)));
        Ok(objects)
    }

    /// Pages go by offset, so a list that changed between two of them may have skipped an object, and is read again.
    fn list_real(&self, kind: Kind, filters: &[(&str, Value)]) -> Result<Vec<Value>> {
        'again: for _ in 0..MOST_RELISTINGS {
            let (mut objects, mut first_total) = (IndexMap::new(), None);
            for number in 1_usize.. {
                let paging = [("pageNumber", number.into()), ("pageSize", LARGEST_PAGE.into())];
                let pairs = filters.iter().chain(&paging).map(|(key, value)| {
                    (*key, value.as_str().map_or_else(|| value.to_json().to_string(), str::to_owned))
                });
                let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
                let reply = self.send(Method::GET, &format!("{}?{query}", kind.route()), None)?;
                if reply.status == 400 && self.api.path_prefix == "forge" {
                    return self.list_unpaged(kind, filters);
                }
                let (page, total) = self.page_of(reply)?;
                let (size, known) = (page.len(), objects.len());
                objects.extend(page.into_iter().map(|object| (object["id"].clone(), object)));
                if *first_total.get_or_insert(total) != total || objects.len() != known + size {
                    continue 'again;
                }
                match total {
                    Some(total) if objects.len() < total && size == 0 => continue 'again,
                    Some(total) if objects.len() < total => {}
                    None if [DEFAULT_PAGE, LARGEST_PAGE].contains(&size) => {}
                    _ => return Ok(objects.into_values().collect()),
                }
            }
        }
        Err(Error::permanent(format!("GET {}/{}: the pages never added up to one whole list", self.base, kind.route())))
    }

    /// For a `forge` proxy that refuses every query.
    fn list_unpaged(&self, kind: Kind, filters: &[(&str, Value)]) -> Result<Vec<Value>> {
        let (objects, total) = self.page_of(self.send(Method::GET, kind.route(), None)?)?;
        let refusal = |why: String| {
            Err(Error::permanent(format!("GET {}/{}: the server refuses queries, {why}", self.base, kind.route())))
        };
        match filters.iter().find(|(key, _)| objects.first().is_some_and(|object| object.get(key).is_none())) {
            _ if total.map_or(objects.len() == DEFAULT_PAGE, |total| total > objects.len()) => {
                refusal(format!("and gave only the first {}", objects.len()))
            }
            Some((key, _)) => refusal(format!("so `{key}` cannot be applied")),
            None => Ok(objects),
        }
    }

    fn page_of(&self, reply: Reply) -> Result<(Vec<Value>, Option<usize>)> {
        if reply.status == 404 {
            let hint = "Check NVIDIA_BMM_API_URL, NVIDIA_BMM_ORG and NVIDIA_BMM_DEFAULT_API_PATH_PREFIX, and the ids in the query";
            return Err(Error::permanent(reply.error().with_hint(hint)));
        }
        let reply = reply.success()?;
        let paging = reply.headers.get("x-pagination").and_then(|header| json::parse(header.to_str().ok()?).ok());
        let page = reply
            .json()?
            .as_list()
            .map(<[Value]>::to_vec)
            .ok_or_else(|| Error::permanent(format!("{}: the reply is not a list", reply.label)))?;
        Ok((page, paging.and_then(|paging| paging["total"].as_int()?.try_into().ok())))
    }

    pub fn get(&self, kind: Kind, id: &Value) -> Result<Option<Value>> {
        if let Some(planned) = self.rehearsal.as_ref().and_then(|rehearsal| rehearsal.get(&self.key(kind, id))) {
            return Ok(planned);
        }
        match self.send(Method::GET, &path_of(kind, id)?, None)? {
            // A wrong path prefix gives 404 too, and only a list tells the two apart.
            reply if reply.status == 404 => {
                cache::client(&self.base, || self.page_of(self.send(Method::GET, Kind::Vpc.route(), None)?).map(drop))
                    .map(|_| None)
            }
            reply => reply.success()?.json().map(Some),
        }
    }

    pub fn create(&self, _: &Permit, kind: Kind, name: &str, body: &Value) -> Result<Created> {
        if let Some(rehearsal) = &self.rehearsal {
            let id = Value::unknown(format!("the id of the {} {name}", kind.label()));
            rehearsal
                .put(self.key(kind, &id), Some(merge_patch(body, &map! { "id" => id, "status" => "Ready" }.into())));
            return Ok(Created::New);
        }
        let reply = self.send(Method::POST, kind.route(), Some(body))?;
        match reply
            .json()
            .ok()
            .filter(|_| reply.status == 409)
            .and_then(|refusal| refusal["data"]["id"].as_str().map(str::to_owned))
        {
            Some(id) => Ok(Created::Duplicate(id)),
            None => reply.success().map(|_| Created::New),
        }
    }

    pub fn update(&self, _: &Permit, kind: Kind, object: &Value, changes: &Value) -> Result<()> {
        let Some(rehearsal) = &self.rehearsal else {
            let reply = self.send(Method::PATCH, &path_of(kind, &object["id"])?, Some(changes))?;
            // Here a 409 is no race: the name is taken, or the object is missing on its site.
            return if reply.status == 409 { Err(Error::permanent(reply.error())) } else { reply.success().map(drop) };
        };
        rehearsal.put(self.key(kind, &object["id"]), Some(merge_patch(object, changes)));
        Ok(())
    }

    /// The reply is a 202 in plain text, or a 204, so only its status counts.
    pub fn delete(&self, _: &Permit, kind: Kind, id: &Value, body: Option<&Value>) -> Result<()> {
        let Some(rehearsal) = &self.rehearsal else {
            return self.send(Method::DELETE, &path_of(kind, id)?, body)?.success().map(drop);
        };
        rehearsal.put(self.key(kind, id), None);
        Ok(())
    }

    fn key(&self, kind: Kind, id: &Value) -> String {
        format!("{}/{}#{}", self.base, kind.route(), id.waits_on().map_or_else(|| id.to_string(), str::to_owned))
    }

    /// Null where this token or path prefix cannot see IP blocks, which making a prefix does not need.
    pub fn ip_block(&self, id: &str) -> Result<Value> {
        let reply = self.send(Method::GET, &format!("ipblock/{}", utf8_percent_encode(id, IN_SEGMENT)), None)?;
        if reply.status.is_client_error() { Ok(Value::Null) } else { reply.success()?.json() }
    }

    fn send(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Reply> {
        let send_with = |token: &Secret| {
            let mut request = Request {
                timeout: TIMEOUT,
                follow_redirects: false,
                ..Request::new(method.clone(), &format!("{}/{path}", self.base))
            }
            .with_json(body);
            request.headers.push(("Authorization".into(), format!("Bearer {}", token.expose())));
            request.send(&self.gate)
        };
        let mut token = self.api.token.clone().map_or_else(|| self.tokens.current(&self.api, &self.gate, None), Ok)?;
        let mut reply = send_with(&token)?;
        for _ in 0..MOST_RENEWALS {
            if reply.status == 401 && self.api.token.is_none() {
                token = self.tokens.current(&self.api, &self.gate, Some(&token))?;
                reply = send_with(&token)?;
            }
        }
        if reply.status == 401 {
            return Err(Error {
                fault: Fault::Permanent,
                ..reply.error().with_hint("NICo refuses the token: check its issuer and NVIDIA_BMM_ORG")
            });
        }
        Ok(reply)
    }
}

fn path_of(kind: Kind, id: &Value) -> Result<String> {
    let id = id
        .as_str()
        .map(str::trim)
        .filter(|id| !id.is_empty())
        .ok_or_else(|| Error::permanent(format!("{id:?} is not the id of a {}", kind.label())))?;
    Ok(format!("{}/{}", kind.route(), utf8_percent_encode(id, IN_SEGMENT)))
}

pub fn is_leaving(object: &Value) -> bool {
    matches!(object["status"].as_str(), Some("Deleting" | "Terminating" | "Terminated"))
}

/// An object's status, with the last thing that its site said.
pub fn status_of(object: &Value) -> String {
    let history = object["statusHistory"].listed();
    let said =
        history.iter().filter(|entry| entry["status"] == object["status"]).find_map(|entry| entry["message"].as_str());
    format!("{}{}", object["status"], said.map(|said| format!(" ({said})")).unwrap_or_default())
}
