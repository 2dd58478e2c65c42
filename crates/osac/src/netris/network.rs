//! A tenant's VirtualNetwork, as a VPC.

use ipnet::IpNet;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::{Netris, SERVER_CLUSTERS, id_of, shown_id};
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam::{Allocations, network};
use super::named::Family;
use super::older_names::{self, UnderOneName};
use super::{vni, vpc};
use crate::namesakes::may_go_on;
use crate::owner::Owner;

#[derive(Deserialize, JsonSchema)]
pub struct Addressed {
    #[serde(default)]
    pub state: Presence,
    pub name: String,
    /// Objects that the resource has under this name are kept, and none are made under `name`.
    pub older_name: Option<String>,
    /// The resource's. It keeps one of the same name in another namespace apart.
    pub namespace: Option<String>,
    ipv4_cidr: Option<String>,
    ipv6_cidr: Option<String>,
}

impl Addressed {
    pub fn prefixes(&self, name: &str) -> Result<Vec<(String, IpNet)>> {
        let mut named = Vec::new();
        for (suffix, is_ipv4, given) in [("", true, &self.ipv4_cidr), ("-ipv6", false, &self.ipv6_cidr)] {
            if let Some(prefix) = given.as_deref().filter(|given| !given.trim().is_empty()).map(network).transpose()? {
                if prefix.addr().is_ipv4() != is_ipv4 {
                    return Err(format!("{prefix} is given for the other address family").into());
                }
                named.push((format!("{name}{suffix}"), prefix));
            }
        }
        Ok(named)
    }
}

/// Makes or removes the VPC and the IPAM allocations of a VirtualNetwork. Gives the VPC's `id`.
#[derive(Deserialize, JsonSchema)]
pub struct VirtualNetwork {
    /// Is never taken for a tenant's.
    management_vpc_id: Option<String>,
    /// Also wait for the VPC's `vni`, and give it.
    #[serde(default)]
    needs_vni: bool,
}

struct Vpc<'a> {
    name: &'a str,
    tenant: Option<i64>,
    /// Those that the site or a cluster lives in.
    reserved: Vec<Option<i64>>,
}

/// What a VirtualNetwork has in Netris.
struct Parts<'a> {
    call: &'a ModuleCall<'a>,
    netris: &'a Netris,
    owner: Owner,
    named: Vec<(String, IpNet)>,
    network: &'a VirtualNetwork,
}

pub fn netris_virtual_network(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Addressed = call.parse()?;
    let network = call.parse()?;
    let netris = super::connect(call)?;
    let under = |name: &str| -> Result<Parts<'_>> {
        let owner = Owner::new("VirtualNetwork", wanted.namespace.as_deref(), name);
        Ok(Parts { call, netris: &netris, owner, named: wanted.prefixes(name)?, network: &network })
    };
    let older = wanted.older_name.as_deref().map(under).transpose()?;
    older_names::bring_to(wanted.state, &under(&wanted.name)?, older.as_ref())
}

impl UnderOneName for Parts<'_> {
    fn is_there(&self) -> Result<bool> {
        let own = self.vpc()?;
        for listed in self.netris.list(VPCS)? {
            if own.owns(&listed).unwrap_or(false)
                && vpc::is_home_of(self.call, self.netris, &self.allocations_in(&listed))?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn make(&self) -> Result<Map> {
        let vpc = self.vpc()?;
        self.may_go_on(Presence::Present, &vpc.owned(self.netris)?)?;
        let body = map! { "name" => &self.owner.name, "adminTenant" => self.netris.tenant()? };
        let made = vpc.converge(self.call, self.netris, &[body.into()])?;
        let made = made.first().ok_or("the VPC has disappeared")?;
        self.allocations_in(made).ensure(self.call, self.netris)?;
        let id = id_of(made).unwrap_or_default();
        let mut result = map! { "vpc_id" => id, "id" => shown_id(id) };
        if self.network.needs_vni {
            result.set("vni", vni::of_vpc(self.call, self.netris, id)?);
        }
        Ok(result)
    }

    fn remove(&self) -> Result<()> {
        let vpc = self.vpc()?;
        let present = vpc.owned(self.netris)?;
        if !self.may_go_on(Presence::Absent, &present)? {
            return Ok(());
        }
        for found in &present {
            self.allocations_in(found).check_unused(self.netris, &[])?;
            self.allocations_in(found).remove(self.call, self.netris)?;
        }
        vpc.converge(self.call, self.netris, &[]).map(drop)
    }
}

impl Parts<'_> {
    fn vpc(&self) -> Result<Vpc<'_>> {
        Vpc::of(self.netris, &self.owner.name, self.network)
    }

    fn allocations_in(&self, vpc: &Value) -> Allocations<'_> {
        let vpc = id_of(vpc).unwrap_or_default();
        Allocations { vpc, owner: &self.owner, named: self.named.clone(), purpose: "" }
    }

    fn may_go_on(&self, state: Presence, vpcs: &[Value]) -> Result<bool> {
        for vpc in vpcs {
            if !may_go_on(self.call, &self.owner, state, self.allocations_in(vpc).rival(self.call, self.netris)?)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

impl<'a> Vpc<'a> {
    fn of(netris: &Netris, name: &'a str, network: &VirtualNetwork) -> Result<Self> {
        let clusters = netris.list(SERVER_CLUSTERS)?;
        let of_that_name = clusters.iter().filter(|cluster| cluster["name"].as_str() == Some(name));
        let mut reserved: Vec<_> = of_that_name.map(|cluster| id_of(&cluster["vpc"])).collect();
        reserved.push(id_of(&network.management_vpc_id.as_deref().into()));
        Ok(Self { name, tenant: id_of(&netris.tenant()?), reserved })
    }
}

impl Family for Vpc<'_> {
    const KIND: &'static str = "VPC";
    const PATH: &'static str = VPCS;

    fn view(&self, vpc: &Value) -> Value {
        map! { "tenant" => id_of(&vpc["adminTenant"]) }.into()
    }

    fn owns(&self, vpc: &Value) -> Result<bool> {
        if vpc["name"].as_str() != Some(self.name) {
            return Ok(false);
        }
        if vpc::is_of_site(vpc) || self.reserved.contains(&id_of(vpc)) {
            return Err(self.foreign(vpc, "it is the site's own, or a cluster's"));
        }
        if id_of(&vpc["adminTenant"]) != self.tenant {
            return Err(self.foreign(vpc, "its tenant is not NETRIS_TENANT_ID"));
        }
        Ok(true)
    }
}
