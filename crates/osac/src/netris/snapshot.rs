//! What Netris held at one moment, as far as public addresses go. `choice` decides from it, with no client in reach.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_ansible::modules::Result;
use rackwright_clients::netris::Netris;
use rackwright_clients::netris::ipam::Subnet;
use rackwright_clients::netris::nat::Rule;

use super::ownership::{Evidence, Named, is_in_doubt};
use crate::claims::Ledger;
use crate::owner::Owner;

/// How the name ends of the subnet that fills an ExternalIPPool.
pub const COMMON_ENDING: &str = "-common";

/// Whether it is the pool itself, and not a part that someone has taken out of it.
pub fn fills(subnet: &Subnet, pool: IpNet) -> bool {
    subnet.prefix == pool && subnet.purpose == "common" && subnet.name.ends_with(COMMON_ENDING)
}

#[derive(Default)]
pub struct Snapshot {
    pub site_id: i64,
    /// Of every site and VPC.
    pub rules: Vec<Rule>,
    /// Of the System VPC.
    pub subnets: Vec<Subnet>,
    /// In the pools that were asked about.
    pub hosts: Vec<IpAddr>,
    pub evidence: Evidence,
}

impl Snapshot {
    /// The rules, and whatever tells whether those with these `names` are `owner`'s.
    pub fn of_rules(netris: &Netris, owner: &Owner, names: &[Named], ledger: &Ledger) -> Result<Self> {
        let rules: Vec<Rule> = netris.nat_rules()?.into_iter().map(|(_, rule)| rule).collect();
        let mut evidence = Evidence::default();
        if is_in_doubt(names, &rules) {
            evidence = Evidence::of_claimant(netris, owner, ledger, names, &rules)?;
        }
        Ok(Self { site_id: netris.site_id(), rules, evidence, ..Self::default() })
    }

    pub fn add_subnets(&mut self, netris: &Netris) -> Result<()> {
        self.subnets = netris.public_subnets()?;
        Ok(())
    }

    pub fn add_hosts_in(&mut self, netris: &Netris, pools: &[IpNet]) -> Result<()> {
        let is_part_of = |subnet: &Subnet, pool: IpNet| {
            fills(subnet, pool) || (subnet.is_nat_pool() && pool.contains(&subnet.prefix))
        };
        for subnet in self.subnets.iter().filter(|subnet| pools.iter().any(|pool| is_part_of(subnet, *pool))) {
            self.hosts.extend(netris.hosts(subnet)?);
        }
        Ok(())
    }
}

/// What was read just now, and not answered from an earlier read. A check that guards a removal asks for one.
pub struct Fresh<T>(T);

impl<T> Fresh<T> {
    pub fn read(netris: &Netris, read: impl FnOnce(&Netris) -> Result<T>) -> Result<Self> {
        read(&netris.always_fresh()).map(Self)
    }

    #[cfg(test)]
    pub fn assumed(value: T) -> Self {
        Self(value)
    }
}

impl<T> std::ops::Deref for Fresh<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
