//! Record sets in any provider's zone, as a resource.

use rackwright_clients::dns::{Edit, RecordSet, Zone};
use rackwright_clients::{Permit, Rehearsal};
use rackwright_core::value::{Value, map};

use crate::modules::resource::Resource;
use crate::modules::{Change, ModuleCall, Result};

/// The record sets that some names and types should have, or not have.
pub struct WantedSets<'a> {
    pub zone: &'a dyn Zone,
    pub rehearsal: Option<Rehearsal>,
    /// A set without values should not exist.
    pub sets: Vec<RecordSet>,
}

impl WantedSets<'_> {
    fn key(&self, set: &RecordSet) -> String {
        format!("{} {} {}", self.zone.describe(), set.kind, set.name)
    }

    fn read(&self, set: &RecordSet) -> Result<Option<RecordSet>> {
        let Some(planned) = self.rehearsal.as_ref().and_then(|rehearsal| rehearsal.get(&self.key(set))) else {
            return Ok(self.zone.read(&set.name, &set.kind)?);
        };
        Ok(planned.map(|planned| {
            let values = planned["values"].listed().iter().map(Value::to_string).collect();
            RecordSet { values, ttl: planned["ttl"].as_int().unwrap_or(0) as u32, ..set.clone() }
        }))
    }
}

/// Waits until the provider says that all its servers have our edits.
pub fn await_sync(call: &ModuleCall<'_>, zone: &dyn Zone, timeout: f64) -> Result<()> {
    let outcome = call.waiter().poll(timeout, 5.0, || match zone.unsynced()? {
        Some(seen) => Ok(Err(seen)),
        None => Ok(Ok(())),
    })?;
    call.waiter().waited(&format!("{} to be in sync", zone.describe()), timeout, outcome)?;
    Ok(())
}

/// A record set as a change shows it.
pub fn shown(set: Option<&RecordSet>) -> Value {
    set.map(|set| map! { "values" => set.values.clone(), "ttl" => set.ttl }).into()
}

impl Resource for WantedSets<'_> {
    type State = Vec<Option<RecordSet>>;
    type Step = Edit;

    fn observe(&self) -> Result<Self::State> {
        self.sets.iter().map(|set| self.read(set)).collect()
    }

    fn diff(&self, present: &Self::State) -> Result<Vec<(Change, Edit)>> {
        let place = self.zone.describe();
        let mut steps = Vec::new();
        for (wanted, before) in self.sets.iter().zip(present) {
            let after = (!wanted.values.is_empty()).then(|| wanted.clone());
            let kind = format!("DNS {} record", wanted.kind);
            let change = Change::between(&kind, &wanted.name, &place, shown(before.as_ref()), shown(after.as_ref()));
            if let Some(change) = change {
                steps.push((change, Edit { before: before.clone(), after }));
            }
        }
        Ok(steps)
    }

    fn apply(&self, permit: &Permit, edit: &Edit) -> Result<()> {
        if let Some(rehearsal) = &self.rehearsal
            && let Some(set) = edit.after.as_ref().or(edit.before.as_ref())
        {
            rehearsal.put(self.key(set), edit.after.as_ref().map(|after| shown(Some(after))));
            return Ok(());
        }
        Ok(self.zone.edit(permit, edit)?)
    }
}
