//! The allocations or subnets that one OSAC resource has in a VPC.

use indexmap::IndexSet;
use ipnet::IpNet;
use rackwright_ansible::modules::{Failure, ModuleCall, Result};
use rackwright_clients::netris::ipam::{ALLOCATIONS, SUBNETS};
use rackwright_clients::netris::{Netris, id_of, shown_id};
use rackwright_clients::{self as clients, Fault};
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{Map, MapExt, Value, map, merge_patch};

use super::description;
use super::named::{Family, keeping};
use crate::namesakes::{Namesakes, asks_for};
use crate::owner::Owner;

pub type Allocations<'a> = Prefixes<'a, true>;
pub type Subnets<'a> = Prefixes<'a, false>;

pub struct Prefixes<'a, const ARE_ALLOCATIONS: bool> {
    pub vpc: i64,
    pub owner: &'a Owner,
    /// Those that OSAC's own roles made are known by name and prefix.
    pub named: Vec<(String, IpNet)>,
    /// Of subnets.
    pub purpose: &'static str,
}

pub fn description_of(node: &Value) -> &str {
    node["description"].as_str().unwrap_or_default().trim()
}

pub fn prefix_of(node: &Value) -> Option<IpNet> {
    parse_network(&node["prefix"].to_string())
}

/// The namespace of the resource, of `owner`'s kind and name, that an allocation or subnet is for.
fn namespace_of(call: &ModuleCall<'_>, owner: &Owner, node: &Value) -> Result<Option<String>> {
    if let Some(namespace) = description::namespace_in(description_of(node)) {
        return Ok(Some(namespace.to_owned()));
    }
    Ok(likeliest_namespace(&Namesakes::of(call, owner)?, node).map(str::to_owned))
}

fn likeliest_namespace<'a>(namesakes: &'a Namesakes, node: &Value) -> Option<&'a str> {
    namesakes.likeliest(|resource| prefix_of(node).is_some_and(|prefix| asks_for(resource, prefix)))
}

/// The namespace of the ExternalIP that has reserved `address`.
pub fn namespace_with_reservation(call: &ModuleCall<'_>, netris: &Netris, address: IpNet) -> Result<Option<String>> {
    let subnets = netris.ipam_nodes(SUBNETS, netris.system_vpc()?)?;
    let Some(reservation) = subnets.iter().find(|subnet| prefix_of(subnet) == Some(address)) else { return Ok(None) };
    namespace_of(call, &Owner::new("ExternalIP", None, &reservation["name"].to_string()), reservation)
}

