//! Finding a VPC.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{Failure, ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{Netris, SERVER_CLUSTERS, id_of};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::ipam::Allocations;
use super::log_in::netris_log_in;
use super::named::Family;
use crate::hub::by_uuid;
use crate::owner::Owner;

/// Gives the `id` and `name` of a VPC: the one with this id, else of this name, else of this server cluster,
/// else of this V-Net.
#[derive(Deserialize, JsonSchema)]
pub struct VpcInfo {
    /// 0 or empty counts as not given.
    id: Option<String>,
    name: Option<String>,
    /// Serves where no VPC has `name`.
    older_name: Option<String>,
    /// Of the VirtualNetwork on the hub whose name is the older one, if that is not given.
    network_uuid: Option<String>,
    /// Of the VirtualNetwork that `name` is. The VPC of another namespace's is then refused.
    namespace: Option<String>,
    server_cluster: Option<String>,
    vnet: Option<String>,
    /// The setting to name in an error.
    setting: String,
    /// Only start the login and the read in the background, as `netris_log_in` does.
    #[serde(default)]
    look_ahead: bool,
}

pub fn netris_vpc_info(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: VpcInfo = call.parse()?;
    if wanted.look_ahead {
        return netris_log_in(call);
    }
    let netris = super::connect(call)?;
    let (what, found) = wanted.candidates(call, &netris)?;
    let [vpc] = &found[..] else {
        return Err(Failure::for_now(format!("Netris has {} {what}, not one. Check {}", found.len(), wanted.setting)));
    };
    let id = id_of(vpc).filter(|id| *id != 0);
    let id =
        id.ok_or_else(|| Failure::for_now(format!("the server cluster has no VPC yet. Check {}", wanted.setting)))?;
    let network = Owner::new("VirtualNetwork", wanted.namespace.as_deref(), &vpc["name"].to_string());
    if let Some(first) = rival_for(call, &netris, id, &network)? {
        return Err(network.refused_for(&first));
    }
    Ok(map! { "id" => id, "name" => &vpc["name"] })
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !["", "0"].contains(text))
}

fn with_name(netris: &Netris, path: &str, name: &str) -> Result<Vec<Value>> {
    let mut all = netris.list(path)?;
    all.retain(|object| object["name"].as_str() == Some(name));
    Ok(all)
}

