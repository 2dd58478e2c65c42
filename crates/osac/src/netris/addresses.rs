//! Choosing public addresses: a claim is checked against all that the controller holds.

use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::{Presence, Resource, converge};
use rackwright_ansible::modules::{Change, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::ipam::Subnet;
use rackwright_clients::netris::nat::Rule;
use rackwright_core::value::address::{all_numbers, first_free, host_numbers};
use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ownership::{Evidence, Named, OF_A_CLUSTERS_SNAT, is_in_doubt, serves_an_external_ip};
use crate::claims::{Amendment, Entries, Ledger, Registry};

/// Claims one public address for each purpose, or releases an owner's. Gives `addresses` by purpose.
#[derive(Deserialize, JsonSchema)]
pub struct Addresses {
    #[serde(default)]
    pub state: Presence,
    pub owner: String,
    /// For each purpose, the rules that use its address: each a `name` and a `comment`.
    pub purposes: IndexMap<String, Vec<Named>>,
    pub registry_namespace: String,
    /// Also hand out a pool's network and broadcast addresses.
    #[serde(default)]
    pub use_edge_addresses: bool,
    /// Only check that the addresses can be had.
    #[serde(default)]
    pub check_only: bool,
}

/// For an ExternalIP, whose address comes from allocations and is held by a subnet of one address.
pub struct Reservation {
    pub name: String,
    pub pool: Vec<IpNet>,
    /// The address that it had before, to take again if it is free.
    pub former: Option<IpAddr>,
}

struct Claims<'a> {
    wanted: &'a Addresses,
    reservation: Option<&'a Reservation>,
    netris: &'a Netris,
    registry: Registry,
}

#[derive(Default)]
struct Holdings {
    entries: Entries,
    rules: Vec<Rule>,
    subnets: Vec<Subnet>,
    hosts: Vec<IpAddr>,
    evidence: Evidence,
}

pub fn netris_addresses(call: &ModuleCall<'_>) -> Result<Map> {
    let claimed = claim(call, &super::connect(call)?, &call.parse()?, None)?;
    Ok(
        map! { "addresses" => claimed.iter().map(|(purpose, address)| (purpose.into(), address.to_string().into())).collect::<Map>() },
    )
}

pub fn claim(
    call: &ModuleCall<'_>,
    netris: &Netris,
    wanted: &Addresses,
    reservation: Option<&Reservation>,
) -> Result<IndexMap<String, IpAddr>> {
    let claims =
        Claims { wanted, reservation, netris, registry: Registry::own(&call.cluster()?, &wanted.registry_namespace)? };
    if wanted.check_only {
        return claims.diff(&claims.observe()?).map(|_| IndexMap::new());
    }
    let ledger = converge(call, &claims)?.entries.ledger;
    Ok(ledger.iter().filter_map(|(address, holder)| Some((claims.purpose_of(holder)?.to_owned(), *address))).collect())
}

