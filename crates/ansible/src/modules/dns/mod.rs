//! DNS records.

mod route53;

use rackwright_clients::dns::aws::Account;
use rackwright_clients::dns::{Edit, RecordSet, Zone};
use rackwright_clients::{Permit, Rehearsal};
use rackwright_core::value::{Value, map};

use super::Foresight::Exact;
use super::resource::Resource;
use super::{Change, Module, ModuleCall, Result, arguments};

pub static MODULES: &[Module] = &[Module {
    names: &["amazon.aws.route53", "community.aws.route53", "route53"],
    arguments: &[arguments::<route53::Record>(), arguments::<Account>()],
    foresight: Exact,
    run: route53::route53,
}];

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
}

/// Waits until the provider says that all its servers have our edits.
pub fn await_sync(call: &ModuleCall<'_>, zone: &dyn Zone, timeout: f64) -> Result<()> {
    let outcome = call.waiter().poll(timeout, 5.0, || Ok(zone.unsynced()?.map_or(Ok(()), Err)))?;
    call.waiter().waited(&format!("{} to be in sync", zone.describe()), timeout, outcome).map(drop)
}

pub fn shown(set: Option<&RecordSet>) -> Value {
    set.map(|set| map! { "values" => set.values.clone(), "ttl" => set.ttl }).into()
}

impl Resource for WantedSets<'_> {
    type State = Vec<Option<RecordSet>>;
    type Step = Edit;

    fn observe(&self) -> Result<Self::State> {
        let read = |set: &RecordSet| match self.rehearsal.as_ref().and_then(|rehearsal| rehearsal.get(&self.key(set))) {
            Some(planned) => Ok(planned.map(|planned| {
                let values = planned["values"].listed().iter().map(Value::to_string).collect();
                RecordSet { values, ttl: planned["ttl"].as_int().unwrap_or(0) as u32, ..set.clone() }
            })),
            None => Ok(self.zone.read(&set.name, &set.kind)?),
        };
        self.sets.iter().map(read).collect()
    }

    fn diff(&self, present: &Self::State) -> Result<Vec<(Change, Edit)>> {
        let edits = self.sets.iter().zip(present).filter_map(|(wanted, before)| {
            let edit =
                Edit { before: before.clone(), after: Some(wanted.clone()).filter(|set| !set.values.is_empty()) };
            let kind = format!("DNS {} record", wanted.kind);
            Change::between(
                &kind,
                &wanted.name,
                &self.zone.describe(),
                shown(edit.before.as_ref()),
                shown(edit.after.as_ref()),
            )
            .map(|change| (change, edit))
        });
        Ok(edits.collect())
    }

    fn apply(&self, permit: &Permit, edit: &Edit) -> Result<()> {
        match self.rehearsal.as_ref().zip(edit.after.as_ref().or(edit.before.as_ref())) {
            Some((rehearsal, set)) => rehearsal.put(self.key(set), edit.after.as_ref().map(|after| shown(Some(after)))),
            None => self.zone.edit(permit, edit)?,
        }
        Ok(())
    }
}
