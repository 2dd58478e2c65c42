//! An ExternalIP as a job's resource tells of it, under today's names or those of the older PublicIP API.

use rackwright_ansible::modules::Result;
use rackwright_clients::kubernetes::{Cluster, Collection};
use rackwright_core::value::Value;

use super::OSAC_API;
use super::lookup::by_uuid;

pub const ALLOCATED_ADDRESS: &str = "osac.openshift.io/allocated-address";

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
        let annotations = resource["metadata"]["annotations"].as_map().into_iter().flatten();
        let has_old_keys =
            || annotations.into_iter().any(|(key, _)| key.to_string().starts_with("osac.openshift.io/publicip"));
        let is_legacy = resource["kind"].as_str().map_or_else(has_old_keys, |kind| kind.starts_with("PublicIP"));
        let (name, namespace) = resource["metadata"]["name"]
            .as_str()
            .zip(resource["metadata"]["namespace"].as_str())
            .ok_or("the resource needs a name and a namespace")?;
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

    fn kind(&self) -> &'static str {
        if self.is_legacy { "PublicIP" } else { "ExternalIP" }
    }

    pub fn owner(&self) -> String {
        format!("{}/{}", self.kind().to_lowercase(), self.name)
    }

    pub fn collection(&self, hub: &Cluster) -> Result<Collection> {
        Ok(hub.collection(OSAC_API, self.kind(), Some(&self.namespace))?)
    }

    /// Null if it, or its whole kind, is gone.
    pub fn live(&self, hub: &Cluster) -> Result<Value> {
        Ok(hub
            .find(OSAC_API, self.kind(), Some(&self.namespace))?
            .map(|all| all.get(&self.name))
            .transpose()?
            .flatten()
            .into())
    }

    /// The pool's name, from the operator's annotation, else from the pool that the ExternalIP names by UUID.
    pub fn pool(&self, hub: &Cluster) -> Result<String> {
        if let Some(name) = self.annotation("pool-name") {
            return Ok(name);
        }
        let uuid = self.resource["spec"]
            .get("pool")
            .cloned()
            .map_or_else(|| self.live(hub).map(|live| live["spec"]["pool"].clone()), Ok)?;
        let pool = uuid
            .as_str()
            .map(|uuid| by_uuid(hub, &format!("{}Pool", self.kind()), Some(&self.namespace), uuid))
            .transpose()?
            .flatten();
        Ok(pool.ok_or_else(|| {
            format!("the pool of {} is not known: the resource needs the annotation {}pool-name", self.name, self.key())
        })?["metadata"]["name"]
            .to_string())
    }

    pub fn check_detached(&self, object: &Value) -> Result<()> {
        let state = object["status"]["state"].as_str().unwrap_or_default();
        if object["status"]["attached"].truthy() || ["Attaching", "Attached", "Releasing"].contains(&state) {
            return Err(format!("{} is still attached, by its status. Detach it first", self.name).into());
        }
        Ok(())
    }
}
