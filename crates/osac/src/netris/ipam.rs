//! The allocations or subnets that one OSAC resource has in a VPC.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients as clients;
use rackwright_clients::netris::ipam::{ALLOCATIONS, SUBNETS};
use rackwright_clients::netris::{Netris, id_of, shown_id};
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{Value, map, merge_patch};

use super::named::{Family, keeping};

/// How the descriptions that name an owner start. Any other is someone's note.
pub const OWNERS: [&str; 4] = ["OSAC ExternalIPPool ", "OSAC ExternalIP ", "OSAC VirtualNetwork ", "OSAC Subnet "];

pub type Allocations = Prefixes<true>;
pub type Subnets = Prefixes<false>;

pub struct Prefixes<const ARE_ALLOCATIONS: bool> {
    pub vpc: i64,
    /// Names the owner. OSAC's own roles leave it empty, and theirs are known by name and prefix.
    pub description: String,
    pub named: Vec<(String, IpNet)>,
    /// Of subnets.
    pub purpose: &'static str,
}

impl<const ARE_ALLOCATIONS: bool> Prefixes<ARE_ALLOCATIONS> {
    fn is_named_in(&self, description: &str) -> bool {
        super::ownership::holds_words(description, &self.description)
    }

    pub fn bring_to(&self, state: Presence, call: &ModuleCall<'_>, netris: &Netris) -> Result<()> {
        let mut bodies = Vec::new();
        for (name, prefix) in self.named.iter().filter(|_| state == Presence::Present) {
            let mut body = map! { "name" => name, "prefix" => prefix.to_string(), "tenant" => netris.tenant()?, "vpc" => map! { "id" => self.vpc }, "description" => &self.description };
            if !ARE_ALLOCATIONS {
                body.extend(map! { "purpose" => self.purpose, "sites" => vec![map! { "id" => netris.site_id() }] });
            }
            bodies.push(body.into());
        }
        self.converge(call, netris, &bodies).map(drop)
    }
}

impl Allocations {
    /// No source confirms that the controller refuses to delete an allocation that is in use.
    pub fn check_unused(&self, netris: &Netris) -> Result<()> {
        let subnets = netris.subnets(self.vpc)?;
        for allocation in self.list(netris)? {
            let prefix = parse_network(&allocation["prefix"].to_string());
            if let Some(subnet) =
                subnets.iter().find(|subnet| prefix.is_some_and(|prefix| prefix.contains(&subnet.prefix)))
                && self.owns(&allocation)?
            {
                return Err(format!(
                    "the allocation {} still holds {} ({}). Delete that first",
                    allocation["name"], subnet.name, subnet.prefix
                )
                .into());
            }
        }
        Ok(())
    }
}

impl<const ARE_ALLOCATIONS: bool> Family for Prefixes<ARE_ALLOCATIONS> {
    const KIND: &'static str = if ARE_ALLOCATIONS { "IPAM allocation" } else { "IPAM subnet" };
    const PATH: &'static str = if ARE_ALLOCATIONS { ALLOCATIONS } else { SUBNETS };

    fn list(&self, netris: &Netris) -> clients::Result<Vec<Value>> {
        netris.ipam_nodes(Self::PATH, self.vpc)
    }

    fn view(&self, object: &Value) -> Value {
        let mut view = map! { "prefix" => parse_network(&object["prefix"].to_string()).map(|prefix| prefix.to_string()), "vpc" => shown_id(self.vpc) };
        if !ARE_ALLOCATIONS {
            view.extend(map! { "purpose" => &object["purpose"], "sites" => object["sites"].listed().iter().map(id_of).collect::<Value>() });
        }
        view.into()
    }

    fn owns(&self, object: &Value) -> Result<bool> {
        let description = object["description"].as_str().unwrap_or_default().trim();
        match self.named.iter().find(|(name, _)| object["name"].as_str() == Some(name)) {
            _ if self.is_named_in(description) => Ok(true),
            Some(_) if OWNERS.iter().any(|owner| description.starts_with(owner)) && !self.is_named_in(description) => {
                Err(self.foreign(object, &format!("its description is {description:?}")))
            }
            Some((_, prefix)) if parse_network(&object["prefix"].to_string()) != Some(*prefix) => {
                Err(self.foreign(object, &format!("it is {}, not {prefix}", object["prefix"])))
            }
            found => Ok(found.is_some()),
        }
    }

    fn updated(&self, now: &Value, wanted: &Value) -> Value {
        let body = keeping(&["description", "defaultGateway", "tags", "globalRouting"], now, wanted);
        let all_sites = [now, wanted].into_iter().flat_map(|node| node["sites"].listed());
        let ids: indexmap::IndexSet<i64> = all_sites.filter_map(|site| id_of(&site)).collect();
        let sites = (!ARE_ALLOCATIONS).then(|| ids.into_iter().map(|id| map! { "id" => id }).collect::<Value>());
        merge_patch(&body, &map! { "sites" => sites }.into())
    }

    fn must_recreate(&self, now: &Value, wanted: &Value) -> bool {
        !ARE_ALLOCATIONS && self.view(now)["prefix"] != self.view(wanted)["prefix"]
    }
}

/// Refuses a CIDR with host bits, which may be a typing mistake.
pub fn network(text: &str) -> Result<IpNet> {
    Ok(text
        .trim()
        .parse::<IpNet>()
        .ok()
        .filter(|network| *network == network.trunc())
        .ok_or_else(|| format!("{text:?} is not a network in CIDR form"))?)
}
