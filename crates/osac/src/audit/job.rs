//! A run of a built-in role that would put a finding right.

use rackwright_core::value::words::shell_quote;
use rackwright_core::value::{Map, MapExt, Value, map};

use crate::backend::Backend;
use crate::contract::stored_input;
use crate::owner::Owner;
use crate::survey::{Resource, Survey};

#[derive(Clone)]
pub struct Job {
    pub role: &'static str,
    pub owner: Owner,
    pub resource: Value,
    pub is_removal: bool,
    pub variables: Map,
}

impl Job {
    pub fn of(role: &'static str, resource: &Resource) -> Self {
        let owner = resource.owner.clone();
        Self { role, owner, resource: resource.object.clone(), is_removal: false, variables: Map::new() }
    }

    /// For a resource that is gone, with as much of its `spec` as its objects tell.
    pub fn removing(role: &'static str, owner: &Owner, spec: Map) -> Self {
        let mut metadata = map! { "name" => &owner.name };
        metadata.extend(owner.namespace.iter().flat_map(|namespace| map! { "namespace" => namespace }));
        let resource = map! { "kind" => owner.api_kind(), "metadata" => metadata, "spec" => spec }.into();
        let variables = map! { format!("{role}_state") => "absent" };
        Self { role, owner: owner.clone(), resource, is_removal: true, variables }
    }

    pub fn with(mut self, variable: &str, value: impl Into<Value>) -> Self {
        self.variables.set(variable, value);
        self
    }

    /// Names the backend, unless the environment does.
    pub fn on(self, backend: Backend, survey: &Survey) -> Self {
        if survey.settings.named_backend == backend {
            return self;
        }
        self.with("network_steps_collection", format!("{}.steps", backend.name()))
    }

    /// Its `osac_job_vars`.
    pub fn input(&self) -> Map {
        stored_input(&self.resource, self.role, self.is_removal)
            .unwrap_or_else(|| map! { "resource" => &self.resource })
    }

    /// As a person would type it. Variables that start with `_` are the roles' own.
    pub fn command(&self) -> String {
        let resource = format!("{}/{}", self.owner.api_kind().to_lowercase(), self.owner.name);
        let namespace = self.owner.namespace.as_deref().unwrap_or_default();
        let mut words = vec![format!("--resource {} -n {}", shell_quote(&resource), shell_quote(namespace))];
        let settings = self.variables.iter().filter(|(name, _)| !name.to_string().starts_with('_'));
        words.extend(settings.map(|(name, value)| format!("-e {}", shell_quote(&format!("{name}={value}")))));
        format!("rackwright run {} {}", self.role, words.join(" "))
    }
}
