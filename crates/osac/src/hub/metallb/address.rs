//! The four steps in the life of an ExternalIP's address.

use std::net::IpAddr;

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{Mode, ModuleCall, Result};
use rackwright_clients::kubernetes::{Cluster, Lock, Terms};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::holders::Holders;
use super::machines::Machines;
use super::pool;
use super::service::{METALLB_NAMESPACE, cluster_with_metallb};
use crate::claims::{Ledger, Registry};
use crate::hub::external_ip::ExternalIp;
use crate::namesakes::{Namesakes, check_parent, may_go_on};
use crate::owner::Owner;

const USER_DEFINED_NETWORK_LABEL: &str = "k8s.ovn.org/primary-user-defined-network";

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

struct Job<'a> {
    call: &'a ModuleCall<'a>,
    ip: &'a ExternalIp,
    owner: Owner,
    hub: &'a Cluster,
    registry: Registry,
    /// As it was when the job started.
    ledger: Ledger,
    holders: Holders<'a>,
    machines: Machines<'a>,
}

pub fn metallb_address(call: &ModuleCall<'_>) -> Result<Map> {
    let Address { state, resource, remote_kubeconfig, registry_namespace, timeout } = call.parse()?;
    let hub = &call.cluster()?;
    let remote = &cluster_with_metallb(call, &remote_kubeconfig)?;
    let ip = &ExternalIp::of(&resource)?;
    let registry = Registry::own(hub, &registry_namespace)?;
    let mut holders = Holders { call, ip, hub, remote, timeout, parking: None, attached: Vec::new() };
    holders.look()?;
    let is_new = matches!(state, State::Present) && holders.all().next().is_none();
    let turn = if is_new { await_turn(call, hub, ip, &registry_namespace)? } else { None };
    if turn.is_some() {
        holders.look()?;
    }
    let owner = ip.owner().for_purpose(ExternalIp::PURPOSE);
    let machines = Machines { call, ip, remote };
    let job = Job { call, ip, owner, hub, ledger: registry.ledger()?, registry, holders, machines };

    let presence = if matches!(state, State::Present | State::Attached) { Presence::Present } else { Presence::Absent };
    if !may_go_on(call, &job.owner, presence, job.rival()?)? {
        return Ok(map! { "address" => Value::Null });
    }
    let address = match state {
        State::Present => job.allocate()?,
        State::Attached => job.attach()?,
        State::Detached => job.detach()?,
        State::Absent => job.free()?.into(),
    };
    Ok(map! { "address" => address })
}

/// The Services come before the claim, so namesakes that start together take turns.
fn await_turn(call: &ModuleCall<'_>, hub: &Cluster, ip: &ExternalIp, namespace: &str) -> Result<Option<Lock>> {
    let owner = ip.owner();
    if call.mode != Mode::Apply || !Namesakes::of(call, &owner)?.has_another_than(&owner) {
        return Ok(None);
    }
    let name = owner.without_namespace().to_string().replace('/', "-");
    Ok(Some(hub.lock(&call.gate.permit_upkeep(), &Terms::brief(namespace, &name))?))
}

fn address_in_status(resource: &Value) -> Option<IpAddr> {
    resource["status"]["address"].to_string().parse().ok()
}

