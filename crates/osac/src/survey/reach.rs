//! How a site is reached.

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Credentials};
use rackwright_clients::netris::{Controller, Netris};
use rackwright_clients::{Gate, Rehearsal};
use rackwright_core::Environment;

use super::settings::Settings;

pub struct Reach<'a> {
    pub environment: &'a Environment,
    pub gate: &'a Gate,
    pub rehearsal: Option<Rehearsal>,
    /// For credentials that may not list the resources of every namespace.
    pub namespace: Option<&'a str>,
}

impl<'a> Reach<'a> {
    pub(crate) fn of(call: &'a ModuleCall<'_>, environment: &'a Environment, namespace: Option<&'a str>) -> Self {
        Self { environment, gate: &call.gate, rehearsal: call.rehearsal.clone(), namespace }
    }

    pub(crate) fn hub(&self) -> Result<Cluster> {
        Ok(Cluster::connect(&Credentials::default(), self.environment, self.gate, self.rehearsal.clone())?)
    }

    /// `None` for a site without Netris.
    pub(crate) fn netris(&self, settings: &Settings) -> Result<Option<Netris>> {
        let controller = Controller::from_environment(self.environment);
        let connect = || Netris::connect(&controller, self.gate, self.rehearsal.clone());
        Ok(settings.has_netris.then(connect).transpose()?)
    }

    /// The cluster that has MetalLB.
    pub(crate) fn remote(&self, settings: &Settings) -> Result<Cluster> {
        match &settings.remote_kubeconfig {
            Some(path) => Ok(Cluster::apart(&path.into(), self.gate, self.rehearsal.clone())?),
            None => self.hub(),
        }
    }
}
