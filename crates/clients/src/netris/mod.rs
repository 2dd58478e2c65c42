//! A client for the Netris controller.

pub mod ipam;
pub mod nat;
pub mod vnet;

use std::collections::HashMap;
use std::sync::Arc;

use http::Method;
use parking_lot::Mutex;
use rackwright_core::runtime;
use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Value, coerce, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::http::{Reply, Request};
use super::{Access, Error, Fault, Gate, MOST_REQUESTS_AT_ONCE, Permit, Rehearsal, Result};
use crate::cache;

pub const L4LB: &str = "/api/v2/l4lb";
pub const SERVER_CLUSTERS: &str = "/api/v2/server-cluster";
pub const CLUSTER_TEMPLATES: &str = "/api/v2/server-cluster-template";
pub const ACLS: &str = "/api/acl";
const SITES: &str = "/api/v2/sites";
const MOST_LOGINS: usize = 3;
const MOST_REDIRECTS: usize = 10;

/// Where the controller is, and how to log in.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Controller {
    pub url: String,
    pub username: String,
    pub password: Secret,
    pub site_id: i64,
    /// Needed to make VPCs, subnets and server clusters.
    #[serde(default)]
    pub tenant_id: i64,
    /// Seconds for each request. Default 30.
    pub timeout: Option<f64>,
    pub validate_certs: Option<bool>,
}

impl Controller {
    pub fn from_environment(environment: &rackwright_core::Environment) -> Self {
        let setting = |name| environment.first(&[&format!("NETRIS_{name}")]).unwrap_or_default();
        let [url, username, password, site] = ["CONTROLLER_URL", "USERNAME", "PASSWORD", "SITE_ID"].map(setting);
        Self {
            url,
            username,
            password: password.into(),
            site_id: site.parse().unwrap_or_default(),
            tenant_id: setting("TENANT_ID").parse().unwrap_or_default(),
            timeout: None,
            validate_certs: None,
        }
    }
}

#[derive(Clone)]
pub struct Netris {
    controller: Controller,
    session: Arc<Session>,
    gate: Gate,
    rehearsal: Option<Rehearsal>,
    reuses_reads: bool,
}

#[derive(Default)]
struct Session {
    cookies: Mutex<Option<Secret>>,
    /// Held during the first login, so that requests side by side share one.
    entering: Mutex<()>,
    /// Replies to reads, with the gate's epoch at the time.
    reads: Mutex<HashMap<String, (u64, Value)>>,
    members: Mutex<vnet::Members>,
}

/// The controller converts freely between numbers and text, and gives a reference as an object.
pub fn id_of(value: &Value) -> Option<i64> {
    coerce::to_int(value.get("id").unwrap_or(value)).and_then(|id| id.try_into().ok())
}

/// In a dry run, an object that is only planned has a negative id, which no real one has.
pub fn shown_id(id: i64) -> Value {
    if id < 0 { Value::unknown("an id that Netris picks") } else { id.into() }
}

/// A server error may come inside a 200. Such a reply is short, so a long one is not parsed twice.
fn with_inner_status(reply: Reply) -> Reply {
    let failure = (reply.status == 200 && reply.body.len() < 4096)
        .then(|| reply.json().ok())
        .flatten()
        .filter(|envelope| envelope["isSuccess"].to_bool() == Some(false));
    let inner = failure.and_then(|envelope| {
        http::StatusCode::from_u16(coerce::to_int(&envelope["meta"]["statusCode"])?.try_into().ok()?).ok()
    });
    Reply { status: inner.filter(|inner| !inner.is_success()).unwrap_or(reply.status), ..reply }
}

/// The controller sometimes answers a plain read of a V-Net with 304 and no body. The next try gets the V-Net.
fn unless_not_modified(reply: Reply) -> Result<Reply> {
    if reply.status == 304 { Err(Error { fault: Fault::ReplyLost, message: reply.summary() }) } else { Ok(reply) }
}

impl Netris {
    pub fn connect(controller: &Controller, gate: &Gate, rehearsal: Option<Rehearsal>) -> Result<Self> {
        let mut controller = controller.clone();
        controller.url = controller.url.trim().trim_end_matches('/').to_owned();
        let problems = [
            (
                !url::Url::parse(&controller.url).is_ok_and(|url| url.scheme().starts_with("http")),
                "CONTROLLER_URL",
                "an http or https URL",
            ),
            (controller.username.is_empty(), "USERNAME", "the user's name"),
            (controller.password.expose().is_empty(), "PASSWORD", "the user's password"),
            (controller.site_id < 1, "SITE_ID", "the site's id"),
        ];
        if let Some((_, name, meaning)) = problems.iter().find(|(is_wrong, ..)| *is_wrong) {
            return Err(Error::permanent(format!(
                "set NETRIS_{name} (or the variable netris_{}) to {meaning}",
                name.to_lowercase()
            )));
        }
        let session = cache::client(
            &format!("{} {} {}", controller.url, controller.username, controller.password.expose()),
            || Ok(Session::default()),
        )?;
        Ok(Self { controller, session, gate: gate.clone(), rehearsal, reuses_reads: true })
    }

