//! A FabricDomain, as a server cluster in its VirtualNetwork's VPC.

use std::collections::BTreeSet;

use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::{Netris, SERVER_CLUSTERS, id_of};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::named::Family;
use super::named_cluster::{Content, NamedCluster};
use super::pending::not_yet;
use super::segment::vpcs_named;

/// Makes a server cluster in a tenant's VPC hold exactly these servers and waits until it is Active, or removes it and
/// leaves the VPC. Gives its `id`, as text.
#[derive(Deserialize, JsonSchema)]
pub struct FabricDomain {
    #[serde(default)]
    state: Presence,
    name: String,
    /// A server cluster of this name in the VPC is taken over. Netris cannot rename it.
    older_name: Option<String>,
    /// What the VPC may be called, the likeliest first.
    network_names: Vec<String>,
    #[serde(default)]
    servers: Vec<String>,
    /// Default: the one that all of `classes` have.
    template_id: Option<i64>,
    /// As `NETRIS_RESOURCE_CLASS_MAP`.
    #[serde(default)]
    classes: Value,
    /// Seconds.
    timeout: f64,
}

pub fn netris_fabric_domain(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: FabricDomain = call.parse()?;
    let netris = super::connect(call)?;
    let vpcs = vpcs_named(&netris, &wanted.network_names)?;
    let cluster = NamedCluster { name: wanted.name_in_use(&netris, &vpcs)?, site: netris.site_id() };
    if wanted.state == Presence::Absent {
        cluster.remove(call, &netris, wanted.timeout)?;
        return Ok(Map::new());
    }
    let lack = || format!("Netris has no VPC {}. Create the VirtualNetwork first", wanted.network_names.join(" or "));
    let vpc = *vpcs.first().ok_or_else(|| not_yet(lack()))?;
    if let Some(stray) = cluster.owned(&netris)?.iter().find(|own| !is_in(own, &vpcs)) {
        return Err(cluster.foreign(stray, "it is in another VPC"));
    }
    let template_id = Some(wanted.template()?);
    let draft =
        cluster.draft(&netris, &Content { servers: &wanted.servers, template_id, tags: &[], vpc: Some(vpc) })?;
    let id = cluster.make(call, &netris, &draft, wanted.timeout)?;
    let is_only_planned = id < 0;
    Ok(map! { "id" => if is_only_planned { Value::unknown("an id that Netris picks") } else { id.to_string().into() } })
}

fn is_in(cluster: &Value, vpcs: &[i64]) -> bool {
    id_of(&cluster["vpc"]).is_some_and(|vpc| vpcs.contains(&vpc))
}

impl FabricDomain {
    fn name_in_use(&self, netris: &Netris, vpcs: &[i64]) -> Result<&str> {
        let Some(older) = self.older_name.as_deref() else { return Ok(&self.name) };
        let clusters = netris.list(SERVER_CLUSTERS)?;
        let has_name = |cluster: &Value, name: &str| cluster["name"].as_str() == Some(name);
        let has_current = clusters.iter().any(|cluster| has_name(cluster, &self.name));
        let mut namesakes = clusters.iter().filter(|cluster| has_name(cluster, older)).peekable();
        let has_older = namesakes.peek().is_some() && namesakes.all(|cluster| is_in(cluster, vpcs));
        Ok(if has_older && !has_current { older } else { &self.name })
    }

    /// A FabricDomain has no resource class to go by.
    fn template(&self) -> Result<i64> {
        if let Some(given) = self.template_id {
            return Ok(given);
        }
        let classes = self.classes.as_map().into_iter().flat_map(|classes| classes.values());
        let ids: BTreeSet<i64> = classes.filter_map(|class| id_of(&class["server_cluster_template_id"])).collect();
        match ids.first() {
            Some(only) if ids.len() == 1 => Ok(*only),
            _ => Err(not_yet(format!(
                "NETRIS_RESOURCE_CLASS_MAP has {} values of server_cluster_template_id, and a FabricDomain needs one. \
                 Set NETRIS_FABRIC_DOMAIN_TEMPLATE_ID",
                ids.len()
            ))),
        }
    }
}
