//! An ExternalIP as a job's resource tells of it, under today's names or those of the older PublicIP API.

use rackwright_ansible::modules::Result;
use rackwright_clients::kubernetes::{Cluster, Collection};
use rackwright_core::value::Value;

use super::lookup::by_uuid;
use crate::keys::OSAC_API;
use crate::owner::Owner;

pub struct ExternalIp {
    pub name: String,
    pub namespace: String,
    pub is_legacy: bool,
    /// The ExternalIP itself, or an attachment of it.
    pub resource: Value,
}

impl ExternalIp {
    /// Of its claim.
    pub const PURPOSE: &str = "address";

    pub fn of(resource: &Value) -> Result<Self> {
        let metadata = &resource["metadata"];
        let mut keys = metadata["annotations"].as_map().into_iter().flat_map(|annotations| annotations.keys());
        let is_legacy = match resource["kind"].as_str() {
            Some(kind) => kind.starts_with("PublicIP"),
            None => keys.any(|key| key.to_string().starts_with("osac.openshift.io/publicip")),
        };
        let (Some(name), Some(namespace)) = (metadata["name"].as_str(), metadata["namespace"].as_str()) else {
            return Err("the resource needs a name and a namespace".into());
        };
        let ip = Self { name: name.to_owned(), namespace: namespace.to_owned(), is_legacy, resource: resource.clone() };
        Ok(Self { name: ip.annotation("-name").unwrap_or(name.to_owned()), ..ip })
    }

    /// `osac.openshift.io/externalip`, with which its labels and annotations start.
    pub fn key(&self) -> &'static str {
        if self.is_legacy { "osac.openshift.io/publicip" } else { "osac.openshift.io/externalip" }
    }

    pub fn annotation(&self, ending: &str) -> Option<String> {
        let text = self.resource["metadata"]["annotations"][&format!("{}{ending}", self.key())].as_str()?.trim();
        (!text.is_empty()).then(|| text.to_owned())
    }

    pub fn kind(&self) -> &'static str {
        if self.is_legacy { "PublicIP" } else { "ExternalIP" }
    }

    pub fn owner(&self) -> Owner {
        Owner::new(self.kind(), Some(&self.namespace), &self.name)
    }

    pub fn collection(&self, hub: &Cluster) -> Result<Collection> {
        Ok(hub.collection(OSAC_API, self.kind(), Some(&self.namespace))?)
    }

    /// Null if it, or its whole kind, is gone.
    pub fn live(&self, hub: &Cluster) -> Result<Value> {
        let Some(all) = hub.find(OSAC_API, self.kind(), Some(&self.namespace))? else { return Ok(Value::Null) };
        Ok(all.get(&self.name)?.into())
    }

    /// By the operator's annotation, else the pool that the ExternalIP names by UUID.
    pub fn pool(&self, hub: &Cluster) -> Result<Owner> {
        let kind = format!("{}Pool", self.kind());
        if let Some(name) = self.annotation("pool-name") {
            return Ok(Owner::new(&kind, Some(&self.namespace), &name));
        }
        let uuid = match self.resource["spec"].get("pool") {
            Some(uuid) => uuid.clone(),
            None => self.live(hub)?["spec"]["pool"].clone(),
        };
        if let Some(uuid) = uuid.as_str()
            && let Some(pool) = by_uuid(hub, &kind, Some(&self.namespace), uuid)?
        {
            return Ok(Owner::of_resource(&kind, &pool));
        }
        let advice = format!("the resource needs the annotation {}pool-name", self.key());
        Err(format!("the pool of {} is not known: {advice}", self.name).into())
    }

    pub fn check_detached(&self, object: &Value) -> Result<()> {
        let state = object["status"]["state"].as_str().unwrap_or_default();
        if object["status"]["attached"].truthy() || ["Attaching", "Attached", "Releasing"].contains(&state) {
            return Err(format!("{} is still attached, by its status. Detach it first", self.name).into());
        }
        Ok(())
    }
}
