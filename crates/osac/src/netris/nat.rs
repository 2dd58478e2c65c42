//! NAT rules.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::{IpNet, Ipv4Net};
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::{Presence, Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::nat::{ANY_PORT, RULES, Rule};
use rackwright_core::value::{Map, Value, coerce, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ownership::{Evidence, Named, is_in_doubt};
use crate::claims::Registry;

/// Makes, repairs or removes NAT rules. A rule that someone has narrowed stays so, with a warning, and keeps its comment.
#[derive(Deserialize, JsonSchema)]
pub struct Nat {
    #[serde(default)]
    state: Presence,
    rules: Vec<Wanted>,
    /// As for `netris_addresses`. A rule on one of its addresses is its own, whatever the comment. Without it, so is a
    /// rule on an ExternalIP's address.
    owner: Option<String>,
    registry_namespace: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Wanted {
    name: String,
    comment: String,
    /// The VPC that the target or source is in.
    vpc_id: Option<i64>,
    public_address: Option<String>,
    /// Makes it a DNAT rule to this address.
    target: Option<Value>,
    /// Makes it an SNAT rule from this network.
    source: Option<String>,
    /// With a port the rule is for TCP; without, for every protocol.
    public_port: Option<u16>,
    /// Default: the public port.
    target_port: Option<Value>,
}

struct Rules<'a> {
    call: &'a ModuleCall<'a>,
    netris: &'a Netris,
    wanted: Nat,
}

pub enum Step {
    Create(Rule),
    Replace(i64, Rule),
    Delete(i64),
}

pub fn netris_nat(call: &ModuleCall<'_>) -> Result<Map> {
    let rules = Rules { call, wanted: call.parse()?, netris: &super::connect(call)? };
    let (present, _) = converge(call, &rules)?;
    for wanted in rules.wanted.rules.iter().filter(|_| rules.wanted.state == Presence::Present) {
        let Some((_, now)) = present.iter().find(|(_, rule)| rule.name == wanted.name) else { continue };
        let (_, ways) = wanted.rule(rules.netris.site_id())?.narrowed_like(now);
        if !ways.is_empty() {
            call.journal.warn(format!(
                "the NAT rule {} was narrowed in Netris, and stays so: {}",
                now.name,
                ways.join("; ")
            ));
        }
    }
    Ok(Map::new())
}

impl Wanted {
    fn named(&self) -> Named {
        Named { name: self.name.clone(), comment: self.comment.clone() }
    }

    /// In a dry run the target may not exist yet. The rule is then planned with a stand-in, and shown without it.
    fn unknown_target(&self) -> Option<Value> {
        self.target.as_ref()?.waits_on().map(Value::unknown)
    }

    fn rule(&self, site: i64) -> Result<Rule> {
        let address = |what: &str, given: &str| match given.trim().parse::<IpAddr>() {
            Ok(address @ IpAddr::V4(_)) => Ok(Some(IpNet::from(address))),
            Ok(address) => Err(format!("Netris NAT is IPv4 only, so {address} cannot be the {what} of {}", self.name)),
            Err(_) => Err(format!("{given:?}, the {what} of {}, is not an IP address", self.name)),
        };
        let (anywhere, public) = (
            Some(Ipv4Net::default().into()),
            address("public address", self.public_address.as_deref().unwrap_or_default())?,
        );
        let rule = Rule {
            name: self.name.clone(),
            action: "DNAT".into(),
            state: "enabled".into(),
            protocol: if self.public_port.is_some() { "tcp" } else { "all" }.into(),
            site,
            // A rule without a VPC would land in the Default one, with no error.
            vpc: self.vpc_id.filter(|id| *id != 0).ok_or_else(|| format!("the rule {} has no VPC", self.name))?,
            source: anywhere,
            source_port: ANY_PORT.into(),
            destination: public,
            destination_port: self.public_port.map_or(ANY_PORT.into(), |port| port.to_string()),
            comment: self.comment.clone(),
            ..Rule::default()
        };
        if let Some(source) = &self.source {
            let source = source
                .trim()
                .parse::<Ipv4Net>()
                .map_err(|_| format!("{source:?}, the source of {}, is not an IPv4 network", self.name))?;
            return Ok(Rule {
                action: "SNAT".into(),
                source: Some(source.trunc().into()),
                destination: anywhere,
                snat_to: public,
                ..rule
            });
        }
        if self.unknown_target().is_some() {
            return Ok(Rule { target: Some(IpAddr::from(Ipv4Addr::UNSPECIFIED).into()), ..rule });
        }
        let port: Option<u16> = coerce::from_value(&self.target_port.clone().into())?;
        let target = address("target", &self.target.as_ref().map(Value::to_string).unwrap_or_default())?;
        Ok(Rule {
            target,
            target_port: port.or(self.public_port).map(|port| port.to_string()).unwrap_or_default(),
            ..rule
        })
    }
}

impl Rules<'_> {
    fn evidence(&self, rules: &[Rule]) -> Result<Evidence> {
        let names: Vec<Named> = self.wanted.rules.iter().map(Wanted::named).collect();
        if !is_in_doubt(&names, rules) {
            return Ok(Evidence::default());
        }
        let (Some(owner), Some(namespace)) = (&self.wanted.owner, &self.wanted.registry_namespace) else {
            return Evidence::of_external_ips(self.netris);
        };
        let ledger = Registry::own(&self.call.cluster()?, namespace)?.read()?.ledger;
        Evidence::of_claimant(self.netris, owner, &ledger, &names, rules)
    }
}

/// `wanted`, with all of `now` that is not ours to change.
fn updated(now: &Rule, wanted: &Rule) -> Rule {
    let (narrowed, _) = wanted.narrowed_like(now);
    let comment = if now.comment.trim().is_empty() { &wanted.comment } else { &now.comment };
    Rule { comment: comment.clone(), ..narrowed }
}

impl Resource for Rules<'_> {
    type State = (Vec<(i64, Rule)>, Evidence);
    type Step = Step;

    const TAKES_A_NAME_TWICE: bool = true;

    fn observe(&self) -> Result<Self::State> {
        let present = self.netris.nat_rules()?;
        let is_named = |rule: &&Rule| self.wanted.rules.iter().any(|wanted| wanted.name == rule.name);
        let named: Vec<Rule> = present.iter().map(|(_, rule)| rule).filter(is_named).cloned().collect();
        Ok((present, self.evidence(&named)?))
    }

    fn diff(&self, (present, evidence): &Self::State) -> Result<Vec<(Change, Step)>> {
        let site = self.netris.site_id();
        let mut steps = Vec::new();
        for wanted in &self.wanted.rules {
            let unknown: Value =
                wanted.unknown_target().map(|target| map! { "target" => target }).unwrap_or_default().into();
            let change = |before: Option<&Rule>, after: Option<&Rule>| {
                let after = after.map(|rule| merge_patch(&rule.summary(), &unknown));
                Change::between(
                    "NAT rule",
                    &wanted.name,
                    self.netris.url(),
                    before.map(Rule::summary).into(),
                    after.into(),
                )
            };
            let mut ours: Vec<_> = present.iter().filter(|(_, rule)| rule.name == wanted.name).collect();
            ours.iter().try_for_each(|(_, rule)| wanted.named().check(rule, site, evidence))?;
            if self.wanted.state == Presence::Present {
                let asked = wanted.rule(site)?;
                let rule = ours.first().map_or(asked.clone(), |(_, now)| updated(now, &asked));
                let is_foreign = |other: &Rule| self.wanted.rules.iter().all(|wanted| wanted.name != other.name);
                if let Some((_, rival)) =
                    present.iter().find(|(_, other)| other.competes_with(&rule) && is_foreign(other))
                {
                    return Err(format!(
                        "{} cannot use {}: the NAT rule {} already translates it",
                        rule.name,
                        rule.summary()["public"],
                        rival.name
                    )
                    .into());
                }
                steps.extend(match (!ours.is_empty()).then(|| ours.remove(0)) {
                    Some((id, now)) => change(Some(now), Some(&rule)).map(|change| (change, Step::Replace(*id, rule))),
                    None => change(None, Some(&rule)).map(|change| (change, Step::Create(rule))),
                });
            }
            steps.extend(
                ours.into_iter().filter_map(|(id, surplus)| Some((change(Some(surplus), None)?, Step::Delete(*id)))),
            );
        }
        Ok(steps)
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        Ok(match step {
            Step::Create(rule) => self.netris.create(permit, RULES, &rule.body()),
            Step::Replace(id, rule) => self.netris.replace(permit, RULES, *id, &rule.body()),
            Step::Delete(id) => self.netris.delete(permit, RULES, *id),
        }?)
    }
}
