//! An ExternalIP on Netris: a claim, a subnet of one address that reserves it, and an annotation.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Collection;
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::nat::Rule;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::addresses::Claimant;
use super::choice::{AddressRequest, Reservation};
use super::ipam::Subnets;
use super::ownership::serves_an_external_ip;
use super::pool;
use super::snapshot::Fresh;
use crate::claims::{ByPurpose, Claimed};
use crate::hub::ExternalIp;
use crate::keys::ALLOCATED_ADDRESS;
use crate::namesakes::{Namesakes, asks_for, may_go_on};
use crate::owner::Owner;

/// Claims an address of its pool for an ExternalIP, reserves it in Netris and annotates the resource; or undoes that,
/// unless the address is attached. Gives `address`.
#[derive(Deserialize, JsonSchema)]
pub struct Address {
    #[serde(default)]
    state: Presence,
    /// An ExternalIP or PublicIP.
    resource: Value,
    registry_namespace: String,
}

struct Job<'a> {
    call: &'a ModuleCall<'a>,
    netris: Netris,
    ip: ExternalIp,
    owner: Owner,
    resources: Collection,
    registry_namespace: String,
    /// The resource as the hub has it.
    live: Option<Value>,
    /// The address of the reservation that has its name.
    reserved: Option<IpAddr>,
}

pub fn netris_external_ip(call: &ModuleCall<'_>) -> Result<Map> {
    let Address { state, resource, registry_namespace } = call.parse()?;
    let netris = super::connect(call)?;
    let ip = ExternalIp::of(&resource)?;
    let resources = ip.collection(&call.cluster()?)?;
    let live = resources.get(&ip.name)?;
    let subnets = netris.public_subnets()?;
    let reservation = subnets.iter().find(|subnet| subnet.name == ip.name && subnet.is_reservation());
    let reserved = reservation.map(|subnet| subnet.prefix.addr());
    let job = Job { call, netris, owner: ip.owner(), ip, resources, registry_namespace, live, reserved };
    if state == Presence::Present {
        return Ok(map! { "address" => job.allocate()?.to_string() });
    }
    job.free()?;
    Ok(Map::new())
}

