//! A cluster's objects, the rules for changing them, and those who watch them.

use std::collections::BTreeMap;

use futures::{Stream, StreamExt, stream};
use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use super::kinds::{self, Kind};
use super::refusal::{Refusal, Result};
use super::selector::Selector;
use crate::json::ValueExt;

pub struct Store {
    pub kinds: Vec<Kind>,
    objects: BTreeMap<Key, Value>,
    /// Every event so far. Its place in the list, from 1, is its resource version.
    history: Vec<Event>,
    watchers: Vec<Watcher>,
}

/// The objects that a request is about.
pub struct Scope {
    pub kind: Kind,
    pub namespace: Option<String>,
    pub selector: Selector,
}

/// What an update may change. The status changes only through its subresource, and nothing else does there.
#[derive(Clone, Copy)]
pub enum Part {
    Status,
    AllButStatus,
}

/// API version, kind, namespace and name.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key([String; 4]);

#[derive(Clone, Copy)]
enum Change {
    Added,
    Modified,
    Deleted,
}

struct Event {
    change: Change,
    object: Value,
    before: Option<Value>,
}

struct Watcher {
    scope: Scope,
    lines: UnboundedSender<String>,
}

impl Store {
    pub fn new(objects: &[Value]) -> Self {
        let mut store =
            Self { kinds: kinds::all(objects), objects: BTreeMap::new(), history: Vec::new(), watchers: Vec::new() };
        for object in objects {
            store.add(object.clone());
        }
        store
    }

    pub fn objects(&self) -> impl Iterator<Item = &Value> {
        self.objects.values()
    }

    pub fn get(&self, scope: &Scope, name: &str) -> Result<Value> {
        let Kind { api_version, name: kind, .. } = &scope.kind;
        let key = Key::new(api_version, kind, scope.namespace.as_deref().unwrap_or_default(), name);
        let missing = || Refusal::not_found(&format!("{} \"{name}\"", scope.kind.plural()));
        self.objects.get(&key).cloned().ok_or_else(missing)
    }

    pub fn list(&self, scope: &Scope) -> Value {
        json!({
            "apiVersion": scope.kind.api_version,
            "kind": format!("{}List", scope.kind.name),
            "metadata": {"resourceVersion": self.history.len().to_string()},
            "items": self.objects().filter(|object| scope.holds(object)).collect::<Vec<_>>(),
        })
    }

    /// A line for each event after the resource version `after`, past or to come.
    pub fn watch(&mut self, scope: Scope, after: usize) -> impl Stream<Item = String> + use<> {
        let past = self.history.iter().skip(after);
        let missed: Vec<String> = past.filter_map(|event| event.line_for(&scope)).collect();
        let (lines, mut later) = unbounded_channel();
        self.watchers.push(Watcher { scope, lines });
        stream::iter(missed).chain(stream::poll_fn(move |context| later.poll_recv(context)))
    }

    pub fn create(&mut self, scope: &Scope, body: Value, is_dry_run: bool) -> Result<Value> {
        let object = body.merged(&json!({"status": null, "metadata": {"namespace": scope.namespace}}));
        let name = &object["metadata"]["name"];
        if !scope.kind.is_of(&object) || !name.is_set() || scope.kind.namespaced != scope.namespace.is_some() {
            return Err(Refusal::invalid("the object needs its apiVersion, kind, name and namespace"));
        }
        if let Some(namespace) = &scope.namespace
            && !self.objects.contains_key(&Key::new("v1", "Namespace", "", namespace))
        {
            return Err(Refusal::not_found(&format!("namespaces \"{namespace}\"")));
        }
        if self.objects.contains_key(&Key::of(&object)) {
            let message = format!("{} \"{}\" already exists", scope.kind.plural(), name.text());
            return Err(Refusal::new(409, "AlreadyExists", message));
        }
        Ok(if is_dry_run { object } else { self.add(object) })
    }

