//! The Services that hold an ExternalIP's address.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::Object;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Collection, Selector};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, MapExt, Value, map};

use super::pool::ranges_of;
use super::service::{METALLB_NAMESPACE, PIN, POOL, SHARING_KEY, assigned, held_by, pool_of};
use crate::hub::external_ip::ExternalIp;
use crate::keys::{MANAGED_BY_LABEL, MANAGER};

const VM_SELECTOR: &str = "vm.kubevirt.io/name";

/// As they were when the job started.
pub struct Holders<'a> {
    pub call: &'a ModuleCall<'a>,
    pub ip: &'a ExternalIp,
    pub hub: &'a Cluster,
    pub remote: &'a Cluster,
    /// Seconds, for each wait.
    pub timeout: f64,
    pub parking: Option<Value>,
    /// The one in the resource's target namespace first.
    pub attached: Vec<Value>,
}

fn namespace_of(service: &Value) -> String {
    service["metadata"]["namespace"].to_string()
}

impl Holders<'_> {
    pub fn look(&mut self) -> Result<()> {
        let name = self.attached_name();
        let target = self.ip.annotation("-target-namespace");
        self.parking = self.services(Some(METALLB_NAMESPACE))?.get(&self.parking_name())?;
        self.attached = self.services(None)?.list(&Selector::label_is(self.ip.key(), &self.ip.name)?)?;
        self.attached.retain(|service| {
            service["metadata"]["name"].as_str() == Some(&name) && Some(namespace_of(service)) != target
        });
        if let Some(target) = &target
            && let Some(service) = self.services(Some(target))?.get(&name)?
        {
            self.attached.insert(0, service);
        }
        self.all().try_for_each(|service| self.check_label(service))
    }

    fn check_label(&self, service: &Value) -> Result<()> {
        let label = service["metadata"]["labels"][self.ip.key()].as_str();
        let Some(other) = label.filter(|owner| *owner != self.ip.name) else { return Ok(()) };
        Err(format!("the Service {}/{} belongs to {other}", namespace_of(service), service["metadata"]["name"]).into())
    }

    pub fn all(&self) -> impl Iterator<Item = &Value> {
        self.attached.iter().chain(&self.parking)
    }

    pub fn address(&self) -> Option<IpAddr> {
        self.all().find_map(held_by)
    }

    pub fn pool(&self) -> Option<&str> {
        self.all().find_map(pool_of)
    }

    pub fn lead_to(&self, vm: &str) -> bool {
        self.attached.iter().any(|service| service["spec"]["selector"][VM_SELECTOR].as_str() == Some(vm))
    }

    pub fn parking_name(&self) -> String {
        format!("osac-{}-{}", if self.ip.is_legacy { "pip" } else { "eip" }, self.ip.name)
    }

    pub fn attached_name(&self) -> String {
        format!("{}-ingress", self.parking_name())
    }

    /// Gives the address that the parking Service gets: `address`, or without one, any.
    pub fn park(&self, address: Option<IpAddr>) -> Result<Value> {
        let port = map! { "name" => "placeholder", "protocol" => "TCP", "port" => 65535, "targetPort" => 65535 };
        // One that has its address without a pin is left as it is.
        let pin = address.filter(|_| self.parking.as_ref().is_none_or(|parking| assigned(parking) != address));
        self.ensure(METALLB_NAMESPACE, &self.parking_name(), pin, map! { "ports" => vec![port] })?;
        self.await_address(METALLB_NAMESPACE, &self.parking_name(), address)
    }

    pub fn move_to_vm(&self, address: IpAddr, namespace: &str, vm: &str) -> Result<Value> {
        self.let_share()?;
        // Two Services with the same port cannot share, so the way between two namespaces is by the parking one.
        if self.attached.iter().any(|service| namespace_of(service) != namespace) {
            self.park(Some(address))?;
            self.remove_attached(Some(namespace))?;
        }
        let port = map! { "name" => "ssh", "protocol" => "TCP", "port" => 22, "targetPort" => 22 };
        let spec = map! { "selector" => map! { VM_SELECTOR => vm }, "ports" => vec![port] };
        self.ensure(namespace, &self.attached_name(), Some(address), spec)?;
        let held = self.await_address(namespace, &self.attached_name(), Some(address))?;
        Object::remove(self.call, &self.services(Some(METALLB_NAMESPACE))?, &self.parking_name())?;
        Ok(held)
    }

    pub fn move_to_parking(&self, address: IpAddr) -> Result<Value> {
        self.let_share()?;
        let held = self.park(Some(address))?;
        self.remove_attached(None)?;
        Ok(held)
    }

    pub fn remove_attached(&self, except_in: Option<&str>) -> Result<()> {
        for namespace in self.attached.iter().map(namespace_of) {
            if Some(namespace.as_str()) != except_in {
                Object::remove(self.call, &self.services(Some(&namespace))?, &self.attached_name())?;
            }
        }
        Ok(())
    }

    pub fn remove_parking(&self) -> Result<()> {
        let services = self.services(Some(METALLB_NAMESPACE))?;
        Object::remove_and_wait(self.call, &services, &self.parking_name(), self.timeout)
    }

    fn services(&self, namespace: Option<&str>) -> Result<Collection> {
        Ok(self.remote.collection("v1", "Service", namespace)?)
    }

    fn ensure(&self, namespace: &str, name: &str, pin: Option<IpAddr>, mut spec: Map) -> Result<()> {
        let pool = match self.ip.annotation("pool-name").or(self.pool().map(str::to_owned)) {
            Some(pool) => pool,
            None => self.ip.pool(self.hub)?.name,
        };
        let is_ipv6 = pin.map_or_else(|| self.is_ipv6_only(&pool), |address| Ok(address.is_ipv6()))?;
        let mut annotations = map! { POOL => pool, SHARING_KEY => self.parking_name() };
        if let Some(address) = pin {
            annotations.set(PIN, address.to_string());
        }
        spec.set("type", "LoadBalancer");
        if is_ipv6 {
            spec.set("ipFamilies", vec!["IPv6"]);
        }
        let labels = map! { self.ip.key() => &self.ip.name, MANAGED_BY_LABEL => MANAGER };
        let metadata = map! { "name" => name, "labels" => labels, "annotations" => annotations };
        Object::ensure(self.call, &self.services(Some(namespace))?, map! { "metadata" => metadata, "spec" => spec })
    }

    /// A Service is of the cluster's first family unless it says otherwise, and gets nothing from a pool of the other.
    fn is_ipv6_only(&self, pool: &str) -> Result<bool> {
        let ranges = ranges_of(self.remote, pool)?;
        Ok(!ranges.is_empty() && ranges.iter().all(|range| range.contains(':')))
    }

    /// Those that OSAC's own roles made do not share yet.
    fn let_share(&self) -> Result<()> {
        for service in self.parking.iter().chain(&self.attached) {
            let services = self.services(Some(&namespace_of(service)))?;
            let patch = map! { "metadata" => map! { "annotations" => map! { SHARING_KEY => self.parking_name() } } };
            Object::amend(self.call, &services, &service["metadata"]["name"].to_string(), patch)?;
        }
        Ok(())
    }

    /// Waits until MetalLB has given the Service `address`, or without one, any.
    fn await_address(&self, namespace: &str, name: &str, address: Option<IpAddr>) -> Result<Value> {
        let wanted = address.map_or("an address".into(), |address| address.to_string());
        let what = format!("MetalLB to give the Service {namespace}/{name} {wanted}");
        let has_it = |found: &[Value]| match found.first().map(assigned) {
            Some(Some(has)) if address.is_none_or(|address| address == has) => Ok(has),
            Some(Some(has)) => Err(format!("it has {has}")),
            Some(None) => Err("it has no address".into()),
            None => Err("it does not exist".into()),
        };
        let services = ("v1", "Service", Some(namespace));
        let outcome = self.remote.wait_for(services, &Selector::named(name), seconds(self.timeout), has_it)?;
        let outcome = outcome.map_err(|seen| match self.refusal_of(namespace, name) {
            Some(refusal) => format!("{seen}; MetalLB says: {refusal}"),
            None => seen,
        });
        let held = self.call.waiter().waited(&what, self.timeout, outcome)?.or(address);
        Ok(held.map_or_else(|| Value::unknown(what), |address| address.to_string().into()))
    }

    /// MetalLB says why it gives no address only in an Event.
    fn refusal_of(&self, namespace: &str, name: &str) -> Option<String> {
        let events = self.remote.find("v1", "Event", Some(namespace)).ok()??.list(&Selector::default()).ok()?;
        let is_refusal = |event: &&Value| {
            event["reason"].as_str() == Some("AllocationFailed")
                && event["involvedObject"]["name"].as_str() == Some(name)
        };
        let latest = events.iter().filter(is_refusal).max_by_key(|event| event["lastTimestamp"].to_string())?;
        Some(latest["message"].to_string())
    }
}
