//! Writes to a collection. In a rehearsal they go to the server's own dry run, and the outcome is kept for later reads.

use http::Method;
use rackwright_core::value::{Value, map, merge_patch};

use super::objects::with_metadata;
use super::{Collection, missing_is_none};
use crate::{Access, Error, Fault, Permit, Result};

const JSON: &str = "application/json";

#[derive(Clone)]
pub enum Patch {
    Merge(Value),
    /// Falls back to a merge patch for a kind that has no strategy.
    Strategic(Value),
    Json(Value),
    Apply {
        object: Value,
        manager: String,
        force: bool,
    },
    /// Not a patch on the wire: the whole object, by PUT.
    Replace(Value),
}

impl Patch {
    /// What the patch makes of `object`, as far as that can be told without the server.
    pub fn applied_to(&self, object: &Value) -> Result<Value> {
        match self {
            Self::Merge(change) | Self::Strategic(change) | Self::Apply { object: change, .. } => {
                Ok(merge_patch(object, change))
            }
            Self::Replace(whole) => Ok(whole.clone()),
            Self::Json(operations) => {
                let operations: json_patch::Patch =
                    serde_json::from_value(operations.to_json()).map_err(Error::permanent)?;
                let mut json = object.to_json();
                json_patch::patch(&mut json, &operations).map_err(Error::permanent)?;
                Ok(json.into())
            }
        }
    }

    pub fn body(&self) -> &Value {
        let (Self::Merge(body)
        | Self::Strategic(body)
        | Self::Json(body)
        | Self::Apply { object: body, .. }
        | Self::Replace(body)) = self;
        body
    }
}

impl Collection {
    pub fn create(&self, _: &Permit, object: &Value) -> Result<Value> {
        let send = |dry_run| self.send(dry_run, Method::POST, &self.path(), Vec::new(), (JSON, object));
        if self.cluster.rehearsal.is_none() {
            return send(false);
        }
        // The server cannot check what is unknown, what lies in a namespace or kind that is only planned, or what
        // replaces an object whose deletion is only planned.
        match object.waits_on().map_or_else(|| send(true).map(drop), |_| Ok(())) {
            Err(error) if error.fault == Fault::Status(403) && self.has_planned_account(object) => {}
            Err(error) if !matches!(error.fault, Fault::Status(404 | 409)) => return Err(error),
            _ => {}
        }
        let later =
            || Value::unknown(format!("the creation of {}", self.describe(&object["metadata"]["name"].to_string())));
        let planned =
            merge_patch(object, &with_metadata(map! { "uid" => later(), "namespace" => self.namespace.clone() }));
        self.keep(&object["metadata"]["name"].to_string(), Some(planned.clone()));
        Ok(planned)
    }

    /// Admission refuses a Pod whose ServiceAccount does not exist yet.
    fn has_planned_account(&self, pod: &Value) -> bool {
        let planned = || {
            let accounts = self.cluster.find("v1", "ServiceAccount", self.namespace.as_deref()).ok()??;
            let key = accounts.key(self.namespace.as_deref(), pod["spec"]["serviceAccountName"].as_str()?);
            self.cluster.rehearsal.as_ref()?.get(&key)?
        };
        planned().is_some()
    }

    pub fn patch(&self, _: &Permit, name: &str, patch: &Patch) -> Result<Value> {
        if self.cluster.rehearsal.is_none() {
            return self.send_patch(false, name, patch);
        }
        let planned = self.preview(name, patch)?;
        self.keep(name, Some(planned.clone()));
        Ok(planned)
    }

    /// What the object would be after `patch`. The server is asked with `dryRun=All`, which stores nothing.
    pub fn preview(&self, name: &str, patch: &Patch) -> Result<Value> {
        let planned = self
            .cluster
            .rehearsal
            .as_ref()
            .and_then(|rehearsal| rehearsal.get(&self.key(self.namespace.as_deref(), name)));
        let locally = || patch.applied_to(&self.get(name)?.unwrap_or_default());
        match planned {
            None if patch.body().waits_on().is_none() => match self.send_patch(true, name, patch) {
                Err(error) if error.fault == Fault::Status(404) && self.cluster.rehearsal.is_some() => locally(),
                other => other,
            },
            _ => locally(),
        }
    }

    /// Succeeds if the object is gone already.
    pub fn delete(&self, _: &Permit, name: &str, options: &Value) -> Result<Option<Value>> {
        let reply = missing_is_none(self.send(
            self.cluster.rehearsal.is_some(),
            Method::DELETE,
            &self.path_of(name)?,
            Vec::new(),
            (JSON, options),
        ))?;
        self.keep(name, None);
        Ok(reply)
    }

    /// The reply is not read, so that a process that lives on does not remember a Secret's data.
    pub fn create_unseen(&self, _: &Permit, object: &Value) -> Result<()> {
        self.cluster.exchange(Access::Write, Method::POST, &self.path(), &[], Some((JSON, object))).map(drop)
    }

    pub fn patch_status(&self, _: &Permit, name: &str, patch: &Value) -> Result<Value> {
        self.send(
            false,
            Method::PATCH,
            &format!("{}/status", self.path_of(name)?),
            Vec::new(),
            ("application/merge-patch+json", patch),
        )
    }

    /// Asks for something that is not stored, such as a token.
    pub fn request_from(&self, _: &Permit, name: &str, subresource: &str, request: &Value) -> Result<Value> {
        self.send(false, Method::POST, &format!("{}/{subresource}", self.path_of(name)?), Vec::new(), (JSON, request))
    }

    fn keep(&self, name: &str, object: Option<Value>) {
        if let Some(rehearsal) = &self.cluster.rehearsal {
            rehearsal.put(self.key(self.namespace.as_deref(), name), object);
        }
    }

    fn send_patch(&self, dry_run: bool, name: &str, patch: &Patch) -> Result<Value> {
        let (method, content_type, query) = match patch {
            Patch::Merge(_) => (Method::PATCH, "application/merge-patch+json", Vec::new()),
            Patch::Strategic(_) => (Method::PATCH, "application/strategic-merge-patch+json", Vec::new()),
            Patch::Json(_) => (Method::PATCH, "application/json-patch+json", Vec::new()),
            Patch::Apply { manager, force, .. } => (
                Method::PATCH,
                "application/apply-patch+yaml",
                vec![("fieldManager", manager.clone()), ("force", force.to_string())],
            ),
            Patch::Replace(_) => (Method::PUT, JSON, Vec::new()),
        };
        match (self.send(dry_run, method, &self.path_of(name)?, query, (content_type, patch.body())), patch) {
            (Err(error), Patch::Strategic(change)) if error.fault == Fault::Status(415) => {
                self.send_patch(dry_run, name, &Patch::Merge(change.clone()))
            }
            // Another manager owns the field: looking again will not change that.
            (Err(error), Patch::Apply { .. }) if error.fault == Fault::Status(409) => Err(Error::permanent(error)),
            (outcome, _) => outcome,
        }
    }

    fn send(
        &self,
        dry_run: bool,
        method: Method,
        path: &str,
        mut query: Vec<(&str, String)>,
        (content_type, body): (&str, &Value),
    ) -> Result<Value> {
        query.extend(dry_run.then(|| ("dryRun", "All".to_owned())));
        // A DELETE that has a body takes its options from there alone.
        let body = if dry_run && method == Method::DELETE {
            merge_patch(body, &map! { "dryRun" => vec!["All"] }.into())
        } else {
            body.clone()
        };
        self.cluster.request(
            if dry_run { Access::Read } else { Access::Write },
            method,
            path,
            &query,
            Some((content_type, &body)),
        )
    }
}
