//! The simulated controller's server clusters.

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::body::{id_of, name_in, reference_in};
use super::controller::{Cluster, Controller, site_reference};
use super::refusal::{Answer, Result, bad, require, stored};
use crate::json::ValueExt;
use crate::site::ServerCluster;

/// As a cluster's VPC, it asks for a new one.
const NEW_VPC: i64 = 0;

/// A template names the gateway, or an allocation of which each cluster gets the next subnet.
fn gateway_for(cluster_id: i64, planned: &Value) -> Option<String> {
    let Some(allocation) = planned["allocation"].as_str() else { return planned.as_str().map(str::to_owned) };
    let allocation: Ipv4Net = allocation.parse().ok()?;
    let length = u8::try_from(planned["childSubnetPrefixLength"].as_i64()?).ok()?;
    let host_number = usize::try_from(planned["hostnum"].as_i64()?).ok()?;
    let subnet = allocation.subnets(length).ok()?.nth(cluster_id.try_into().ok()?)?;
    let host = subnet.hosts().nth(host_number.checked_sub(1)?)?;
    Some(format!("{host}/{length}"))
}

fn tags_in(body: &Value) -> Vec<String> {
    body["tags"].items().iter().map(Value::text).collect()
}

impl Cluster {
    fn status(&self) -> Value {
        if self.is_leaving {
            json!({"label": "Deleting", "value": "warning"})
        } else if self.busy_for > 0 {
            json!({"label": "Provisioning", "value": "warning"})
        } else {
            json!({"label": "Active", "value": "success"})
        }
    }
}

impl Controller {
    pub(super) fn template(&self, id: i64) -> Result<&Value> {
        let templates = &self.site.cluster_templates;
        templates.iter().find(|template| id_of(template) == Some(id)).ok_or_else(|| bad("Invalid template"))
    }

    /// A cluster's work goes on by one step with each read.
    pub(super) fn advance_clusters(&mut self) -> &Self {
        for cluster in self.clusters.rows_mut() {
            cluster.busy_for = cluster.busy_for.saturating_sub(1);
        }
        let gone = self.clusters.iter().filter(|(_, cluster)| cluster.is_leaving && cluster.busy_for == 0);
        let gone: Vec<(i64, i64)> = gone.map(|(id, cluster)| (id, cluster.spec.vpc_id)).collect();
        for (id, vpc_id) in gone {
            self.clusters.remove(id).ok();
            if self.site.behaviour.clusters_take_their_vpc {
                // One that is in use stays.
                self.delete_vpc(vpc_id).ok();
            }
        }
        self
    }

    pub(super) fn cluster_list(&self) -> Value {
        self.clusters.iter().map(|(id, cluster)| self.cluster_as_read(id, cluster)).collect()
    }

    pub(super) fn read_cluster(&self, id: i64) -> Answer {
        Ok(self.cluster_as_read(id, self.clusters.get(id)?))
    }

    fn cluster_as_read(&self, id: i64, cluster: &Cluster) -> Value {
        let spec = &cluster.spec;
        let template = spec.template_id.and_then(|id| self.template(id).ok());
        let planned_vnets = template.map(|template| template["vnets"].items()).unwrap_or_default();
        let vnet_as_read = |planned: &Value| {
            let gateway = gateway_for(id, &planned["ipv4Gateway"]).map(|prefix| json!({"prefix": prefix}));
            json!({"name": format!("{}-{}", spec.name, planned["postfix"].text()), "ipv4Gateways": gateway.as_slice()})
        };
        let servers: Value = self.servers().filter(|server| spec.servers.contains(&server["name"].text())).collect();
        json!({
            "id": id,
            "name": spec.name,
            "site": site_reference(self.site.site_id),
            "vpc": self.vpc_reference(spec.vpc_id),
            "state": "active",
            "status": cluster.status(),
            "tags": spec.tags,
            "srvClusterTemplate": {"id": spec.template_id},
            "servers": servers,
            "resources": {"vnets": planned_vnets.iter().map(vnet_as_read).collect::<Value>()},
        })
    }

    /// Their names.
    fn servers_in(&self, body: &Value, cluster_id: Option<i64>) -> Result<Vec<String>> {
        let known: Vec<Value> = self.servers().collect();
        let mut names = Vec::new();
        for given in body["servers"].items() {
            let server = known.iter().find(|server| id_of(server) == id_of(given));
            let name = server.ok_or_else(|| bad("Invalid server"))?["name"].text();
            let is_free = self.clusters.others(cluster_id).all(|other| !other.spec.servers.contains(&name));
            require(is_free, &format!("The server {name} is in another cluster"))?;
            names.push(name);
        }
        Ok(names)
    }

    /// A cluster that has just been written.
    fn busy(&self, spec: ServerCluster) -> Cluster {
        Cluster { spec, busy_for: self.site.behaviour.slow_cluster_reads, is_leaving: false }
    }

    pub(super) fn create_cluster(&mut self, body: &Value) -> Answer {
        self.check_keys(body, "name admin site vpc srvClusterTemplate tags servers", "")?;
        self.check_tenant(body, "admin")?;
        self.check_site(body)?;
        let name = name_in(body)?;
        let template_id = id_of(self.template(reference_in(body, "srvClusterTemplate")?)?);
        let is_new = self.clusters.rows().all(|other| other.spec.name != name);
        require(is_new || self.site.behaviour.allow_duplicate_names, "Server cluster with this name already exists")?;
        let servers = self.servers_in(body, None)?;
        let vpc_id = match reference_in(body, "vpc")? {
            NEW_VPC => self.add_vpc(name.clone())?,
            _ => self.vpc_in(body)?,
        };
        let cluster = self.busy(ServerCluster { name, vpc_id, template_id, servers, tags: tags_in(body) });
        stored(self.clusters.store(None, cluster)?)
    }

    pub(super) fn update_cluster(&mut self, id: i64, body: &Value) -> Answer {
        self.check_keys(body, "servers tags", "name admin site vpc srvClusterTemplate")?;
        let servers = self.servers_in(body, Some(id))?;
        let old = self.clusters.get(id)?.spec.clone();
        let cluster = self.busy(ServerCluster { servers, tags: tags_in(body), ..old });
        stored(self.clusters.store(Some(id), cluster)?)
    }

    pub(super) fn delete_cluster(&mut self, id: i64) -> Answer {
        let spec = self.clusters.get(id)?.spec.clone();
        let leaving = Cluster { is_leaving: true, ..self.busy(spec) };
        self.clusters.store(Some(id), leaving)?;
        self.advance_clusters();
        Ok(Value::Null)
    }
}
