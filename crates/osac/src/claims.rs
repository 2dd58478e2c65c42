//! Claims on addresses. No controller can reserve one, so a claim is a compare-and-swap entry in a ConfigMap.

use std::collections::BTreeMap;
use std::net::IpAddr;

use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::{Cluster, Collection, Patch};
use rackwright_core::value::{Map, Value, map};

const FORMAT_ANNOTATION: &str = "rackwright.osac.openshift.io/format";
const FORMAT: &str = "1";

/// Who has claimed each address. In our own registry that is `<kind>/<name>/<purpose>`; in NICo's, a cluster's name.
pub type Ledger = BTreeMap<IpAddr, String>;

pub struct Registry {
    config_maps: Collection,
    name: &'static str,
}

#[derive(Default)]
pub struct Entries {
    /// The ConfigMap's `resourceVersion`, if it exists.
    version: Option<Value>,
    pub ledger: Ledger,
}

/// The version that was read, and the entries to set or, with null, remove.
pub struct Amendment(Option<Value>, Map);

impl Registry {
    pub const OWN: &str = "rackwright-ip-registry";
    pub const NICO: &str = "nico-ip-registry";

    pub fn own(cluster: &Cluster, namespace: &str) -> Result<Self> {
        Ok(Self { config_maps: cluster.collection("v1", "ConfigMap", Some(namespace))?, name: Self::OWN })
    }

    pub fn of_nico(cluster: &Cluster, namespace: &str) -> Result<Self> {
        Ok(Self { name: Self::NICO, ..Self::own(cluster, namespace)? })
    }

    pub fn read(&self) -> Result<Entries> {
        let Some(registry) = self.config_maps.get(self.name)? else { return Ok(Entries::default()) };
        let unreadable = |why: String| format!("{} {why}", self.config_maps.describe(self.name));
        if let Some(format) =
            registry["metadata"]["annotations"][FORMAT_ANNOTATION].as_str().filter(|format| *format != FORMAT)
        {
            return Err(unreadable(format!("has format {format}, and this release reads format {FORMAT}")).into());
        }
        let mut ledger = Ledger::new();
        for (key, holder) in registry["data"].as_map().into_iter().flatten() {
            let address = key
                .to_string()
                .replace('-', ":")
                .parse()
                .map_err(|_| unreadable(format!("has the key {key:?}, which is no IP address")))?;
            ledger.insert(address, holder.to_string().trim().to_owned());
        }
        Ok(Entries { version: Some(registry["metadata"]["resourceVersion"].clone()), ledger })
    }

    /// What turns `now` into `wanted`, if they differ.
    pub fn diff(&self, owner: &str, now: &Entries, wanted: &Ledger) -> Vec<(Change, Amendment)> {
        let only_in = |one: &Ledger, other: &Ledger| -> Map {
            let own = one.iter().filter(|(address, holder)| other.get(address) != Some(holder));
            // A ConfigMap's key cannot hold a colon.
            own.map(|(address, holder)| (address.to_string().replace(':', "-").into(), holder.into())).collect()
        };
        let (released, claimed) = (only_in(&now.ledger, wanted), only_in(wanted, &now.ledger));
        let entries = released.keys().map(|address| (address.clone(), Value::Null)).chain(claimed.clone()).collect();
        let [before, after] = [released, claimed].map(|side| Value::from(Some(side).filter(|side| !side.is_empty())));
        let change = Change::between(CLAIMS, owner, &self.config_maps.describe(self.name), before, after);
        change.map(|change| (change, Amendment(now.version.clone(), entries))).into_iter().collect()
    }

    /// The server answers 409 if another job wrote first, and the choice is made again.
    pub fn write(&self, permit: &Permit, Amendment(version, entries): &Amendment) -> Result<()> {
        let mut metadata = map! { "name" => self.name, "annotations" => map! { FORMAT_ANNOTATION => FORMAT } };
        metadata.extend(version.clone().map(|version| ("resourceVersion".into(), version)));
        let registry =
            map! { "apiVersion" => "v1", "kind" => "ConfigMap", "metadata" => metadata, "data" => entries.clone() }
                .into();
        match version {
            Some(_) => self.config_maps.patch(permit, self.name, &Patch::Merge(registry))?,
            None => self.config_maps.create(permit, &registry)?,
        };
        Ok(())
    }

    /// In a dry run, announces a claim on an address that is not known yet.
    pub fn foresee_claim(&self, call: &ModuleCall<'_>) -> Result<()> {
        call.journal.foresee(CLAIMS, map! { "registry" => self.config_maps.describe(self.name) })
    }

    /// For a change that depends on the ledger alone. Gives the ledger as it is afterwards.
    pub fn amend(
        &self,
        call: &ModuleCall<'_>,
        owner: &str,
        change: impl Fn(&mut Ledger) -> Result<()>,
    ) -> Result<Ledger> {
        Ok(converge(call, &Amending { registry: self, owner, change: &change })?.ledger)
    }
}

const CLAIMS: &str = "address claims";

struct Amending<'a> {
    registry: &'a Registry,
    owner: &'a str,
    change: &'a dyn Fn(&mut Ledger) -> Result<()>,
}

impl Resource for Amending<'_> {
    type State = Entries;
    type Step = Amendment;

    fn observe(&self) -> Result<Entries> {
        self.registry.read()
    }

    fn diff(&self, now: &Entries) -> Result<Vec<(Change, Amendment)>> {
        let mut wanted = now.ledger.clone();
        (self.change)(&mut wanted)?;
        Ok(self.registry.diff(self.owner, now, &wanted))
    }

    fn apply(&self, permit: &Permit, amendment: &Amendment) -> Result<()> {
        self.registry.write(permit, amendment)
    }
}
