//! Stand-ins for the controllers that a whole job waits for. They use the Kubernetes API alone, so they also serve a
//! real API server, where they touch only what belongs to the site's own namespaces and pools.

mod hypershift;
mod images;
mod machines;
mod metallb;

use std::cell::Cell;
use std::collections::{BTreeMap, HashSet};

use rackwright_clients::kubernetes::{Cluster, Collection, Patch, Selector};
use rackwright_clients::{Permit, Result};
use rackwright_core::value::{Map, Value, map, merge_patch};

use super::kubernetes::Simulated;
use super::tap::Tap;

pub struct Controllers {
    hub: Api,
    is_hub_real: bool,
    /// The site's own objects.
    given: Vec<Value>,
    tap: Tap,
    /// Serves the boot script and the nodes' metadata.
    pub hosts_url: String,
    /// By the control plane's namespace.
    guests: BTreeMap<String, (Simulated, Api)>,
    /// The instances that have registered an Agent.
    booted: HashSet<Value>,
    images: images::Images,
}

/// A cluster, with writes that are left out when they would change nothing.
pub struct Api {
    cluster: Cluster,
    has_written: Cell<bool>,
}

impl Controllers {
    pub fn new(hub: Api, is_hub_real: bool, given: &[Value], tap: &Tap) -> std::io::Result<Self> {
        Ok(Self {
            hub,
            is_hub_real,
            given: given.to_vec(),
            tap: tap.clone(),
            hosts_url: machines::serve(tap)?,
            guests: BTreeMap::new(),
            booted: HashSet::new(),
            images: images::Images::default(),
        })
    }

    /// Whether anything was written.
    pub fn reconcile(&mut self, instances: &[Value]) -> Result<bool> {
        self.boot(instances)?;
        self.build_images()?;
        self.host_clusters()?;
        self.assign_addresses()?;
        self.guests.values().try_for_each(|(_, guest)| machines::run_pods(guest))?;
        Ok(self.hub.has_written.take())
    }

    pub fn guests(&self) -> impl Iterator<Item = (&String, &Simulated)> {
        self.guests.iter().map(|(name, (guest, _))| (name, guest))
    }

    fn given_names(&self, kinds: &[&str]) -> Vec<String> {
        self.given.iter().filter(|object| kinds.contains(&&*object["kind"].to_string())).map(name_of).collect()
    }

    /// On a real hub, only those in the site's own namespaces.
    fn own(&self, api_version: &str, kind: &str) -> Result<Vec<Value>> {
        let (mut objects, namespaces) = (self.hub.list(api_version, kind, None)?, self.given_names(&["Namespace"]));
        objects.retain(|object| !self.is_hub_real || namespaces.contains(&object["metadata"]["namespace"].to_string()));
        Ok(objects)
    }
}

fn name_of(object: &Value) -> String {
    object["metadata"]["name"].to_string()
}

fn object(api_version: &str, kind: &str, namespace: Option<&str>, name: &str, rest: Map) -> Value {
    let head = map! { "apiVersion" => api_version, "kind" => kind, "metadata" => map! { "namespace" => namespace, "name" => name } };
    merge_patch(&rest.into(), &head.into())
}

impl Api {
    pub fn connect(kubeconfig: &Value) -> Result<Self> {
        Ok(Self {
            cluster: Cluster::apart(kubeconfig, &rackwright_clients::Gate::new(false), None)?,
            has_written: Cell::default(),
        })
    }

    pub fn url(&self) -> &str {
        self.cluster.url()
    }

    fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Result<Vec<Value>> {
        self.cluster.collection(api_version, kind, namespace)?.list(&Selector::default())
    }

    fn around(&self, object: &Value) -> Result<Collection> {
        self.cluster.collection(
            &object["apiVersion"].to_string(),
            &object["kind"].to_string(),
            object["metadata"]["namespace"].as_str(),
        )
    }

    fn permit(&self) -> Permit {
        self.has_written.set(true);
        rackwright_clients::Gate::new(false).permit_upkeep()
    }

    /// Creates the object unless it exists, and gives it its status.
    pub fn ensure(&self, object: &Value) -> Result<()> {
        let collection = self.around(object)?;
        let live = match collection.get(&name_of(object))? {
            Some(live) => live,
            None => match collection.create(&self.permit(), object) {
                Err(error) => collection.get(&name_of(object))?.ok_or(error)?,
                Ok(made) => made,
            },
        };
        object["status"].as_map().map_or(Ok(()), |status| self.set_status(&live, status.clone()))
    }

    fn patch(&self, live: &Value, patch: Map) -> Result<()> {
        let patch = Value::from(patch);
        if merge_patch(live, &patch) != *live {
            self.around(live)?.patch(&self.permit(), &name_of(live), &Patch::Merge(patch))?;
        }
        Ok(())
    }

    fn set_status(&self, live: &Value, status: Map) -> Result<()> {
        let patch = Value::from(map! { "status" => status });
        if merge_patch(live, &patch) != *live {
            self.around(live)?.patch_status(&self.permit(), &name_of(live), &patch)?;
        }
        Ok(())
    }

    fn remove(&self, object: &Value) -> Result<()> {
        self.around(object)?.delete(&self.permit(), &name_of(object), &Map::new().into()).map(drop)
    }
}
