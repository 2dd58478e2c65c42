//! Stand-ins for the controllers that a whole job waits for. They use the Kubernetes API alone, so they also serve a
//! real API server, where they touch only what belongs to the site's own namespaces and pools.

mod client;
mod connection;
mod hosts;
mod hub;
mod hypershift;
mod images;
mod kubelet;
mod machines;
mod metallb;
mod objects;

use std::io;

pub use client::Client;
pub use hosts::serve_hosts;
pub use hub::Hub;
use hypershift::HyperShift;
use images::Images;
use machines::Machines;
use serde_json::Value;

use crate::kubernetes::Cluster;
use crate::runtime::Runtime;
use crate::tap::Tap;

pub struct Controllers {
    runtime: Runtime,
    hub: Hub,
    machines: Machines,
    images: Images,
    hypershift: HyperShift,
}

impl Controllers {
    /// `hosts_url` is what [`serve_hosts`] gave.
    pub fn new(runtime: &Runtime, tap: &Tap, hub: Hub, hosts_url: &str) -> Self {
        Self {
            runtime: runtime.clone(),
            hub,
            machines: Machines::new(hosts_url),
            images: Images::default(),
            hypershift: HyperShift::new(runtime, tap),
        }
    }

    /// `instances` are NICo's.
    pub fn boot_machines(&mut self, instances: &[Value]) -> io::Result<()> {
        self.machines.boot(&self.hub, instances)
    }

    /// Gives each of the others one turn, and tells whether any controller wrote to the hub.
    pub fn reconcile(&mut self) -> io::Result<bool> {
        self.images.build(&self.hub)?;
        self.hypershift.host_clusters(&self.hub)?;
        metallb::assign_addresses(&self.hub)?;
        for guest in self.hypershift.guests.values() {
            kubelet::run_pods(&self.runtime, &guest.client)?;
            metallb::assign_in_guest(&guest.client)?;
        }
        Ok(self.hub.client.take_has_written())
    }

    /// By the namespace of their control plane.
    pub fn guests(&self) -> impl Iterator<Item = (&String, &Cluster)> {
        self.hypershift.guests.iter().map(|(plane, guest)| (plane, &guest.cluster))
    }

    pub fn discovery_images(&self) -> Value {
        self.images.state()
    }
}
