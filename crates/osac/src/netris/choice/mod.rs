//! Choosing public addresses: a pure function of a request, a snapshot of Netris and the ledger.

#[cfg(test)]
mod tests;

use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::IpNet;
use rackwright_ansible::modules::Result;
use rackwright_clients::netris::ipam::Subnet;
use rackwright_clients::netris::nat::Rule;
use rackwright_core::value::address::{self, all_numbers, host_numbers};

use super::ownership::{Named, OF_A_CLUSTERS_SNAT, serves_an_external_ip};
use super::snapshot::{Fresh, Snapshot, fills};
use crate::claims::{ByPurpose, Ledger};
use crate::owner::Owner;

pub struct AddressRequest {
    pub owner: Owner,
    /// For each purpose, the rules that use its address.
    pub purposes: IndexMap<String, Vec<Named>>,
    /// Also hand out a pool's network and broadcast addresses.
    pub use_edge_addresses: bool,
    pub reservation: Option<Reservation>,
}

/// For an ExternalIP, whose address comes from allocations and is held by a subnet of one address, of its name.
pub struct Reservation {
    pub pool: Vec<IpNet>,
    /// The address that it had before, to take again if it is free.
    pub former: Option<IpAddr>,
}

impl AddressRequest {
    pub fn rule_names(&self) -> Vec<Named> {
        self.purposes.values().flatten().cloned().collect()
    }

    pub fn pools(&self, now: &Snapshot) -> Vec<IpNet> {
        if let Some(reservation) = &self.reservation {
            return reservation.pool.clone();
        }
        let of_site = now.subnets.iter().filter(|subnet| subnet.is_nat_pool() && subnet.sites.contains(&now.site_id));
        of_site.map(|subnet| subnet.prefix).filter(|prefix| prefix.addr().is_ipv4()).collect()
    }

    pub fn choose(&self, now: &Snapshot, ledger: &Ledger) -> Result<ByPurpose> {
        let mut ledger = ledger.clone();
        let mut chosen = ByPurpose::new();
        for (purpose, own_rules) in &self.purposes {
            let owner = self.owner.for_purpose(purpose);
            let in_use = self.in_use(own_rules, now)?;
            let address = Choice { request: self, owner: &owner, own_rules, in_use, now, ledger: &ledger }.make()?;
            ledger.assign(&owner, address);
            chosen.insert(purpose.clone(), address);
        }
        Ok(chosen)
    }

    /// A claim is released last, when no rule or reservation holds its address any more.
    pub fn check_unused(&self, now: &Fresh<Snapshot>) -> Result<()> {
        for (purpose, own_rules) in &self.purposes {
            if self.in_use(own_rules, now)?.is_some() {
                let address = format!("the {purpose} address of {}", self.owner);
                return Err(format!("{address} is in use again, so its claim stays. Is another job making it?").into());
            }
        }
        Ok(())
    }

    /// The address that our reservation or rules hold in the controller.
    fn in_use(&self, own_rules: &[Named], now: &Snapshot) -> Result<Option<IpAddr>> {
        let mut held = now.subnets.iter().find(|subnet| self.is_own_reservation(subnet)).map(|subnet| subnet.prefix);
        for own in own_rules {
            for rule in now.rules.iter().filter(|rule| rule.name == own.name) {
                own.check(rule, now.site_id, &now.evidence)?;
                held = held.or(rule.public());
            }
        }
        Ok(held.map(|held| held.addr()))
    }

    fn is_own_reservation(&self, subnet: &Subnet) -> bool {
        self.reservation.is_some() && subnet.is_reservation() && subnet.name == self.owner.name
    }
}

/// The choice for one purpose.
struct Choice<'a> {
    request: &'a AddressRequest,
    owner: &'a Owner,
    own_rules: &'a [Named],
    in_use: Option<IpAddr>,
    now: &'a Snapshot,
    ledger: &'a Ledger,
}

