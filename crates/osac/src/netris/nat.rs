//! NAT rules.

use std::net::IpAddr;

use indexmap::IndexMap;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::{Presence, Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::nat::{RULES, Rule};
use rackwright_core::value::{Map, Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam;
use super::ownership::{Evidence, Named, is_in_doubt};
use super::translation::Translation;
use crate::claims::{ByPurpose, Claimed, Registry};
use crate::namesakes::{Namesakes, may_go_on};
use crate::owner::Owner;

/// Makes, repairs or removes NAT rules. A rule that someone has narrowed stays so, with a warning, and keeps its
/// comment.
#[derive(Deserialize, JsonSchema)]
pub struct Nat {
    #[serde(default)]
    state: Presence,
    rules: Vec<Translation>,
    /// As for `netris_addresses`. A rule on one of its addresses is its own, whatever the comment. Without it, so is a
    /// rule on an ExternalIP's address.
    owner: Option<String>,
    registry_namespace: Option<String>,
}

/// For a playbook that manages its own addresses. The built-in roles use `forward`.
pub fn netris_nat(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Nat = call.parse()?;
    let owner = wanted.owner.as_deref().map(Owner::parse);
    let owner = match (&owner, &wanted.registry_namespace) {
        (Some(owner), Some(registry_namespace)) => RuleOwner::Claimant(owner, registry_namespace),
        _ => RuleOwner::Borrower(None),
    };
    Rules { call, netris: &super::connect(call)?, owner }.bring_to(wanted.state, &wanted.rules)?;
    Ok(Map::new())
}

pub enum RuleOwner<'a> {
    /// It has claims of its own, in the registry of this namespace.
    Claimant(&'a Owner, &'a str),
    /// It uses an ExternalIP's address.
    Borrower(Option<&'a Owner>),
}

/// One owner's rules.
pub struct Rules<'a> {
    pub call: &'a ModuleCall<'a>,
    pub netris: &'a Netris,
    pub owner: RuleOwner<'a>,
}

impl Rules<'_> {
    pub fn forward(&self, claimed: Claimed<'_, IpAddr>, rule: &Translation) -> Result<IpAddr> {
        claimed.put_to_use(self.call, |address| self.bring_to(Presence::Present, &[rule.on(*address)]))
    }

    pub fn forward_each(
        &self,
        claimed: Claimed<'_, ByPurpose>,
        purposes: &IndexMap<String, Vec<Translation>>,
    ) -> Result<ByPurpose> {
        claimed.put_to_use(self.call, |addresses| {
            let mut wanted = Vec::new();
            for (purpose, address) in addresses {
                wanted.extend(purposes.get(purpose).into_iter().flatten().map(|rule| rule.on(*address)));
            }
            self.bring_to(Presence::Present, &wanted)
        })
    }

    /// Whether the owner has a rule of this name. One that is someone else's does not count.
    pub fn has(&self, named: &Named) -> Result<bool> {
        let mut rules: Vec<Rule> = self.netris.nat_rules()?.into_iter().map(|(_, rule)| rule).collect();
        rules.retain(|rule| rule.name == named.name);
        let evidence = self.evidence(std::slice::from_ref(named), &rules)?;
        for rule in &rules {
            if named.check(rule, self.netris.site_id(), &evidence).is_ok() && self.rival_for(rule)?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub fn remove(&self, rules: &[Translation]) -> Result<()> {
        self.bring_to(Presence::Absent, rules)
    }

    fn bring_to(&self, state: Presence, wanted: &[Translation]) -> Result<()> {
        let now = converge(self.call, &Converging { rules: self, state, wanted })?;
        if state == Presence::Absent {
            return Ok(());
        }
        for wanted in wanted {
            let Some((_, rule)) = now.rules.iter().find(|(_, rule)| rule.name == wanted.name) else { continue };
            let (_, ways) = wanted.rule(self.netris.site_id())?.narrowed_like(rule);
            if !ways.is_empty() {
                let ways = ways.join("; ");
                let name = &rule.name;
                self.call.journal.warn(format!("the NAT rule {name} was narrowed in Netris, and stays so: {ways}"));
            }
        }
        Ok(())
    }

    fn evidence(&self, names: &[Named], named_rules: &[Rule]) -> Result<Evidence> {
        if !is_in_doubt(names, named_rules) {
            return Ok(Evidence::default());
        }
        let RuleOwner::Claimant(owner, namespace) = self.owner else { return Evidence::of_external_ips(self.netris) };
        let ledger = Registry::own(&self.call.cluster()?, namespace)?.ledger()?;
        Evidence::of_claimant(self.netris, owner, &ledger, names, named_rules)
    }

    fn is_ours_to_change(&self, state: Presence, rule: &Rule) -> Result<bool> {
        let RuleOwner::Borrower(Some(owner)) = &self.owner else { return Ok(true) };
        may_go_on(self.call, owner, state, self.rival_for(rule)?)
    }

    /// An attachment's or a gateway's rule is of the namespace whose ExternalIP has its address.
    fn rival_for(&self, rule: &Rule) -> Result<Option<Owner>> {
        let (RuleOwner::Borrower(Some(owner)), Some(public)) = (&self.owner, rule.public()) else { return Ok(None) };
        let namespace = ipam::namespace_with_reservation(self.call, self.netris, public)?;
        let Some(first) = owner.namesake_in(namespace.as_deref()) else { return Ok(None) };
        // Unless the hub has none of this name there: then it is ours, on the wrong address.
        let namesakes = Namesakes::of(self.call, owner)?;
        let is_ours = namesakes.has(owner) && !namesakes.has(&first);
        Ok((!is_ours).then_some(first))
    }
}

struct Converging<'a> {
    rules: &'a Rules<'a>,
    state: Presence,
    wanted: &'a [Translation],
}

struct Observed {
    /// With their ids.
    rules: Vec<(i64, Rule)>,
    evidence: Evidence,
}

enum Step {
    Create(Rule),
    Replace(i64, Rule),
    Delete(i64),
}

impl Converging<'_> {
    fn is_named(&self, rule: &Rule) -> bool {
        self.wanted.iter().any(|wanted| wanted.name == rule.name)
    }

    fn change(&self, wanted: &Translation, before: Option<&Rule>, after: Option<&Rule>) -> Option<Change> {
        let unknown: Value =
            wanted.unknown_target().map(|target| map! { "target" => target }).unwrap_or_default().into();
        let before = before.map(Rule::summary);
        let after = after.map(|rule| merge_patch(&rule.summary(), &unknown));
        Change::between("NAT rule", &wanted.name, self.rules.netris.url(), before.into(), after.into())
    }

    /// Makes the rule, or repairs the one that is there.
    fn step_to(
        &self,
        wanted: &Translation,
        own: Option<&(i64, Rule)>,
        now: &Observed,
    ) -> Result<Option<(Change, Step)>> {
        let asked = wanted.rule(self.rules.netris.site_id())?;
        let rule = own.map_or(asked.clone(), |(_, own)| updated(own, &asked));
        let mut others = now.rules.iter().map(|(_, other)| other).filter(|other| !self.is_named(other));
        if let Some(rival) = others.find(|other| other.competes_with(&rule)) {
            let public = &rule.summary()["public"];
            let why = format!("the NAT rule {} already translates it", rival.name);
            return Err(format!("{} cannot use {public}: {why}", rule.name).into());
        }
        let change = self.change(wanted, own.map(|(_, own)| own), Some(&rule));
        let step = match own {
            Some((id, _)) => Step::Replace(*id, rule),
            None => Step::Create(rule),
        };
        Ok(change.map(|change| (change, step)))
    }
}

