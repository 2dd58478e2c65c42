//! Who has claimed each address.

use std::collections::BTreeMap;
use std::net::IpAddr;

use indexmap::IndexMap;

use crate::owner::Owner;

/// One resource's addresses.
pub type ByPurpose = IndexMap<String, IpAddr>;

#[derive(Clone, Default, PartialEq, Debug)]
pub struct Ledger(BTreeMap<IpAddr, Owner>);

impl FromIterator<(IpAddr, Owner)> for Ledger {
    fn from_iter<T: IntoIterator<Item = (IpAddr, Owner)>>(claims: T) -> Self {
        Self(claims.into_iter().collect())
    }
}

impl Ledger {
    pub fn claims(&self) -> impl Iterator<Item = (IpAddr, &Owner)> {
        self.0.iter().map(|(address, holder)| (*address, holder))
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> {
        self.0.keys().copied()
    }

    pub fn address_of(&self, owner: &Owner) -> Option<IpAddr> {
        self.claims().find(|(_, holder)| owner.may_be(holder)).map(|(address, _)| address)
    }

    /// Who has claimed `address`, unless it is `owner`.
    pub fn other_holder(&self, address: IpAddr, owner: &Owner) -> Option<&Owner> {
        self.0.get(&address).filter(|holder| !owner.may_be(holder))
    }

    /// The claims, for any purpose, of resources with `owner`'s kind and name.
    pub fn under_the_name_of(&self, owner: &Owner) -> impl Iterator<Item = (IpAddr, &Owner)> {
        self.claims().filter(|(_, holder)| owner.has_the_name_of(holder))
    }

    /// The namespace that has `owner`'s name, if a claim tells.
    pub fn namespace_with(&self, owner: &Owner) -> Option<&str> {
        self.under_the_name_of(owner).find_map(|(_, holder)| holder.namespace.as_deref())
    }

    /// Gives `owner` this address in place of the one that it had.
    pub fn assign(&mut self, owner: &Owner, address: IpAddr) {
        let namespace = owner.namespace.as_deref().or(self.namespace_with(owner)).map(str::to_owned);
        self.release(owner);
        self.0.insert(address, Owner { namespace, ..owner.clone() });
    }

    pub fn release(&mut self, owner: &Owner) {
        self.0.retain(|_, holder| !owner.may_be(holder));
    }

    /// Gives the resource's claims of format 1 its namespace.
    pub fn migrate(&mut self, owner: &Owner) {
        for holder in self.0.values_mut() {
            if holder.namespace.is_none() && owner.has_the_name_of(holder) {
                holder.namespace.clone_from(&owner.namespace);
            }
        }
    }

    pub fn without_namespaces(&self) -> Self {
        self.claims().map(|(address, holder)| (address, holder.without_namespace())).collect()
    }

    /// The claims that `other` lacks, or has for another holder.
    pub fn not_in(&self, other: &Self) -> Self {
        let own = self.claims().filter(|(address, holder)| other.0.get(address) != Some(holder));
        own.map(|(address, holder)| (address, holder.clone())).collect()
    }

    /// From lines of an address and its holder.
    #[cfg(test)]
    pub fn of(lines: &[&str]) -> Self {
        let claims = lines.iter().map(|line| line.split_once(' ').unwrap());
        claims.map(|(address, holder)| (address.parse().unwrap(), Owner::parse_holder(holder))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn address(text: &str) -> IpAddr {
        text.parse().unwrap()
    }

    #[test]
    fn an_owner_has_one_address_and_a_namesake_keeps_its_own() {
        let mut ledger = Ledger::of(&["10.0.0.1 cluster/a/x/api", "10.0.0.2 cluster/b/x/api"]);
        let owner = Owner::parse_holder("cluster/b/x/api");
        assert_eq!(ledger.address_of(&owner), Some(address("10.0.0.2")));
        assert_eq!(ledger.other_holder(address("10.0.0.2"), &owner), None);
        assert_eq!(ledger.other_holder(address("10.0.0.1"), &owner).unwrap().to_string(), "cluster/a/x/api");

        ledger.assign(&owner, address("10.0.0.3"));
        assert_eq!(ledger, Ledger::of(&["10.0.0.1 cluster/a/x/api", "10.0.0.3 cluster/b/x/api"]));
        ledger.release(&owner);
        assert_eq!(ledger, Ledger::of(&["10.0.0.1 cluster/a/x/api"]));
    }

    #[test]
    fn migration_places_every_purpose_of_one_resource() {
        let mut ledger = Ledger::of(&[
            "10.0.0.1 cluster/x/api",
            "10.0.0.2 cluster/x/snat",
            "10.0.0.3 cluster/y/api",
            "10.0.0.4 cluster/b/x/ingress",
        ]);
        let before = ledger.clone();
        ledger.migrate(&Owner::parse("cluster/a/x"));
        assert_eq!(ledger.not_in(&before), Ledger::of(&["10.0.0.1 cluster/a/x/api", "10.0.0.2 cluster/a/x/snat"]));
        assert_eq!(ledger.without_namespaces(), before.without_namespaces());
        assert_eq!(ledger.without_namespaces().addresses().count(), 4);
    }

    #[test]
    fn a_caller_without_a_namespace_does_not_undo_the_migration() {
        let mut ledger = Ledger::of(&["10.0.0.1 cluster/b/y/api", "10.0.0.2 cluster/a/x/api"]);
        ledger.assign(&Owner::parse_holder("cluster/x/api"), address("10.0.0.3"));
        assert_eq!(ledger, Ledger::of(&["10.0.0.1 cluster/b/y/api", "10.0.0.3 cluster/a/x/api"]));
    }
}
