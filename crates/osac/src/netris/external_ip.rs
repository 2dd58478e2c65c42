//! An ExternalIP on Netris: a claim, a subnet of one address that reserves it, and perhaps an annotation.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::{Presence, converge};
use rackwright_ansible::modules::{Failure, ModuleCall, Result};
use rackwright_clients::kubernetes::Collection;
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::nat::Rule;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::addresses::Claimant;
use super::choice::{AddressRequest, Reservation};
use super::ipam::Subnets;
use super::older_names::{self, UnderOneName};
use super::ownership::serves_an_external_ip;
use super::pool;
use super::snapshot::Fresh;
use crate::claims::{ByPurpose, Claimed};
use crate::hub::{AddressInStatus, ExternalIp};
use crate::keys::ALLOCATED_ADDRESS;
use crate::namesakes::{Namesakes, asks_for, may_go_on};
use crate::owner::Owner;

/// Claims an address of its pool for an ExternalIP and reserves it in Netris; or undoes that, unless the address is
/// attached. Gives `address`.
#[derive(Deserialize, JsonSchema)]
pub struct Address {
    #[serde(default)]
    state: Presence,
    /// An ExternalIP or PublicIP on the hub. It names its pool, and is annotated with the address.
    resource: Option<Value>,
    /// Without a `resource`: the ExternalIP, as `kind/namespace/name`.
    owner: Option<String>,
    /// An address that it has under this name is kept.
    older_name: Option<String>,
    /// Without a `resource`: what the address is taken from.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pool_cidrs: Vec<IpNet>,
    registry_namespace: String,
}

/// The resource that is annotated with the address.
struct Record {
    ip: ExternalIp,
    resources: Collection,
    /// As the hub has it.
    live: Option<Value>,
}

struct Job<'a> {
    call: &'a ModuleCall<'a>,
    netris: Netris,
    wanted: &'a Address,
    owner: Owner,
    record: Option<&'a Record>,
    /// The address of the reservation that has its name.
    reserved: Option<IpAddr>,
}

pub fn netris_external_ip(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Address = call.parse()?;
    let netris = super::connect(call)?;
    let record = wanted.resource.as_ref().map(|resource| Record::of(call, resource)).transpose()?;
    let owner = match &record {
        Some(record) => record.ip.owner(),
        None => Owner::parse(wanted.owner.as_ref().ok_or("give the argument `resource` or `owner`")?),
    };
    let subnets = netris.public_subnets()?;
    let under = |name: &str| {
        let reservation = subnets.iter().find(|subnet| subnet.name == name && subnet.is_reservation());
        let reserved = reservation.map(|subnet| subnet.prefix.addr());
        let owner = Owner { name: name.to_owned(), ..owner.clone() };
        Job { call, netris: netris.clone(), wanted: &wanted, owner, record: record.as_ref(), reserved }
    };
    older_names::bring_to(wanted.state, &under(&owner.name), wanted.older_name.as_deref().map(under).as_ref())
}

impl Record {
    fn of(call: &ModuleCall<'_>, resource: &Value) -> Result<Self> {
        let ip = ExternalIp::of(resource)?;
        let resources = ip.collection(&call.cluster()?)?;
        Ok(Self { live: resources.get(&ip.name)?, ip, resources })
    }
}

impl UnderOneName for Job<'_> {
    fn is_there(&self) -> Result<bool> {
        match self.reserved {
            Some(_) => Ok(self.rival_by_reservation()?.is_none()),
            None => self.claimant(Vec::new())?.has_a_claim(),
        }
    }

    fn make(&self) -> Result<Map> {
        Ok(map! { "address" => self.allocate()?.to_string() })
    }

    fn remove(&self) -> Result<()> {
        self.free()
    }
}

