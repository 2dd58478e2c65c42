//! Making and deleting instances, as a resource.

use rackwright_ansible::modules::resource::{Resource, together};
use rackwright_ansible::modules::{Change, Failure, ModuleCall, Result};
use rackwright_clients::nico::{Created, Kind, Nico};
use rackwright_clients::{Gate, Permit};
use rackwright_core::value::Value;

use crate::nico::object::{shown, summary};
use crate::nico::record::Record;

/// Instances to make and to delete. Each request can take the server most of a minute, so they go side by side.
pub struct Batch<'a> {
    gate: &'a Gate,
    record: &'a Record<'a>,
    /// Request bodies.
    create: &'a [Value],
    /// Ids.
    delete: &'a [Value],
}

pub enum Step {
    Create(Value),
    Delete(Value),
}

impl<'a> Batch<'a> {
    pub fn creating(call: &'a ModuleCall<'a>, record: &'a Record<'a>, bodies: &'a [Value]) -> Self {
        Self { gate: &call.gate, record, create: bodies, delete: &[] }
    }

    pub fn deleting(call: &'a ModuleCall<'a>, record: &'a Record<'a>, ids: &'a [Value]) -> Self {
        Self { gate: &call.gate, record, create: &[], delete: ids }
    }
}

impl Resource for Batch<'_> {
    type State = Vec<Value>;
    type Step = Step;

    fn observe(&self) -> Result<Vec<Value>> {
        if self.create.is_empty() && self.delete.is_empty() { Ok(Vec::new()) } else { self.record.instances() }
    }

    fn diff(&self, instances: &Vec<Value>) -> Result<Vec<(Change, Step)>> {
        let change = |named: &Value, before, after| {
            Change::between(Kind::Instance.label(), &named["name"].to_string(), self.record.nico.url(), before, after)
        };
        let missing =
            self.create.iter().filter(|body| instances.iter().all(|instance| instance["name"] != body["name"]));
        // A Terminated instance still holds its name and its place in the prefix.
        let doomed = instances.iter().filter(|instance| {
            self.delete.contains(&instance["id"]) && instance["status"].as_str() != Some("Terminating")
        });
        let creates = missing.map(|body| (change(body, Value::Null, shown(body)), Step::Create(body.clone())));
        let deletes = doomed
            .map(|instance| (change(instance, summary(instance), Value::Null), Step::Delete(instance["id"].clone())));
        Ok(creates.chain(deletes).filter_map(|(change, step)| Some((change?, step))).collect())
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        send(&self.record.nico, permit, step)
    }

    fn apply_all(&self, permit: &Permit, steps: &[&Step]) -> Vec<Result<()>> {
        let nico = &self.record.nico;
        together(self.gate, steps, |step| send(nico, permit, step))
    }
}

fn send(nico: &Nico, permit: &Permit, step: &Step) -> Result<()> {
    match step {
        Step::Delete(id) => Ok(nico.delete(permit, Kind::Instance, id, None)?),
        Step::Create(body) => create(nico, permit, body),
    }
}

fn create(nico: &Nico, permit: &Permit, body: &Value) -> Result<()> {
    let name = body["name"].to_string();
    let Created::Duplicate(id) = nico.create(permit, Kind::Instance, &name, body)? else { return Ok(()) };
    let holder = nico.get(Kind::Instance, &(&id).into())?;
    if holder.is_some_and(|holder| holder["labels"] != body["labels"]) {
        return Err(format!("the name {name} is taken by the instance {id}, which is not this cluster's").into());
    }
    Err(Failure::conflict(format!("the instance {name} exists already")))
}
