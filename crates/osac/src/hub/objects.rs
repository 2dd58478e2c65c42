//! Sets of Kubernetes objects that one resource owns.

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{Change, Failure, Mode, ModuleCall, Result};
use rackwright_clients::Fault;
use rackwright_clients::kubernetes::{Cluster, Selector};
use rackwright_core::value::python::UNKNOWN;
use rackwright_core::value::{Map, Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

/// Creates or repairs objects in order, or deletes them and waits until they are gone. It waits for kinds and webhooks
/// that an earlier object is still installing.
#[derive(Deserialize, JsonSchema)]
pub struct Objects {
    #[serde(default)]
    state: Presence,
    definitions: Vec<Value>,
    /// The key and value of the label that names the owner. An object that has it with another value is an error.
    owner_label: Option<(String, String)>,
    /// `apiVersion`, `kind` and `namespace` of more objects: those with the owner's label and no definition are deleted.
    prune: Option<Value>,
    /// Send the objects at once, after the Namespaces that lead the list, as far as the cluster serves their kinds.
    #[serde(default)]
    side_by_side: bool,
    /// Seconds, for each object.
    timeout: f64,
}

pub fn objects(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Objects = call.parse()?;
    let cluster = if call.arguments.get("kubeconfig").is_some_and(|given| given.as_str() != Some("")) {
        call.guest()?
    } else {
        Some(call.cluster()?)
    };
    let Some(cluster) = cluster else {
        return wanted.definitions.iter().try_for_each(|definition| foresee(call, definition)).map(|()| Map::new());
    };
    let collection_of = |cluster: &Cluster, object: &Value| {
        cluster.find(
            &object["apiVersion"].to_string(),
            &object["kind"].to_string(),
            object["metadata"]["namespace"].as_str().or(object["namespace"].as_str()),
        )
    };
    let name_of = |object: &Value| object["metadata"]["name"].to_string();
    let mut doomed = Vec::new();
    for definition in
        wanted.definitions.iter().filter(|_| wanted.owner_label.is_some() || wanted.state == Presence::Absent)
    {
        let Some(collection) = collection_of(&cluster, definition)? else { continue };
        if let Some((key, own)) = &wanted.owner_label
            && let Some(other) = collection.get(&name_of(definition))?.unwrap_or_default()["metadata"]["labels"][key]
                .as_str()
                .filter(|other| other != own)
        {
            return Err(format!(
                "{} belongs to {other}, by its label {key}",
                collection.describe(&name_of(definition))
            )
            .into());
        }
        doomed.extend((wanted.state == Presence::Absent).then(|| (collection, name_of(definition))));
    }
    if wanted.state == Presence::Present {
        let done = if wanted.side_by_side { ensure_side_by_side(call, &cluster, &wanted.definitions)? } else { 0 };
        wanted.definitions[done..]
            .iter()
            .try_for_each(|definition| ensure(call, &cluster, definition, wanted.timeout))?;
    }
    if let Some((kind, (key, own))) = wanted.prune.as_ref().zip(wanted.owner_label.as_ref())
        && let Some(collection) = collection_of(&cluster, kind)?
    {
        let is_defined = |object: &Value| {
            wanted
                .definitions
                .iter()
                .any(|definition| definition["kind"] == object["kind"] && name_of(definition) == name_of(object))
        };
        let surplus = collection.list(&Selector::label_is(key, own)?)?.into_iter().filter(|object| !is_defined(object));
        doomed.splice(0..0, surplus.map(|object| (collection.clone(), name_of(&object))));
    }
    // One may have to be going before another can go.
    doomed.iter().try_for_each(|(collection, name)| Object::remove(call, collection, name))?;
    doomed.iter().try_for_each(|(collection, name)| Object::remove_and_wait(call, collection, name, wanted.timeout))?;
    Ok(Map::new())
}

/// For a cluster that does not exist yet.
fn foresee(call: &ModuleCall<'_>, definition: &Value) -> Result<()> {
    let name = [&definition["metadata"]["namespace"], &definition["metadata"]["name"]]
        .into_iter()
        .filter_map(Value::as_str)
        .collect::<Vec<_>>()
        .join("/");
    let content = merge_patch(definition, &map! { "apiVersion" => Value::Null, "kind" => Value::Null }.into());
    Change::between(&definition["kind"].to_string(), &name, UNKNOWN, Value::Null, content)
        .map_or(Ok(()), |change| call.journal.announce(change))
}

/// A kind or a webhook may still be being installed.
fn is_worth_waiting_out(call: &ModuleCall<'_>, failure: &Failure) -> bool {
    failure.fault().is_some_and(|fault| fault.may_pass() || fault == Fault::Status(404)) && call.mode != Mode::Plan
}

/// Gives how many of the first definitions are in place. The rest have to be waited for.
fn ensure_side_by_side(call: &ModuleCall<'_>, cluster: &Cluster, definitions: &[Value]) -> Result<usize> {
    let served = cluster.find_each(definitions).into_iter().map_while(|found| found.ok().flatten());
    let served: Vec<_> =
        served.zip(definitions.iter().map(|definition| definition.as_map().cloned().unwrap_or_default())).collect();
    let count = served.len();
    match Object::ensure_side_by_side(call, served) {
        Err(failure) if is_worth_waiting_out(call, &failure) => Ok(0),
        done => done.map(|()| count),
    }
}

fn ensure(call: &ModuleCall<'_>, cluster: &Cluster, definition: &Value, timeout: f64) -> Result<()> {
    let (version, kind) = (definition["apiVersion"].to_string(), definition["kind"].to_string());
    let attempt = || {
        Object::ensure(
            call,
            &cluster.collection(&version, &kind, definition["metadata"]["namespace"].as_str())?,
            definition.as_map().cloned().unwrap_or_default(),
        )
    };
    let outcome = call.waiter().poll(timeout, 2.0, || match attempt() {
        Err(failure) if is_worth_waiting_out(call, &failure) => Ok(Err(failure.message)),
        done => done.map(Ok),
    })?;
    call.waiter()
        .waited(&format!("the cluster to accept {kind} {}", definition["metadata"]["name"]), timeout, outcome)
        .map(drop)
}