impl Job<'_> {
    fn allocate(&self) -> Result<IpAddr> {
        let name = &self.owner.name;
        if let Some(record) = self.record.filter(|record| record.live.is_none()) {
            return Err(format!("{} does not exist", record.resources.describe(name)).into());
        }
        let subnets = self.netris.public_subnets()?;
        if let Some(other) = subnets.iter().find(|subnet| subnet.name == *name && !subnet.is_reservation()) {
            let why = format!("it is {}, not one address", other.prefix);
            return Err(format!("the IPAM subnet {name} belongs to another owner: {why}").into());
        }
        may_go_on(self.call, &self.owner, Presence::Present, self.rival_by_reservation()?)?;
        let pool = if self.reserved.is_some() { Vec::new() } else { self.pool()? };
        let address = self.reserve(self.claimant(pool)?.claim()?)?;
        self.tell_the_operator(address)?;
        self.annotate(Some(address))?;
        Ok(address)
    }

    fn tell_the_operator(&self, address: IpAddr) -> Result<()> {
        // Without a phase, no operator has seen the resource.
        let has_operator = |record: &&Record| record.live.as_ref().is_some_and(|live| live["status"]["phase"].truthy());
        if let Some(record) = self.record.filter(has_operator) {
            converge(self.call, &AddressInStatus { resources: &record.resources, name: &record.ip.name, address })?;
        }
        Ok(())
    }

    fn pool(&self) -> Result<Vec<IpNet>> {
        if let Some(record) = self.record {
            return pool::prefixes_of(self.call, &self.netris, &record.ip.pool(&self.call.cluster()?)?);
        }
        pool::check_allocated(&self.netris, &self.wanted.pool_cidrs)?;
        Ok(self.wanted.pool_cidrs.clone())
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
            Err(failure) => format!("Remove that rule, or the subnet {}: {}", self.owner.name, failure.message),
        };
        let rival = &rival.name;
        Err(Failure::for_now(format!("the NAT rule {rival} took {address} while it was being reserved. {advice}")))
    }

    fn free(&self) -> Result<()> {
        let claimant = self.claimant(Vec::new())?;
        let rival = if self.reserved.is_some() { self.rival_by_reservation()? } else { claimant.rival()? };
        if !may_go_on(self.call, &self.owner, Presence::Absent, rival)? {
            // The first release gave both the same address.
            return self.annotate(None);
        }
        if let Some(Record { ip, live, .. }) = self.record {
            ip.check_detached(live.as_ref().unwrap_or(&ip.resource))?;
        }
        self.check_unused(&self.fresh_rules()?)?;
        self.check_not_shared()?;
        // First goes what attachments look at, so that none can start on an address that is going. One may have
        // started just before.
        if self.record.is_some() {
            self.annotate(None)?;
            self.check_still_unused(|| self.annotate(self.annotated()))?;
            self.unreserve()?;
        } else if let Some(address) = self.reserved {
            self.unreserve()?;
            self.check_still_unused(|| self.reservation_of(address)?.ensure(self.call, &self.netris))?;
        }
        claimant.release()
    }

    fn check_still_unused(&self, put_back: impl FnOnce() -> Result<()>) -> Result<()> {
        let checked = self.fresh_rules().and_then(|rules| self.check_unused(&rules));
        if checked.is_err() {
            put_back()?;
        }
        checked
    }

    fn unreserve(&self) -> Result<()> {
        let Some(address) = self.reserved else { return Ok(()) };
        self.reservation_of(address)?.remove(self.call, &self.netris)
    }

    fn check_unused(&self, rules: &Fresh<Vec<Rule>>) -> Result<()> {
        let user = self.reserved.and_then(|address| rules.iter().find(|rule| rule.uses(address)));
        let Some(rule) = user else { return Ok(()) };
        let why = format!("the NAT rule {} uses its address", rule.name);
        Err(Failure::for_now(format!("{} is still attached: {why}. Detach it first", self.owner.name)))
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
        Claimant::new(self.call, self.netris.clone(), request, &self.wanted.registry_namespace)
    }

    fn reservation_of(&self, address: IpAddr) -> Result<Subnets<'_>> {
        let named = vec![(self.owner.name.clone(), address.into())];
        Ok(Subnets { vpc: self.netris.system_vpc()?, owner: &self.owner, named, purpose: "nat" })
    }

    /// The address that the resource had when the job started.
    fn annotated(&self) -> Option<IpAddr> {
        self.record?.live.as_ref()?["metadata"]["annotations"][ALLOCATED_ADDRESS].as_str()?.trim().parse().ok()
    }

    fn annotate(&self, address: Option<IpAddr>) -> Result<()> {
        let Some(record) = self.record else { return Ok(()) };
        let annotations = map! { ALLOCATED_ADDRESS => address.map(|address| address.to_string()) };
        let patch = map! { "metadata" => map! { "annotations" => annotations } };
        Object::amend(self.call, &record.resources, &record.ip.name, patch)
    }
}
