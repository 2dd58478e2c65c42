//! Claiming an address, putting it to use, and releasing it.

use std::net::IpAddr;

use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, Failure, Mode, ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::kubernetes::Cluster;
use rackwright_clients::netris::Netris;

use super::ledger::{ByPurpose, Ledger};
use super::registry::{Amendment, Entries, Registry};
use super::turn::Turn;
use crate::keys::{ALLOCATED_ADDRESS, OSAC_API};
use crate::names;
use crate::owner::Owner;

const MOST_CHOICES: usize = 6;

/// An address, or several, that an owner holds. Only this file makes one, and a write that uses one takes it.
pub struct Claimed<'a, Address> {
    address: Address,
    read_again: Box<dyn Fn() -> Result<Address> + 'a>,
}

impl<'a, Address: PartialEq> Claimed<'a, Address> {
    fn by(read: impl Fn() -> Result<Address> + 'a) -> Result<Self> {
        Ok(Self { address: read()?, read_again: Box::new(read) })
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Runs `write`. If that changed anything, checks that the address was neither taken nor released meanwhile.
    pub fn put_to_use(self, call: &ModuleCall<'_>, write: impl FnOnce(&Address) -> Result<()>) -> Result<Address> {
        let changes_before = call.journal.change_count();
        write(&self.address)?;
        if call.mode == Mode::Apply && call.journal.change_count() > changes_before {
            self.check_again()?;
        }
        Ok(self.address)
    }

    fn check_again(&self) -> Result<()> {
        if (self.read_again)()? != self.address {
            let lost = "the claim on a public address was lost while it was put to use. Run the job again";
            return Err(Failure::for_now(lost));
        }
        Ok(())
    }
}

impl Claimed<'_, IpAddr> {
    /// The address of an ExternalIP, for an attachment or a gateway. The annotation stands for the claim: it is written
    /// after the claim and removed before it, and OSAC's own ExternalIPs have nothing else.
    pub fn lent_by(hub: &Cluster, external_ip: &Owner) -> Result<Self> {
        let resources = hub.collection(OSAC_API, external_ip.api_kind(), external_ip.namespace.as_deref())?;
        let name = external_ip.name.clone();
        let described = external_ip.described();
        Self::by(move || {
            let live = resources.get(&name)?.ok_or_else(|| format!("{described} does not exist"))?;
            let annotation = live["metadata"]["annotations"].get(ALLOCATED_ADDRESS);
            let text = annotation.ok_or_else(|| format!("{described} has no address yet"))?.to_string();
            Ok(text
                .trim()
                .parse()
                .map_err(|_| format!("{text:?}, the address of {described}, is not an IP address"))?)
        })
    }

    /// The same where no resource is annotated. The reservation then stands for the claim, as it too is made after the
    /// claim and removed before it.
    pub fn reserved_for(netris: &Netris, external_ip: &Owner, address: IpAddr) -> Result<Self> {
        let netris = netris.always_fresh();
        let name = external_ip.name.clone();
        Self::by(move || {
            let subnets = netris.public_subnets()?;
            let Some(reservation) = subnets.iter().find(|subnet| subnet.prefix == address.into()) else {
                let lack = format!("Netris has no reservation of {address}. Create the ExternalIP {name} first");
                return Err(Failure::for_now(lack));
            };
            // An older name does not tell its resource's id.
            if reservation.name != name && names::id_in(&reservation.name).is_some() {
                return Err(format!("{address} is reserved as {}, not as {name}", reservation.name).into());
            }
            Ok(address)
        })
    }
}

