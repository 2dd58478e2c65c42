//! NAT rules on claimed addresses. The claim, the rules and the check after them are one step.

use indexmap::IndexMap;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::addresses::{Claimant, as_result};
use super::choice::AddressRequest;
use super::ipam;
use super::nat::{RuleOwner, Rules};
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
    /// As for `netris_nat`, without `public_address`.
    rule: Translation,
}

pub fn netris_external_ip_rule(call: &ModuleCall<'_>) -> Result<Map> {
    let ExternalIpRule { state, owner, external_ip, rule } = call.parse()?;
    let netris = super::connect(call)?;
    let owner = Owner::parse(&owner);
    let rules = Rules { call, netris: &netris, owner: RuleOwner::Borrower(Some(&owner)) };
    if state == Presence::Absent {
        rules.remove(&[rule])?;
        return Ok(Map::new());
    }
    let external_ip = Owner::parse(&external_ip.ok_or("the argument `external_ip` is missing")?);
    let claimed = Claimed::lent_by(&call.cluster()?, &external_ip)?;
    // The first release annotated an ExternalIP with its namesake's address.
    let namespace = ipam::namespace_with_reservation(call, &netris, (*claimed.address()).into())?;
    may_go_on(call, &external_ip, state, external_ip.namesake_in(namespace.as_deref()))?;
    rules.forward(claimed, &rule)?;
    Ok(Map::new())
}