    /// Takes one part of `wanted`, and keeps the rest of `stored`.
    pub fn update(&mut self, stored: &Value, wanted: &Value, part: Part, is_dry_run: bool) -> Result<Value> {
        let version = &stored["metadata"]["resourceVersion"];
        let expected = &wanted["metadata"]["resourceVersion"];
        if expected.is_set() && expected != version {
            return Err(Refusal::conflict(
                "the object has been modified; please apply your changes to the latest version and try again",
            ));
        }
        let (rest, status) = match part {
            Part::Status => (stored, &wanted["status"]),
            Part::AllButStatus => (wanted, &stored["status"]),
        };
        let changed = rest
            .clone()
            .merged(&json!({"status": null}))
            .merged(&json!({"status": status}))
            .merged(&json!({"metadata": {"resourceVersion": version, "uid": stored["metadata"]["uid"]}}));
        if Key::of(&changed) != Key::of(stored) {
            return Err(Refusal::new(400, "BadRequest", "the object's kind, name and namespace cannot change"));
        }
        if is_dry_run || changed == *stored {
            return Ok(changed);
        }
        let metadata = &changed["metadata"];
        let is_released = metadata["deletionTimestamp"].is_set() && !metadata["finalizers"].is_set();
        Ok(self.record(if is_released { Change::Deleted } else { Change::Modified }, changed))
    }

    pub fn delete(&mut self, stored: Value, preconditions: &Value, is_dry_run: bool) -> Result<Value> {
        let metadata = &stored["metadata"];
        for key in ["uid", "resourceVersion"] {
            if preconditions.get(key).is_some_and(|given| *given != metadata[key]) {
                return Err(Refusal::conflict(format!("Precondition failed: the {key} differs")));
            }
        }
        if is_dry_run || metadata["deletionTimestamp"].is_set() {
            return Ok(stored);
        }
        if metadata["finalizers"].is_set() {
            let now = format!("{:.0}", jiff::Timestamp::now());
            return Ok(self.record(Change::Modified, with_metadata(stored, "deletionTimestamp", now)));
        }
        Ok(self.record(Change::Deleted, stored))
    }

    fn add(&mut self, object: Value) -> Value {
        self.record(Change::Added, with_metadata(object, "uid", uuid::Uuid::new_v4().to_string()))
    }

    /// Gives the object with its new resource version.
    fn record(&mut self, change: Change, object: Value) -> Value {
        let object = with_metadata(object, "resourceVersion", (self.history.len() + 1).to_string());
        let before = match change {
            Change::Added | Change::Modified => self.objects.insert(Key::of(&object), object.clone()),
            Change::Deleted => self.objects.remove(&Key::of(&object)),
        };
        let event = Event { change, object: object.clone(), before };
        self.watchers.retain(|watcher| !watcher.lines.is_closed());
        for watcher in &self.watchers {
            if let Some(line) = event.line_for(&watcher.scope) {
                watcher.lines.send(line).ok();
            }
        }
        self.history.push(event);
        object
    }
}

fn with_metadata(object: Value, key: &str, value: String) -> Value {
    object.merged(&json!({"metadata": {key: value}}))
}

impl Scope {
    fn holds(&self, object: &Value) -> bool {
        self.kind.is_of(object)
            && self.namespace.as_ref().is_none_or(|own| object["metadata"]["namespace"] == *own)
            && self.selector.matches(object)
    }
}

impl Key {
    fn new(api_version: &str, kind: &str, namespace: &str, name: &str) -> Self {
        Self([api_version, kind, namespace, name].map(str::to_owned))
    }

    fn of(object: &Value) -> Self {
        let metadata = &object["metadata"];
        let parts = [&object["apiVersion"], &object["kind"], &metadata["namespace"], &metadata["name"]];
        Self(parts.map(|part| part.as_str().unwrap_or_default().to_owned()))
    }
}

impl Event {
    /// To a watcher, an object that starts or stops matching its selector is added or deleted.
    fn line_for(&self, scope: &Scope) -> Option<String> {
        let was_in_scope = self.before.as_ref().is_some_and(|before| scope.holds(before));
        let is_in_scope = !matches!(self.change, Change::Deleted) && scope.holds(&self.object);
        let change = match (was_in_scope, is_in_scope) {
            (false, false) => return None,
            (false, true) => "ADDED",
            (true, true) => "MODIFIED",
            (true, false) => "DELETED",
        };
        Some(format!("{}\n", json!({"type": change, "object": self.object})))
    }
}
