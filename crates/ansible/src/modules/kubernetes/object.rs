//! One Kubernetes object as a resource.

use parking_lot::Mutex;
use rackwright_clients::kubernetes::objects::{with_metadata, without_noise};
use rackwright_clients::kubernetes::{Collection, Patch, Selector};
use rackwright_clients::{Fault, Permit};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, Value, json, map, merge_deep, merge_patch, secret};

use super::readiness::kind_of;
use crate::modules::resource::{Resource, SideBySide, converge};
use crate::modules::{Change, Failure, ModuleCall, Result};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

pub enum Intent {
    /// Create the object, or change it with this patch of the whole definition.
    Present(Patch),
    /// Change it only if it is there.
    Patched(Patch),
    /// `kubectl apply`: also removes what the last definition had and this one has not.
    Applied(Value),
    /// With the options of the deletion.
    Absent(Value),
    /// If it is there, send the merge patch that this makes of it, by compare-and-swap.
    Revised(Box<Revision>),
}

type Revision = dyn Fn(&Value) -> Result<Map> + Sync;

pub struct Object {
    collection: Collection,
    /// Empty if the server is to generate one.
    name: String,
    intent: Intent,
    /// The last write and the server's reply to it.
    written: Mutex<Option<Written>>,
}

struct Written {
    method: &'static str,
    reply: Value,
}

pub struct Observed {
    live: Option<Value>,
    /// The patch to send, and what it would make of the object.
    patched: Option<(Patch, Value)>,
}

pub enum Step {
    Create(Value),
    Patch(Patch),
    Delete(Value),
}

pub struct Converged {
    pub before: Option<Value>,
    /// The server's last word on the object.
    pub result: Option<Value>,
    /// `create`, `update` or `delete`, if anything was written.
    pub method: Option<&'static str>,
}

impl Object {
    fn new(collection: &Collection, name: &str, intent: Intent) -> Self {
        Self { collection: collection.clone(), name: name.to_owned(), intent, written: Mutex::default() }
    }

    fn defined(collection: &Collection, definition: Map) -> Self {
        let mut whole = map! { "apiVersion" => &collection.kind.api_version, "kind" => &collection.kind.name };
        whole.extend(definition);
        let whole = Value::from(whole);
        let name = whole["metadata"]["name"].to_string();
        Self::new(collection, &name, Intent::Present(Patch::Strategic(whole)))
    }

    pub fn converge(call: &ModuleCall<'_>, collection: &Collection, name: &str, intent: Intent) -> Result<Converged> {
        let object = Self::new(collection, name, intent);
        let before = converge(call, &object)?.live;
        Ok(match object.written.into_inner() {
            Some(Written { method, reply }) => Converged { before, result: Some(reply), method: Some(method) },
            None => Converged { result: before.clone(), before, method: None },
        })
    }

    /// Creates or repairs it. The definition needs no `apiVersion` or `kind`.
    pub fn ensure(call: &ModuleCall<'_>, collection: &Collection, definition: Map) -> Result<()> {
        converge(call, &Self::defined(collection, definition)).map(drop)
    }

    /// The same for objects that need nothing of each other but their Namespace.
    pub fn ensure_side_by_side(call: &ModuleCall<'_>, definitions: Vec<(Collection, Map)>) -> Result<()> {
        let each =
            definitions.into_iter().map(|(collection, definition)| Self::defined(&collection, definition)).collect();
        let goes_first = |object: &Self| object.collection.kind.name == "Namespace";
        converge(call, &SideBySide { gate: &call.gate, each, goes_first }).map(drop)
    }

    /// Patches it if it is there.
    pub fn amend(call: &ModuleCall<'_>, collection: &Collection, name: &str, patch: Map) -> Result<()> {
        Self::converge(call, collection, name, Intent::Patched(Patch::Merge(patch.into()))).map(drop)
    }

