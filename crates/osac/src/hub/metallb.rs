//! An ExternalIP on MetalLB, where one of two Services holds the address: a parking one, or one that leads to a VM.
//!
//! A move makes the new Service share the address, and deletes the old one only once MetalLB has agreed. So the address
//! is never free for a Service that waits on a full pool, and any later run can finish the move.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Collection, Selector};
use rackwright_core::runtime::seconds;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::lookup::by_uuid;
use super::{ExternalIp, OSAC_API};
use crate::claims::Registry;

const PARKING_NAMESPACE: &str = "metallb-system";
pub const POOL: &str = "metallb.universe.tf/address-pool";
pub const PIN: &str = "metallb.universe.tf/loadBalancerIPs";
/// Services with the same value may have one address, if their ports differ.
const SHARING_KEY: &str = "metallb.universe.tf/allow-shared-ip";
const VM_SELECTOR: &str = "vm.kubevirt.io/name";

/// Allocates an ExternalIP's address from MetalLB, attaches it to a VM, detaches it, or frees it. Gives `address`.
#[derive(Deserialize, JsonSchema)]
pub struct Address {
    state: State,
    /// An ExternalIP or ExternalIPAttachment, or the older PublicIP or PublicIPAttachment.
    resource: Value,
    /// The cluster that has MetalLB and the VMs. Empty: the hub.
    remote_kubeconfig: String,
    registry_namespace: String,
    /// Seconds, for each wait.
    timeout: f64,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Present,
    Attached,
    Detached,
    Absent,
}

struct Holders<'a> {
    call: &'a ModuleCall<'a>,
    ip: ExternalIp,
    hub: Cluster,
    remote: Cluster,
    registry: Registry,
    timeout: f64,
    parking: Option<Value>,
    attached: Vec<Value>,
}

pub fn metallb_address(call: &ModuleCall<'_>) -> Result<Map> {
    let (wanted, hub): (Address, _) = (call.parse()?, call.cluster()?);
    let remote = match wanted.remote_kubeconfig.trim() {
        "" => hub.clone(),
        path => Cluster::apart(&path.into(), &call.gate, call.rehearsal.clone())?,
    };
    let (ip, registry) = (ExternalIp::of(&wanted.resource)?, Registry::own(&hub, &wanted.registry_namespace)?);
    let mut holders =
        Holders { call, ip, hub, remote, registry, timeout: wanted.timeout, parking: None, attached: Vec::new() };
    holders.look()?;
    let address = match wanted.state {
        State::Present => holders.allocate()?,
        State::Attached => holders.attach()?,
        State::Detached => holders.detach()?,
        State::Absent => holders.free().map(|()| Value::Null)?,
    };
    Ok(map! { "address" => address })
}

pub fn assigned(service: &Value) -> Option<IpAddr> {
    service["status"]["loadBalancer"]["ingress"].as_list()?.first()?["ip"].as_str()?.parse().ok()
}

pub fn held_by(service: &Value) -> Option<IpAddr> {
    let annotations = &service["metadata"]["annotations"];
    let pin = annotations.get(PIN).or(annotations.get("metallb.io/loadBalancerIPs"));
    assigned(service).or_else(|| pin?.as_str()?.trim().parse().ok())
}