impl Registry {
    /// Claims what `choose` picks. It is asked again whenever another job wrote first. The ledger is read before it
    /// looks at anything else, so that what a job does after claiming can only make our write conflict.
    pub fn claim<'a>(
        &'a self,
        call: &'a ModuleCall<'_>,
        owner: &'a Owner,
        choose: impl Fn(&Ledger) -> Result<ByPurpose> + 'a,
    ) -> Result<Claimed<'a, ByPurpose>> {
        let _turn = Turn::take(call)?;
        Claimed::by(move || self.settle_on(call, owner, &choose))
    }

    /// As [`Self::claim`], for the one purpose that `owner` names.
    pub fn claim_one<'a>(
        &'a self,
        call: &'a ModuleCall<'_>,
        owner: &'a Owner,
        choose: impl Fn(&Ledger) -> Result<IpAddr> + 'a,
    ) -> Result<Claimed<'a, IpAddr>> {
        let _turn = Turn::take(call)?;
        Claimed::by(move || {
            let by_purpose = |ledger: &Ledger| Ok([(owner.purpose.clone(), choose(ledger)?)].into());
            let claimed = self.settle_on(call, owner, by_purpose)?;
            Ok(claimed[&owner.purpose])
        })
    }

    /// Fails where [`Self::claim`] would, and writes nothing.
    pub fn check_claim(&self, owner: &Owner, choose: impl Fn(&Ledger) -> Result<ByPurpose>) -> Result<()> {
        with_claims(&self.ledger()?, owner, choose).map(drop)
    }

    /// Releases the claims, unless `check_unused` fails. It runs after each read of the ledger, so a job that puts the
    /// address to use meanwhile either is seen here, or finds the claim gone when it checks again.
    pub fn release(
        &self,
        call: &ModuleCall<'_>,
        owner: &Owner,
        purposes: &[&str],
        check_unused: impl Fn(&Ledger) -> Result<()>,
    ) -> Result<()> {
        let _turn = Turn::take(call)?;
        let decide = |ledger: &Ledger| {
            check_unused(ledger)?;
            Ok((without_claims(ledger, owner, purposes), ()))
        };
        let decision = converge(call, &Amending { registry: self, owner, decide: &decide, reads_back: true })?;
        self.migrate(call, owner, &decision)
    }

    /// Changes many owners' claims in one write, which a plan shows under `title`. `decide` is asked again whenever a
    /// job wrote first.
    pub fn revise(&self, call: &ModuleCall<'_>, title: &str, decide: impl Fn(&Ledger) -> Result<Ledger>) -> Result<()> {
        let decide = |ledger: &Ledger| Ok((decide(ledger)?, ()));
        converge(call, &Amending { registry: self, owner: &Owner::parse(title), decide: &decide, reads_back: true })
            .map(drop)
    }

    /// Claims until a fresh look has nothing to change. What knows nothing of the claim may take its address meanwhile.
    fn settle_on(
        &self,
        call: &ModuleCall<'_>,
        owner: &Owner,
        choose: impl Fn(&Ledger) -> Result<ByPurpose>,
    ) -> Result<ByPurpose> {
        let decide = |ledger: &Ledger| with_claims(ledger, owner, &choose);
        let is_real = call.mode == Mode::Apply;
        for _ in 0..MOST_CHOICES {
            let decision = converge(call, &Amending { registry: self, owner, decide: &decide, reads_back: !is_real })?;
            if !is_real || self.change(owner, &decision.now.ledger, &decision.wanted).is_none() {
                self.migrate(call, owner, &decision)?;
                return Ok(decision.result);
            }
        }
        Err(Failure::for_now(format!("each address that was claimed for {owner} was taken before it could be used")))
    }

    /// All that can be left of a decision that holds is a migration, which is no change.
    fn migrate<T>(&self, call: &ModuleCall<'_>, owner: &Owner, decision: &Decision<T>) -> Result<()> {
        if call.mode == Mode::Apply && decision.wanted != decision.now.ledger {
            self.keep_up(|ledger| Ok((without_claims(ledger, owner, &[]), ())))?;
        }
        Ok(())
    }
}

fn with_claims(
    now: &Ledger,
    owner: &Owner,
    choose: impl Fn(&Ledger) -> Result<ByPurpose>,
) -> Result<(Ledger, ByPurpose)> {
    if let Some(first) = owner.namesake_in(now.namespace_with(owner)) {
        return Err(owner.refused_for(&first));
    }
    let chosen = choose(now)?;
    let mut wanted = now.clone();
    wanted.migrate(owner);
    for (purpose, address) in &chosen {
        let claimant = owner.for_purpose(purpose);
        if let Some(other) = wanted.other_holder(*address, &claimant) {
            let advice = "`rackwright claims` shows whether that still exists";
            return Err(format!("{} has the address {address}, which {other} has claimed. {advice}", owner.name).into());
        }
        wanted.assign(&claimant, *address);
    }
    Ok((wanted, chosen))
}

