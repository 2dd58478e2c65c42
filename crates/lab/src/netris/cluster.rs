//! The simulated controller's server clusters.

use rackwright_clients::netris::id_of;
use rackwright_core::value::{Value, map};

use super::{Answer, Controller, Refusal, bad, created, name_in, reference, require, site_reference};
use crate::site::ServerCluster;

pub struct Cluster {
    pub of: ServerCluster,
    /// How many more reads show it as Provisioning, or as Deleting.
    busy_for: u32,
    is_leaving: bool,
}

impl Cluster {
    pub fn active(of: &ServerCluster) -> Self {
        Self { of: of.clone(), busy_for: 0, is_leaving: false }
    }
}

/// A template names the gateway, or an allocation of which each cluster gets the next subnet.
fn gateway_for(cluster: i64, planned: &Value) -> Option<String> {
    let Some(allocation) = planned["allocation"].as_str() else { return planned.as_str().map(str::to_owned) };
    let length = u8::try_from(planned["childSubnetPrefixLength"].as_int()?).ok()?;
    let subnet = allocation.parse::<ipnet::Ipv4Net>().ok()?.subnets(length).ok()?.nth(cluster.try_into().ok()?)?;
    let host = subnet.hosts().nth(usize::try_from(planned["hostnum"].as_int()?).ok()?.checked_sub(1)?)?;
    Some(format!("{host}/{length}"))
}

impl Controller {
    pub(super) fn template(&self, id: i64) -> Result<&Value, Refusal> {
        self.site
            .cluster_templates
            .iter()
            .find(|template| id_of(template) == Some(id))
            .ok_or_else(|| bad("Invalid template"))
    }

    pub(super) fn advance_clusters(&mut self) -> &Self {
        self.clusters.rows_mut().for_each(|cluster| cluster.busy_for = cluster.busy_for.saturating_sub(1));
        let gone: Vec<_> = self
            .clusters
            .iter()
            .filter(|(_, cluster)| cluster.is_leaving && cluster.busy_for == 0)
            .map(|(id, _)| id)
            .collect();
        for cluster in gone.into_iter().flat_map(|id| self.clusters.remove(id)).collect::<Vec<_>>() {
            if self.site.behaviour.clusters_take_their_vpc {
                self.delete_vpc(cluster.of.vpc_id).ok();
            }
        }
        self
    }

    pub(super) fn cluster_list(&self) -> Value {
        self.clusters.iter().flat_map(|(id, _)| self.cluster(id)).collect()
    }

    pub(super) fn cluster(&self, id: i64) -> Answer {
        let Cluster { of, busy_for, is_leaving } = self.clusters.get(id)?;
        let label = if *is_leaving {
            "Deleting"
        } else if *busy_for > 0 {
            "Provisioning"
        } else {
            "Active"
        };
        let planned = of
            .template_id
            .and_then(|id| self.template(id).ok())
            .map(|template| template["vnets"].listed())
            .unwrap_or_default();
        let vnets = planned.iter().map(|vnet| {
            let gateway = gateway_for(id, &vnet["ipv4Gateway"]).map(|prefix| map! { "prefix" => prefix });
            let gateways: Value = gateway.into_iter().collect();
            map! { "name" => format!("{}-{}", of.name, vnet["postfix"]), "ipv4Gateways" => gateways }
        });
        let servers: Value = self
            .servers()
            .listed()
            .into_iter()
            .filter(|server| of.servers.contains(&server["name"].to_string()))
            .collect();
        Ok(map! {
            "id" => id, "name" => &of.name, "site" => site_reference(self.site.site_id), "vpc" => self.vpc_reference(of.vpc_id), "state" => "active",
            "status" => map! { "label" => label, "value" => if label == "Active" { "success" } else { "warning" } }, "tags" => of.tags.clone(),
            "srvClusterTemplate" => map! { "id" => of.template_id }, "servers" => servers, "resources" => map! { "vnets" => vnets.collect::<Value>() },
        }
        .into())
    }

    /// The servers' names, and the tags.
    fn members_in(&self, id: Option<i64>, body: &Value) -> Result<(Vec<String>, Vec<String>), Refusal> {
        let name_of = |given: &Value| {
            let known = self
                .servers()
                .listed()
                .into_iter()
                .find(|server| id_of(server) == id_of(given))
                .ok_or_else(|| bad("Invalid server"))?;
            let name = known["name"].to_string();
            require(
                self.clusters.others(id).all(|other| !other.of.servers.contains(&name)),
                &format!("The server {name} is in another cluster"),
            )
            .map(|()| name)
        };
        Ok((
            body["servers"].listed().iter().map(name_of).collect::<Result<_, _>>()?,
            body["tags"].listed().iter().map(Value::to_string).collect(),
        ))
    }

    pub(super) fn create_cluster(&mut self, body: &Value) -> Answer {
        self.check_keys(body, "name admin site vpc srvClusterTemplate tags servers", "")?;
        self.check_tenant(body, "admin")?;
        require(reference(body, "site")? == self.site.site_id, "Invalid site")?;
        let (name, template_id) = (name_in(body)?, id_of(self.template(reference(body, "srvClusterTemplate")?)?));
        require(
            self.site.behaviour.allow_duplicate_names || self.clusters.rows().all(|other| other.of.name != name),
            "Server cluster with this name already exists",
        )?;
        let (servers, tags) = self.members_in(None, body)?;
        let vpc_id = if reference(body, "vpc")? == 0 { self.add_vpc(name.clone())? } else { self.vpc_in(body)? };
        let of = ServerCluster { name, vpc_id, template_id, servers, tags };
        created(
            self.clusters
                .store(None, Cluster { of, busy_for: self.site.behaviour.slow_cluster_reads, is_leaving: false })?,
        )
    }

    pub(super) fn update_cluster(&mut self, id: i64, body: &Value) -> Answer {
        self.check_keys(body, "servers tags", "name admin site vpc srvClusterTemplate")?;
        let (servers, tags) = self.members_in(Some(id), body)?;
        let of = ServerCluster { servers, tags, ..self.clusters.get(id)?.of.clone() };
        created(
            self.clusters
                .store(Some(id), Cluster { of, busy_for: self.site.behaviour.slow_cluster_reads, is_leaving: false })?,
        )
    }

    pub(super) fn delete_cluster(&mut self, id: i64) -> Answer {
        let of = self.clusters.get(id)?.of.clone();
        self.clusters
            .store(Some(id), Cluster { of, busy_for: self.site.behaviour.slow_cluster_reads, is_leaving: true })?;
        self.advance_clusters();
        Ok(Value::Null)
    }
}
