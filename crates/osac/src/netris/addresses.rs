//! Claiming public addresses on Netris: a claim is checked against all that the controller holds.

use std::net::IpAddr;

use indexmap::IndexMap;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::Netris;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::choice::AddressRequest;
use super::ownership::Named;
use super::snapshot::{Fresh, Snapshot};
use crate::claims::{ByPurpose, Claimed, Ledger, Registry};
use crate::keys::ALLOCATED_ADDRESS;
use crate::namesakes::{self, has_vips, is_under_way};
use crate::owner::Owner;

/// Claims one public address for each purpose, or releases an owner's. Gives `addresses` by purpose.
#[derive(Deserialize, JsonSchema)]
pub struct Addresses {
    #[serde(default)]
    state: Presence,
    /// `kind/namespace/name`, such as `cluster/osac/demo`. The namespace may be left out.
    owner: String,
    /// For each purpose, the rules that use its address: each a `name` and a `comment`.
    purposes: IndexMap<String, Vec<Named>>,
    registry_namespace: String,
    /// Also hand out a pool's network and broadcast addresses.
    #[serde(default)]
    use_edge_addresses: bool,
    /// Only check that the addresses can be had, as `check_addresses` does.
    #[serde(default)]
    check_only: bool,
}

impl Addresses {
    fn claimant<'a>(&self, call: &'a ModuleCall<'a>) -> Result<Claimant<'a>> {
        let request = AddressRequest {
            owner: Owner::parse(&self.owner),
            purposes: self.purposes.clone(),
            use_edge_addresses: self.use_edge_addresses,
            reservation: None,
        };
        Claimant::new(call, super::connect(call)?, request, &self.registry_namespace)
    }
}

pub fn netris_addresses(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Addresses = call.parse()?;
    if wanted.check_only {
        return check_addresses(call);
    }
    let claimant = wanted.claimant(call)?;
    if wanted.state == Presence::Absent {
        claimant.release()?;
        return Ok(as_result(&ByPurpose::new()));
    }
    Ok(as_result(claimant.claim()?.address()))
}

pub fn check_addresses(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Addresses = call.parse()?;
    let claimant = wanted.claimant(call)?;
    match wanted.state {
        Presence::Present => claimant.registry.check_claim(&claimant.request.owner, |now| claimant.choose(now))?,
        Presence::Absent => claimant.check_unused(&claimant.registry.ledger()?)?,
    }
    Ok(as_result(&ByPurpose::new()))
}

pub fn as_result(addresses: &ByPurpose) -> Map {
    let by_purpose: Map = addresses.iter().map(|(purpose, own)| (purpose.into(), own.to_string().into())).collect();
    map! { "addresses" => by_purpose }
}

/// Reads what a request is decided from.
pub struct Claimant<'a> {
    call: &'a ModuleCall<'a>,
    netris: Netris,
    registry: Registry,
    request: AddressRequest,
}

impl<'a> Claimant<'a> {
    pub fn new(call: &'a ModuleCall<'a>, netris: Netris, request: AddressRequest, namespace: &str) -> Result<Self> {
        Ok(Self { call, netris, registry: Registry::own(&call.cluster()?, namespace)?, request })
    }

    pub fn claim(&self) -> Result<Claimed<'_, ByPurpose>> {
        self.registry.claim(self.call, &self.request.owner, |ledger| self.choose(ledger))
    }

    pub fn release(&self) -> Result<()> {
        let purposes: Vec<&str> = self.request.purposes.keys().map(String::as_str).collect();
        self.registry.release(self.call, &self.request.owner, &purposes, |ledger| self.check_unused(ledger))
    }

    pub fn has_a_claim(&self) -> Result<bool> {
        Ok(self.registry.ledger()?.claims().any(|(_, holder)| self.request.owner.may_be_resource(holder)))
    }

    /// The namesake whose claims and rules these are, if they are not the owner's.
    pub fn rival(&self) -> Result<Option<Owner>> {
        let ledger = self.registry.ledger()?;
        self.rival_by(&ledger, &self.rules(&self.netris, &ledger)?)
    }

    fn rival_by(&self, ledger: &Ledger, now: &Snapshot) -> Result<Option<Owner>> {
        let owner = &self.request.owner;
        if let Some(namespace) = ledger.namespace_with(owner) {
            return Ok(owner.namesake_in(Some(namespace)));
        }
        let claimed: Vec<IpAddr> = ledger.under_the_name_of(owner).map(|(address, _)| address).collect();
        let names = self.request.rule_names();
        let has_rules = now.rules.iter().any(|rule| names.iter().any(|own| own.name == rule.name));
        if claimed.is_empty() && !has_rules {
            return Ok(None);
        }
        let has_the_address = |resource: &Value| {
            let allocated = resource["metadata"]["annotations"][ALLOCATED_ADDRESS].to_string();
            allocated.trim().parse().is_ok_and(|address| claimed.contains(&address))
        };
        let fits = |resource: &Value| has_vips(resource) || is_under_way(resource) || has_the_address(resource);
        namesakes::rival_of(self.call, owner, fits)
    }

    fn rules(&self, netris: &Netris, ledger: &Ledger) -> Result<Snapshot> {
        Snapshot::of_rules(netris, &self.request.owner, &self.request.rule_names(), ledger)
    }

    fn choose(&self, ledger: &Ledger) -> Result<ByPurpose> {
        self.netris.read_holdings_ahead()?;
        let mut now = self.rules(&self.netris, ledger)?;
        if let Some(first) = self.rival_by(ledger, &now)? {
            return Err(self.request.owner.refused_for(&first));
        }
        now.add_subnets(&self.netris)?;
        now.add_hosts_in(&self.netris, &self.request.pools(&now))?;
        self.request.choose(&now, ledger)
    }

    fn check_unused(&self, ledger: &Ledger) -> Result<()> {
        let now = Fresh::read(&self.netris, |netris| {
            let mut now = self.rules(netris, ledger)?;
            if self.request.reservation.is_some() {
                now.add_subnets(netris)?;
            }
            Ok(now)
        })?;
        self.request.check_unused(&now)
    }
}
