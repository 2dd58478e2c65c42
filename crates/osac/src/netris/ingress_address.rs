//! A cluster's ingress address, held as an IPAM subnet of one address inside its Subnet.
//!
//! The address is a tenant's own, so the registry of public addresses has no part in it. What keeps two clusters apart
//! is that Netris takes a prefix only once in a VPC.

use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_ansible::modules::resource::{Presence, Resource, converge};
use rackwright_ansible::modules::{Change, Failure, ModuleCall, Result};
use rackwright_clients::netris::ipam::{SUBNETS, Subnet};
use rackwright_clients::netris::{Netris, shown_id};
use rackwright_clients::{Fault, Permit};
use rackwright_core::value::address::{all_numbers, first_free};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::segment::Segment;

/// Reserves the lowest free address of `ranges` for a cluster, or releases it. Gives `address`.
#[derive(Deserialize, JsonSchema)]
pub struct IngressAddress {
    #[serde(default)]
    state: Presence,
    /// What the reservation may be called. A new one gets the first.
    names: Vec<String>,
    subnet: Segment,
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    ranges: Vec<IpNet>,
    /// The Subnet's, which is never reserved.
    #[schemars(with = "Option<String>")]
    gateway: Option<IpAddr>,
}

pub fn netris_ingress_address(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: IngressAddress = call.parse()?;
    let netris = super::connect(call)?;
    if wanted.state == Presence::Absent {
        for vpc in wanted.subnet.possible_vpcs(&netris)? {
            converge(call, &Reservation { netris: &netris, wanted: &wanted, vpc })?;
        }
        return Ok(Map::new());
    }
    let vpc = wanted.subnet.required_vpc(&netris)?;
    let holdings = converge(call, &Reservation { netris: &netris, wanted: &wanted, vpc })?;
    let kept = wanted.kept(&holdings.subnets)?.ok_or("the reservation has disappeared")?;
    Ok(map! { "address" => kept.prefix.addr().to_string() })
}

/// What a VPC holds.
struct Holdings {
    subnets: Vec<Subnet>,
    /// Those of the Subnet.
    hosts: Vec<IpAddr>,
}

impl IngressAddress {
    fn is_own(&self, subnet: &Subnet) -> bool {
        self.names.contains(&subnet.name)
    }

    /// The oldest reservation. Should Netris have taken a prefix twice after all, the later one gives way.
    fn kept<'s>(&self, subnets: &'s [Subnet]) -> Result<Option<&'s Subnet>> {
        let is_first = |own: &&Subnet| !subnets.iter().any(|other| other.prefix == own.prefix && other.id < own.id);
        let kept = subnets.iter().filter(|subnet| self.is_own(subnet)).filter(is_first).min_by_key(|own| own.id);
        match kept {
            Some(own) if !own.is_reservation() || !self.ranges.iter().any(|range| range.contains(&own.prefix)) => {
                let Subnet { name, prefix, .. } = own;
                Err(format!("the IPAM subnet {name} is {prefix}, which is no address of the Subnet's VIP range").into())
            }
            kept => Ok(kept),
        }
    }

    fn choose(&self, holdings: &Holdings) -> Result<IpNet> {
        let whole = self.subnet.ipam_subnet(&holdings.subnets)?.prefix;
        let inner = holdings.subnets.iter().map(|subnet| subnet.prefix).filter(|prefix| !prefix.contains(&whole));
        let in_use = [whole.network(), whole.broadcast()].into_iter().chain(self.gateway).chain(holdings.hosts.clone());
        let taken: Vec<IpNet> = inner.chain(in_use.map(IpNet::from)).collect();
        let free = self.ranges.iter().find_map(|range| first_free(*range, all_numbers(*range), taken.iter().copied()));
        let full = || format!("the VIP range {:?} of the Subnet {whole} is full", self.ranges);
        Ok(free.ok_or_else(full)?.into())
    }
}

struct Reservation<'a> {
    netris: &'a Netris,
    wanted: &'a IngressAddress,
    vpc: i64,
}

enum Step {
    Reserve(IpNet),
    Release(i64),
}

