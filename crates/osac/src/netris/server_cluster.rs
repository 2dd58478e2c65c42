//! A cluster's servers, as a server cluster with a VPC of its own.

use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::{ClusterAccess, Object};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::netris::ipam::VPCS;
use rackwright_clients::netris::vnet::SERVERS;
use rackwright_clients::netris::{CLUSTER_TEMPLATES, Netris, SERVER_CLUSTERS, id_of};
use rackwright_core::value::{Map, Value, map, merge_patch};
use schemars::JsonSchema;
use serde::Deserialize;

use super::cluster_network::Layout;
use super::named::Family;

const POLL_SECONDS: f64 = 5.0;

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

struct Named<'a> {
    name: &'a str,
    site: i64,
}

pub fn netris_server_cluster(call: &ModuleCall<'_>) -> Result<Map> {
    let (wanted, netris): (ServerCluster, _) = (call.parse()?, super::connect(call)?);
    let family = Named { name: &wanted.name, site: netris.site_id() };
    match wanted.state {
        Presence::Present => wanted.make(call, &netris, &family),
        Presence::Absent => wanted.remove(call, &netris, &family).map(|()| Map::new()),
    }
}

impl ServerCluster {
    fn make(&self, call: &ModuleCall<'_>, netris: &Netris, family: &Named<'_>) -> Result<Map> {
        let (known, templates) = (netris.list(SERVERS)?, netris.list(CLUSTER_TEMPLATES)?);
        let template = super::cluster_network::template_among(&templates, self.template_id)?;
        let clusters = family.list(netris)?;
        for cluster in &clusters {
            if family.owns(cluster)? {
                family.check_template(cluster, id_of(template))?;
            } else if let Some(taken) = dedicated_servers(cluster).find(|name| self.servers.contains(name)) {
                return Err(format!("the server {taken} is still in the server cluster {}", cluster["name"]).into());
            }
        }
        let server = |name: &String| {
            let found = known
                .iter()
                .find(|server| server["name"].as_str() == Some(name))
                .ok_or_else(|| format!("Netris has no server {name}"))?;
            Ok(map! { "id" => id_of(found), "name" => name, "shared" => false })
        };
        let body = map! {
            "name" => &self.name, "admin" => netris.tenant()?, "site" => map! { "id" => netris.site_id() }, "vpc" => map! { "id" => 0, "name" => "Create New" },
            "srvClusterTemplate" => map! { "id" => self.template_id }, "tags" => self.tags.clone(), "servers" => self.servers.iter().map(server).collect::<Result<Value>>()?,
        };
        if self.check_only {
            return Ok(Map::new());
        }
        let id = family
            .converge(call, netris, &[body.into()])?
            .first()
            .and_then(id_of)
            .ok_or("the server cluster has disappeared")?;
        let outcome = call.waiter().poll(self.timeout, POLL_SECONDS, || {
            let status = netris.get(SERVER_CLUSTERS, id)?["status"]["label"].clone();
            Ok(if status.as_str() == Some("Active") {
                Ok(())
            } else {
                Err(format!("it is {}", status.as_str().unwrap_or("not made yet")))
            })
        })?;
        call.waiter().waited(&format!("the server cluster {} to be Active", self.name), self.timeout, outcome)?;
        let cluster = netris.get(SERVER_CLUSTERS, id)?;
        let layout = Layout {
            name: &self.name,
            cluster: Some(&cluster),
            template: Some(template),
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

    fn remove(&self, call: &ModuleCall<'_>, netris: &Netris, family: &Named<'_>) -> Result<()> {
        let (records, record) = (
            call.cluster()?.collection("v1", "ConfigMap", Some(&self.record_namespace))?,
            format!("netris-infra-{}", self.name),
        );
        for cluster in family.list(netris)? {
            if family.owns(&cluster)? {
                let data =
                    map! { "version" => "1", "vpc_id" => id_of(&cluster["vpc"]).unwrap_or_default().to_string() };
                Object::ensure(call, &records, map! { "metadata" => map! { "name" => &record }, "data" => data })?;
            }
        }
        family.converge(call, netris, &[])?;
        let outcome = call.waiter().poll(self.timeout, POLL_SECONDS, || {
            let left = family.list(netris)?.into_iter().find(|cluster| family.owns(cluster).unwrap_or_default());
            Ok(left.map_or(Ok(()), |cluster| Err(format!("it is {}", cluster["status"]["label"]))))
        })?;
        call.waiter().waited(&format!("the server cluster {} to be gone", self.name), self.timeout, outcome)?;
        if let Some(id) = records.get(&record)?.and_then(|record| id_of(&record["data"]["vpc_id"])) {
            let is_shared = netris.list(SERVER_CLUSTERS)?.iter().any(|other| id_of(&other["vpc"]) == Some(id));
            match netris.list(VPCS)?.iter().find(|vpc| id_of(vpc) == Some(id)) {
                Some(vpc)
                    if is_shared || super::vpc::is_of_site(vpc) || !vpc["name"].to_string().contains(&self.name) =>
                {
                    call.journal.warn(format!("the VPC {} stays, as it is not the cluster's own", vpc["name"]));
                }
                _ => drop(BroughtVpc(id).converge(call, netris, &[])?),
            }
        }
        Object::remove(call, &records, &record)
    }
}

/// The names of the servers that no other server cluster can have.
pub fn dedicated_servers(cluster: &Value) -> impl Iterator<Item = String> {
    let servers = cluster["servers"].listed().into_iter();
    servers.filter(|server| !server["shared"].truthy()).map(|server| server["name"].to_string())
}

impl Named<'_> {
    fn check_template(&self, cluster: &Value, wanted: Option<i64>) -> Result<()> {
        let has = id_of(&cluster["srvClusterTemplate"]);
        if has == wanted {
            return Ok(());
        }
        let [has, wanted] = [has, wanted].map(Value::from);
        let name = self.name;
        Err(format!("the server cluster {name} has the template {has}, and Netris cannot change it to {wanted}").into())
    }
}

impl Family for Named<'_> {
    const KIND: &'static str = "server cluster";
    const PATH: &'static str = SERVER_CLUSTERS;
    const LINGERS: bool = true;