    pub fn url(&self) -> &str {
        &self.controller.url
    }

    pub fn site_id(&self) -> i64 {
        self.controller.site_id
    }

    /// As a reference for a body.
    pub fn tenant(&self) -> Result<Value> {
        let id = Some(self.controller.tenant_id).filter(|id| *id > 0);
        Ok(map! { "id" => id.ok_or_else(|| Error::permanent("set NETRIS_TENANT_ID (or the variable netris_tenant_id) to the tenant's id"))? }.into())
    }

    /// A reply's data, read once unless a write or a wait has outdated it.
    pub fn read(&self, path: &str) -> Result<Value> {
        let epoch = cache::epoch();
        let is_current = |(read_in, _): &&(u64, Value)| self.reuses_reads && *read_in == epoch;
        if let Some((_, data)) = self.session.reads.lock().get(path).filter(is_current) {
            return Ok(data.clone());
        }
        let data = self.call(Method::GET, path, None)?;
        self.session.reads.lock().insert(path.to_owned(), (epoch, data.clone()));
        Ok(data)
    }

    /// The same controller, asked anew at each read: for what guards a deletion or a release.
    pub fn always_fresh(&self) -> Self {
        Self { reuses_reads: false, ..self.clone() }
    }

    /// What our site does with traffic that no ACL matches: `permit` or `deny`, in lower case.
    pub fn default_acl_policy(&self) -> Result<String> {
        let sites = self.list(SITES)?;
        let own = sites.iter().find(|site| id_of(site) == Some(self.site_id()));
        let policy = own.and_then(|site| site["aclPolicy"].as_str()).map(str::to_lowercase);
        policy.ok_or_else(|| Error::permanent(format!("Netris lists no ACL policy for site {}", self.site_id())))
    }

    /// The same controller, for requests that are not worth a second try.
    pub fn impatient(&self) -> Self {
        Self { gate: self.gate.impatient(), ..self.clone() }
    }

    /// Reads side by side the lists that public addresses are checked against, as far as their paths are known by now.
    /// An error is left to the read that needs the reply.
    pub fn read_holdings_ahead(&self) -> Result<()> {
        let mut paths: Vec<_> =
            self.session.reads.lock().keys().filter(|path| path.starts_with("/api/v2/ipam/")).cloned().collect();
        if paths.is_empty() {
            paths.push(ipam::listed_at(ipam::SUBNETS, self.system_vpc()?));
        }
        paths.extend([nat::RULES, ipam::VPCS].map(String::from));
        let once = self.impatient();
        runtime::in_parallel(&paths, MOST_REQUESTS_AT_ONCE, |path| drop(once.read(path)));
        Ok(())
    }

    /// The controller does not page: one reply is the whole list.
    pub fn list(&self, path: &str) -> Result<Vec<Value>> {
        let real = match self.read(path)? {
            data @ (Value::List(_) | Value::Null) => data.listed(),
            other => {
                return Err(Error::permanent(format!(
                    "GET {}{path}: expected a list, got a {}",
                    self.url(),
                    other.type_name()
                )));
            }
        };
        Ok(self.overlaid(path.split('?').next().unwrap_or(path), real))
    }

    /// With the planned writes to `path` laid over them.
    fn overlaid(&self, path: &str, real: Vec<Value>) -> Vec<Value> {
        let Some(rehearsal) = &self.rehearsal else { return real };
        let key = |object: &Value| self.key(path, id_of(object).unwrap_or_default());
        rehearsal.overlay(real, key, |url, object| url == key(object))
    }

    pub fn get(&self, path: &str, id: i64) -> Result<Value> {
        match self.rehearsal.as_ref().and_then(|rehearsal| rehearsal.get(&self.key(path, id))) {
            Some(planned) => planned.ok_or_else(|| Error::permanent(format!("the plan deletes {path}/{id}"))),
            None => self.read(&format!("{path}/{id}")),
        }
    }

    pub fn create(&self, _: &Permit, path: &str, body: &Value) -> Result<()> {
        let Some(rehearsal) = &self.rehearsal else { return self.call(Method::POST, path, Some(body)).map(drop) };
        let plan = |path: &str, object: &Value| {
            let id = -1 - rehearsal.size() as i64;
            rehearsal.put(self.key(path, id), Some(merge_patch(object, &map! { "id" => id }.into())));
            id
        };
        // A server cluster that names the VPC 0 brings its own.
        let brought = (id_of(&body["vpc"]) == Some(0))
            .then(|| map! { "vpc" => map! { "id" => plan(ipam::VPCS, &map! { "name" => &body["name"] }.into()) } });
        plan(path, &merge_patch(body, &brought.unwrap_or_default().into()));
        Ok(())
    }

