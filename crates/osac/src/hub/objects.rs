//! Sets of Kubernetes objects that one resource owns.

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{Change, Failure, Mode, ModuleCall, Result};
use rackwright_clients::Fault;
use rackwright_clients::kubernetes::{Cluster, Collection, Selector};
use rackwright_core::value::python::UNKNOWN;
use rackwright_core::value::{Map, Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

const POLL_SECONDS: f64 = 2.0;

/// Creates or repairs objects in order, or deletes them and waits until they are gone. It waits for kinds and webhooks
/// that an earlier object is still installing.
#[derive(Deserialize, JsonSchema)]
pub struct Objects {
    #[serde(default)]
    pub state: Presence,
    pub definitions: Vec<Value>,
    /// The key and value of the label that names the owner. An object that has it with another value is an error.
    pub owner_label: Option<(String, String)>,
    /// `apiVersion`, `kind` and `namespace` of more objects: those with the owner's label and no definition are
    /// deleted.
    pub prune: Option<Value>,
    /// Send the objects at once, after the Namespaces that lead the list, as far as the cluster serves their kinds.
    #[serde(default)]
    pub side_by_side: bool,
    /// Seconds, for each object.
    pub timeout: f64,
}

pub fn objects(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Objects = call.parse()?;
    let is_for_a_guest = call.arguments.get("kubeconfig").is_some_and(|given| given.as_str() != Some(""));
    let cluster = if is_for_a_guest { call.guest()? } else { Some(call.cluster()?) };
    match cluster {
        Some(cluster) => wanted.bring_about(call, &cluster)?,
        None => wanted.definitions.iter().try_for_each(|definition| foresee(call, definition))?,
    }
    Ok(Map::new())
}

fn name_of(object: &Value) -> String {
    object["metadata"]["name"].to_string()
}

/// `None` if the cluster does not serve its kind.
fn collection_of(cluster: &Cluster, object: &Value) -> Result<Option<Collection>> {
    let namespace = object["metadata"]["namespace"].as_str().or(object["namespace"].as_str());
    Ok(cluster.find(&object["apiVersion"].to_string(), &object["kind"].to_string(), namespace)?)
}

impl Objects {
    pub fn bring_about(&self, call: &ModuleCall<'_>, cluster: &Cluster) -> Result<()> {
        self.check_owner(cluster)?;
        if self.state == Presence::Present {
            let done = if self.side_by_side { ensure_side_by_side(call, cluster, &self.definitions)? } else { 0 };
            for definition in &self.definitions[done..] {
                ensure(call, cluster, definition, self.timeout)?;
            }
        }
        let mut doomed = self.surplus(cluster)?;
        if self.state == Presence::Absent {
            for definition in &self.definitions {
                doomed.extend(collection_of(cluster, definition)?.map(|collection| (collection, name_of(definition))));
            }
        }
        // One may have to be going before another can go.
        for (collection, name) in &doomed {
            Object::remove(call, collection, name)?;
        }
        for (collection, name) in &doomed {
            Object::remove_and_wait(call, collection, name, self.timeout)?;
        }
        Ok(())
    }

    fn check_owner(&self, cluster: &Cluster) -> Result<()> {
        let Some((key, own)) = &self.owner_label else { return Ok(()) };
        for definition in &self.definitions {
            let Some(collection) = collection_of(cluster, definition)? else { continue };
            let name = name_of(definition);
            let live = collection.get(&name)?.unwrap_or_default();
            if let Some(other) = live["metadata"]["labels"][key].as_str().filter(|other| other != own) {
                return Err(format!("{} belongs to {other}, by its label {key}", collection.describe(&name)).into());
            }
        }
        Ok(())
    }

    /// What `prune` finds.
    fn surplus(&self, cluster: &Cluster) -> Result<Vec<(Collection, String)>> {
        let (Some(kind), Some((key, own))) = (&self.prune, &self.owner_label) else { return Ok(Vec::new()) };
        let Some(collection) = collection_of(cluster, kind)? else { return Ok(Vec::new()) };
        let is_defined = |object: &Value| {
            self.definitions.iter().any(|own| own["kind"] == object["kind"] && name_of(own) == name_of(object))
        };
        let labelled = collection.list(&Selector::label_is(key, own)?)?;
        let undefined = labelled.iter().filter(|object| !is_defined(object));
        Ok(undefined.map(|object| (collection.clone(), name_of(object))).collect())
    }
}

/// For a cluster that does not exist yet.
fn foresee(call: &ModuleCall<'_>, definition: &Value) -> Result<()> {
    let metadata = &definition["metadata"];
    let path: Vec<&str> = [&metadata["namespace"], &metadata["name"]].into_iter().filter_map(Value::as_str).collect();
    let content = merge_patch(definition, &map! { "apiVersion" => Value::Null, "kind" => Value::Null }.into());
    let change = Change::between(&definition["kind"].to_string(), &path.join("/"), UNKNOWN, Value::Null, content);
    change.map_or(Ok(()), |change| call.journal.announce(change))
}

/// A kind or a webhook may still be being installed.
fn is_worth_waiting_out(call: &ModuleCall<'_>, failure: &Failure) -> bool {
    failure.fault().is_some_and(|fault| fault.may_pass() || fault == Fault::Status(404)) && call.mode != Mode::Plan
}

fn fields_of(definition: &Value) -> Map {
    definition.as_map().cloned().unwrap_or_default()
}

/// Gives how many of the first definitions are in place. The rest have to be waited for.
fn ensure_side_by_side(call: &ModuleCall<'_>, cluster: &Cluster, definitions: &[Value]) -> Result<usize> {
    let served = cluster.find_each(definitions).into_iter().map_while(|found| found.ok().flatten());
    let served: Vec<_> = served.zip(definitions.iter().map(fields_of)).collect();
    let count = served.len();
    match Object::ensure_side_by_side(call, served) {
        Ok(()) => Ok(count),
        Err(failure) if is_worth_waiting_out(call, &failure) => Ok(0),
        Err(failure) => Err(failure),
    }
}

fn ensure(call: &ModuleCall<'_>, cluster: &Cluster, definition: &Value, timeout: f64) -> Result<()> {
    let kind = definition["kind"].to_string();
    let attempt = || {
        let namespace = definition["metadata"]["namespace"].as_str();
        let collection = cluster.collection(&definition["apiVersion"].to_string(), &kind, namespace)?;
        Object::ensure(call, &collection, fields_of(definition))
    };
    let outcome = call.waiter().poll(timeout, POLL_SECONDS, || match attempt() {
        Err(failure) if is_worth_waiting_out(call, &failure) => Ok(Err(failure.message)),
        done => done.map(Ok),
    })?;
    call.waiter().waited(&format!("the cluster to accept {kind} {}", name_of(definition)), timeout, outcome)?;
    Ok(())
}
