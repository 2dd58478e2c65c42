//! NAT rules on claimed addresses. The claim, the rules and the check after them are one step.

use std::net::IpAddr;

use indexmap::IndexMap;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::Netris;
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::addresses::{Claimant, as_result};
use super::choice::AddressRequest;
use super::ipam;
use super::nat::{RuleOwner, Rules};
use super::older_names::{self, UnderOneName};
use super::ownership::Named;
use super::translation::Translation;
use crate::claims::Claimed;
use crate::namesakes::may_go_on;
use crate::owner::Owner;

/// Claims a public address for each purpose, makes its NAT rules, and checks that the claims still hold. Gives
/// `addresses`. With `absent` it removes the rules and gives `is_ours`; `netris_addresses` then releases the claims.
#[derive(Deserialize, JsonSchema)]
pub struct Forward {
    #[serde(default)]
    state: Presence,
    /// As for `netris_addresses`.
    owner: String,
    /// For each purpose, its rules as for `netris_nat`, without `public_address`.
    purposes: IndexMap<String, Vec<Translation>>,
    registry_namespace: String,
    /// Also hand out a pool's network and broadcast addresses.
    #[serde(default)]
    use_edge_addresses: bool,
}

pub fn netris_forward(call: &ModuleCall<'_>) -> Result<Map> {
    let Forward { state, owner, purposes, registry_namespace, use_edge_addresses } = call.parse()?;
    let netris = super::connect(call)?;
    let owner = Owner::parse(&owner);
    let names_of = |rules: &Vec<Translation>| rules.iter().map(Translation::named).collect();
    let request = AddressRequest {
        owner: owner.clone(),
        purposes: purposes.iter().map(|(purpose, rules)| (purpose.clone(), names_of(rules))).collect(),
        use_edge_addresses,
        reservation: None,
    };
    let claimant = Claimant::new(call, netris.clone(), request, &registry_namespace)?;
    let rules = Rules { call, netris: &netris, owner: RuleOwner::Claimant(&owner, &registry_namespace) };
    if state == Presence::Present {
        return Ok(as_result(&rules.forward_each(claimant.claim()?, &purposes)?));
    }
    let is_ours = may_go_on(call, &owner, state, claimant.rival()?)?;
    if is_ours {
        rules.remove(&purposes.into_values().flatten().collect::<Vec<_>>())?;
    }
    Ok(map! { "is_ours" => is_ours })
}

/// Makes the NAT rule of an attachment or a NAT gateway on an ExternalIP's address, and checks that the ExternalIP was
/// not freed meanwhile; or removes the rule.
#[derive(Deserialize, JsonSchema)]
pub struct ExternalIpRule {
    #[serde(default)]
    state: Presence,
    /// The attachment or gateway, as `kind/namespace/name`.
    owner: String,
    /// As `kind/namespace/name`. Removal does without it.
    external_ip: Option<String>,
    /// The ExternalIP's address, which Netris must have reserved. Default: the one that it is annotated with.
    reserved_address: Option<IpAddr>,
    /// As for `netris_nat`, without `public_address`.
    rule: Translation,
    /// A `name` and a `comment`. A rule that the owner has under these is kept, and no other is made.
    older_rule: Option<Named>,
}

/// The rule under one name.
struct Borrowing<'a> {
    rules: &'a Rules<'a>,
    wanted: &'a ExternalIpRule,
    rule: Translation,
}

pub fn netris_external_ip_rule(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: ExternalIpRule = call.parse()?;
    let netris = super::connect(call)?;
    let owner = Owner::parse(&wanted.owner);
    let rules = Rules { call, netris: &netris, owner: RuleOwner::Borrower(Some(&owner)) };
    let with = |rule: Translation| Borrowing { rules: &rules, wanted: &wanted, rule };
    let older = wanted.older_rule.as_ref().map(|older| with(wanted.rule.under(older)));
    older_names::bring_to(wanted.state, &with(wanted.rule.clone()), older.as_ref())
}

impl ExternalIpRule {
    fn claimed(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<Claimed<'static, IpAddr>> {
        let external_ip = Owner::parse(self.external_ip.as_ref().ok_or("the argument `external_ip` is missing")?);
        let claimed = match self.reserved_address {
            Some(address) => Claimed::reserved_for(netris, &external_ip, address)?,
            None => Claimed::lent_by(&call.cluster()?, &external_ip)?,
        };
        // The first release annotated an ExternalIP with its namesake's address.
        let namespace = ipam::namespace_with_reservation(call, netris, (*claimed.address()).into())?;
        may_go_on(call, &external_ip, Presence::Present, external_ip.namesake_in(namespace.as_deref()))?;
        Ok(claimed)
    }
}

impl UnderOneName for Borrowing<'_> {
    fn is_there(&self) -> Result<bool> {
        self.rules.has(&self.rule.named())
    }

    fn make(&self) -> Result<Map> {
        let claimed = self.wanted.claimed(self.rules.call, self.rules.netris)?;
        self.rules.forward(claimed, &self.rule)?;
        Ok(Map::new())
    }

    fn remove(&self) -> Result<()> {
        self.rules.remove(std::slice::from_ref(&self.rule))
    }
}
