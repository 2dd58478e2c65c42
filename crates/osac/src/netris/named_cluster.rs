//! The server cluster of one name: its servers, and the waits for it to come and go.

use indexmap::IndexSet;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::Permit;
use rackwright_clients::netris::vnet::SERVERS;
use rackwright_clients::netris::{CLUSTER_TEMPLATES, Netris, SERVER_CLUSTERS, id_of};
use rackwright_core::value::{Value, map, merge_patch};

use super::layout::{dedicated_servers, template_among};
use super::named::Family;
use super::pending::not_yet;

const POLL_SECONDS: f64 = 5.0;

pub struct NamedCluster<'a> {
    pub name: &'a str,
    pub site: i64,
}

pub struct Content<'a> {
    pub servers: &'a [String],
    pub template_id: Option<i64>,
    pub tags: &'a [String],
    /// Without one, the cluster brings its own.
    pub vpc: Option<i64>,
}

/// What to write for a server cluster that can be made.
pub struct Draft {
    body: Value,
    pub template: Value,
}

impl NamedCluster<'_> {
    pub fn draft(&self, netris: &Netris, content: &Content<'_>) -> Result<Draft> {
        let known = netris.list(SERVERS)?;
        let templates = netris.list(CLUSTER_TEMPLATES)?;
        let template = template_among(&templates, content.template_id).map_err(|lack| not_yet(lack.message))?;
        for cluster in &self.list(netris)? {
            if self.owns(cluster)? {
                self.check_template(cluster, id_of(template))?;
            } else if let Some(taken) = dedicated_servers(cluster).find(|name| content.servers.contains(name)) {
                return Err(not_yet(format!("the server {taken} is still in the server cluster {}", cluster["name"])));
            }
        }
        let server = |name: &String| {
            let found = known.iter().find(|server| server["name"].as_str() == Some(name));
            let found = found.ok_or_else(|| not_yet(format!("Netris has no server {name}")))?;
            Ok(map! { "id" => id_of(found), "name" => name, "shared" => false })
        };
        let vpc = match content.vpc {
            Some(id) => map! { "id" => id },
            None => map! { "id" => 0, "name" => "Create New" },
        };
        let body = map! {
            "name" => self.name,
            "admin" => netris.tenant()?,
            "site" => map! { "id" => self.site },
            "vpc" => vpc,
            "srvClusterTemplate" => map! { "id" => content.template_id },
            "tags" => content.tags.to_vec(),
            "servers" => content.servers.iter().map(server).collect::<Result<Value>>()?,
        };
        Ok(Draft { body: body.into(), template: template.clone() })
    }

    /// Gives its id, once it is Active.
    pub fn make(&self, call: &ModuleCall<'_>, netris: &Netris, draft: &Draft, timeout: f64) -> Result<i64> {
        let made = self.converge(call, netris, std::slice::from_ref(&draft.body))?;
        let id = made.first().and_then(id_of).ok_or("the server cluster has disappeared")?;
        let outcome = call.waiter().poll(timeout, POLL_SECONDS, || {
            let cluster = netris.get(SERVER_CLUSTERS, id)?;
            Ok(match cluster["status"]["label"].as_str() {
                Some("Active") => Ok(()),
                status => Err(format!("it is {}", status.unwrap_or("not made yet"))),
            })
        })?;
        call.waiter().waited(&format!("the server cluster {} to be Active", self.name), timeout, outcome)?;
        Ok(id)
    }

    pub fn remove(&self, call: &ModuleCall<'_>, netris: &Netris, timeout: f64) -> Result<()> {
        self.converge(call, netris, &[])?;
        let outcome = call.waiter().poll(timeout, POLL_SECONDS, || {
            let left = self.list(netris)?.into_iter().find(|cluster| self.owns(cluster).unwrap_or_default());
            Ok(match left {
                Some(cluster) => Err(format!("it is {}", cluster["status"]["label"])),
                None => Ok(()),
            })
        })?;
        call.waiter().waited(&format!("the server cluster {} to be gone", self.name), timeout, outcome).map(drop)
    }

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

impl Family for NamedCluster<'_> {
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