    pub fn replace(&self, _: &Permit, path: &str, id: i64, body: &Value) -> Result<()> {
        let with_id = merge_patch(body, &map! { "id" => id }.into());
        match &self.rehearsal {
            // An update leaves out what cannot change.
            Some(rehearsal) if [SERVER_CLUSTERS, vnet::VNETS].contains(&path) => {
                rehearsal.put(self.key(path, id), Some(merge_patch(&self.get(path, id)?, body)))
            }
            Some(rehearsal) => rehearsal.put(self.key(path, id), Some(with_id)),
            None if path == ACLS => drop(self.call(Method::PUT, path, Some(&with_id))?),
            None => drop(self.call(Method::PUT, &format!("{path}/{id}"), Some(body))?),
        }
        Ok(())
    }

    /// The reply to deleting what is gone differs by kind, so only a fresh list can tell that from a refusal.
    pub fn delete(&self, _: &Permit, path: &str, id: i64) -> Result<()> {
        match &self.rehearsal {
            Some(rehearsal) => rehearsal.put(self.key(path, id), None),
            None if path == ACLS => drop(self.call(Method::DELETE, path, Some(&map! { "id" => vec![id] }.into()))?),
            None => drop(self.call(Method::DELETE, &format!("{path}/{id}"), None)?),
        }
        Ok(())
    }

    fn key(&self, path: &str, id: i64) -> String {
        format!("{}{path}/{id}", self.url())
    }

    /// Logs in when there is no session, and again whenever the session has expired.
    fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let request = self.request(method, path, body);
        let mut reply = self.send(request.clone(), Some(self.cookies()?))?;
        for _ in 0..MOST_LOGINS {
            if reply.status == 401 {
                reply = self.send(request.clone(), Some(self.log_in()?))?;
            }
        }
        if reply.status != 200 {
            return Err(reply.error());
        }
        let envelope = reply.json()?;
        if envelope["isSuccess"].to_bool() == Some(true) {
            Ok(envelope["data"].clone())
        } else {
            Err(reply.error().with_hint("The reply's isSuccess is not true"))
        }
    }

    fn cookies(&self) -> Result<Secret> {
        let _alone = self.session.entering.lock();
        let known = self.session.cookies.lock().clone();
        known.map_or_else(|| self.log_in(), Ok)
    }

    fn log_in(&self) -> Result<Secret> {
        let body = map! { "user" => &self.controller.username, "password" => self.controller.password.expose(), "auth_scheme_id" => 1 };
        let reply = self.send(
            Request { access: Access::Login, ..self.request(Method::POST, "/api/auth", Some(&body.into())) },
            None,
        )?;
        let cookies = reply.cookies();
        if reply.status != 200 || !cookies.iter().any(|(name, _)| name == "connect.sid") {
            let setting = match reply.status.as_u16() {
                400..=403 => {
                    "NETRIS_USERNAME and NETRIS_PASSWORD (or the variables netris_username and netris_password)"
                }
                _ => "NETRIS_CONTROLLER_URL",
            };
            return Err(Error::permanent(reply.error().with_hint(&format!("The login failed: check {setting}"))));
        }
        let cookies =
            Secret::from(cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; "));
        Ok(self.session.cookies.lock().insert(cookies).clone())
    }

    fn request(&self, method: Method, path: &str, body: Option<&Value>) -> Request {
        let mut request = Request::new(method, &format!("{}{path}", self.url()));
        request.tls.verify = self.controller.validate_certs.unwrap_or(true);
        request.timeout = runtime::seconds(self.controller.timeout.unwrap_or(30.0));
        request.follow_redirects = false;
        request.headers.extend(["Cache-Control", "Pragma"].map(|name| (name.into(), "no-cache".into())));
        request.with_json(body)
    }

    /// Follows a 301 with the same method and body, as the vendor's client does, but only on the same host.
    fn send(&self, mut request: Request, cookies: Option<Secret>) -> Result<Reply> {
        request.headers.extend(cookies.map(|cookies| ("Cookie".into(), cookies.expose().to_owned())));
        for _ in 0..MOST_REDIRECTS {
            let reply = request
                .send_judged(&self.gate, |reply| unless_not_modified(with_inner_status(reply))?.unless_busy())?;
            let moved_to = || {
                let from = url::Url::parse(&request.url).ok()?;
                from.join(reply.headers.get("location")?.to_str().ok()?)
                    .ok()
                    .filter(|to| to.host() == from.host() && to.scheme() >= from.scheme())
            };
            match moved_to().filter(|_| reply.status == 301) {
                Some(url) => request.url = url.into(),
                None => return Ok(reply),
            }
        }
        Err(Error::permanent(format!("{}: more than {MOST_REDIRECTS} redirects", request.label())))
    }
}
