//! The simulated controller's VPCs.

use serde_json::{Value, json};

use super::body::{name_in, reference_in};
use super::controller::Controller;
use super::refusal::{Answer, Result, bad, require, stored};
use crate::site::Vpc;

/// Every controller starts with this one. It cannot be deleted.
const FIRST_VPC: i64 = 1;
const FIRST_VNI: i64 = 10_000;

impl Controller {
    pub(super) fn vpc_reference(&self, id: i64) -> Value {
        json!({"id": id, "name": self.vpcs.get(id).ok().map(|vpc| &vpc.name)})
    }

    pub(super) fn default_vpc(&self) -> i64 {
        self.vpcs.iter().find(|(_, vpc)| vpc.default).map_or(FIRST_VPC, |(id, _)| id)
    }

    pub(super) fn system_vpc(&self) -> i64 {
        self.vpcs.iter().find(|(_, vpc)| vpc.system).map_or(FIRST_VPC, |(id, _)| id)
    }

    /// A body without one goes to the Default VPC.
    pub(super) fn vpc_in(&self, body: &Value) -> Result<i64> {
        let id = if body["vpc"].is_null() { self.default_vpc() } else { reference_in(body, "vpc")? };
        self.vpcs.get(id).map_err(|_| bad("Invalid VPC"))?;
        Ok(id)
    }

    pub(super) fn vpc_list(&self) -> Value {
        let describe = |(id, vpc): (i64, &Vpc)| {
            json!({
                "id": id,
                "name": vpc.name,
                "vni": vpc.vni.unwrap_or(FIRST_VNI + id),
                "isSystem": vpc.system,
                "isDefault": vpc.default,
                "adminTenant": {"id": vpc.tenant_id.unwrap_or(self.site.tenant_id)},
            })
        };
        self.vpcs.iter().map(describe).collect()
    }

    pub(super) fn create_vpc(&mut self, body: &Value) -> Answer {
        self.check_keys(body, "name adminTenant guestTenant tags", "")?;
        self.check_tenant(body, "adminTenant")?;
        stored(self.add_vpc(name_in(body)?)?)
    }

    pub(super) fn add_vpc(&mut self, name: String) -> Result<i64> {
        let is_new = self.vpcs.rows().all(|vpc| vpc.name != name);
        require(is_new || self.site.behaviour.allow_duplicate_names, "VPC with this name already exists")?;
        // The id that counts is the table's.
        self.vpcs.store(None, Vpc { id: 0, name, system: false, default: false, tenant_id: None, vni: None })
    }

    pub(super) fn delete_vpc(&mut self, id: i64) -> Answer {
        let is_used = self.allocations.rows().chain(self.subnets.rows()).any(|node| self.vpc_of(node) == id)
            || self.rules.rows().any(|rule| rule.vpc == id)
            || self.vnets.rows().any(|vnet| vnet.vpc_id == Some(id))
            || self.clusters.rows().any(|cluster| cluster.spec.vpc_id == id);
        require(id != FIRST_VPC && !is_used, "The VPC is in use")?;
        self.vpcs.remove(id)?;
        Ok(Value::Null)
    }
}