impl Choice<'_> {
    /// The claimed address if it is still free, else the one that is in use, else a new one.
    fn make(&self) -> Result<IpAddr> {
        let claimed = self.ledger.address_of(self.owner);
        let preferred = match &self.request.reservation {
            // Tenants know an ExternalIP by its address, so there the controller outranks the claim.
            Some(reservation) => [self.in_use, claimed, reservation.former],
            None => [claimed, self.in_use, None],
        };
        if let Some(address) = preferred.into_iter().flatten().find(|address| self.is_usable(*address)) {
            return Ok(address);
        }
        if let Some(address) = self.in_use {
            self.check_may_leave(address)?;
        }
        let pools = self.request.pools(self.now);
        Ok(pools.iter().find_map(|pool| self.first_free_in(*pool)).ok_or_else(|| self.why_none_is_free(&pools))?)
    }

    fn is_usable(&self, address: IpAddr) -> bool {
        let is_in_a_pool = self.request.pools(self.now).iter().any(|pool| pool.contains(&address));
        self.ledger.other_holder(address, self.owner).is_none()
            && self.other_use_of(address).is_none()
            && (is_in_a_pool || self.in_use == Some(address))
    }

    /// Only a cluster moves off its address, and only for another's claim.
    fn check_may_leave(&self, address: IpAddr) -> Result<()> {
        match (self.ledger.other_holder(address, self.owner), self.other_use_of(address)) {
            (Some(other), _) if self.request.reservation.is_some() => {
                Err(format!("{address}, the address of {}, is claimed by {other}", self.request.owner).into())
            }
            // Without a claim, nothing tells which of the two was first.
            (None, Some(other_use)) => {
                let names: Vec<_> = self.own_rules.iter().map(|rule| rule.name.as_str()).collect();
                let names = names.join(" and ");
                let advice = "Remove the rules of one of them in Netris";
                Err(format!("{address}, the public address of {names}, is also {other_use}. {advice}").into())
            }
            _ => Ok(()),
        }
    }

    /// In words.
    fn other_use_of(&self, address: IpAddr) -> Option<String> {
        if let Some(rule) = self.now.rules.iter().find(|rule| rule.uses(address) && self.is_rival(rule, address)) {
            return Some(format!("used by the NAT rule {}", rule.name));
        }
        let reservations = self.now.subnets.iter().filter(|subnet| subnet.is_reservation());
        let mut of_others = reservations.filter(|subnet| !self.request.is_own_reservation(subnet));
        of_others.find(|subnet| subnet.prefix.contains(&address)).map(|subnet| format!("reserved as {}", subnet.name))
    }

    fn is_rival(&self, rule: &Rule, address: IpAddr) -> bool {
        let is_already_ours = self.in_use == Some(address);
        if self.request.reservation.is_some() {
            // An ExternalIP's address is there to be used by attachments and gateways.
            return !is_already_ours && !serves_an_external_ip(rule);
        }
        // An SNAT rule that someone has added to our address takes nothing from us. Another cluster's does.
        let is_harmless = is_already_ours && rule.action != "DNAT" && !rule.comment.starts_with(OF_A_CLUSTERS_SNAT);
        !is_harmless && self.own_rules.iter().all(|own| own.name != rule.name)
    }

    fn first_free_in(&self, pool: IpNet) -> Option<IpAddr> {
        let nested = self.now.subnets.iter().filter(|subnet| pool.contains(&subnet.prefix));
        let mut taken: Vec<IpNet> = nested.flat_map(|subnet| self.withheld_by(subnet, pool)).collect();
        taken.extend(self.now.hosts.iter().copied().map(IpNet::from));
        taken.extend(self.ledger.addresses().map(IpNet::from));
        taken.extend(self.now.rules.iter().filter_map(Rule::public));
        let range = if self.request.use_edge_addresses { all_numbers(pool) } else { host_numbers(pool) };
        address::first_free(pool, range, taken.into_iter())
    }

    /// What a subnet inside `pool` keeps from being handed out.
    fn withheld_by(&self, subnet: &Subnet, pool: IpNet) -> Vec<IpNet> {
        let prefix = subnet.prefix;
        let is_of_another_site = prefix != pool && !subnet.sites.contains(&self.now.site_id);
        if is_of_another_site || !(subnet.is_nat_pool() || fills(subnet, pool)) {
            return vec![prefix];
        }
        let has_edges = host_numbers(prefix) != all_numbers(prefix);
        if has_edges && !self.request.use_edge_addresses {
            return vec![prefix.network().into(), prefix.broadcast().into()];
        }
        Vec::new()
    }

    fn why_none_is_free(&self, pools: &[IpNet]) -> String {
        let site = self.now.site_id;
        let listed = pools.iter().map(IpNet::to_string).collect::<Vec<_>>().join(", ");
        if self.request.reservation.is_some() {
            format!("no public address is free in the pool: {listed}. It is full")
        } else if pools.is_empty() {
            format!("site {site} has no IPv4 subnet of purpose `nat` in the System VPC. Check NETRIS_SITE_ID")
        } else {
            format!("no public address is free in the NAT pools of site {site}: {listed}")
        }
    }
}
