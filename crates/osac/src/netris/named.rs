//! A set of Netris objects of one kind that are known by their names, as a resource.

use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, Failure, ModuleCall, Result};
use rackwright_clients::netris::{Netris, id_of};
use rackwright_clients::{self as clients, Permit};
use rackwright_core::value::Value;

/// How to look at one kind of object.
pub trait Family {
    const KIND: &'static str;
    const PATH: &'static str;
    /// Its deletion may take a while, so whoever deletes one waits for it.
    const LINGERS: bool = false;

    fn list(&self, netris: &Netris) -> clients::Result<Vec<Value>> {
        netris.list(Self::PATH)
    }

    /// The fields that matter, from an object as it is read or as it is written.
    fn view(&self, object: &Value) -> Value;

    /// An object of a name that we use, and that is not ours, is an error.
    fn owns(&self, object: &Value) -> Result<bool>;

    /// The oldest first: where two jobs have each made one, both keep that.
    fn owned(&self, netris: &Netris) -> Result<Vec<Value>> {
        let mut owned = Vec::new();
        for object in self.list(netris)? {
            if self.owns(&object)? {
                owned.push(object);
            }
        }
        owned.sort_by_key(id_of);
        Ok(owned)
    }

    /// What to write over `now`: `wanted`, with all that is not ours to change as it is.
    fn updated(&self, _now: &Value, wanted: &Value) -> Value {
        wanted.clone()
    }

    /// Whether an object that differs has to be deleted, and made again.
    fn must_recreate(&self, _now: &Value, _wanted: &Value) -> bool {
        false
    }

    fn replace(&self, netris: &Netris, permit: &Permit, now: &Value, body: &Value) -> Result<()> {
        Ok(netris.replace(permit, Self::PATH, id_of(now).unwrap_or_default(), body)?)
    }

    /// Makes the owned objects exactly `bodies`, and gives them.
    fn converge(&self, call: &ModuleCall<'_>, netris: &Netris, bodies: &[Value]) -> Result<Vec<Value>>
    where
        Self: Sized,
    {
        converge(call, &Set { family: self, netris, bodies })
    }

    fn foreign(&self, object: &Value, why: &str) -> Failure {
        format!("the {} {} belongs to another owner: {why}. Rename or remove it in Netris", Self::KIND, object["name"])
            .into()
    }
}

struct Set<'a, F> {
    family: &'a F,
    netris: &'a Netris,
    bodies: &'a [Value],
}

enum Step {
    Create(Value),
    Replace(Value, Value),
    Delete(i64),
}

impl<F: Family> Resource for Set<'_, F> {
    type State = Vec<Value>;
    type Step = Step;

    const TAKES_A_NAME_TWICE: bool = true;

    fn observe(&self) -> Result<Vec<Value>> {
        self.family.owned(self.netris)
    }

    /// Deletions come first: they free the names and contents that the others need.
    fn diff(&self, owned: &Vec<Value>) -> Result<Vec<(Change, Step)>> {
        let view = |object: Option<&Value>| Value::from(object.map(|object| self.family.view(object)));
        let change = |named: &Value, before: Option<&Value>, after: Option<&Value>| {
            Change::between(F::KIND, &named["name"].to_string(), self.netris.url(), view(before), view(after))
        };
        let kept_for = |body: &Value| {
            owned.iter().find(|now| now["name"] == body["name"]).filter(|now| {
                view(Some(now)) == view(Some(&self.family.updated(now, body))) || !self.family.must_recreate(now, body)
            })
        };
        let kept: Vec<_> = self.bodies.iter().map(kept_for).collect();
        let surplus = owned.iter().filter(|now| !kept.contains(&Some(now)));
        let deletions = surplus.map(|now| (change(now, Some(now), None), Step::Delete(id_of(now).unwrap_or_default())));
        let others = self.bodies.iter().zip(&kept).map(|(body, now)| match now {
            None => (change(body, None, Some(body)), Step::Create(body.clone())),
            Some(now) => {
                let updated = self.family.updated(now, body);
                (change(body, Some(now), Some(&updated)), Step::Replace((*now).clone(), updated))
            }
        });
        Ok(deletions.chain(others).filter_map(|(change, step)| Some((change?, step))).collect())
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        match step {
            Step::Create(body) => Ok(self.netris.create(permit, F::PATH, body)?),
            Step::Replace(now, body) => self.family.replace(self.netris, permit, now, body),
            Step::Delete(id) => Ok(self.netris.delete(permit, F::PATH, *id)?),
        }
    }

    fn needs_reading_back(&self) -> bool {
        !(F::LINGERS && self.bodies.is_empty())
    }
}

/// `wanted`, with these fields as `now` has them, where it has them.
pub fn keeping(keys: &[&str], now: &Value, wanted: &Value) -> Value {
    let mut body = wanted.as_map().cloned().unwrap_or_default();
    for key in keys.iter().filter(|key| now[**key].truthy() || now[**key] == false.into()) {
        body.insert((*key).into(), now[*key].clone());
    }
    body.into()
}