impl Claims<'_> {
    fn purpose_of<'h>(&self, holder: &'h str) -> Option<&'h str> {
        holder
            .rsplit_once('/')
            .filter(|(owner, purpose)| *owner == self.wanted.owner && self.wanted.purposes.contains_key(*purpose))
            .map(|(_, purpose)| purpose)
    }

    fn pools(&self, subnets: &[Subnet]) -> Vec<IpNet> {
        let of_site = subnets.iter().filter(|subnet| {
            subnet.is_nat_pool() && subnet.sites.contains(&self.netris.site_id()) && subnet.prefix.addr().is_ipv4()
        });
        self.reservation
            .map_or_else(|| of_site.map(|subnet| subnet.prefix).collect(), |reservation| reservation.pool.clone())
    }

    /// The address that our rules or reservation hold in the controller.
    fn in_use(&self, own_rules: &[Named], now: &Holdings) -> Result<Option<IpAddr>> {
        let mut held = self
            .reservation
            .and_then(|own| now.subnets.iter().find(|subnet| subnet.name == own.name && subnet.is_reservation()))
            .map(|subnet| subnet.prefix);
        for own in own_rules {
            for rule in now.rules.iter().filter(|rule| rule.name == own.name) {
                own.check(rule, self.netris.site_id(), &now.evidence)?;
                held = held.or(rule.public());
            }
        }
        Ok(held.map(|held| held.addr()))
    }

    /// The claimed address if it is still free, else the one that is in use, else a new one.
    fn choose(&self, purpose: &str, own_rules: &[Named], now: &Holdings, ledger: &Ledger) -> Result<IpAddr> {
        let (holder, in_use, pools) =
            (format!("{}/{purpose}", self.wanted.owner), self.in_use(own_rules, now)?, self.pools(&now.subnets));
        let claimant = |address: &IpAddr| ledger.get(address).filter(|other| **other != holder);
        let user = |address: &IpAddr| {
            // An ExternalIP's address is there to be used by attachments and gateways.
            let is_rival = |rule: &&Rule| match self.reservation {
                Some(_) => in_use != Some(*address) && !serves_an_external_ip(rule),
                None => {
                    // An SNAT rule that someone has added to our address takes nothing from us. Another cluster's does.
                    let is_harmless = rule.action != "DNAT"
                        && in_use == Some(*address)
                        && !rule.comment.starts_with(OF_A_CLUSTERS_SNAT);
                    !is_harmless && own_rules.iter().all(|own| own.name != rule.name)
                }
            };
            let rule = now.rules.iter().filter(|rule| rule.uses(*address)).find(is_rival);
            let is_other = |subnet: &&Subnet| self.reservation.is_none_or(|own| own.name != subnet.name);
            let reservation = now
                .subnets
                .iter()
                .filter(is_other)
                .find(|subnet| subnet.is_reservation() && subnet.prefix.contains(address));
            rule.map(|rule| format!("used by the NAT rule {}", rule.name))
                .or(reservation.map(|subnet| format!("reserved as {}", subnet.name)))
        };
        let is_usable = |address: &IpAddr| {
            claimant(address).is_none()
                && user(address).is_none()
                && (in_use == Some(*address) || pools.iter().any(|pool| pool.contains(address)))
        };
        let claimed = ledger.iter().find(|(_, other)| **other == holder).map(|(address, _)| *address);
        // Tenants know an ExternalIP by its address, so there the controller outranks the claim.
        let candidates =
            self.reservation.map_or([claimed, in_use, None], |reservation| [in_use, claimed, reservation.former]);
        if let Some(address) = candidates.into_iter().flatten().find(is_usable) {
            return Ok(address);
        }
        match in_use.map(|address| (address, claimant(&address), user(&address))) {
            Some((address, Some(other), _)) if self.reservation.is_some() => {
                Err(format!("{address}, the address of {}, is claimed by {other}", self.wanted.owner).into())
            }
            // Without a claim, nothing tells which of the two was first.
            Some((address, None, Some(user))) => {
                let names: Vec<_> = own_rules.iter().map(|rule| rule.name.as_str()).collect();
                Err(format!(
                    "{address}, the public address of {}, is also {user}. Remove the rules of one of them in Netris",
                    names.join(" and ")
                )
                .into())
            }
            _ => self.first_free(&pools, now, ledger),
        }
    }

    fn first_free(&self, pools: &[IpNet], now: &Holdings, ledger: &Ledger) -> Result<IpAddr> {
        let in_pool = |pool: &IpNet| {
            let taken_subnets = now.subnets.iter().filter(|subnet| pool.contains(&subnet.prefix)).flat_map(|subnet| {
                match subnet.is_nat_pool() {
                    true if self.wanted.use_edge_addresses
                        || subnet.prefix.max_prefix_len() - subnet.prefix.prefix_len() < 2 =>
                    {
                        Vec::new()
                    }
                    true => vec![subnet.prefix.network().into(), subnet.prefix.broadcast().into()],
                    false => vec![subnet.prefix],
                }
            });
            let of_other_sites = now.subnets.iter().filter(|subnet| {
                subnet.prefix != *pool
                    && pool.contains(&subnet.prefix)
                    && !subnet.sites.contains(&self.netris.site_id())
            });
            let single = now.hosts.iter().chain(ledger.keys()).map(|address| IpNet::from(*address));
            let taken = taken_subnets
                .chain(of_other_sites.map(|subnet| subnet.prefix))
                .chain(single)
                .chain(now.rules.iter().filter_map(Rule::public));
            first_free(
                *pool,
                if self.wanted.use_edge_addresses { all_numbers(*pool) } else { host_numbers(*pool) },
                taken,
            )
        };
        let (site, listed) = (self.netris.site_id(), pools.iter().map(IpNet::to_string).collect::<Vec<_>>().join(", "));
        Ok(pools.iter().find_map(in_pool).ok_or_else(|| match self.reservation {
            Some(_) => format!("no public address is free in the pool: {listed}"),
            None if pools.is_empty() => {
                format!("site {site} has no IPv4 subnet of purpose `nat` in the System VPC. Check NETRIS_SITE_ID")
            }
            None => format!("no public address is free in the NAT pools of site {site}: {listed}"),
        })?)
    }
}