/// `wanted`, with all of `now` that is not ours to change.
fn updated(now: &Rule, wanted: &Rule) -> Rule {
    let (narrowed, _) = wanted.narrowed_like(now);
    let comment = if now.comment.trim().is_empty() { &wanted.comment } else { &now.comment };
    Rule { comment: comment.clone(), ..narrowed }
}

impl Resource for Converging<'_> {
    type State = Observed;
    type Step = Step;

    const TAKES_A_NAME_TWICE: bool = true;

    fn observe(&self) -> Result<Observed> {
        let mut rules = Vec::new();
        for (id, rule) in self.rules.netris.nat_rules()? {
            if !self.is_named(&rule) || self.rules.is_ours_to_change(self.state, &rule)? {
                rules.push((id, rule));
            }
        }
        let names: Vec<Named> = self.wanted.iter().map(Translation::named).collect();
        let named: Vec<Rule> = rules.iter().map(|(_, rule)| rule).filter(|rule| self.is_named(rule)).cloned().collect();
        Ok(Observed { evidence: self.rules.evidence(&names, &named)?, rules })
    }

    fn diff(&self, now: &Observed) -> Result<Vec<(Change, Step)>> {
        let mut steps = Vec::new();
        for wanted in self.wanted {
            let ours: Vec<_> = now.rules.iter().filter(|(_, rule)| rule.name == wanted.name).collect();
            for (_, rule) in &ours {
                wanted.named().check(rule, self.rules.netris.site_id(), &now.evidence)?;
            }
            let mut ours = ours.into_iter();
            if self.state == Presence::Present {
                steps.extend(self.step_to(wanted, ours.next(), now)?);
            }
            for (id, surplus) in ours {
                steps.extend(self.change(wanted, Some(surplus), None).map(|change| (change, Step::Delete(*id))));
            }
        }
        Ok(steps)
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        let netris = self.rules.netris;
        match step {
            Step::Create(rule) => netris.create(permit, RULES, &rule.body())?,
            Step::Replace(id, rule) => netris.replace(permit, RULES, *id, &rule.body())?,
            Step::Delete(id) => netris.delete(permit, RULES, *id)?,
        }
        Ok(())
    }
}
