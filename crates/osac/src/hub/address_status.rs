//! The address in an ExternalIP's status.
//!
//! The operator of contract A looks for the address only on a MetalLB Service. An ExternalIP on Netris has none, so it
//! would stay Progressing, and its attachments would never start. The operator does keep an address that it finds in
//! the status. Later ones read the annotation, and would put the same address there.

use std::net::IpAddr;

use rackwright_ansible::modules::resource::Resource;
use rackwright_ansible::modules::{Change, Result};
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::Collection;
use rackwright_core::value::{Value, map};

pub struct AddressInStatus<'a> {
    pub resources: &'a Collection,
    pub name: &'a str,
    pub address: IpAddr,
}

impl Resource for AddressInStatus<'_> {
    /// The status.
    type State = Value;
    /// A patch.
    type Step = Value;

    fn observe(&self) -> Result<Value> {
        Ok(self.resources.get(self.name)?.map(|live| live["status"].clone()).unwrap_or_default())
    }

    fn diff(&self, status: &Value) -> Result<Vec<(Change, Value)>> {
        let with = |address: Value| Value::from(map! { "status" => map! { "address" => address } });
        let wanted = with(self.address.to_string().into());
        let change = Change::between(
            &self.resources.kind.name,
            &self.resources.qualified(self.name),
            self.resources.server_url(),
            with(status["address"].clone()),
            wanted.clone(),
        );
        Ok(change.map(|change| (change, wanted)).into_iter().collect())
    }

    fn apply(&self, permit: &Permit, patch: &Value) -> Result<()> {
        self.resources.patch_status(permit, self.name, patch)?;
        Ok(())
    }
}