impl Job<'_> {
    fn allocate(&self) -> Result<IpAddr> {
        let name = &self.ip.name;
        if self.live.is_none() {
            return Err(format!("{} does not exist", self.resources.describe(name)).into());
        }
        let subnets = self.netris.public_subnets()?;
        if let Some(other) = subnets.iter().find(|subnet| subnet.name == *name && !subnet.is_reservation()) {
            let why = format!("it is {}, not one address", other.prefix);
            return Err(format!("the IPAM subnet {name} belongs to another owner: {why}").into());
        }
        may_go_on(self.call, &self.owner, Presence::Present, self.rival_by_reservation()?)?;
        let pool = match self.reserved {
            Some(_) => Vec::new(),
            None => pool::prefixes_of(self.call, &self.netris, &self.ip.pool(&self.call.cluster()?)?)?,
        };
        let address = self.reserve(self.claimant(pool)?.claim()?)?;
        self.annotate(Some(address))?;
        Ok(address)
    }

    fn reserve(&self, claimed: Claimed<'_, ByPurpose>) -> Result<IpAddr> {
        let address = claimed.address()[ExternalIp::PURPOSE];
        claimed.put_to_use(self.call, |_| {
            self.reservation_of(address)?.ensure(self.call, &self.netris)?;
            if self.reserved.is_none() { self.check_not_overrun(address) } else { Ok(()) }
        })?;
        Ok(address)
    }

    /// Between the claim and the reservation, a tool that knows no claims may have taken the address.
    fn check_not_overrun(&self, address: IpAddr) -> Result<()> {
        let rules = self.fresh_rules()?;
        let Some(rival) = rules.iter().find(|rule| rule.uses(address) && !serves_an_external_ip(rule)) else {
            return Ok(());
        };
        let advice = match self.reservation_of(address)?.remove(self.call, &self.netris) {
            Ok(()) => "The next run picks another".to_owned(),
            Err(failure) => format!("Remove that rule, or the subnet {}: {}", self.ip.name, failure.message),
        };
        Err(format!("the NAT rule {} took {address} while it was being reserved. {advice}", rival.name).into())
    }

    fn free(&self) -> Result<()> {
        let claimant = self.claimant(Vec::new())?;
        let rival = if self.reserved.is_some() { self.rival_by_reservation()? } else { claimant.rival()? };
        if !may_go_on(self.call, &self.owner, Presence::Absent, rival)? {
            // The first release gave both the same address.
            return self.annotate(None);
        }
        self.ip.check_detached(self.live.as_ref().unwrap_or(&self.ip.resource))?;
        self.check_unused(&self.fresh_rules()?)?;
        self.check_not_shared()?;
        // First, so that no attachment can start on an address that is going. One may have started just before.
        self.annotate(None)?;
        if let Err(failure) = self.fresh_rules().and_then(|rules| self.check_unused(&rules)) {
            self.annotate(self.annotated())?;
            return Err(failure);
        }
        if let Some(address) = self.reserved {
            self.reservation_of(address)?.remove(self.call, &self.netris)?;
        }
        claimant.release()
    }

    fn check_unused(&self, rules: &Fresh<Vec<Rule>>) -> Result<()> {
        let user = self.reserved.and_then(|address| rules.iter().find(|rule| rule.uses(address)));
        let Some(rule) = user else { return Ok(()) };
        let why = format!("the NAT rule {} uses its address", rule.name);
        Err(format!("{} is still attached: {why}. Detach it first", self.ip.name).into())
    }

    /// The first release gave namesakes one address. Freeing it would let a third have it too.
    fn check_not_shared(&self) -> Result<()> {
        let Some(address) = self.reserved else { return Ok(()) };
        let has_it = |resource: &Value| asks_for(resource, address.into());
        let Some(other) = Namesakes::of(self.call, &self.owner)?.other_that(&self.owner, has_it) else { return Ok(()) };
        Err(format!("{} is annotated with {address} too. Remove that one first", other.described()).into())
    }

    fn fresh_rules(&self) -> Result<Fresh<Vec<Rule>>> {
        Fresh::read(&self.netris, |netris| Ok(netris.nat_rules()?.into_iter().map(|(_, rule)| rule).collect()))
    }

    fn rival_by_reservation(&self) -> Result<Option<Owner>> {
        let Some(address) = self.reserved else { return Ok(None) };
        self.reservation_of(address)?.rival(self.call, &self.netris)
    }

    fn claimant(&self, pool: Vec<IpNet>) -> Result<Claimant<'_>> {
        let request = AddressRequest {
            owner: self.owner.clone(),
            purposes: [(ExternalIp::PURPOSE.into(), Vec::new())].into(),
            use_edge_addresses: false,
            reservation: Some(Reservation { pool, former: self.annotated() }),
        };
        Claimant::new(self.call, self.netris.clone(), request, &self.registry_namespace)
    }

    fn reservation_of(&self, address: IpAddr) -> Result<Subnets<'_>> {
        let named = vec![(self.ip.name.clone(), address.into())];
        Ok(Subnets { vpc: self.netris.system_vpc()?, owner: &self.owner, named, purpose: "nat" })
    }

    /// The address that the resource had when the job started.
    fn annotated(&self) -> Option<IpAddr> {
        self.live.as_ref()?["metadata"]["annotations"][ALLOCATED_ADDRESS].as_str()?.trim().parse().ok()
    }

    fn annotate(&self, address: Option<IpAddr>) -> Result<()> {
        let annotations = map! { ALLOCATED_ADDRESS => address.map(|address| address.to_string()) };
        let patch = map! { "metadata" => map! { "annotations" => annotations } };
        Object::amend(self.call, &self.resources, &self.ip.name, patch)
    }
}