impl<const ARE_ALLOCATIONS: bool> Prefixes<'_, ARE_ALLOCATIONS> {
    /// The oldest of those that have the owner's name.
    fn first(&self, netris: &Netris) -> Result<Option<Value>> {
        let has_the_name = |node: &&Value| {
            let description = description_of(node);
            if description::names_an_owner(description) {
                return description::has_the_name_of(description, self.owner);
            }
            node["name"].as_str() == Some(&self.owner.name) || self.prefix_named_like(node).is_some()
        };
        Ok(self.list(netris)?.iter().filter(has_the_name).min_by_key(|node| id_of(node)).cloned())
    }

    /// Whether the owner has any. One that only has its name does not count.
    pub fn are_there(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<bool> {
        let Some(first) = self.first(netris)? else { return Ok(false) };
        let has_another_prefix = self.prefix_named_like(&first).is_some_and(|own| prefix_of(&first) != Some(own));
        if has_another_prefix && !description::names_an_owner(description_of(&first)) {
            return Ok(false);
        }
        Ok(self.rival(call, netris)?.is_none())
    }

    /// The namespace whose resource has the owner's name.
    pub fn first_namespace(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<Option<String>> {
        self.first(netris)?.map_or(Ok(None), |first| namespace_of(call, self.owner, &first))
    }

    /// The namesake that has the name, if the owner does not.
    pub fn rival(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<Option<Owner>> {
        if self.owner.namespace.is_none() {
            return Ok(None);
        }
        let Some(first) = self.first(netris)? else { return Ok(None) };
        if let Some(namespace) = description::namespace_in(description_of(&first)) {
            return Ok(self.owner.namesake_in(Some(namespace)));
        }
        let namesakes = Namesakes::of(call, self.owner)?;
        let namespace = likeliest_namespace(&namesakes, &first);
        let differs = self.prefix_named_like(&first).filter(|wanted| prefix_of(&first) != Some(*wanted));
        // Neither it nor the hub says that it is ours, and it does not look so.
        if let Some(wanted) = differs.filter(|_| namespace.is_none() && !namesakes.has(self.owner)) {
            return Err(self.foreign(&first, &format!("it is {}, not {wanted}", first["prefix"])));
        }
        Ok(self.owner.namesake_in(namespace))
    }

    /// Ask [`Self::rival`] before the job's first write.
    pub fn ensure(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<()> {
        let bodies = self.named.iter().map(|(name, prefix)| self.body(netris, name, *prefix));
        let outcome = self.converge(call, netris, &bodies.collect::<Result<Vec<_>>>()?);
        if outcome.as_ref().is_err_and(|failure| failure.fault().is_some_and(Fault::may_pass)) {
            return outcome.map(drop);
        }
        // Two namesakes may have started together. The later one gives way.
        let first = self.first(netris)?.unwrap_or_default();
        if let Some(rival) = self.owner.namesake_in(description::namespace_in(description_of(&first))) {
            self.remove(call, netris)?;
            return Err(self.owner.refused_for(&rival));
        }
        outcome.map(drop)
    }

    pub fn remove(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<()> {
        self.converge(call, netris, &[]).map(drop)
    }

    fn body(&self, netris: &Netris, name: &str, prefix: IpNet) -> Result<Value> {
        let mut body: Map = map! {
            "name" => name,
            "prefix" => prefix.to_string(),
            "tenant" => netris.tenant()?,
            "vpc" => map! { "id" => self.vpc },
            "description" => description::of(self.owner),
        };
        if !ARE_ALLOCATIONS {
            body.set("purpose", self.purpose);
            body.set("sites", vec![map! { "id" => netris.site_id() }]);
        }
        Ok(body.into())
    }

    fn prefix_named_like(&self, node: &Value) -> Option<IpNet> {
        self.named.iter().find(|(name, _)| node["name"].as_str() == Some(name)).map(|(_, prefix)| *prefix)
    }
}

impl Allocations<'_> {
    /// No source confirms that the controller refuses to delete an allocation that is in use.
    /// `own` are the subnets that go with them.
    pub fn check_unused(&self, netris: &Netris, own: &[Value]) -> Result<()> {
        let mut subnets = netris.subnets(self.vpc)?;
        subnets.retain(|subnet| own.iter().all(|own| id_of(own) != Some(subnet.id)));
        for allocation in self.list(netris)? {
            let Some(prefix) = prefix_of(&allocation) else { continue };
            let Some(subnet) = subnets.iter().find(|subnet| prefix.contains(&subnet.prefix)) else { continue };
            if self.owns(&allocation)? {
                let held = format!("{} ({})", subnet.name, subnet.prefix);
                let name = &allocation["name"];
                return Err(Failure::for_now(format!("the allocation {name} still holds {held}. Delete that first")));
            }
        }
        Ok(())
    }
}

impl<const ARE_ALLOCATIONS: bool> Family for Prefixes<'_, ARE_ALLOCATIONS> {
    const KIND: &'static str = if ARE_ALLOCATIONS { "IPAM allocation" } else { "IPAM subnet" };
    const PATH: &'static str = if ARE_ALLOCATIONS { ALLOCATIONS } else { SUBNETS };

    fn list(&self, netris: &Netris) -> clients::Result<Vec<Value>> {
        netris.ipam_nodes(Self::PATH, self.vpc)
    }

    fn view(&self, node: &Value) -> Value {
        let prefix = prefix_of(node).map(|prefix| prefix.to_string());
        let mut view = map! { "prefix" => prefix, "vpc" => shown_id(self.vpc) };
        if !ARE_ALLOCATIONS {
            view.set("purpose", &node["purpose"]);
            view.set("sites", node["sites"].listed().iter().map(id_of).collect::<Value>());
        }
        view.into()
    }

    fn owns(&self, node: &Value) -> Result<bool> {
        let description = description_of(node);
        if description::has_the_name_of(description, self.owner) {
            return Ok(self.owner.namesake_in(description::namespace_in(description)).is_none());
        }
        let Some(prefix) = self.prefix_named_like(node) else { return Ok(false) };
        if description::names_an_owner(description) {
            return Err(self.foreign(node, &format!("its description is {description:?}")));
        }
        if prefix_of(node) != Some(prefix) {
            return Err(self.foreign(node, &format!("it is {}, not {prefix}", node["prefix"])));
        }
        Ok(true)
    }

    fn updated(&self, now: &Value, wanted: &Value) -> Value {
        let body = keeping(&["description", "defaultGateway", "tags", "globalRouting"], now, wanted);
        let all_sites = [now, wanted].into_iter().flat_map(|node| node["sites"].listed());
        let ids: IndexSet<i64> = all_sites.filter_map(|site| id_of(&site)).collect();
        let sites = (!ARE_ALLOCATIONS).then(|| ids.into_iter().map(|id| map! { "id" => id }).collect::<Value>());
        merge_patch(&body, &map! { "sites" => sites }.into())
    }

    fn must_recreate(&self, now: &Value, wanted: &Value) -> bool {
        !ARE_ALLOCATIONS && prefix_of(now) != prefix_of(wanted)
    }
}

/// Refuses a CIDR with host bits, which may be a typing mistake.
pub fn network(text: &str) -> Result<IpNet> {
    let parsed = text.trim().parse::<IpNet>().ok().filter(|network| *network == network.trunc());
    Ok(parsed.ok_or_else(|| format!("{text:?} is not a network in CIDR form"))?)
}
