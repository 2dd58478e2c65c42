//! A cluster's servers, as a server cluster with a VPC of its own.

use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::{Netris, SERVER_CLUSTERS, id_of};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::layout::Layout;
use super::named::Family;
use super::named_cluster::{Content, Draft, NamedCluster};
use super::vpc::is_of_site;

/// Makes a server cluster hold exactly these servers and waits until it is Active, or removes it and the VPC that it
/// brought. Gives `vpc_id` and `gateway`.
#[derive(Deserialize, JsonSchema)]
pub struct ServerCluster {
    #[serde(default)]
    state: Presence,
    name: String,
    #[serde(default)]
    servers: Vec<String>,
    template_id: Option<i64>,
    #[serde(default)]
    tags: Vec<String>,
    /// The gateway to give, which the cluster must have unless it has none. Default: its only one.
    #[schemars(with = "Option<String>")]
    preferred_gateway: Option<IpNet>,
    /// Where the VPC's id is kept between the two deletions.
    record_namespace: String,
    /// Seconds.
    timeout: f64,
    /// Only check that it can be made.
    #[serde(default)]
    check_only: bool,
}

pub fn netris_server_cluster(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: ServerCluster = call.parse()?;
    if wanted.check_only {
        return check_server_cluster(call);
    }
    let netris = super::connect(call)?;
    if wanted.state == Presence::Absent {
        wanted.remove(call, &netris)?;
        return Ok(Map::new());
    }
    wanted.make(call, &netris)
}

/// Checks that the server cluster can be made. For a removal there is nothing to check.
pub fn check_server_cluster(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: ServerCluster = call.parse()?;
    let netris = super::connect(call)?;
    if wanted.state == Presence::Present {
        wanted.draft(&netris)?;
    }
    Ok(Map::new())
}

impl ServerCluster {
    fn family(&self, netris: &Netris) -> NamedCluster<'_> {
        NamedCluster { name: &self.name, site: netris.site_id() }
    }

    fn draft(&self, netris: &Netris) -> Result<Draft> {
        let content = Content { servers: &self.servers, template_id: self.template_id, tags: &self.tags, vpc: None };
        self.family(netris).draft(netris, &content)
    }

    fn make(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<Map> {
        let draft = self.draft(netris)?;
        let id = self.family(netris).make(call, netris, &draft, self.timeout)?;
        let cluster = netris.get(SERVER_CLUSTERS, id)?;
        let layout = Layout {
            name: &self.name,
            cluster: Some(&cluster),
            template: Some(&draft.template),
            interfaces: &[],
            landmarks: &[],
        };
        // Where several could be meant, `netris_cluster_network` tells which, from the hosts' interfaces.
        let gateway = match layout.gateway(self.preferred_gateway) {
            Err(_) if self.preferred_gateway.is_none() => Value::Null,
            found => found?.to_value(&self.name),
        };
        Ok(map! { "vpc_id" => id_of(&cluster["vpc"]), "gateway" => gateway })
    }

    fn remove(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<()> {
        let family = self.family(netris);
        let records = call.cluster()?.collection("v1", "ConfigMap", Some(&self.record_namespace))?;
        let record = format!("netris-infra-{}", self.name);
        for cluster in family.list(netris)? {
            if family.owns(&cluster)? {
                let vpc_id = id_of(&cluster["vpc"]).unwrap_or_default();
                let data = map! { "version" => "1", "vpc_id" => vpc_id.to_string() };
                Object::ensure(call, &records, map! { "metadata" => map! { "name" => &record }, "data" => data })?;
            }
        }
        family.remove(call, netris, self.timeout)?;
        if let Some(id) = records.get(&record)?.and_then(|record| id_of(&record["data"]["vpc_id"])) {
            self.remove_vpc(call, netris, id)?;
        }
        Object::remove(call, &records, &record)
    }

    fn remove_vpc(&self, call: &ModuleCall<'_>, netris: &Netris, id: i64) -> Result<()> {
        let is_shared = netris.list(SERVER_CLUSTERS)?.iter().any(|other| id_of(&other["vpc"]) == Some(id));
        let vpcs = netris.list(VPCS)?;
        if let Some(vpc) = vpcs.iter().find(|vpc| id_of(vpc) == Some(id))
            && (is_shared || is_of_site(vpc) || !vpc["name"].to_string().contains(&self.name))
        {
            call.journal.warn(format!("the VPC {} stays, as it is not the cluster's own", vpc["name"]));
            return Ok(());
        }
        BroughtVpc(id).converge(call, netris, &[])?;
        Ok(())
    }
}

/// The VPC of this id, which Netris made for a server cluster.
struct BroughtVpc(i64);

impl Family for BroughtVpc {
    const KIND: &'static str = "VPC";
    const PATH: &'static str = VPCS;

    fn view(&self, _: &Value) -> Value {
        map! { "id" => self.0 }.into()
    }

    fn owns(&self, vpc: &Value) -> Result<bool> {
        Ok(id_of(vpc) == Some(self.0))
    }
}