impl Job<'_> {
    /// The namesake whose claim or Services these are. Without a claim that tells, it is the one whose status has the
    /// address, or else whose pool the Services are of.
    fn rival(&self) -> Result<Option<Owner>> {
        if let Some(namespace) = self.ledger.namespace_with(&self.owner) {
            return Ok(self.owner.namesake_in(Some(namespace)));
        }
        let held = self.holders.address().or(self.ledger.address_of(&self.owner));
        if held.is_none() && self.holders.all().next().is_none() {
            return Ok(None);
        }
        let namesakes = Namesakes::of(self.call, &self.owner)?;
        if !namesakes.has_another_than(&self.owner) {
            return Ok(None);
        }
        let has_the_address = |resource: &Value| held.is_some() && address_in_status(resource) == held;
        let has_the_pool = |resource: &Value| {
            let pool = ExternalIp::of(resource).and_then(|ip| ip.pool(self.hub));
            pool.is_ok_and(|pool| self.holders.pool().is_none_or(|held| held == pool.name))
        };
        let first = namesakes.first_that(has_the_address).or_else(|| namesakes.first_that(has_the_pool));
        Ok(self.owner.namesake_in(first))
    }

    /// By the Services, else by the claim, else by what the operator last saw.
    fn known_address(&self) -> Result<Option<IpAddr>> {
        if let Some(address) = self.holders.address().or(self.ledger.address_of(&self.owner)) {
            return Ok(Some(address));
        }
        let live = self.ip.live(self.hub)?;
        Ok(address_in_status(&live).filter(|_| live["metadata"]["deletionTimestamp"].is_null()))
    }

    fn allocate(&self) -> Result<Value> {
        let known = self.known_address()?;
        if known.is_none() && self.holders.all().next().is_none() {
            let pool = self.ip.pool(self.hub)?;
            check_parent(self.call, &pool, pool::rival(self.call, self.holders.remote, &pool)?)?;
        }
        let address = match known.filter(|_| !self.holders.attached.is_empty()) {
            Some(attached) => attached.to_string().into(),
            None => self.holders.park(known)?,
        };
        // Here it is MetalLB that chooses, so the claim comes after the write.
        match address.to_string().parse::<IpAddr>() {
            Ok(assigned) => drop(self.registry.claim_one(self.call, &self.owner, |_| Ok(assigned))?),
            Err(_) => self.registry.foresee_claim(self.call)?,
        }
        Ok(address)
    }

    /// A VM other than `own` to which the address is fully attached.
    fn other_vm(&self, own: &str, address: IpAddr) -> Result<Option<String>> {
        Ok(self.machines.annotated_with(address)?.into_iter().find(|vm| vm != own && self.holders.lead_to(vm)))
    }

    fn attach(&self) -> Result<Value> {
        let ip = self.ip;
        let uuid = self.machines.wanted_uuid();
        let uuid = uuid.ok_or("metallb-l2 attaches only to a VM, and spec.computeInstance names none")?;
        let vm = self.machines.wanted()?;
        let vm = vm.ok_or_else(|| format!("no ComputeInstance in {} has the UUID {uuid}", ip.namespace))?;
        let namespace = ip.annotation("-target-namespace");
        let namespace =
            namespace.ok_or_else(|| format!("the resource needs the annotation {}-target-namespace", ip.key()))?;
        let target = self.holders.remote.collection("v1", "Namespace", None)?.get(&namespace)?;
        let target = target.ok_or_else(|| format!("the VM's namespace {namespace} does not exist"))?;
        let address = self.known_address()?.ok_or_else(|| {
            let parking = self.holders.parking_name();
            format!("{} has no address yet: the Service {METALLB_NAMESPACE}/{parking} has none", ip.name)
        })?;
        if let Some(other) = self.other_vm(&vm, address)? {
            return Err(format!("{} is attached to {other}. Detach it first", ip.name).into());
        }

        let held = self.holders.move_to_vm(address, &namespace, &vm)?;
        if target["metadata"]["labels"].get(USER_DEFINED_NETWORK_LABEL).is_some() {
            self.machines.expose_mirrored_endpoints(&namespace, &self.holders.attached_name(), self.holders.timeout)?;
        }
        self.machines.annotate(&vm, Some(address))?;
        Ok(held)
    }

    fn detach(&self) -> Result<Value> {
        let name = &self.ip.name;
        let Some(address) = self.known_address()? else {
            self.call.journal.warn(format!("no address of {name} is known, so none is parked"));
            self.holders.remove_attached(None)?;
            return Ok(Value::Null);
        };
        // An attachment that was refused must not take the address from the one that has it.
        if let Some(own) = self.machines.wanted()?
            && let Some(other) = self.other_vm(&own, address)?
        {
            self.call.journal.warn(format!("{name} stays attached to {other}, which this resource does not name"));
            return Ok(address.to_string().into());
        }
        let held = self.holders.move_to_parking(address)?;
        for vm in self.machines.annotated_with(address)? {
            self.machines.annotate(&vm, None)?;
        }
        Ok(held)
    }

    fn free(&self) -> Result<()> {
        let live = self.ip.live(self.hub)?;
        self.ip.check_detached(if live.is_null() { &self.ip.resource } else { &live })?;
        if let Some(service) = self.holders.attached.first() {
            let service = format!("{}/{}", service["metadata"]["namespace"], self.holders.attached_name());
            return Err(format!("{} is still attached, by the Service {service}. Detach it first", self.ip.name).into());
        }
        self.holders.remove_parking()?;
        // The wait for the Service to be gone was the check.
        self.registry.release(self.call, &self.owner, &[ExternalIp::PURPOSE], |_| Ok(()))
    }
}
