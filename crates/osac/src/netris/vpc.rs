//! Finding a VPC.

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{Netris, SERVER_CLUSTERS, id_of};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

/// Gives the `id` and `name` of a VPC: the one with this id, else of this name, else of this server cluster,
/// else of this V-Net.
#[derive(Deserialize, JsonSchema)]
pub struct VpcInfo {
    /// 0 or empty counts as not given.
    id: Option<String>,
    name: Option<String>,
    server_cluster: Option<String>,
    vnet: Option<String>,
    /// The setting to name in an error.
    setting: String,
    /// Only start the login and the read in the background, for a later call.
    #[serde(default)]
    look_ahead: bool,
}

pub fn netris_vpc_info(call: &ModuleCall<'_>) -> Result<Map> {
    let (wanted, netris): (VpcInfo, _) = (call.parse()?, super::connect(call)?);
    if wanted.look_ahead {
        call.in_background(move || find(&netris.impatient(), &wanted).map(drop));
        return Ok(Map::new());
    }
    find(&netris, &wanted)
}

fn find(netris: &Netris, wanted: &VpcInfo) -> Result<Map> {
    let given = |text: &Option<String>| {
        text.as_deref().map(str::trim).filter(|text| !["", "0"].contains(text)).map(str::to_owned)
    };
    let (what, found): (_, Vec<Value>) = match (given(&wanted.id), given(&wanted.name), given(&wanted.server_cluster)) {
        (Some(id), ..) => (
            format!("VPCs with the id {id}"),
            netris.list(VPCS)?.into_iter().filter(|vpc| id_of(vpc) == id.parse().ok()).collect(),
        ),
        (_, Some(name), _) => (
            format!("VPCs named {name}"),
            netris.list(VPCS)?.into_iter().filter(|vpc| vpc["name"].as_str() == Some(&name)).collect(),
        ),
        (.., Some(name)) => {
            let is_ours = |cluster: &Value| {
                cluster["name"].as_str() == Some(&name)
                    && id_of(&cluster["site"]).is_none_or(|site| site == netris.site_id())
            };
            (
                format!("server clusters named {name} on this site"),
                netris
                    .list(SERVER_CLUSTERS)?
                    .into_iter()
                    .filter(is_ours)
                    .map(|cluster| cluster["vpc"].clone())
                    .collect(),
            )
        }
        _ => {
            let name = given(&wanted.vnet).ok_or_else(|| format!("set {}", wanted.setting))?;
            let vnets = netris.list(VNETS)?.into_iter().filter(|vnet| vnet["name"].as_str() == Some(&name));
            (format!("V-Nets named {name}"), vnets.map(|vnet| vnet["vpc"].clone()).collect())
        }
    };
    match &found[..] {
        [vpc] if id_of(vpc).is_some_and(|id| id != 0) => Ok(map! { "id" => id_of(vpc), "name" => &vpc["name"] }),
        [_] => Err(format!("the server cluster has no VPC yet. Check {}", wanted.setting).into()),
        _ => Err(format!("Netris has {} {what}, not one. Check {}", found.len(), wanted.setting).into()),
    }
}

/// No source says that a VPC's name is unique.
pub fn named(netris: &Netris, name: &str) -> Result<Option<i64>> {
    match &netris.list(VPCS)?.iter().filter(|vpc| vpc["name"].as_str() == Some(name)).collect::<Vec<_>>()[..] {
        [] => Ok(None),
        [vpc] if is_of_site(vpc) => Err(format!("the VPC {name} is the site's own, not a tenant's").into()),
        [vpc] => Ok(id_of(vpc)),
        several => Err(format!("Netris has {} VPCs named {name}, not one", several.len()).into()),
    }
}

pub fn is_of_site(vpc: &Value) -> bool {
    ["isSystem", "isDefault"].iter().any(|flag| vpc[*flag].to_bool() == Some(true))
}
