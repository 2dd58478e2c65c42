//! The ConfigMap in which OSAC records what a cluster has in NICo. It is written before each thing is made, and
//! removed after the last is gone.

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Collection;
use rackwright_clients::nico::{Api, Kind, Nico};
use rackwright_core::value::{Map, Value, json, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::hub::NodeRequest;

#[derive(Deserialize, JsonSchema)]
pub struct OfCluster {
    #[serde(default)]
    pub state: Presence,
    /// `url`, `org`, `path_prefix`, and either `token` or `token_url`, `client_id`, `client_secret` and `scope`.
    api: Api,
    /// The ClusterOrder's name.
    pub cluster: String,
    pub site_id: String,
    pub tenant_id: String,
    record_namespace: String,
}

pub struct Record<'a> {
    call: &'a ModuleCall<'a>,
    config_maps: Collection,
    pub of: OfCluster,
    pub nico: Nico,
}

impl<'a> Record<'a> {
    pub fn open(call: &'a ModuleCall<'a>) -> Result<Self> {
        let of: OfCluster = call.parse()?;
        let nico = Nico::connect(&of.api, &call.gate, call.rehearsal.clone())?;
        for (name, id) in [("SITE_ID", &of.site_id), ("TENANT_ID", &of.tenant_id)] {
            uuid::Uuid::parse_str(id).map_err(|_| format!("set NVIDIA_BMM_{name} to a UUID; it is {id:?}"))?;
        }
        let config_maps = call.cluster()?.collection("v1", "ConfigMap", Some(&of.record_namespace))?;
        Ok(Self { call, config_maps, of, nico })
    }

    fn name(&self) -> String {
        format!("nico-infra-{}", self.of.cluster)
    }

    /// The labels of the cluster's objects, in NICo and on the record.
    pub fn labels(&self) -> Map {
        map! { "managed-by" => "osac", "provider" => "nico", "cluster" => &self.of.cluster }
    }

    /// Null if there is no record.
    pub fn read(&self) -> Result<Value> {
        Ok(self.config_maps.get(&self.name())?.unwrap_or_default()["data"].clone())
    }

    pub fn instance_ids(&self) -> Result<Vec<Value>> {
        let recorded = self.read()?;
        let Some(text) = recorded["instance_ids"].as_str() else { return Ok(Vec::new()) };
        let ids = json::parse(text)
            .map_err(|_| format!("{} has instance_ids that are not JSON", self.config_maps.describe(&self.name())))?;
        Ok(ids.listed())
    }

    /// All that the cluster's site has of a kind, whoever owns it.
    pub fn on_site(&self, kind: Kind) -> Result<Vec<Value>> {
        Ok(self.nico.list(kind, &[("siteId", (&self.of.site_id).into())])?)
    }

    /// The instances that are labelled for the cluster, or recorded.
    pub fn instances(&self) -> Result<Vec<Value>> {
        let mut instances = self.on_site(Kind::Instance)?;
        let recorded = self.instance_ids()?;
        let is_labelled = |labels: &Value| {
            labels["cluster"].as_str() == Some(&self.of.cluster) && labels["managed-by"].as_str() == Some("osac")
        };
        instances.retain(|instance| is_labelled(&instance["labels"]) || recorded.contains(&instance["id"]));
        Ok(instances)
    }

    /// The id of the instance type of each request.
    pub fn instance_types(&self, requests: &[NodeRequest]) -> Result<Vec<Value>> {
        if requests.is_empty() {
            return Ok(Vec::new());
        }
        let types = self.on_site(Kind::InstanceType)?;
        let mut ids = Vec::new();
        for NodeRequest { class, .. } in requests {
            let Some(found) = types.iter().find(|own| own["name"].as_str() == Some(class)) else {
                let names: Value = types.iter().map(|own| &own["name"]).collect();
                return Err(format!("the NICo site has no instance type {class:?}; it has {names}").into());
            };
            ids.push(found["id"].clone());
        }
        Ok(ids)
    }

    pub fn write(&self, entries: Map) -> Result<()> {
        let metadata = map! { "name" => self.name(), "labels" => self.labels() };
        Object::ensure(self.call, &self.config_maps, map! { "metadata" => metadata, "data" => entries })
    }

    pub fn remove(&self) -> Result<()> {
        Object::remove(self.call, &self.config_maps, &self.name())
    }
}