    pub fn revise(
        call: &ModuleCall<'_>,
        collection: &Collection,
        name: &str,
        revision: impl Fn(&Value) -> Result<Map> + Sync + 'static,
    ) -> Result<()> {
        Self::converge(call, collection, name, Intent::Revised(Box::new(revision))).map(drop)
    }

    pub fn remove(call: &ModuleCall<'_>, collection: &Collection, name: &str) -> Result<()> {
        if collection.get(name)?.is_none_or(|live| live["metadata"]["deletionTimestamp"].truthy()) {
            return Ok(());
        }
        Self::converge(call, collection, name, Intent::Absent(Map::new().into())).map(drop)
    }

    pub fn remove_and_wait(call: &ModuleCall<'_>, collection: &Collection, name: &str, timeout: f64) -> Result<()> {
        Self::remove(call, collection, name)?;
        let is_gone = |found: &[Value]| match found.first() {
            Some(left) => Err(format!("it is still there, with the finalizers {}", left["metadata"]["finalizers"])),
            None => Ok(()),
        };
        let outcome =
            collection.cluster().wait_for(kind_of(collection), &Selector::named(name), seconds(timeout), is_gone)?;
        call.waiter().waited(&format!("{} to be gone", collection.describe(name)), timeout, outcome).map(drop)
    }

    fn patch_for(&self, live: &Value) -> Result<Option<Patch>> {
        let as_read = with_metadata(map! { "resourceVersion" => &live["metadata"]["resourceVersion"] });
        Ok(match &self.intent {
            Intent::Present(Patch::Replace(whole)) if whole["metadata"]["resourceVersion"].is_null() => {
                Some(Patch::Replace(merge_patch(whole, &as_read)))
            }
            Intent::Present(patch) | Intent::Patched(patch) => Some(patch.clone()),
            Intent::Applied(definition) => {
                let last = json::parse(&live["metadata"]["annotations"][LAST_APPLIED].to_string()).unwrap_or_default();
                Some(Patch::Merge(with_removals(&last, &annotated(definition))))
            }
            Intent::Revised(revision) => {
                let mut patch = revision(live)?;
                merge_deep(&mut patch, as_read.as_map().unwrap_or(&Map::new()));
                Some(Patch::Merge(patch.into()))
            }
            Intent::Absent(_) => None,
        })
    }

    /// What the patch would make of the object. Only the server knows its defaults and merge rules, so it is asked.
    fn preview(&self, live: &Value, patch: &Patch) -> Result<Value> {
        match self.collection.preview(&self.name, patch) {
            Err(error) if error.fault == Fault::Status(404) => Ok(Value::Null),
            // The object has changed since it was read. The real patch will be refused too, and made again.
            Err(error) if error.fault == Fault::Status(409) => Ok(patch.applied_to(live)?),
            previewed => Ok(previewed?),
        }
    }
}

impl Resource for Object {
    type State = Observed;
    type Step = Step;

    fn observe(&self) -> Result<Observed> {
        let live = if self.name.is_empty() { None } else { self.collection.get(&self.name)? };
        let mut patched = None;
        if let Some(live) = &live
            && let Some(patch) = self.patch_for(live)?
            && !is_plainly_settled(live, &patch)
        {
            let after = self.preview(live, &patch)?;
            patched = Some((patch, after));
        }
        Ok(Observed { live, patched })
    }