impl Resource for Claims<'_> {
    type State = Holdings;
    type Step = Amendment;

    /// The registry is read first: what a job does after claiming can then only make our write conflict.
    fn observe(&self) -> Result<Holdings> {
        let mut holdings = Holdings { entries: self.registry.read()?, ..Holdings::default() };
        if self.wanted.state == Presence::Present {
            self.netris.read_holdings_ahead()?;
        }
        holdings.rules = self.netris.nat_rules()?.into_iter().map(|(_, rule)| rule).collect();
        let names: Vec<Named> = self.wanted.purposes.values().flatten().cloned().collect();
        if is_in_doubt(&names, &holdings.rules) {
            let ledger = &holdings.entries.ledger;
            holdings.evidence =
                Evidence::of_claimant(self.netris, &self.wanted.owner, ledger, &names, &holdings.rules)?;
        }
        if self.wanted.state == Presence::Present || self.reservation.is_some() {
            holdings.subnets = self.netris.public_subnets()?;
        }
        let pools = if self.wanted.state == Presence::Present { self.pools(&holdings.subnets) } else { Vec::new() };
        for subnet in holdings
            .subnets
            .iter()
            .filter(|subnet| subnet.is_nat_pool() && pools.iter().any(|pool| pool.contains(&subnet.prefix)))
        {
            holdings.hosts.extend(self.netris.hosts(subnet)?);
        }
        Ok(holdings)
    }

    fn diff(&self, now: &Holdings) -> Result<Vec<(Change, Amendment)>> {
        let mut ledger = now.entries.ledger.clone();
        for (purpose, rules) in &self.wanted.purposes {
            let address = match self.wanted.state {
                Presence::Present => Some(self.choose(purpose, rules, now, &ledger)?),
                Presence::Absent if self.in_use(rules, now)?.is_some() => {
                    return Err(format!(
                        "the {purpose} address of {} is in use again, so its claim stays. Is another job making it?",
                        self.wanted.owner
                    )
                    .into());
                }
                Presence::Absent => None,
            };
            ledger.retain(|_, holder| self.purpose_of(holder) != Some(purpose));
            ledger.extend(address.map(|address| (address, format!("{}/{purpose}", self.wanted.owner))));
        }
        Ok(self.registry.diff(&self.wanted.owner, &now.entries, &ledger))
    }

    fn apply(&self, permit: &Permit, amendment: &Amendment) -> Result<()> {
        self.registry.write(permit, amendment)
    }
}
