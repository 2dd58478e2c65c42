//! The simulated controller's allocations and subnets. Both are nodes of one tree, and of one type here.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::body::{id_of, name_in, settings_in};
use super::controller::{Controller, site_reference};
use super::refusal::{Answer, Result, bad, require, stored};
use super::rule::Rule;
use crate::json::ValueExt;
use crate::site::Subnet;

const ALLOCATION_KEYS: &str = "name prefix tenant vpc description";
const SUBNET_KEYS: &str = "name prefix tenant vpc description purpose sites defaultGateway tags globalRouting";
const PURPOSES: [&str; 6] = ["common", "loopback", "management", "load-balancer", "nat", "inactive"];

impl Controller {
    pub(super) fn vpc_of(&self, node: &Subnet) -> i64 {
        node.vpc_id.unwrap_or_else(|| self.system_vpc())
    }

    pub(super) fn subnets_in(&self, vpc: i64) -> impl Iterator<Item = (i64, &Subnet)> {
        self.subnets.iter().filter(move |(_, subnet)| self.vpc_of(subnet) == vpc)
    }

    pub(super) fn ipam_node(&self, id: i64, node: &Subnet) -> Value {
        let mut described = json!({
            "id": id,
            "name": node.name,
            "description": node.description,
            "type": "allocation",
            "prefix": node.prefix.to_string(),
            "subnet": {"prefix": node.prefix.addr().to_string(), "length": node.prefix.prefix_len()},
            "readonly": "no",
            "vpc": self.vpc_reference(self.vpc_of(node)),
            "tenant": {"id": self.site.tenant_id},
        });
        if !node.purpose.is_empty() {
            let site_ids = node.site_ids.clone().unwrap_or(vec![self.site.site_id]);
            let sites: Value = site_ids.into_iter().map(site_reference).collect();
            described = described.extended(json!({"type": "subnet", "purpose": node.purpose, "sites": sites}));
        }
        described.extended(node.settings.clone().into())
    }

    fn with_children(&self, id: i64, node: &Subnet, children: Value) -> Value {
        let mut described = self.ipam_node(id, node);
        described["children"] = children;
        described
    }

    /// Without a filter, only the Default VPC's.
    pub(super) fn allocation_tree(&self, filter: Option<i64>) -> Value {
        let vpc = filter.unwrap_or_else(|| self.default_vpc());
        let mut tree = Vec::new();
        for (id, allocation) in self.allocations.iter().filter(|(_, allocation)| self.vpc_of(allocation) == vpc) {
            let subnets = self.subnet_tree(filter, |prefix| allocation.prefix.contains(prefix));
            tree.push(self.with_children(id, allocation, subnets));
        }
        tree.into()
    }

    /// Without a filter, only the Default VPC's.
    pub(super) fn subnet_tree(&self, filter: Option<i64>, is_wanted: impl Fn(&IpNet) -> bool) -> Value {
        let vpc = filter.unwrap_or_else(|| self.default_vpc());
        let subnets: Vec<_> = self.subnets_in(vpc).filter(|(_, subnet)| is_wanted(&subnet.prefix)).collect();
        let is_parent = |outer: &Subnet, inner: &Subnet| {
            self.site.behaviour.nest_subnets && outer.prefix != inner.prefix && outer.prefix.contains(&inner.prefix)
        };
        let mut tree = Vec::new();
        for (id, subnet) in &subnets {
            if subnets.iter().any(|(_, outer)| is_parent(outer, subnet)) {
                continue;
            }
            let children = subnets.iter().filter(|(_, inner)| is_parent(subnet, inner));
            let children = children.map(|(id, inner)| self.ipam_node(*id, inner)).collect();
            tree.push(self.with_children(*id, subnet, children));
        }
        tree.into()
    }

    pub(super) fn hosts(&self, subnet_id: i64) -> Answer {
        let subnet = self.subnets.get(subnet_id)?;
        let mut addresses: BTreeSet<IpAddr> = subnet.hosts.iter().copied().collect();
        if !self.site.behaviour.rules_make_no_hosts {
            let of_rules = self.rules.rows().filter_map(Rule::public).map(|public| public.addr());
            addresses.extend(of_rules.filter(|address| subnet.prefix.contains(address)));
        }
        let mut hosts = Vec::new();
        for (id, address) in (1_i64..).zip(addresses) {
            hosts.push(json!({"id": id, "address": address.to_string(), "subnetID": subnet_id, "type": "host"}));
        }
        for lease in self.leases_in(subnet) {
            hosts.push(json!({
                "id": hosts.len() + 1,
                "address": lease.address.to_string(),
                "name": lease.server,
                "subnetID": subnet_id,
                "type": "host",
                "mac": [{"address": lease.mac}],
            }));
        }
        Ok(hosts.into())
    }