    fn diff(&self, observed: &Observed) -> Result<Vec<(Change, Step)>> {
        let (after, step) = match (&self.intent, &observed.live, &observed.patched) {
            (Intent::Absent(options), Some(_), _) => (Value::Null, Step::Delete(options.clone())),
            (_, Some(_), Some((patch, after))) => (after.clone(), Step::Patch(patch.clone())),
            (Intent::Present(patch @ Patch::Apply { object, .. }), None, _) => {
                (object.clone(), Step::Patch(patch.clone()))
            }
            (Intent::Present(patch), None, _) => (patch.body().clone(), Step::Create(patch.body().clone())),
            (Intent::Applied(definition), None, _) => (definition.clone(), Step::Create(annotated(definition))),
            _ => return Ok(Vec::new()),
        };
        let is_deletion = matches!(step, Step::Delete(_));
        let before = Value::from(observed.live.clone());
        let name = self.collection.qualified(if self.name.is_empty() { "(generated)" } else { &self.name });
        let change = Change::between(
            &self.collection.kind.name,
            &name,
            self.collection.server_url(),
            shown(&before, is_deletion),
            shown(&after, is_deletion),
        );
        Ok(change.map(|change| (change, step)).into_iter().collect())
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        let written = match step {
            Step::Create(object) => match self.collection.create(permit, object) {
                // Without a name, an object whose reply was lost cannot be looked up, so the failure is final.
                Err(error) if self.name.is_empty() => return Err(Failure::from(error.message)),
                created => Written { method: "create", reply: created? },
            },
            Step::Patch(patch) => {
                Written { method: "update", reply: self.collection.patch(permit, &self.name, patch)? }
            }
            Step::Delete(options) => {
                let reply = self.collection.delete(permit, &self.name, options)?;
                Written { method: "delete", reply: reply.unwrap_or(Map::new().into()) }
            }
        };
        *self.written.lock() = Some(written);
        Ok(())
    }

    fn needs_reading_back(&self) -> bool {
        false
    }
}

/// An object as a change shows it.
fn shown(object: &Value, is_deletion: bool) -> Value {
    if object.is_null() {
        return Value::Null;
    }
    let mut shown = secret::mark_by_name("", &without_noise(object)).as_map().cloned().unwrap_or_default();
    shown.retain(|key, _| match key.as_str() {
        Some("apiVersion" | "kind") => false,
        Some("status") => !is_deletion,
        _ => true,
    });
    shown.into()
}

/// Whether it is certain, without asking the server, that the patch changes nothing.
fn is_plainly_settled(live: &Value, patch: &Patch) -> bool {
    let (Patch::Merge(wanted) | Patch::Strategic(wanted)) = patch else { return false };
    let mut merged = merge_patch(live, wanted);
    // The server adds a node port to each of a Service's ports, and a strategic patch keeps it.
    let have = live["spec"]["ports"].listed();
    let want = wanted["spec"]["ports"].listed();
    if matches!(patch, Patch::Strategic(_))
        && live["kind"].as_str() == Some("Service")
        && !want.is_empty()
        && have.len() == want.len()
    {
        let ports: Value = have.iter().zip(&want).map(|(have, want)| merge_patch(have, want)).collect();
        merged = merge_patch(&merged, &map! { "spec" => map! { "ports" => ports } }.into());
    }
    merged == *live || without_empty_maps(&merged) == without_empty_maps(live)
}

/// Removing a key from `labels` or `annotations` that an object lacks changes nothing.
fn without_empty_maps(object: &Value) -> Value {
    let empty = ["labels", "annotations"].into_iter().filter(|key| !object["metadata"][*key].truthy());
    merge_patch(object, &with_metadata(empty.map(|key| (key.into(), Value::Null)).collect()))
}

/// The definition, with the record of itself that `kubectl apply` keeps.
fn annotated(definition: &Value) -> Value {
    let style = json::Style { sort_keys: true, separators: Some((",".into(), ":".into())), ..json::Style::default() };
    let record = secret::derive(style.write(definition).into(), [&secret::mark_by_name("", definition)]);
    merge_patch(definition, &with_metadata(map! { "annotations" => map! { LAST_APPLIED => record } }))
}

/// `wanted`, with null for each key that only `last` has.
fn with_removals(last: &Value, wanted: &Value) -> Value {
    let (Some(last), Some(wanted)) = (last.as_map(), wanted.as_map()) else { return wanted.clone() };
    let mut patch = Map::new();
    for (key, item) in wanted {
        patch.insert(key.clone(), with_removals(&last.get(key).into(), item));
    }
    for key in last.keys() {
        patch.entry(key.clone()).or_insert(Value::Null);
    }
    patch.into()
}
