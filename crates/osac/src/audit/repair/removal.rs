//! Deleting what resources that are gone have left, in the order of a job's teardown: claims go last.

use rackwright_ansible::modules::dns::{WantedSets, await_sync};
use rackwright_ansible::modules::kubernetes::Object;
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::dns::RecordSet;
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::ipam::SUBNETS;
use rackwright_core::value::{Map, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::audit::orphans::reason_to_keep;
use crate::claims::{Ledger, Registry};
use crate::survey::{self, Holder, Reach, Settings, Stored, Survey, open_zone, reference_to};

const PATIENCE_SECONDS: f64 = 300.0;

/// Deletes the NAT rules, balancers, ACLs, reservations, Services, records and claims of these resources, as far as
/// `audit` finds them to be orphans at that moment.
#[derive(Deserialize, JsonSchema)]
pub struct Orphans {
    /// Each as a finding names it.
    resources: Vec<String>,
    /// For credentials that may not list every namespace.
    namespace: Option<String>,
}

struct Removal<'a> {
    call: &'a ModuleCall<'a>,
    reach: Reach<'a>,
    settings: Settings,
    resources: &'a [String],
}

pub fn remove_orphans(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Orphans = call.parse()?;
    let environment = call.environment();
    let reach = Reach::of(call, &environment, wanted.namespace.as_deref());
    let removal = Removal { call, reach, settings: Settings::of(&environment), resources: &wanted.resources };
    let left = match removal.reach.netris(&removal.settings)? {
        Some(netris) => converge(call, &InNetris { removal: &removal, netris })?,
        None => removal.find()?,
    };
    removal.remove_services(&left)?;
    removal.remove_records(&left)?;
    let hub = removal.reach.hub()?;
    if left.iter().any(|object| matches!(object.stored, Stored::Claim)) {
        removal.release(&Registry::own(&hub, &removal.settings.registry_namespace)?)?;
    }
    if left.iter().any(|object| matches!(object.stored, Stored::NicoClaim)) {
        removal.release(&Registry::of_nico(&hub, &removal.settings.nico_registry_namespace)?)?;
    }
    Ok(Map::new())
}

impl Removal<'_> {
    /// Reads the whole site afresh.
    fn find(&self) -> Result<Vec<survey::Object>> {
        let survey = Survey::read_whole(&self.reach)?;
        let holdings = survey.holdings();
        let is_doomed = |holding: &&survey::Holding<'_>| match &holding.holder {
            Holder::Gone(owner) if self.resources.contains(&reference_to(owner)) => {
                reason_to_keep(&survey, &holdings, holding, owner).is_none()
            }
            _ => false,
        };
        Ok(holdings.all.iter().filter(is_doomed).map(|holding| holding.object.clone()).collect())
    }

    fn remove_services(&self, left: &[survey::Object]) -> Result<()> {
        for object in left {
            if let Stored::Service { namespace, name } = &object.stored {
                let services = self.reach.remote(&self.settings)?.collection("v1", "Service", Some(namespace))?;
                Object::remove_and_wait(self.call, &services, name, PATIENCE_SECONDS)?;
            }
        }
        Ok(())
    }

    fn remove_records(&self, left: &[survey::Object]) -> Result<()> {
        let emptied = |object: &survey::Object| match &object.stored {
            Stored::Record(set) => Some(RecordSet { values: Vec::new(), ..set.clone() }),
            _ => None,
        };
        let sets: Vec<RecordSet> = left.iter().filter_map(emptied).collect();
        if sets.is_empty() {
            return Ok(());
        }
        let Some(zone) = open_zone(&self.reach, &self.settings)? else { return Ok(()) };
        converge(self.call, &WantedSets { zone: &*zone, rehearsal: self.call.rehearsal.clone(), sets })?;
        await_sync(self.call, &*zone, PATIENCE_SECONDS)
    }

    /// The site is read after the ledger, so a resource that comes back either is seen, or makes our write conflict.
    fn release(&self, registry: &Registry) -> Result<()> {
        registry.revise(self.call, "of orphans", |ledger: &Ledger| {
            let left = self.find()?;
            let is_in_use = |address| left.iter().any(|own| own.address() == Some(address) && own.uses_its_address());
            let is_free = |address| {
                left.iter().any(|own| own.is_claim() && own.address() == Some(address)) && !is_in_use(address)
            };
            let staying = ledger.claims().filter(|(address, _)| !is_free(*address));
            Ok(staying.map(|(address, holder)| (address, holder.clone())).collect())
        })
    }
}

struct InNetris<'a> {
    removal: &'a Removal<'a>,
    netris: Netris,
}

impl Resource for InNetris<'_> {
    type State = Vec<survey::Object>;
    type Step = (&'static str, i64);

    fn observe(&self) -> Result<Self::State> {
        self.removal.find()
    }

    /// A reservation goes after the rules on its address.
    fn diff(&self, left: &Self::State) -> Result<Vec<(Change, Self::Step)>> {
        let mut steps = Vec::new();
        for object in left {
            if let Stored::InNetris { path, id, shown } = &object.stored {
                let change = Change::between(object.kind, &object.name, self.netris.url(), shown.clone(), Value::Null);
                steps.extend(change.map(|change| (change, (*path, *id))));
            }
        }
        steps.sort_by_key(|(_, (path, _))| *path == SUBNETS);
        Ok(steps)
    }

    fn apply(&self, permit: &Permit, (path, id): &Self::Step) -> Result<()> {
        Ok(self.netris.delete(permit, path, *id)?)
    }
}
