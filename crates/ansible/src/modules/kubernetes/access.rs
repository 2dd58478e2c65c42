//! The cluster that a module's arguments name.

use rackwright_clients::kubernetes::{Cluster, Credentials};
use rackwright_core::value::Value;

use crate::modules::{ModuleCall, Result};

pub trait ClusterAccess {
    /// The cluster of the usual credentials: arguments, then the environment, then the Pod's own.
    fn cluster(&self) -> Result<Cluster>;

    /// The cluster of the argument `kubeconfig`, unless a dry run cannot know it yet.
    fn guest(&self) -> Result<Option<Cluster>>;
}

impl ClusterAccess for ModuleCall<'_> {
    fn cluster(&self) -> Result<Cluster> {
        self.host.require_local()?;
        let credentials: Credentials = self.parse()?;
        Ok(Cluster::connect(&credentials, &self.environment(), &self.gate, self.rehearsal.clone())?)
    }

    fn guest(&self) -> Result<Option<Cluster>> {
        let kubeconfig = Value::from(self.arguments.get("kubeconfig"));
        if kubeconfig.waits_on().is_some() {
            return Ok(None);
        }
        Ok(Some(Cluster::apart(&kubeconfig, &self.gate, self.rehearsal.clone())?))
    }
}
