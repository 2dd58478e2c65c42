//! Something on a host that is no file, such as a user or a mount. A dry run keeps its planned state for later tasks.

use rackwright_clients::Permit;
use rackwright_core::value::{Value, coerce, secret};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::modules::resource::{Resource, converge};
use crate::modules::{Change, Mode, ModuleCall, Result};

/// A state of `None` means that the object does not exist.
pub trait HostObject {
    /// Its fields are what a plan shows.
    type State: Clone + Serialize + DeserializeOwned;

    const KIND: &'static str;
    /// Whether a fresh read has to agree after a change.
    const IS_READ_BACK: bool = true;

    fn name(&self) -> String;

    fn read(&self, call: &ModuleCall<'_>) -> Result<Option<Self::State>>;

    fn wanted(&self, now: Option<&Self::State>) -> Option<Self::State>;

    /// Called only where the two differ, and never in a dry run.
    fn change(&self, call: &ModuleCall<'_>, now: Option<&Self::State>, wanted: Option<&Self::State>) -> Result<()>;
}

/// Brings the object to its wanted state, and gives that.
pub fn reach<O: HostObject>(call: &ModuleCall<'_>, object: &O) -> Result<Option<O::State>> {
    converge(call, &OnHost { call, object })
}

/// The object's state as the host has it, or as the plan leaves it so far.
pub fn look<O: HostObject>(call: &ModuleCall<'_>, object: &O) -> Result<Option<O::State>> {
    planned(call, O::KIND, &object.name())?.map_or_else(|| object.read(call), Ok)
}

/// What an earlier step of the plan has made of the object, if one touches it.
pub fn planned<T: DeserializeOwned>(call: &ModuleCall<'_>, kind: &str, name: &str) -> Result<Option<T>> {
    let planned = call.host.planned(&format!("{kind} {name}"));
    Ok(planned.as_ref().map(coerce::from_value).transpose()?)
}

/// In a dry run, lets later tasks find the state under this name. Says whether this is one.
pub fn rehearse(call: &ModuleCall<'_>, kind: &str, name: &str, state: &impl Serialize) -> bool {
    call.host.rehearses(&format!("{kind} {name}"), || to_value(state))
}

/// For an act that leaves no state to compare. A dry run lists it, and gives `None`.
pub fn perform<T>(call: &ModuleCall<'_>, what: &str, act: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
    call.journal.announce(Change::run("command", what, call.host.name, Value::Null))?;
    (call.mode == Mode::Apply).then(act).transpose()
}

pub fn to_value(state: &impl Serialize) -> Value {
    serde_json::to_value(state).map(Value::from).unwrap_or_default()
}

struct OnHost<'a, O> {
    call: &'a ModuleCall<'a>,
    object: &'a O,
}

struct Step<State> {
    now: Option<State>,
    wanted: Option<State>,
}

impl<O: HostObject> Resource for OnHost<'_, O> {
    type State = Option<O::State>;
    type Step = Step<O::State>;

    fn observe(&self) -> Result<Self::State> {
        look(self.call, self.object)
    }

    fn diff(&self, now: &Self::State) -> Result<Vec<(Change, Self::Step)>> {
        let name = self.object.name();
        let wanted = self.object.wanted(now.as_ref());
        let shown = |state: &Self::State| secret::mark_by_name("", &to_value(state));
        let change = Change::between(O::KIND, &name, self.call.host.name, shown(now), shown(&wanted));
        let Some(mut change) = change else { return Ok(Vec::new()) };
        if planned::<Value>(self.call, O::KIND, &name)?.is_some() {
            change.before = with_unknowns(&change);
        }
        Ok(vec![(change, Step { now: now.clone(), wanted })])
    }

    fn apply(&self, _: &Permit, Step { now, wanted }: &Self::Step) -> Result<()> {
        if rehearse(self.call, O::KIND, &self.object.name(), wanted) {
            return Ok(());
        }
        self.object.change(self.call, now.as_ref(), wanted.as_ref())
    }

    fn needs_reading_back(&self) -> bool {
        O::IS_READ_BACK
    }
}

/// The state before a change to an object that the plan itself makes. What that left to the host is not known yet.
fn with_unknowns(change: &Change) -> Value {
    let Some(mut before) = change.before.as_map().cloned() else { return change.before.clone() };
    for (field, value) in &mut before {
        let stays_unset = change.after.get(&field.to_string()).is_some_and(Value::is_null);
        if value.is_null() && !stays_unset {
            *value = Value::unknown(format!("the {} {}", change.kind, change.name));
        }
    }
    before.into()
}