/// Also migrates the owner's other claims. A namesake's stay as they are.
fn without_claims(now: &Ledger, owner: &Owner, purposes: &[&str]) -> Ledger {
    let mut wanted = now.clone();
    if owner.namesake_in(now.namespace_with(owner)).is_some() {
        return wanted;
    }
    wanted.migrate(owner);
    for purpose in purposes {
        wanted.release(&owner.for_purpose(purpose));
    }
    wanted
}

struct Amending<'a, T> {
    registry: &'a Registry,
    owner: &'a Owner,
    decide: &'a dyn Fn(&Ledger) -> Result<(Ledger, T)>,
    reads_back: bool,
}

struct Decision<T> {
    now: Entries,
    wanted: Ledger,
    result: T,
}

impl<T> Resource for Amending<'_, T> {
    type State = Decision<T>;
    type Step = Amendment;

    fn observe(&self) -> Result<Decision<T>> {
        let now = self.registry.read()?;
        let (wanted, result) = (self.decide)(&now.ledger)?;
        Ok(Decision { now, wanted, result })
    }

    fn diff(&self, Decision { now, wanted, .. }: &Decision<T>) -> Result<Vec<(Change, Amendment)>> {
        let change = self.registry.change(self.owner, &now.ledger, wanted);
        Ok(change.into_iter().map(|change| (change, now.amended_to(wanted))).collect())
    }

    fn apply(&self, permit: &Permit, amendment: &Amendment) -> Result<()> {
        self.registry.write(permit, amendment)
    }

    fn needs_reading_back(&self) -> bool {
        self.reads_back
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    fn claiming(lines: &[&str], owner: &str, address: &str) -> std::result::Result<Ledger, String> {
        let choose = |_: &Ledger| Ok([("api".to_owned(), address.parse().unwrap())].into());
        let decided = with_claims(&Ledger::of(lines), &Owner::parse(owner), choose);
        decided.map(|(ledger, _)| ledger).map_err(|failure| failure.message)
    }

    #[test]
    fn a_claim_migrates_its_owners_others() {
        let wanted = claiming(&["10.0.0.1 cluster/x/snat", "10.0.0.9 cluster/y/api"], "cluster/a/x", "10.0.0.2");
        let lines = ["10.0.0.1 cluster/a/x/snat", "10.0.0.2 cluster/a/x/api", "10.0.0.9 cluster/y/api"];
        assert_eq!(wanted, Ok(Ledger::of(&lines)));
    }

    #[test]
    fn neither_a_name_nor_an_address_is_given_twice() {
        let held = ["10.0.0.1 cluster/a/x/snat"];
        assert!(claiming(&held, "cluster/b/x", "10.0.0.2").unwrap_err().contains("the ClusterOrder a/x has"));
        assert!(claiming(&held, "cluster/a/y", "10.0.0.1").unwrap_err().contains("cluster/a/x/snat has claimed"));
    }

    #[test]
    fn a_release_frees_only_the_owners_own_purposes() {
        let now = Ledger::of(&["10.0.0.1 cluster/a/x/api", "10.0.0.2 cluster/x/snat"]);
        assert_eq!(without_claims(&now, &Owner::parse("cluster/b/x"), &["api", "snat"]), now);
        let left = without_claims(&now, &Owner::parse("cluster/a/x"), &["api"]);
        assert_eq!(left, Ledger::of(&["10.0.0.2 cluster/a/x/snat"]));
    }

    #[test]
    fn checking_again_fails_once_the_address_is_another() {
        let held = Cell::new(1);
        let Ok(claimed) = Claimed::by(|| Ok(held.get())) else { panic!("the first read failed") };
        assert!(claimed.check_again().is_ok());
        held.set(2);
        assert!(claimed.check_again().is_err());
    }
}