impl Holders<'_> {
    fn parking_name(&self) -> String {
        format!("osac-{}-{}", if self.ip.is_legacy { "pip" } else { "eip" }, self.ip.name)
    }

    fn attached_name(&self) -> String {
        format!("{}-ingress", self.parking_name())
    }

    fn vm_annotation(&self) -> &'static str {
        if self.ip.is_legacy { "osac.openshift.io/public-ip-address" } else { "osac.openshift.io/external-ip-address" }
    }

    fn services(&self, namespace: Option<&str>) -> Result<Collection> {
        Ok(self.remote.collection("v1", "Service", namespace)?)
    }

    fn look(&mut self) -> Result<()> {
        let (name, target) = (self.attached_name(), self.ip.annotation("-target-namespace"));
        self.parking = self.services(Some(PARKING_NAMESPACE))?.get(&self.parking_name())?;
        self.attached = self.services(None)?.list(&Selector::label_is(self.ip.key(), &self.ip.name)?)?;
        self.attached.retain(|service| {
            service["metadata"]["name"].as_str() == Some(&name)
                && service["metadata"]["namespace"].as_str() != target.as_deref()
        });
        if let Some(target) = &target {
            self.attached.splice(0..0, self.services(Some(target))?.get(&name)?);
        }
        let is_foreign = |service: &&Value| {
            service["metadata"]["labels"][self.ip.key()].as_str().is_some_and(|owner| owner != self.ip.name)
        };
        match self.parking.iter().chain(&self.attached).find(is_foreign).map(|service| &service["metadata"]) {
            Some(other) => Err(format!(
                "the Service {}/{} belongs to {}",
                other["namespace"],
                other["name"],
                other["labels"][self.ip.key()]
            )
            .into()),
            None => Ok(()),
        }
    }

    fn holder(&self) -> String {
        format!("{}/{}", self.ip.owner(), ExternalIp::PURPOSE)
    }

    /// By the Services, else by the claim, else by what the operator last saw.
    fn address(&self) -> Result<Option<IpAddr>> {
        if let Some(address) = self.attached.iter().chain(&self.parking).find_map(held_by) {
            return Ok(Some(address));
        }
        let claimed = self
            .registry
            .read()?
            .ledger
            .into_iter()
            .find(|(_, holder)| *holder == self.holder())
            .map(|(address, _)| address);
        let live = self.ip.live(&self.hub)?;
        Ok(claimed.or(live["status"]["address"]
            .to_string()
            .parse()
            .ok()
            .filter(|_| live["metadata"]["deletionTimestamp"].is_null())))
    }

    fn ensure(&self, (namespace, name): (&str, &str), address: Option<IpAddr>, spec: Map) -> Result<()> {
        let of_service = self
            .attached
            .iter()
            .chain(&self.parking)
            .find_map(|service| service["metadata"]["annotations"][POOL].as_str().map(str::to_owned));
        let pool = self.ip.annotation("pool-name").or(of_service).map_or_else(|| self.ip.pool(&self.hub), Ok)?;
        let is_ipv6 = address.map_or_else(|| self.is_ipv6_only(&pool), |address| Ok(address.is_ipv6()))?;
        let mut annotations = map! { POOL => pool, SHARING_KEY => self.parking_name() };
        annotations.extend(address.map(|address| (PIN.into(), address.to_string().into())));
        let labels = map! { self.ip.key() => &self.ip.name, "osac.openshift.io/managed-by" => "osac-fulfillment" };
        let mut spec = spec;
        spec.extend(map! { "type" => "LoadBalancer" });
        spec.extend(is_ipv6.then(|| ("ipFamilies".into(), vec!["IPv6"].into())));
        let metadata = map! { "name" => name, "labels" => labels, "annotations" => annotations };
        Object::ensure(self.call, &self.services(Some(namespace))?, map! { "metadata" => metadata, "spec" => spec })
    }

    /// A Service is of the cluster's first family unless it says otherwise, and gets nothing from a pool of the other.
    fn is_ipv6_only(&self, pool: &str) -> Result<bool> {
        let pools = self.remote.find("metallb.io/v1beta1", "IPAddressPool", Some(PARKING_NAMESPACE))?;
        let pool = Value::from(pools.map(|all| all.get(pool)).transpose()?.flatten());
        let ranges = pool["spec"]["addresses"].listed();
        Ok(!ranges.is_empty() && ranges.iter().all(|range| range.to_string().contains(':')))
    }

    /// Those that OSAC's own roles made do not share yet.
    fn let_holders_share(&self) -> Result<()> {
        for metadata in self.parking.iter().chain(&self.attached).map(|service| &service["metadata"]) {
            let services = self.services(metadata["namespace"].as_str())?;
            let patch = map! { "metadata" => map! { "annotations" => map! { SHARING_KEY => self.parking_name() } } };
            Object::amend(self.call, &services, &metadata["name"].to_string(), patch)?;
        }
        Ok(())
    }

    fn move_to_parking(&self, address: IpAddr, except_in: Option<&str>) -> Result<Value> {
        self.park(Some(address))?;
        let held = self.await_address((PARKING_NAMESPACE, &self.parking_name()), Some(address))?;
        self.remove_attached(except_in).map(|()| held)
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

    fn park(&self, address: Option<IpAddr>) -> Result<()> {
        let port = map! { "name" => "placeholder", "protocol" => "TCP", "port" => 65535, "targetPort" => 65535 };
        // One that has its address without a pin is left as it is.
        let pin = address.filter(|_| self.parking.as_ref().is_none_or(|parking| assigned(parking) != address));
        self.ensure((PARKING_NAMESPACE, &self.parking_name()), pin, map! { "ports" => vec![port] })
    }

    /// Waits until MetalLB has given the Service `address`, or without one, any.
    fn await_address(&self, (namespace, name): (&str, &str), address: Option<IpAddr>) -> Result<Value> {
        let what = format!(
            "MetalLB to give the Service {namespace}/{name} {}",
            address.map_or("an address".into(), |address| address.to_string())
        );
        let outcome = self.remote.wait_for(
            ("v1", "Service", Some(namespace)),
            &Selector::named(name),
            seconds(self.timeout),
            |found| match found.first().map(assigned) {
                Some(Some(has)) if address.is_none_or(|address| address == has) => Ok(has),
                Some(Some(has)) => Err(format!("it has {has}")),
                Some(None) => Err("it has no address".into()),
                None => Err("it does not exist".into()),
            },
        )?;
        let outcome = outcome.map_err(|seen| match self.refusal_of(namespace, name) {
            Some(refusal) => format!("{seen}; MetalLB says: {refusal}"),
            None => seen,
        });
        Ok(self
            .call
            .waiter()
            .waited(&what, self.timeout, outcome)?
            .or(address)
            .map_or_else(|| Value::unknown(what), |address| address.to_string().into()))
    }

    fn allocate(&self) -> Result<Value> {
        let known = self.address()?;
        let address = match known.filter(|_| !self.attached.is_empty()) {
            Some(attached) => attached.to_string().into(),
            None => {
                self.park(known).and_then(|()| self.await_address((PARKING_NAMESPACE, &self.parking_name()), known))?
            }
        };
        let Ok(assigned) = address.to_string().parse::<IpAddr>() else {
            return self.registry.foresee_claim(self.call).map(|()| address);
        };
        self.registry.amend(self.call, &self.ip.owner(), |ledger| {
            ledger.retain(|_, holder| *holder != self.holder());
            match ledger.insert(assigned, self.holder()) {
                Some(other) => Err(format!("MetalLB gave {} the address {assigned}, which {other} has claimed. `rackwright claims` shows whether that still exists", self.ip.name).into()),
                None => Ok(()),
            }
        })?;
        Ok(address)
    }

    fn instances(&self) -> Result<Collection> {
        Ok(self.remote.collection(OSAC_API, "ComputeInstance", Some(&self.ip.namespace))?)
    }

    /// The name of the ComputeInstance that the resource asks for, if there is one.
    fn wanted_vm(&self) -> Result<Option<String>> {
        let uuid = self.ip.resource["spec"]["computeInstance"].as_str().filter(|uuid| !uuid.trim().is_empty());
        let found = uuid
            .map(|uuid| by_uuid(&self.remote, "ComputeInstance", Some(&self.ip.namespace), uuid))
            .transpose()?
            .flatten();
        Ok(found.map(|instance| instance["metadata"]["name"].to_string()))
    }

    /// Those that are annotated with the address.
    fn vms_at(&self, address: IpAddr) -> Result<Vec<String>> {
        let all = self
            .remote
            .find(OSAC_API, "ComputeInstance", Some(&self.ip.namespace))?
            .map(|all| all.list(&Selector::default()))
            .transpose()?;
        let at = all.into_iter().flatten().filter(|instance| {
            instance["metadata"]["annotations"][self.vm_annotation()].to_string().parse() == Ok(address)
        });
        Ok(at.map(|instance| instance["metadata"]["name"].to_string()).collect())
    }

    /// A VM other than `own` to which the address is fully attached.
    fn other_vm(&self, own: &str, address: IpAddr) -> Result<Option<String>> {
        let is_served = |vm: &String| {
            self.attached.iter().any(|service| service["spec"]["selector"][VM_SELECTOR].as_str() == Some(vm))
        };
        Ok(self.vms_at(address)?.into_iter().find(|vm| vm != own && is_served(vm)))
    }

    fn annotate(&self, vm: &str, address: Option<IpAddr>) -> Result<()> {
        let annotations = map! { self.vm_annotation() => address.map(|address| address.to_string()) };
        Object::amend(self.call, &self.instances()?, vm, map! { "metadata" => map! { "annotations" => annotations } })
    }

    fn remove_attached(&self, except_in: Option<&str>) -> Result<()> {
        let others = self
            .attached
            .iter()
            .map(|service| service["metadata"]["namespace"].to_string())
            .filter(|namespace| Some(&**namespace) != except_in);
        others.into_iter().try_for_each(|namespace| {
            Object::remove(self.call, &self.services(Some(&namespace))?, &self.attached_name())
        })
    }

    fn attach(&self) -> Result<Value> {
        let (ip, name) = (&self.ip, self.attached_name());
        let uuid = ip.resource["spec"]["computeInstance"]
            .as_str()
            .filter(|uuid| !uuid.trim().is_empty())
            .ok_or("metallb-l2 attaches only to a VM, and spec.computeInstance names none")?;
        let vm =
            self.wanted_vm()?.ok_or_else(|| format!("no ComputeInstance in {} has the UUID {uuid}", ip.namespace))?;
        let namespace = ip
            .annotation("-target-namespace")
            .ok_or_else(|| format!("the resource needs the annotation {}-target-namespace", ip.key()))?;
        let target = self
            .remote
            .collection("v1", "Namespace", None)?
            .get(&namespace)?
            .ok_or_else(|| format!("the VM's namespace {namespace} does not exist"))?;
        let address = self.address()?.ok_or_else(|| {
            format!("{} has no address yet: the Service {PARKING_NAMESPACE}/{} has none", ip.name, self.parking_name())
        })?;
        if let Some(other) = self.other_vm(&vm, address)? {
            return Err(format!("{} is attached to {other}. Detach it first", ip.name).into());
        }
        self.let_holders_share()?;
        // Two Services with the same port cannot share, so the way from one VM's namespace to another's is by the parking one.
        if self.attached.iter().any(|service| service["metadata"]["namespace"].as_str() != Some(&namespace)) {
            self.move_to_parking(address, Some(&namespace))?;
        }
        let port = map! { "name" => "ssh", "protocol" => "TCP", "port" => 22, "targetPort" => 22 };
        self.ensure(
            (&namespace, &name),
            Some(address),
            map! { "selector" => map! { VM_SELECTOR => &vm }, "ports" => vec![port] },
        )?;
        let held = self.await_address((&namespace, &name), Some(address))?;
        Object::remove(self.call, &self.services(Some(PARKING_NAMESPACE))?, &self.parking_name())?;
        if target["metadata"]["labels"].get("k8s.ovn.org/primary-user-defined-network").is_some() {
            self.expose_mirrored_endpoints(&namespace, &name)?;
        }
        self.annotate(&vm, Some(address)).map(|()| held)
    }

    /// On a user-defined network OVN mirrors the endpoints, without the label by which MetalLB finds them.
    fn expose_mirrored_endpoints(&self, namespace: &str, service: &str) -> Result<()> {
        let (kind, mut selector) = (
            ("discovery.k8s.io/v1", "EndpointSlice", Some(namespace)),
            Selector::label_is("k8s.ovn.org/service-name", service)?,
        );
        selector
            .labels
            .push("endpointslice.kubernetes.io/managed-by=endpointslice-mirror-controller.k8s.ovn.org".into());
        let outcome = self.remote.wait_for(kind, &selector, seconds(self.timeout), |found| {
            if found.is_empty() { Err("there is none".into()) } else { Ok(found.to_vec()) }
        })?;
        let (slices, patch) = (
            self.remote.collection(kind.0, kind.1, kind.2)?,
            map! { "metadata" => map! { "labels" => map! { "kubernetes.io/service-name" => service } } },
        );
        match self.call.waiter().waited(
            &format!("OVN to mirror the endpoints of {namespace}/{service}"),
            self.timeout,
            outcome,
        )? {
            Some(found) => found.iter().try_for_each(|slice| {
                Object::amend(self.call, &slices, &slice["metadata"]["name"].to_string(), patch.clone())
            }),
            None => self.call.journal.foresee("EndpointSlice", patch),
        }
    }

    fn detach(&self) -> Result<Value> {
        let Some(address) = self.address()? else {
            self.call.journal.warn(format!("no address of {} is known, so none is parked", self.ip.name));
            return self.remove_attached(None).map(|()| Value::Null);
        };
        // An attachment that was refused must not take the address from the one that has it.
        if let Some(other) = self.wanted_vm()?.map(|own| self.other_vm(&own, address)).transpose()?.flatten() {
            self.call
                .journal
                .warn(format!("{} stays attached to {other}, which this resource does not name", self.ip.name));
            return Ok(address.to_string().into());
        }
        self.let_holders_share()?;
        let held = self.move_to_parking(address, None)?;
        self.vms_at(address)?.iter().try_for_each(|vm| self.annotate(vm, None))?;
        Ok(held)
    }

    fn free(&self) -> Result<()> {
        let live = self.ip.live(&self.hub)?;
        self.ip.check_detached(if live.is_null() { &self.ip.resource } else { &live })?;
        if let Some(service) = self.attached.first() {
            return Err(format!(
                "{} is still attached, by the Service {}/{}. Detach it first",
                self.ip.name,
                service["metadata"]["namespace"],
                self.attached_name()
            )
            .into());
        }
        Object::remove_and_wait(
            self.call,
            &self.services(Some(PARKING_NAMESPACE))?,
            &self.parking_name(),
            self.timeout,
        )?;
        self.registry
            .amend(self.call, &self.ip.owner(), |ledger| {
                ledger.retain(|_, holder| *holder != self.holder());
                Ok(())
            })
            .map(drop)
    }
}
