//! Writes to a collection. In a rehearsal they go to the server's own dry run, and later reads see the outcome.

use http::Method;
use rackwright_core::value::{Value, map, merge_patch};

use super::cluster::{JSON, missing_is_none};
use super::collection::Collection;
use super::objects::with_metadata;
use crate::{Access, Error, Fault, Permit, Result};

const MERGE_PATCH: &str = "application/merge-patch+json";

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
        match self {
            Self::Merge(body) | Self::Strategic(body) | Self::Json(body) | Self::Replace(body) => body,
            Self::Apply { object, .. } => object,
        }
    }

    fn content_type(&self) -> &'static str {
        match self {
            Self::Merge(_) => MERGE_PATCH,
            Self::Strategic(_) => "application/strategic-merge-patch+json",
            Self::Json(_) => "application/json-patch+json",
            Self::Apply { .. } => "application/apply-patch+yaml",
            Self::Replace(_) => JSON,
        }
    }
}

/// What the server does with a write.
#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Store,
    /// `dryRun=All`: it checks the write and tells the outcome.
    OnlyCheck,
}

impl Collection {
    pub fn create(&self, _: &Permit, object: &Value) -> Result<Value> {
        let send = |effect| self.send(effect, Method::POST, &self.path(), Vec::new(), (JSON, object));
        if self.cluster.rehearsal.is_none() {
            return send(Effect::Store);
        }
        // The server cannot check what is unknown.
        if object.waits_on().is_none()
            && let Err(error) = send(Effect::OnlyCheck)
            && !self.may_be_due_to_the_plan(&error, object)
        {
            return Err(error);
        }
        let name = object["metadata"]["name"].to_string();
        let uid = Value::unknown(format!("the creation of {}", self.describe(&name)));
        let planned = merge_patch(object, &with_metadata(map! { "uid" => uid, "namespace" => self.namespace.clone() }));
        self.note_planned(&name, Some(planned.clone()));
        Ok(planned)
    }

    /// Whether the server may have refused to create `object` only because the earlier writes were not made.
    fn may_be_due_to_the_plan(&self, refusal: &Error, object: &Value) -> bool {
        match refusal.fault {
            // Its namespace or kind is only planned, or it replaces an object whose deletion is only planned.
            Fault::Status(404 | 409) => true,
            // Admission refuses a Pod whose ServiceAccount does not exist yet.
            Fault::Status(403) => self.planned_account_of(object).is_some(),
            _ => false,
        }
    }

    fn planned_account_of(&self, pod: &Value) -> Option<Value> {
        let accounts = self.cluster.find("v1", "ServiceAccount", self.namespace.as_deref()).ok()??;
        accounts.planned(pod["spec"]["serviceAccountName"].as_str()?)?
    }

    pub fn patch(&self, _: &Permit, name: &str, patch: &Patch) -> Result<Value> {
        if self.cluster.rehearsal.is_none() {
            return self.send_patch(Effect::Store, name, patch);
        }
        let planned = self.preview(name, patch)?;
        self.note_planned(name, Some(planned.clone()));
        Ok(planned)
    }

    /// What the object would be after `patch`. The server is asked with `dryRun=All`, which stores nothing.
    pub fn preview(&self, name: &str, patch: &Patch) -> Result<Value> {
        let locally = || patch.applied_to(&self.get(name)?.unwrap_or_default());
        if self.planned(name).is_some() || patch.body().waits_on().is_some() {
            return locally();
        }
        match self.send_patch(Effect::OnlyCheck, name, patch) {
            Err(error) if error.fault == Fault::Status(404) && self.cluster.rehearsal.is_some() => locally(),
            outcome => outcome,
        }
    }

    /// Succeeds if the object is gone already.
    pub fn delete(&self, _: &Permit, name: &str, options: &Value) -> Result<Option<Value>> {
        let effect = if self.cluster.rehearsal.is_some() { Effect::OnlyCheck } else { Effect::Store };
        let path = self.path_of(name)?;
        let reply = missing_is_none(self.send(effect, Method::DELETE, &path, Vec::new(), (JSON, options)))?;
        self.note_planned(name, None);
        Ok(reply)
    }

    /// The reply is not read, so that a process that lives on does not remember a Secret's data.
    pub fn create_unseen(&self, _: &Permit, object: &Value) -> Result<()> {
        self.cluster.exchange(Access::Write, Method::POST, &self.path(), &[], Some((JSON, object)))?;
        Ok(())
    }

    /// Asks the server about someone else's token or rights. Nothing is stored, and nothing is remembered as a secret.
    pub fn review(&self, question: &Value) -> Result<Value> {
        let reply = self.cluster.exchange(Access::Read, Method::POST, &self.path(), &[], Some((JSON, question)))?;
        Ok(reply.json()?["status"].clone())
    }

    pub fn patch_status(&self, _: &Permit, name: &str, patch: &Value) -> Result<Value> {
        let path = format!("{}/status", self.path_of(name)?);
        if self.cluster.rehearsal.is_none() {
            return self.send(Effect::Store, Method::PATCH, &path, Vec::new(), (MERGE_PATCH, patch));
        }
        let planned = merge_patch(&self.get(name)?.unwrap_or_default(), patch);
        self.note_planned(name, Some(planned.clone()));
        Ok(planned)
    }

    /// Asks for something that is not stored, such as a token.
    pub fn request_from(&self, _: &Permit, name: &str, subresource: &str, request: &Value) -> Result<Value> {
        let path = format!("{}/{subresource}", self.path_of(name)?);
        self.send(Effect::Store, Method::POST, &path, Vec::new(), (JSON, request))
    }

    fn send_patch(&self, effect: Effect, name: &str, patch: &Patch) -> Result<Value> {
        let method = if matches!(patch, Patch::Replace(_)) { Method::PUT } else { Method::PATCH };
        let query = match patch {
            Patch::Apply { manager, force, .. } => {
                vec![("fieldManager", manager.clone()), ("force", force.to_string())]
            }
            _ => Vec::new(),
        };
        let outcome = self.send(effect, method, &self.path_of(name)?, query, (patch.content_type(), patch.body()));
        match (outcome, patch) {
            (Err(error), Patch::Strategic(change)) if error.fault == Fault::Status(415) => {
                self.send_patch(effect, name, &Patch::Merge(change.clone()))
            }
            // Another manager owns the field: looking again will not change that.
            (Err(error), Patch::Apply { .. }) if error.fault == Fault::Status(409) => Err(Error::permanent(error)),
            (outcome, _) => outcome,
        }
    }

    fn send(
        &self,
        effect: Effect,
        method: Method,
        path: &str,
        mut query: Vec<(&str, String)>,
        (content_type, body): (&str, &Value),
    ) -> Result<Value> {
        if effect == Effect::Store {
            return self.cluster.request(Access::Write, method, path, &query, Some((content_type, body)));
        }
        query.push(("dryRun", "All".to_owned()));
        let mut body = body.clone();
        // A DELETE that has a body takes its options from there alone.
        if method == Method::DELETE {
            body = merge_patch(&body, &map! { "dryRun" => vec!["All"] }.into());
        }
        self.cluster.request(Access::Read, method, path, &query, Some((content_type, &body)))
    }
}