    fn view(&self, cluster: &Value) -> Value {
        let mut servers: Vec<_> = cluster["servers"].listed().iter().map(|server| server["name"].to_string()).collect();
        servers.sort();
        map! { "servers" => servers, "template" => id_of(&cluster["srvClusterTemplate"]), "tags" => cluster["tags"].listed() }.into()
    }

    fn owns(&self, cluster: &Value) -> Result<bool> {
        match cluster["name"].as_str() == Some(self.name) {
            true if id_of(&cluster["site"]).is_some_and(|site| site != self.site) => {
                Err(self.foreign(cluster, "it is on another site"))
            }
            is_named => Ok(is_named),
        }
    }

    /// Tags and shared servers that someone has added stay.
    fn updated(&self, now: &Value, wanted: &Value) -> Value {
        let tags: indexmap::IndexSet<Value> =
            [now, wanted].iter().flat_map(|cluster| cluster["tags"].listed()).collect();
        let mut servers = wanted["servers"].listed();
        for shared in now["servers"].listed().iter().filter(|server| server["shared"].truthy()) {
            if servers.iter().all(|server| server["name"] != shared["name"]) {
                servers.push(map! { "id" => id_of(shared), "name" => &shared["name"], "shared" => true }.into());
            }
        }
        merge_patch(wanted, &map! { "tags" => tags.into_iter().collect::<Value>(), "servers" => servers }.into())
    }

    fn replace(&self, netris: &Netris, permit: &Permit, now: &Value, body: &Value) -> Result<()> {
        Ok(netris.replace(
            permit,
            SERVER_CLUSTERS,
            id_of(now).unwrap_or_default(),
            &map! { "servers" => &body["servers"], "tags" => &body["tags"] }.into(),
        )?)
    }
}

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
