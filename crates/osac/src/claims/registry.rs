//! The ConfigMap that stores a ledger.

use std::net::IpAddr;

use rackwright_ansible::modules::{Change, Failure, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::{Cluster, Collection, Patch};
use rackwright_core::value::{Map, MapExt, Value, map};

use super::ledger::Ledger;
use crate::owner::Owner;

const FORMAT_ANNOTATION: &str = "rackwright.osac.openshift.io/format";
/// Format 2 adds the namespace to a holder. A registry of that format may still have holders of the first.
const KNOWN_FORMATS: [&str; 2] = ["1", "2"];
/// What a plan calls the registry's entries.
const CLAIMS: &str = "address claims";
const MOST_CONFLICTS: usize = 50;

pub struct Registry {
    config_maps: Collection,
    name: &'static str,
    format: &'static str,
}

/// A ledger as it was read.
#[derive(Default)]
pub struct Entries {
    /// The ConfigMap's `resourceVersion`, if it exists.
    version: Option<Value>,
    pub ledger: Ledger,
}

pub struct Amendment {
    /// The version that it amends.
    version: Option<Value>,
    /// Null removes an entry.
    entries: Map,
}

impl Registry {
    pub fn own(hub: &Cluster, namespace: &str) -> Result<Self> {
        let config_maps = hub.collection("v1", "ConfigMap", Some(namespace))?;
        Ok(Self { config_maps, name: "rackwright-ip-registry", format: "2" })
    }

    /// OSAC's own roles write it too, so its holders stay bare names.
    pub fn of_nico(hub: &Cluster, namespace: &str) -> Result<Self> {
        Ok(Self { name: "nico-ip-registry", format: "1", ..Self::own(hub, namespace)? })
    }

    pub fn ledger(&self) -> Result<Ledger> {
        Ok(self.read()?.ledger)
    }

    pub(super) fn read(&self) -> Result<Entries> {
        let Some(registry) = self.config_maps.get(self.name)? else { return Ok(Entries::default()) };
        let ledger = ledger_in(&registry).map_err(|why| format!("{} {why}", self.described()))?;
        Ok(Entries { version: Some(registry["metadata"]["resourceVersion"].clone()), ledger })
    }

    fn described(&self) -> String {
        self.config_maps.describe(self.name)
    }

    /// What a plan shows of the way from `now` to `wanted`. It leaves out the namespaces, so that a migration is no
    /// change and a plan that was saved before it still holds.
    pub(super) fn change(&self, owner: &Owner, now: &Ledger, wanted: &Ledger) -> Option<Change> {
        let now = now.without_namespaces();
        let wanted = wanted.without_namespaces();
        let shown = |claims: Ledger| Value::from(Some(as_data(&claims)).filter(|data| !data.is_empty()));
        let name = owner.without_namespace().for_purpose("").to_string();
        Change::between(CLAIMS, &name, &self.described(), shown(now.not_in(&wanted)), shown(wanted.not_in(&now)))
    }

    /// The server answers 409 if another job wrote first, and the choice is made again.
    pub(super) fn write(&self, permit: &Permit, amendment: &Amendment) -> Result<()> {
        let mut metadata = map! { "name" => self.name, "annotations" => map! { FORMAT_ANNOTATION => self.format } };
        if let Some(version) = &amendment.version {
            metadata.set("resourceVersion", version);
        }
        let registry = Value::from(map! {
            "apiVersion" => "v1",
            "kind" => "ConfigMap",
            "metadata" => metadata,
            "data" => amendment.entries.clone(),
        });
        match amendment.version {
            Some(_) => self.config_maps.patch(permit, self.name, &Patch::Merge(registry))?,
            None => self.config_maps.create(permit, &registry)?,
        };
        Ok(())
    }

    /// For a write that no plan lists. `revise` gives the ledger that is wanted, and a result to hand on.
    pub fn keep_up<T>(&self, revise: impl Fn(&Ledger) -> Result<(Ledger, T)>) -> Result<T> {
        for _ in 0..MOST_CONFLICTS {
            let now = self.read()?;
            let (wanted, result) = revise(&now.ledger)?;
            if wanted == now.ledger {
                return Ok(result);
            }
            match self.write(&self.config_maps.gate().permit_upkeep(), &now.amended_to(&wanted)) {
                Err(failure) if failure.fault().is_some_and(|fault| fault.calls_for_a_fresh_look()) => {}
                written => return written.map(|()| result),
            }
        }
        Err(Failure::for_now(format!("{} kept changing, so nothing was written", self.described())))
    }

    /// In a dry run, announces a claim on an address that is not known yet.
    pub fn foresee_claim(&self, call: &ModuleCall<'_>) -> Result<()> {
        call.journal.foresee(CLAIMS, map! { "registry" => self.described() })
    }
}

impl Entries {
    pub(super) fn amended_to(&self, wanted: &Ledger) -> Amendment {
        let released = as_data(&self.ledger.not_in(wanted));
        let mut entries: Map = released.into_keys().map(|key| (key, Value::Null)).collect();
        entries.extend(as_data(&wanted.not_in(&self.ledger)));
        Amendment { version: self.version.clone(), entries }
    }
}

/// A ConfigMap's key cannot hold a colon.
fn as_data(ledger: &Ledger) -> Map {
    let key = |address: IpAddr| address.to_string().replace(':', "-");
    ledger.claims().map(|(address, holder)| (key(address).into(), holder.to_string().into())).collect()
}

fn ledger_in(registry: &Value) -> std::result::Result<Ledger, String> {
    let format = registry["metadata"]["annotations"][FORMAT_ANNOTATION].as_str();
    if let Some(format) = format.filter(|format| !KNOWN_FORMATS.contains(format)) {
        return Err(format!("has format {format}, and this release reads the formats 1 and 2"));
    }
    let claim = |(key, holder): (&Value, &Value)| {
        let address = key.to_string().replace('-', ":").parse();
        let address = address.map_err(|_| format!("has the key {key:?}, which is no IP address"))?;
        Ok((address, Owner::parse_holder(&holder.to_string())))
    };
    registry["data"].as_map().into_iter().flatten().map(claim).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(format: &str, data: serde_json::Value) -> std::result::Result<Ledger, String> {
        ledger_in(&json!({"metadata": {"annotations": {FORMAT_ANNOTATION: format}}, "data": data}).into())
    }

    #[test]
    fn both_formats_are_read_and_a_later_one_is_refused() {
        let data = json!({"10.0.0.1": "cluster/x/api", "2001-db8--1": "externalip/a/web/address"});
        let ledger = Ledger::of(&["10.0.0.1 cluster/x/api", "2001:db8::1 externalip/a/web/address"]);
        assert_eq!(read("1", data.clone()).as_ref(), Ok(&ledger));
        assert_eq!(read("2", data.clone()).as_ref(), Ok(&ledger));
        assert_eq!(Value::from(as_data(&ledger)).to_json(), data);
        assert!(read("3", data).unwrap_err().contains("has format 3"));
        assert!(read("2", json!({"banana": "x"})).unwrap_err().contains("no IP address"));
    }

    #[test]
    fn an_amendment_names_only_what_differs() {
        let ledger = Ledger::of(&["10.0.0.1 cluster/x/api", "10.0.0.2 cluster/y/api", "10.0.0.3 cluster/z/api"]);
        let wanted = Ledger::of(&["10.0.0.1 cluster/a/x/api", "10.0.0.3 cluster/z/api"]);
        let amendment = Entries { version: Some("7".into()), ledger }.amended_to(&wanted);
        assert_eq!(amendment.version, Some("7".into()));
        assert_eq!(Value::from(amendment.entries).to_json(), json!({"10.0.0.1": "cluster/a/x/api", "10.0.0.2": null}));
    }
}