    /// An update may leave out the VPC, which cannot change.
    fn node_in(&self, body: &Value, old: Option<&Subnet>) -> Result<Subnet> {
        self.check_tenant(body, "tenant")?;
        let prefix = match body["prefix"].text().parse::<IpNet>() {
            Ok(prefix) if prefix == prefix.trunc() => prefix,
            _ => return Err(bad("Invalid prefix")),
        };
        let name = name_in(body)?;
        let vpc_id = match old {
            Some(old) => self.vpc_of(old),
            None => self.vpc_in(body)?,
        };
        Ok(Subnet {
            name,
            prefix,
            purpose: body["purpose"].as_str().unwrap_or_default().to_owned(),
            description: body["description"].as_str().unwrap_or_default().to_owned(),
            vpc_id: Some(vpc_id),
            site_ids: Some(body["sites"].items().iter().filter_map(id_of).collect()),
            hosts: Vec::new(),
            settings: settings_in(body, &["defaultGateway", "tags", "globalRouting"]),
        })
    }

    pub(super) fn store_allocation(&mut self, id: Option<i64>, body: &Value) -> Answer {
        self.check_keys(body, ALLOCATION_KEYS, "")?;
        let old = id.map(|id| self.allocations.get(id)).transpose()?;
        let new = self.node_in(body, old)?;
        for other in self.allocations.others(id).filter(|other| self.vpc_of(other) == self.vpc_of(&new)) {
            require(other.name != new.name, "Allocation with this name already exists")?;
            let overlaps = other.prefix.contains(&new.prefix) || new.prefix.contains(&other.prefix);
            require(!overlaps, "The allocation overlaps another")?;
        }
        stored(self.allocations.store(id, new)?)
    }

    pub(super) fn delete_allocation(&mut self, id: i64) -> Answer {
        let allocation = self.allocations.get(id)?;
        let has_subnets =
            self.subnets_in(self.vpc_of(allocation)).any(|(_, subnet)| allocation.prefix.contains(&subnet.prefix));
        require(!has_subnets, "The allocation has subnets")?;
        self.allocations.remove(id)?;
        Ok(Value::Null)
    }

    pub(super) fn store_subnet(&mut self, id: Option<i64>, body: &Value) -> Answer {
        self.check_keys(body, SUBNET_KEYS, "")?;
        let old = id.map(|id| self.subnets.get(id)).transpose()?;
        let new = self.node_in(body, old)?;
        let vpc = self.vpc_of(&new);
        require(PURPOSES.contains(&new.purpose.as_str()), "Invalid purpose")?;
        let is_allocated =
            self.allocations.rows().any(|outer| self.vpc_of(outer) == vpc && outer.prefix.contains(&new.prefix));
        require(is_allocated, "The subnet is in no allocation")?;
        require(old.is_none_or(|old| old.prefix == new.prefix), "A subnet's prefix cannot change")?;
        for other in self.subnets.others(id).filter(|other| self.vpc_of(other) == vpc) {
            let is_distinct = other.name != new.name && other.prefix != new.prefix;
            require(is_distinct, "Subnet with this name or prefix already exists")?;
        }
        stored(self.subnets.store(id, new)?)
    }

    pub(super) fn delete_subnet(&mut self, id: i64) -> Answer {
        let subnet = self.subnets.get(id)?;
        let has_rule = self.rules.rows().filter_map(Rule::public).any(|public| subnet.prefix.contains(&public));
        let vnets = self.vnets.rows().filter(|vnet| vnet.vpc_id == subnet.vpc_id);
        let has_gateway = vnets.flat_map(|vnet| &vnet.gateways).any(|gateway| subnet.prefix.contains(gateway));
        require(!has_rule && !has_gateway, "The subnet is in use")?;
        self.subnets.remove(id)?;
        Ok(Value::Null)
    }
}
