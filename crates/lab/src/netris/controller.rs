//! What the controller holds. Each kind of object adds its own methods, in its own file.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::body::reference_in;
use super::refusal::{Answer, Result, bad, require};
use super::rule::Rule;
use super::table::Table;
use crate::json::{ValueExt, stray_key};
use crate::site;

pub struct Controller {
    /// The settings, servers and templates. What can change is in the tables.
    pub(super) site: site::Netris,
    /// Each session, with the number of requests that it has made.
    pub(super) sessions: HashMap<String, u32>,
    pub(super) vpcs: Table<site::Vpc>,
    pub(super) allocations: Table<site::Subnet>,
    pub(super) subnets: Table<site::Subnet>,
    pub(super) rules: Table<Rule>,
    pub(super) vnets: Table<site::Vnet>,
    pub(super) vnet_histories: HashMap<i64, VnetHistory>,
    pub(super) clusters: Table<Cluster>,
    pub(super) acls: Table<Value>,
    load_balancers: Table<Value>,
}

#[derive(Default)]
pub struct VnetHistory {
    /// Stands in for the date of the last write, which the list shows.
    pub writes: i64,
    /// How many more reads show it as Provisioning.
    pub busy_for: u32,
}

pub struct Cluster {
    pub spec: site::ServerCluster,
    /// How many more reads show it as Provisioning, or as Deleting.
    pub busy_for: u32,
    pub is_leaving: bool,
}

pub fn site_reference(id: i64) -> Value {
    json!({"id": id, "name": format!("site-{id}")})
}

impl Controller {
    pub(super) fn new(site: &site::Netris) -> Self {
        let active = |spec: &site::ServerCluster| Cluster { spec: spec.clone(), busy_for: 0, is_leaving: false };
        Self {
            site: site.clone(),
            sessions: HashMap::new(),
            vpcs: Table::by_id(site.vpcs.iter().map(|vpc| (vpc.id, vpc.clone()))),
            allocations: Table::numbered(site.allocations.clone()),
            subnets: Table::numbered(site.subnets.clone()),
            rules: Table::numbered(site.nat_rules.iter().map(Rule::read)),
            vnets: Table::numbered(site.vnets.clone()),
            vnet_histories: HashMap::new(),
            clusters: Table::numbered(site.server_clusters.iter().map(active)),
            acls: Table::numbered(site.acls.clone()),
            load_balancers: Table::numbered(site.load_balancers.clone()),
        }
    }

    /// Both lists are of words. `tolerated` is what only OSAC's own roles send.
    pub(super) fn check_keys(&self, body: &Value, known: &str, tolerated: &str) -> Result<()> {
        require(body.is_object(), "The body must be a JSON object")?;
        let tolerated = if self.site.behaviour.tolerate_osac_bodies { tolerated } else { "" };
        match stray_key(body, &format!("{known} {tolerated}")) {
            Some(key) => Err(bad(format!("{key} is not allowed"))),
            None => Ok(()),
        }
    }

    pub(super) fn check_tenant(&self, body: &Value, key: &str) -> Result<()> {
        require(reference_in(body, key)? == self.site.tenant_id, "Invalid tenant")
    }

    pub(super) fn check_site(&self, body: &Value) -> Result<()> {
        require(reference_in(body, "site")? == self.site.site_id, "Invalid site")
    }

    pub(super) fn site_list(&self) -> Value {
        let policy = self.site.acl_policy.as_deref().unwrap_or("permit");
        json!([site_reference(self.site.site_id).extended(json!({"aclPolicy": policy}))])
    }

    pub(super) fn load_balancer_list(&self) -> Value {
        self.load_balancers.with_ids().collect()
    }

    pub(super) fn delete_load_balancer(&mut self, id: i64) -> Answer {
        self.load_balancers.remove(id).map_err(|_| bad("Invalid load balancer"))?;
        Ok(Value::Null)
    }
}