impl VpcInfo {
    /// What was looked for, in words, and the VPCs that were found.
    fn candidates(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<(String, Vec<Value>)> {
        let vpcs_of = |objects: Vec<Value>| objects.iter().map(|object| object["vpc"].clone()).collect();
        if let Some(id) = given(&self.id) {
            let mut vpcs = netris.list(VPCS)?;
            vpcs.retain(|vpc| id_of(vpc) == id.parse().ok());
            return Ok((format!("VPCs with the id {id}"), vpcs));
        }
        if let Some(name) = given(&self.name) {
            let name = name_in_use(call, netris, self.namespace.as_deref(), name, || self.older_name(call))?;
            return Ok((format!("VPCs named {name}"), with_name(netris, VPCS, &name)?));
        }
        if let Some(name) = given(&self.server_cluster) {
            let mut clusters = with_name(netris, SERVER_CLUSTERS, name)?;
            clusters.retain(|cluster| id_of(&cluster["site"]).is_none_or(|site| site == netris.site_id()));
            return Ok((format!("server clusters named {name} on this site"), vpcs_of(clusters)));
        }
        let name = given(&self.vnet).ok_or_else(|| Failure::for_now(format!("set {}", self.setting)))?;
        Ok((format!("V-Nets named {name}"), vpcs_of(with_name(netris, VNETS, name)?)))
    }

    fn older_name(&self, call: &ModuleCall<'_>) -> Result<Option<String>> {
        let (None, Some(uuid)) = (&self.older_name, given(&self.network_uuid)) else {
            return Ok(self.older_name.clone());
        };
        let network = by_uuid(&call.cluster()?, "VirtualNetwork", self.namespace.as_deref(), uuid)?;
        Ok(network.map(|network| network["metadata"]["name"].to_string()))
    }
}

/// The name of a VirtualNetwork's VPC: `name`, unless it has none of that name and one of its older name.
pub fn name_in_use(
    call: &ModuleCall<'_>,
    netris: &Netris,
    namespace: Option<&str>,
    name: &str,
    older_name: impl FnOnce() -> Result<Option<String>>,
) -> Result<String> {
    if with_name(netris, VPCS, name)?.is_empty()
        && let Some(older) = older_name()?
        && let [vpc] = &with_name(netris, VPCS, &older)?[..]
        && !is_of_site(vpc)
    {
        let network = Owner::new("VirtualNetwork", namespace, &older);
        if allocations_of(id_of(vpc).unwrap_or_default(), &network).are_there(call, netris)? {
            return Ok(older);
        }
    }
    Ok(name.to_owned())
}

/// Whether the allocations' VPC is their owner's: it has them, or, half made or half removed, none at all.
pub fn is_home_of(call: &ModuleCall<'_>, netris: &Netris, allocations: &Allocations<'_>) -> Result<bool> {
    Ok(allocations.list(netris)?.is_empty() || allocations.are_there(call, netris)?)
}

/// Where a Subnet or a SecurityGroup lives.
pub enum Home {
    In(i64),
    /// The VirtualNetwork is not known, or has no VPC.
    Nowhere,
    /// The VPC of that name is this namesake's.
    Taken {
        network: Owner,
        first: Owner,
    },
}

impl Home {
    pub fn of(call: &ModuleCall<'_>, netris: &Netris, child: &Owner, network: Option<&str>) -> Result<Self> {
        let Some(name) = network else { return Ok(Self::Nowhere) };
        let Some(vpc) = named(netris, name)? else { return Ok(Self::Nowhere) };
        let network = Owner::new("VirtualNetwork", child.namespace.as_deref(), name);
        Ok(match rival_for(call, netris, vpc, &network)? {
            Some(first) => Self::Taken { network, first },
            None => Self::In(vpc),
        })
    }

    /// The VPC to make something in.
    pub fn required(self, network: Option<&str>) -> Result<i64> {
        match self {
            Self::In(vpc) => Ok(vpc),
            Self::Taken { network, first } => Err(network.refused_for(&first)),
            Self::Nowhere => {
                let name = network.unwrap_or_default();
                Err(Failure::for_now(format!("Netris has no VPC {name}. Create the VirtualNetwork first")))
            }
        }
    }
}

fn allocations_of(vpc: i64, network: &Owner) -> Allocations<'_> {
    Allocations { vpc, owner: network, named: Vec::new(), purpose: "" }
}

fn rival_for(call: &ModuleCall<'_>, netris: &Netris, vpc: i64, network: &Owner) -> Result<Option<Owner>> {
    allocations_of(vpc, network).rival(call, netris)
}

/// The namespace of the VirtualNetwork that a tenant's VPC is for.
pub fn namespace_of(call: &ModuleCall<'_>, netris: &Netris, vpc: &Value) -> Result<Option<String>> {
    let network = Owner::new("VirtualNetwork", None, &vpc["name"].to_string());
    allocations_of(id_of(vpc).unwrap_or_default(), &network).first_namespace(call, netris)
}

/// No source says that a VPC's name is unique.
fn named(netris: &Netris, name: &str) -> Result<Option<i64>> {
    match &with_name(netris, VPCS, name)?[..] {
        [] => Ok(None),
        [vpc] if is_of_site(vpc) => Err(format!("the VPC {name} is the site's own, not a tenant's").into()),
        [vpc] => Ok(id_of(vpc)),
        several => Err(format!("Netris has {} VPCs named {name}, not one", several.len()).into()),
    }
}

pub fn is_of_site(vpc: &Value) -> bool {
    ["isSystem", "isDefault"].iter().any(|flag| vpc[*flag].to_bool() == Some(true))
}
