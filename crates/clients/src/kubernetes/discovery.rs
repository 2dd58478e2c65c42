//! Finding out which kinds a server has.

use rackwright_core::runtime;
use rackwright_core::value::Value;

use super::cluster::Cluster;
use super::collection::Collection;
use super::kind::{Kind, group_path};
use crate::{Error, Fault, MOST_REQUESTS_AT_ONCE, Result};

impl Cluster {
    /// `None` if the server has no such kind. A version without a group is also looked for in every group.
    pub fn find(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Result<Option<Collection>> {
        let key = (api_version.to_owned(), kind.to_owned());
        let mut found = self.server.kinds.lock().get(&key).cloned().or_else(|| Kind::built_in(api_version, kind));
        if found.is_none() {
            found = self.discover(api_version, kind)?;
        }
        if found.is_none() && !api_version.contains('/') {
            found = self.discover_in_any_group(api_version, kind)?;
        }
        let Some(found) = found else { return Ok(None) };
        let own_key = (found.api_version.clone(), found.name.clone());
        self.server.kinds.lock().extend([key, own_key].map(|key| (key, found.clone())));
        Ok(Some(Collection::new(self, found, namespace)))
    }

    /// As [`Self::find`], for a kind that has to be there.
    pub fn collection(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Result<Collection> {
        if let Some(collection) = self.find(api_version, kind, namespace)? {
            return Ok(collection);
        }
        if !self.gate.is_dry_run() {
            let message = format!("{} does not serve the kind {kind} in {api_version}", self.url());
            return Err(Error { fault: Fault::Status(404), message });
        }
        // An earlier step of the plan may install the kind.
        let assumed = Kind {
            api_version: api_version.to_owned(),
            name: kind.to_owned(),
            plural: kind.to_lowercase(),
            namespaced: namespace.is_some(),
        };
        Ok(Collection::new(self, assumed, namespace))
    }

    /// The collection of each object, looked up side by side.
    pub fn find_each(&self, objects: &[Value]) -> Vec<Result<Option<Collection>>> {
        runtime::in_parallel(objects, MOST_REQUESTS_AT_ONCE, |object| {
            self.find(
                &object["apiVersion"].to_string(),
                &object["kind"].to_string(),
                object["metadata"]["namespace"].as_str(),
            )
        })
    }

    fn discover(&self, api_version: &str, wanted: &str) -> Result<Option<Kind>> {
        let resources = self.read(&group_path(api_version))?.unwrap_or_default()["resources"].listed();
        let is_subresource = |resource: &Value| resource["name"].to_string().contains('/');
        let is_wanted = |resource: &Value| {
            let keys_of_names = ["kind", "name", "singularName", "shortNames"];
            keys_of_names.iter().any(|key| resource[*key].listed().contains(&wanted.into()))
        };
        let found = resources.iter().find(|resource| !is_subresource(resource) && is_wanted(resource));
        Ok(found.map(|resource| Kind {
            api_version: api_version.to_owned(),
            name: resource["kind"].to_string(),
            plural: resource["name"].to_string(),
            namespaced: resource["namespaced"].truthy(),
        }))
    }

    fn discover_in_any_group(&self, version: &str, wanted: &str) -> Result<Option<Kind>> {
        let groups = self.read("/apis")?.unwrap_or_default()["groups"].listed();
        let api_versions = groups
            .iter()
            .flat_map(|group| group["versions"].listed())
            .filter(|served| served["version"].as_str() == Some(version))
            .map(|served| served["groupVersion"].to_string());
        // An aggregated API that is down only matters if no other group has the kind.
        let impatient = self.clone().impatient();
        let mut down = Vec::new();
        for api_version in api_versions {
            match impatient.discover(&api_version, wanted) {
                Ok(Some(kind)) => return Ok(Some(kind)),
                Ok(None) => {}
                Err(_) => down.push(api_version),
            }
        }
        for api_version in down {
            if let Some(kind) = self.discover(&api_version, wanted)? {
                return Ok(Some(kind));
            }
        }
        Ok(None)
    }
}
