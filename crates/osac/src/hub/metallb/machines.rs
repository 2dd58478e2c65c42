//! The VMs that an ExternalIP's address can lead to.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::Object;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Selector};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Value, map};

use crate::hub::external_ip::ExternalIp;
use crate::hub::lookup::by_uuid;
use crate::keys::OSAC_API;

const KIND: &str = "ComputeInstance";
const MIRRORED_BY_OVN: &str = "endpointslice.kubernetes.io/managed-by=endpointslice-mirror-controller.k8s.ovn.org";

pub struct Machines<'a> {
    pub call: &'a ModuleCall<'a>,
    pub ip: &'a ExternalIp,
    pub remote: &'a Cluster,
}

impl Machines<'_> {
    fn annotation(&self) -> &'static str {
        if self.ip.is_legacy { "osac.openshift.io/public-ip-address" } else { "osac.openshift.io/external-ip-address" }
    }

    pub fn wanted_uuid(&self) -> Option<&str> {
        self.ip.resource["spec"]["computeInstance"].as_str().filter(|uuid| !uuid.trim().is_empty())
    }

    /// The name of the one that the resource asks for, if there is one.
    pub fn wanted(&self) -> Result<Option<String>> {
        let Some(uuid) = self.wanted_uuid() else { return Ok(None) };
        let found = by_uuid(self.remote, KIND, Some(&self.ip.namespace), uuid)?;
        Ok(found.map(|instance| instance["metadata"]["name"].to_string()))
    }

    pub fn annotated_with(&self, address: IpAddr) -> Result<Vec<String>> {
        let Some(all) = self.remote.find(OSAC_API, KIND, Some(&self.ip.namespace))? else { return Ok(Vec::new()) };
        let has_it = |vm: &Value| vm["metadata"]["annotations"][self.annotation()].to_string().parse() == Ok(address);
        let instances = all.list(&Selector::default())?;
        Ok(instances.iter().filter(|vm| has_it(vm)).map(|vm| vm["metadata"]["name"].to_string()).collect())
    }

    pub fn annotate(&self, vm: &str, address: Option<IpAddr>) -> Result<()> {
        let instances = self.remote.collection(OSAC_API, KIND, Some(&self.ip.namespace))?;
        let annotations = map! { self.annotation() => address.map(|address| address.to_string()) };
        Object::amend(self.call, &instances, vm, map! { "metadata" => map! { "annotations" => annotations } })
    }

    /// On a user-defined network OVN mirrors the endpoints, without the label by which MetalLB finds them.
    pub fn expose_mirrored_endpoints(&self, namespace: &str, service: &str, timeout: f64) -> Result<()> {
        let kind @ (api_version, name, _) = ("discovery.k8s.io/v1", "EndpointSlice", Some(namespace));
        let mut selector = Selector::label_is("k8s.ovn.org/service-name", service)?;
        selector.labels.push(MIRRORED_BY_OVN.into());
        let outcome = self.remote.wait_for(kind, &selector, seconds(timeout), |found| {
            if found.is_empty() { Err("there is none".into()) } else { Ok(found.to_vec()) }
        })?;
        let slices = self.remote.collection(api_version, name, Some(namespace))?;
        let patch = map! { "metadata" => map! { "labels" => map! { "kubernetes.io/service-name" => service } } };
        let what = format!("OVN to mirror the endpoints of {namespace}/{service}");
        let Some(found) = self.call.waiter().waited(&what, timeout, outcome)? else {
            return self.call.journal.foresee(name, patch);
        };
        for slice in &found {
            Object::amend(self.call, &slices, &slice["metadata"]["name"].to_string(), patch.clone())?;
        }
        Ok(())
    }
}
