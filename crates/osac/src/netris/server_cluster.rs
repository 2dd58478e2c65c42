//! A cluster's servers, as a server cluster with a VPC of its own.

use indexmap::IndexSet;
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

use super::layout::{Layout, dedicated_servers, template_among};
use super::named::Family;
use super::vpc::is_of_site;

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

/// What to write for a server cluster that can be made.
struct Draft {
    body: Value,
    template: Value,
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
    fn family(&self, netris: &Netris) -> Named<'_> {
        Named { name: &self.name, site: netris.site_id() }
    }

    fn draft(&self, netris: &Netris) -> Result<Draft> {
        let known = netris.list(SERVERS)?;
        let templates = netris.list(CLUSTER_TEMPLATES)?;
        let template = template_among(&templates, self.template_id)?;
        let family = self.family(netris);
        for cluster in &family.list(netris)? {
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
            "name" => &self.name,
            "admin" => netris.tenant()?,
            "site" => map! { "id" => netris.site_id() },
            "vpc" => map! { "id" => 0, "name" => "Create New" },
            "srvClusterTemplate" => map! { "id" => self.template_id },
            "tags" => self.tags.clone(),
            "servers" => self.servers.iter().map(server).collect::<Result<Value>>()?,
        };
        Ok(Draft { body: body.into(), template: template.clone() })
    }

    fn make(&self, call: &ModuleCall<'_>, netris: &Netris) -> Result<Map> {
        let Draft { body, template } = self.draft(netris)?;
        let made = self.family(netris).converge(call, netris, &[body])?;
        let id = made.first().and_then(id_of).ok_or("the server cluster has disappeared")?;
        let outcome = call.waiter().poll(self.timeout, POLL_SECONDS, || {
            let cluster = netris.get(SERVER_CLUSTERS, id)?;
            Ok(match cluster["status"]["label"].as_str() {
                Some("Active") => Ok(()),
                status => Err(format!("it is {}", status.unwrap_or("not made yet"))),
            })
        })?;
        call.waiter().waited(&format!("the server cluster {} to be Active", self.name), self.timeout, outcome)?;
        let cluster = netris.get(SERVER_CLUSTERS, id)?;
        let layout = Layout {
            name: &self.name,
            cluster: Some(&cluster),
            template: Some(&template),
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
        family.converge(call, netris, &[])?;
        let outcome = call.waiter().poll(self.timeout, POLL_SECONDS, || {
            let left = family.list(netris)?.into_iter().find(|cluster| family.owns(cluster).unwrap_or_default());
            Ok(match left {
                Some(cluster) => Err(format!("it is {}", cluster["status"]["label"])),
                None => Ok(()),
            })
        })?;
        call.waiter().waited(&format!("the server cluster {} to be gone", self.name), self.timeout, outcome)?;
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

/// The server cluster of one name.
struct Named<'a> {
    name: &'a str,
    site: i64,
}

impl Named<'_> {
    fn check_template(&self, cluster: &Value, wanted: Option<i64>) -> Result<()> {
        let has = id_of(&cluster["srvClusterTemplate"]);
        if has == wanted {
            return Ok(());
        }
        let has = Value::from(has);
        let wanted = Value::from(wanted);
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
        Value::from(map! {
            "servers" => servers,
            "template" => id_of(&cluster["srvClusterTemplate"]),
            "tags" => cluster["tags"].listed(),
        })
    }

    fn owns(&self, cluster: &Value) -> Result<bool> {
        let is_named = cluster["name"].as_str() == Some(self.name);
        if is_named && id_of(&cluster["site"]).is_some_and(|site| site != self.site) {
            return Err(self.foreign(cluster, "it is on another site"));
        }
        Ok(is_named)
    }

    /// Tags and shared servers that someone has added stay.
    fn updated(&self, now: &Value, wanted: &Value) -> Value {
        let tags: IndexSet<Value> = now["tags"].listed().into_iter().chain(wanted["tags"].listed()).collect();
        let mut servers = wanted["servers"].listed();
        for shared in now["servers"].listed().iter().filter(|server| server["shared"].truthy()) {
            if servers.iter().all(|server| server["name"] != shared["name"]) {
                servers.push(map! { "id" => id_of(shared), "name" => &shared["name"], "shared" => true }.into());
            }
        }
        merge_patch(wanted, &map! { "tags" => tags.into_iter().collect::<Value>(), "servers" => servers }.into())
    }

    fn replace(&self, netris: &Netris, permit: &Permit, now: &Value, body: &Value) -> Result<()> {
        let changeable = map! { "servers" => &body["servers"], "tags" => &body["tags"] };
        Ok(netris.replace(permit, SERVER_CLUSTERS, id_of(now).unwrap_or_default(), &changeable.into())?)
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
