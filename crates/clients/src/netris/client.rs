//! Reading and writing the controller's objects, by their path.

use std::collections::HashMap;
use std::sync::Arc;

use http::Method;
use parking_lot::Mutex;
use rackwright_core::value::{Value, map, merge_patch};

use super::controller::{Controller, wrong_setting};
use super::ids::id_of;
use super::paths::{ACLS, SERVER_CLUSTERS, SITES, VNETS, VPCS};
use super::session::{self, Session};
use crate::{Error, Gate, Permit, Rehearsal, Result, cache};

#[derive(Clone)]
pub struct Netris {
    controller: Controller,
    pub(super) shared: Arc<Shared>,
    gate: Gate,
    rehearsal: Option<Rehearsal>,
    reuses_reads: bool,
}

/// What all of a run's clients of one controller and user share.
#[derive(Default)]
pub struct Shared {
    session: Session,
    /// By path.
    pub reads: Mutex<HashMap<String, KeptRead>>,
    /// By the V-Net's id.
    pub vnets: Mutex<HashMap<i64, KeptVnet>>,
}

pub struct KeptRead {
    epoch: u64,
    data: Value,
}

/// A V-Net's entry in the list, and the ports that it had then.
pub struct KeptVnet {
    pub entry: Value,
    pub ports: Vec<Value>,
}

impl Netris {
    pub fn connect(controller: &Controller, gate: &Gate, rehearsal: Option<Rehearsal>) -> Result<Self> {
        let controller = controller.checked()?;
        let key = format!("{} {} {}", controller.url, controller.username, controller.password.expose());
        let shared = cache::client(&key, || Ok(Shared::default()))?;
        Ok(Self { controller, shared, gate: gate.clone(), rehearsal, reuses_reads: true })
    }

    /// The same controller, asked anew at each read: for what guards a deletion or a release.
    pub fn always_fresh(&self) -> Self {
        Self { reuses_reads: false, ..self.clone() }
    }

    /// The same controller, for requests that are not worth a second try.
    pub fn impatient(&self) -> Self {
        Self { gate: self.gate.impatient(), ..self.clone() }
    }

    pub fn url(&self) -> &str {
        &self.controller.url
    }

    pub fn site_id(&self) -> i64 {
        self.controller.site_id
    }

    /// As a reference for a body.
    pub fn tenant(&self) -> Result<Value> {
        if self.controller.tenant_id < 1 {
            return Err(wrong_setting("TENANT_ID", "the tenant's id"));
        }
        Ok(map! { "id" => self.controller.tenant_id }.into())
    }

    /// What our site does with traffic that no ACL matches: `permit` or `deny`, in lower case.
    pub fn default_acl_policy(&self) -> Result<String> {
        let sites = self.list(SITES)?;
        let own = sites.iter().find(|site| id_of(site) == Some(self.site_id()));
        let policy = own.and_then(|site| site["aclPolicy"].as_str()).map(str::to_lowercase);
        policy.ok_or_else(|| Error::permanent(format!("Netris lists no ACL policy for site {}", self.site_id())))
    }

    /// A reply's data, read once unless a write or a wait has outdated it.
    pub fn read(&self, path: &str) -> Result<Value> {
        let epoch = cache::epoch();
        if self.reuses_reads
            && let Some(kept) = self.shared.reads.lock().get(path)
            && kept.epoch == epoch
        {
            return Ok(kept.data.clone());
        }
        let data = self.call(Method::GET, path, None)?;
        self.shared.reads.lock().insert(path.to_owned(), KeptRead { epoch, data: data.clone() });
        Ok(data)
    }

    /// The controller does not page: one reply is the whole list.
    pub fn list(&self, path: &str) -> Result<Vec<Value>> {
        self.as_list(path, &self.read(path)?)
    }

    pub(super) fn as_list(&self, path: &str, data: &Value) -> Result<Vec<Value>> {
        if !matches!(data, Value::List(_) | Value::Null) {
            let found = data.type_name();
            return Err(Error::permanent(format!("GET {}{path}: expected a list, got a {found}", self.url())));
        }
        let without_query = path.split('?').next().unwrap_or(path);
        Ok(self.overlaid(without_query, data.listed()))
    }

    /// With the planned writes to `path` laid over them.
    pub(super) fn overlaid(&self, path: &str, real: Vec<Value>) -> Vec<Value> {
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
        let Some(rehearsal) = &self.rehearsal else { return self.write(Method::POST, path, Some(body)) };
        let plan = |path: &str, object: &Value| {
            let id = -1 - rehearsal.size() as i64;
            rehearsal.put(self.key(path, id), Some(with_id(object, id)));
            id
        };
        let mut object = body.clone();
        // A server cluster that names the VPC 0 brings its own.
        if id_of(&body["vpc"]) == Some(0) {
            let vpc = plan(VPCS, &map! { "name" => &body["name"] }.into());
            object = merge_patch(body, &map! { "vpc" => map! { "id" => vpc } }.into());
        }
        plan(path, &object);
        Ok(())
    }

    pub fn replace(&self, _: &Permit, path: &str, id: i64, body: &Value) -> Result<()> {
        if let Some(rehearsal) = &self.rehearsal {
            // An update of these leaves out what cannot change.
            let is_partial = [SERVER_CLUSTERS, VNETS].contains(&path);
            let planned = if is_partial { merge_patch(&self.get(path, id)?, body) } else { with_id(body, id) };
            rehearsal.put(self.key(path, id), Some(planned));
            Ok(())
        } else if path == ACLS {
            self.write(Method::PUT, path, Some(&with_id(body, id)))
        } else {
            self.write(Method::PUT, &format!("{path}/{id}"), Some(body))
        }
    }

    /// The reply to deleting what is gone differs by kind, so only a fresh list can tell that from a refusal.
    pub fn delete(&self, _: &Permit, path: &str, id: i64) -> Result<()> {
        if let Some(rehearsal) = &self.rehearsal {
            rehearsal.put(self.key(path, id), None);
            Ok(())
        } else if path == ACLS {
            self.write(Method::DELETE, path, Some(&map! { "id" => vec![id] }.into()))
        } else {
            self.write(Method::DELETE, &format!("{path}/{id}"), None)
        }
    }

    /// What a rehearsal keeps an object under.
    fn key(&self, path: &str, id: i64) -> String {
        format!("{}{path}/{id}", self.url())
    }

    fn write(&self, method: Method, path: &str, body: Option<&Value>) -> Result<()> {
        self.call(method, path, body).map(drop)
    }

    fn call(&self, method: Method, path: &str, body: Option<&Value>) -> Result<Value> {
        let request = session::request(&self.controller, method, path, body);
        self.shared.session.call(&self.controller, &self.gate, &request)
    }
}

fn with_id(object: &Value, id: i64) -> Value {
    merge_patch(object, &map! { "id" => id }.into())
}
