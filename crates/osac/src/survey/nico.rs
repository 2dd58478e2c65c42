//! What NICo has on the site.

use std::collections::HashMap;

use rackwright_ansible::modules::Result;
use rackwright_clients::nico::{Api, Kind, Nico, is_leaving};
use rackwright_core::value::Value;

use super::reach::Reach;
use super::settings::Settings;

pub struct NicoSite {
    pub vpcs: Vec<Value>,
    pub instances: Vec<Value>,
    by_cluster: HashMap<String, Vec<usize>>,
}

/// The cluster that OSAC has labelled the object for.
pub fn cluster_of(object: &Value) -> Option<&str> {
    let labels = &object["labels"];
    labels["cluster"].as_str().filter(|_| labels["managed-by"].as_str() == Some("osac"))
}

impl NicoSite {
    /// `None` for a site without NICo.
    pub fn read(reach: &Reach<'_>, settings: &Settings) -> Result<Option<Self>> {
        let Some(site) = &settings.nico_site else { return Ok(None) };
        let nico = Nico::connect(&Api::from_environment(reach.environment), reach.gate, reach.rehearsal.clone())?;
        let staying = |kind| -> Result<Vec<Value>> {
            let mut objects = nico.list(kind, &[("siteId", site.into())])?;
            objects.retain(|object| !is_leaving(object));
            Ok(objects)
        };
        let instances = staying(Kind::Instance)?;
        let mut by_cluster: HashMap<String, Vec<usize>> = HashMap::new();
        for (at, instance) in instances.iter().enumerate() {
            if let Some(cluster) = cluster_of(instance) {
                by_cluster.entry(cluster.to_owned()).or_default().push(at);
            }
        }
        Ok(Some(Self { vpcs: staying(Kind::Vpc)?, instances, by_cluster }))
    }

    pub fn instances_of(&self, cluster: &str) -> Vec<&Value> {
        self.by_cluster.get(cluster).into_iter().flatten().map(|at| &self.instances[*at]).collect()
    }
}