impl Reservation<'_> {
    fn new_name(&self) -> Result<&str> {
        Ok(self.wanted.names.first().ok_or("`names` is empty")?)
    }

    fn shown(&self, prefix: IpNet) -> Value {
        map! { "prefix" => prefix.to_string(), "vpc" => shown_id(self.vpc) }.into()
    }

    fn reserve(&self, permit: &Permit, prefix: IpNet) -> Result<()> {
        let body = map! {
            "name" => self.new_name()?,
            "prefix" => prefix.to_string(),
            "tenant" => self.netris.tenant()?,
            "vpc" => map! { "id" => self.vpc },
            "sites" => vec![map! { "id" => self.netris.site_id() }],
            // OSAC's own role takes a reservation for its own only with this purpose.
            "purpose" => "nat",
        };
        let Err(error) = self.netris.create(permit, SUBNETS, &body.into()) else { return Ok(()) };
        // No source says how a taken prefix is refused, so only a fresh list can tell that from another refusal.
        let is_refusal = matches!(error.fault, Fault::Status(_)) && !error.fault.calls_for_a_fresh_look();
        let is_rival = |subnet: &Subnet| subnet.prefix == prefix || self.wanted.is_own(subnet);
        if is_refusal && self.netris.subnets(self.vpc)?.iter().any(is_rival) {
            return Err(Failure::conflict(error));
        }
        Err(error.into())
    }
}

impl Resource for Reservation<'_> {
    type State = Holdings;
    type Step = Step;

    const TAKES_A_NAME_TWICE: bool = true;

    fn observe(&self) -> Result<Holdings> {
        let subnets = self.netris.subnets(self.vpc)?;
        let must_choose = self.wanted.state == Presence::Present && self.wanted.kept(&subnets)?.is_none();
        let hosts =
            if must_choose { self.netris.hosts(self.wanted.subnet.ipam_subnet(&subnets)?)? } else { Vec::new() };
        Ok(Holdings { subnets, hosts })
    }

    fn diff(&self, holdings: &Holdings) -> Result<Vec<(Change, Step)>> {
        let is_wanted = self.wanted.state == Presence::Present;
        let kept = if is_wanted { self.wanted.kept(&holdings.subnets)? } else { None };
        let change = |name: &str, before, after| Change::between("IPAM subnet", name, self.netris.url(), before, after);
        let mut steps = Vec::new();
        for own in holdings.subnets.iter().filter(|subnet| self.wanted.is_own(subnet)) {
            if kept.is_none_or(|kept| kept.id != own.id) {
                let release = change(&own.name, self.shown(own.prefix), Value::Null);
                steps.extend(release.map(|release| (release, Step::Release(own.id))));
            }
        }
        if is_wanted && kept.is_none() {
            let prefix = self.wanted.choose(holdings)?;
            let reserve = change(self.new_name()?, Value::Null, self.shown(prefix));
            steps.extend(reserve.map(|reserve| (reserve, Step::Reserve(prefix))));
        }
        Ok(steps)
    }

    fn apply(&self, permit: &Permit, step: &Step) -> Result<()> {
        match step {
            Step::Reserve(prefix) => self.reserve(permit, *prefix),
            Step::Release(id) => Ok(self.netris.delete(permit, SUBNETS, *id)?),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn wanted(ranges: &[&str]) -> IngressAddress {
        let subnet = json!({"names": ["web"]});
        let arguments = json!({"names": ["ours"], "subnet": subnet, "ranges": ranges, "gateway": "10.0.0.1"});
        serde_json::from_value(arguments).unwrap()
    }

    fn subnet(id: i64, name: &str, prefix: &str) -> Subnet {
        Subnet { id, name: name.into(), prefix: prefix.parse().unwrap(), purpose: String::new(), sites: Vec::new() }
    }

    #[test]
    fn the_subnets_edges_its_gateway_and_what_is_in_use_are_passed_over() {
        let subnets = vec![subnet(1, "web", "10.0.0.0/24"), subnet(2, "theirs", "10.0.0.2/32")];
        let holdings = Holdings { subnets, hosts: vec!["10.0.0.3".parse().unwrap()] };
        let chosen = |ranges: &[&str]| wanted(ranges).choose(&holdings).ok().map(|prefix| prefix.to_string());
        assert_eq!(chosen(&["10.0.0.0/29"]).as_deref(), Some("10.0.0.4/32"));
        assert_eq!(chosen(&["10.0.0.0/30", "10.0.0.240/28"]).as_deref(), Some("10.0.0.240/32"));
        assert_eq!(chosen(&["10.0.0.0/30", "10.0.0.255/32"]), None);
    }

    #[test]
    fn of_two_reservations_of_one_address_the_later_gives_way() {
        let kept = |theirs: i64| {
            let subnets = [subnet(5, "ours", "10.0.0.4/32"), subnet(theirs, "theirs", "10.0.0.4/32")];
            wanted(&["10.0.0.0/29"]).kept(&subnets).ok().flatten().map(|kept| kept.id)
        };
        assert_eq!(kept(6), Some(5));
        assert_eq!(kept(4), None);
    }
}
