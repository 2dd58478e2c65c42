//! Whether a NAT rule of our name is ours. Its comment usually says so, but people edit comments.

use std::net::IpAddr;

use rackwright_ansible::modules::Result;
use rackwright_clients::netris::nat::Rule;
use rackwright_clients::netris::{Netris, SERVER_CLUSTERS, id_of};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::claims::Ledger;
use crate::names;
use crate::owner::Owner;

/// How the comments start of the rules that use an ExternalIP's address.
const OF_EXTERNAL_IPS: [&str; 2] = ["OSAC ExternalIPAttachment ", "OSAC NATGateway "];
pub const OF_A_CLUSTERS_SNAT: &str = "OSAC SNAT for ";
const OF_CLUSTERS: [&str; 4] =
    [OF_A_CLUSTERS_SNAT, "OSAC API DNAT for ", "OSAC ingress HTTP DNAT for ", "OSAC ingress HTTPS DNAT for "];

#[derive(Clone, Deserialize, JsonSchema)]
pub struct Named {
    pub name: String,
    /// Names the owner.
    pub comment: String,
}

/// What shows a rule to be ours where its comment does not.
#[derive(Default)]
pub struct Evidence {
    /// The public addresses that are held for the owner.
    addresses: Vec<IpAddr>,
    /// The VPC that only the owner lives in.
    vpc: Option<i64>,
    /// Another rule with one of the owner's names is surely the owner's, so this one's name is no coincidence.
    has_a_sibling: bool,
}

/// Whether `words` stand in `text`, and do not run on into a longer name.
pub fn holds_words(text: &str, words: &str) -> bool {
    let continues_a_name =
        |rest: &str| rest.trim_start_matches('.').starts_with(|c: char| c.is_alphanumeric() || c == '-');
    text.match_indices(words).any(|(at, _)| !continues_a_name(&text[at + words.len()..]))
}

pub fn serves_an_external_ip(rule: &Rule) -> bool {
    names::id_in(&rule.name).is_some() || OF_EXTERNAL_IPS.iter().any(|start| rule.comment.contains(start))
}

impl Named {
    pub fn is_plain_from(&self, rule: &Rule) -> bool {
        let is_unique = names::id_in(&self.name).is_some();
        is_unique || rule.comment.trim().is_empty() || holds_words(&rule.comment, &self.comment)
    }

    /// Fails for a rule of this name that is not ours.
    pub fn check(&self, rule: &Rule, site: i64, evidence: &Evidence) -> Result<()> {
        let mut owners =
            OF_EXTERNAL_IPS.iter().chain(&OF_CLUSTERS).filter_map(|start| rule.comment.strip_prefix(start));
        let names_another = owners.any(|owner| !owner.trim().contains(' '));
        let why = if rule.site != site {
            format!("it is on site {}, not {site}", rule.site)
        } else if self.is_plain_from(rule) || (!names_another && evidence.covers(rule)) {
            return Ok(());
        } else {
            format!("its comment is {:?}, not {:?}", rule.comment, self.comment)
        };
        Err(format!("the NAT rule {} belongs to another owner: {why}. Rename or remove it in Netris", rule.name).into())
    }
}

/// Whether some rule of these names has a comment that does not settle whose it is.
pub fn is_in_doubt(names: &[Named], rules: &[Rule]) -> bool {
    rules.iter().any(|rule| names.iter().any(|own| own.name == rule.name && !own.is_plain_from(rule)))
}

impl Evidence {
    /// For an owner that claims its addresses, such as a cluster.
    pub fn of_claimant(
        netris: &Netris,
        owner: &Owner,
        ledger: &Ledger,
        names: &[Named],
        rules: &[Rule],
    ) -> Result<Self> {
        let clusters = if owner.kind == Owner::CLUSTER { netris.list(SERVER_CLUSTERS)? } else { Vec::new() };
        let own_cluster = clusters.iter().find(|cluster| cluster["name"].as_str() == Some(&owner.name));
        let own_claims = ledger.claims().filter(|(_, holder)| owner.may_be_resource(holder));
        let mut evidence = Self {
            addresses: own_claims.map(|(address, _)| address).collect(),
            vpc: own_cluster.and_then(|cluster| id_of(&cluster["vpc"])),
            has_a_sibling: false,
        };
        let is_surely = |own: &Named, rule: &Rule| {
            rule.name == own.name && (holds_words(&rule.comment, &own.comment) || evidence.covers(rule))
        };
        evidence.has_a_sibling = names.iter().any(|own| rules.iter().any(|rule| is_surely(own, rule)));
        Ok(evidence)
    }

    /// For an attachment or a NAT gateway, whose address is reserved for an ExternalIP.
    pub fn of_external_ips(netris: &Netris) -> Result<Self> {
        let reservations = netris.public_subnets()?.into_iter().filter(|subnet| subnet.is_reservation());
        Ok(Self { addresses: reservations.map(|subnet| subnet.prefix.addr()).collect(), ..Self::default() })
    }

    fn covers(&self, rule: &Rule) -> bool {
        self.has_a_sibling || self.vpc == Some(rule.vpc) || self.addresses.iter().any(|address| rule.uses(*address))
    }
}
