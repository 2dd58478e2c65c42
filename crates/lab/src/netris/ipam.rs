//! The simulated controller's VPCs, allocations and subnets.

use ipnet::IpNet;
use rackwright_clients::netris::id_of;
use rackwright_clients::netris::nat::Rule;
use rackwright_core::value::{Map, MapExt, Value, map};

use super::{Answer, Controller, Refusal, bad, created, name_in, reference, require, site_reference};
use crate::site::{Subnet, Vpc};

const PURPOSES: [&str; 6] = ["common", "loopback", "management", "load-balancer", "nat", "inactive"];

impl Controller {
    pub(super) fn vpc_reference(&self, id: i64) -> Map {
        map! { "id" => id, "name" => self.vpcs.get(id).ok().map(|vpc| &vpc.name) }
    }

    pub(super) fn vpc_where(&self, flag: fn(&Vpc) -> bool) -> i64 {
        self.vpcs.iter().find(|(_, vpc)| flag(vpc)).map_or(1, |(id, _)| id)
    }

    /// A body without one goes to the Default VPC.
    pub(super) fn vpc_in(&self, body: &Value) -> Result<i64, Refusal> {
        let id = if body["vpc"].is_null() { self.vpc_where(|vpc| vpc.default) } else { reference(body, "vpc")? };
        self.vpcs.get(id).map(|_| id).map_err(|_| bad("Invalid VPC"))
    }

    pub(super) fn vpc_list(&self) -> Value {
        let describe = |(id, vpc): (i64, &Vpc)| {
            let tenant = map! { "id" => vpc.tenant_id.unwrap_or(self.site.tenant_id) };
            map! { "id" => id, "name" => &vpc.name, "isSystem" => vpc.system, "isDefault" => vpc.default, "adminTenant" => tenant }
        };
        self.vpcs.iter().map(describe).collect()
    }

    pub(super) fn create_vpc(&mut self, body: &Value) -> Answer {
        self.check_keys(body, "name adminTenant guestTenant tags", "")?;
        self.check_tenant(body, "adminTenant")?;
        created(self.add_vpc(name_in(body)?)?)
    }

    pub(super) fn add_vpc(&mut self, name: String) -> Result<i64, Refusal> {
        require(
            self.site.behaviour.allow_duplicate_names || self.vpcs.rows().all(|vpc| vpc.name != name),
            "VPC with this name already exists",
        )?;
        self.vpcs.store(None, Vpc { id: 0, name, system: false, default: false, tenant_id: None })
    }

    pub(super) fn delete_vpc(&mut self, id: i64) -> Answer {
        let nodes = self.allocations.rows().chain(self.subnets.rows()).map(|node| self.vpc_of(node));
        let mut users = nodes
            .chain(self.rules.rows().map(|rule| rule.vpc))
            .chain(self.vnets.rows().filter_map(|vnet| vnet.vpc_id))
            .chain(self.clusters.rows().map(|cluster| cluster.of.vpc_id));
        require(id != 1 && !users.any(|own| own == id), "The VPC is in use")?;
        drop(users);
        self.vpcs.remove(id).map(|_| Value::Null)
    }

    fn vpc_of(&self, node: &Subnet) -> i64 {
        node.vpc_id.unwrap_or_else(|| self.vpc_where(|vpc| vpc.system))
    }

    pub(super) fn subnets_in(&self, vpc: i64) -> impl Iterator<Item = (i64, &Subnet)> {
        self.subnets.iter().filter(move |(_, subnet)| self.vpc_of(subnet) == vpc)
    }

    pub(super) fn ipam_node(&self, id: i64, node: &Subnet) -> Map {
        let mut described = map! {
            "id" => id, "name" => &node.name, "description" => &node.description, "type" => "allocation", "prefix" => node.prefix.to_string(),
            "subnet" => map! { "prefix" => node.prefix.addr().to_string(), "length" => u32::from(node.prefix.prefix_len()) },
            "readonly" => "no", "vpc" => self.vpc_reference(self.vpc_of(node)), "tenant" => map! { "id" => self.site.tenant_id },
        };
        if !node.purpose.is_empty() {
            let sites: Value =
                node.site_ids.clone().unwrap_or(vec![self.site.site_id]).into_iter().map(site_reference).collect();
            described.extend(map! { "type" => "subnet", "purpose" => &node.purpose, "sites" => sites });
        }
        described.extend(node.settings.clone());
        described
    }

    /// Without a filter, only the Default VPC's.
    pub(super) fn ipam_tree(&self, filter: Option<i64>) -> Value {
        let vpc = filter.unwrap_or_else(|| self.vpc_where(|vpc| vpc.default));
        let with_children = |(id, allocation): (i64, &Subnet)| {
            let mut node = self.ipam_node(id, allocation);
            node.set("children", self.subnet_tree(filter, |prefix| allocation.prefix.contains(prefix)));
            node
        };
        self.allocations.iter().filter(|(_, allocation)| self.vpc_of(allocation) == vpc).map(with_children).collect()
    }

    pub(super) fn subnet_tree(&self, filter: Option<i64>, is_wanted: impl Fn(&IpNet) -> bool) -> Value {
        let vpc = filter.unwrap_or_else(|| self.vpc_where(|vpc| vpc.default));
        let all: Vec<_> = self.subnets_in(vpc).filter(|(_, subnet)| is_wanted(&subnet.prefix)).collect();
        let holds = |outer: &Subnet, inner: &Subnet| {
            self.site.behaviour.nest_subnets && outer.prefix != inner.prefix && outer.prefix.contains(&inner.prefix)
        };
        let nodes =
            all.iter().filter(|(_, inner)| !all.iter().any(|(_, outer)| holds(outer, inner))).map(|(id, outer)| {
                let mut node = self.ipam_node(*id, outer);
                node.set(
                    "children",
                    all.iter()
                        .filter(|(_, inner)| holds(outer, inner))
                        .map(|(id, inner)| self.ipam_node(*id, inner))
                        .collect::<Value>(),
                );
                node
            });
        nodes.collect()
    }

    pub(super) fn hosts(&self, id: i64) -> Answer {
        let subnet = self.subnets.get(id)?;
        let of_rules = self
            .rules
            .rows()
            .filter(|_| !self.site.behaviour.rules_make_no_hosts)
            .filter_map(Rule::public)
            .map(|public| public.addr());
        let addresses: std::collections::BTreeSet<_> =
            of_rules.filter(|address| subnet.prefix.contains(address)).chain(subnet.hosts.clone()).collect();
        Ok(addresses.iter().zip(1_i64..).map(|(address, host)| map! { "id" => host, "address" => address.to_string(), "subnetID" => id, "type" => "host" }).collect())
    }

    /// An update may leave out the VPC, which cannot change.
    fn node_in(&self, body: &Value, old: Option<&Subnet>) -> Result<Subnet, Refusal> {
        self.check_tenant(body, "tenant")?;
        let prefix = body["prefix"]
            .to_string()
            .parse::<IpNet>()
            .ok()
            .filter(|prefix| *prefix == prefix.trunc())
            .ok_or_else(|| bad("Invalid prefix"))?;
        let [purpose, description] =
            ["purpose", "description"].map(|key| body[key].as_str().unwrap_or_default().to_owned());
        let site_ids = Some(body["sites"].listed().iter().filter_map(id_of).collect());
        Ok(Subnet {
            name: name_in(body)?,
            prefix,
            purpose,
            description,
            vpc_id: Some(old.map_or_else(|| self.vpc_in(body), |old| Ok(self.vpc_of(old)))?),
            site_ids,
            hosts: Vec::new(),
            settings: super::settings_in(body, &["defaultGateway", "tags", "globalRouting"]),
        })
    }

    pub(super) fn store_allocation(&mut self, id: Option<i64>, body: &Value) -> Answer {
        self.check_keys(body, "name prefix tenant vpc description", "")?;
        let new = self.node_in(body, id.map(|id| self.allocations.get(id)).transpose()?)?;
        for other in self.allocations.others(id).filter(|other| self.vpc_of(other) == self.vpc_of(&new)) {
            require(other.name != new.name, "Allocation with this name already exists")?;
            require(
                !other.prefix.contains(&new.prefix) && !new.prefix.contains(&other.prefix),
                "The allocation overlaps another",
            )?;
        }
        created(self.allocations.store(id, new)?)
    }

    pub(super) fn delete_allocation(&mut self, id: i64) -> Answer {
        let allocation = self.allocations.get(id)?;
        require(
            !self.subnets_in(self.vpc_of(allocation)).any(|(_, subnet)| allocation.prefix.contains(&subnet.prefix)),
            "The allocation has subnets",
        )?;
        self.allocations.remove(id).map(|_| Value::Null)
    }

    pub(super) fn store_subnet(&mut self, id: Option<i64>, body: &Value) -> Answer {
        self.check_keys(
            body,
            "name prefix tenant vpc description purpose sites defaultGateway tags globalRouting",
            "",
        )?;
        let new = self.node_in(body, id.map(|id| self.subnets.get(id)).transpose()?)?;
        let vpc = self.vpc_of(&new);
        require(PURPOSES.contains(&&*new.purpose), "Invalid purpose")?;
        require(
            self.allocations.rows().any(|outer| self.vpc_of(outer) == vpc && outer.prefix.contains(&new.prefix)),
            "The subnet is in no allocation",
        )?;
        require(
            id.map(|id| self.subnets.get(id)).transpose()?.is_none_or(|old| old.prefix == new.prefix),
            "A subnet's prefix cannot change",
        )?;
        for other in self.subnets.others(id).filter(|other| self.vpc_of(other) == vpc) {
            require(
                other.name != new.name && other.prefix != new.prefix,
                "Subnet with this name or prefix already exists",
            )?;
        }
        created(self.subnets.store(id, new)?)
    }

    pub(super) fn delete_subnet(&mut self, id: i64) -> Answer {
        let subnet = self.subnets.get(id)?;
        let gateways = self
            .vnets
            .rows()
            .filter(|vnet| vnet.vpc_id == subnet.vpc_id)
            .flat_map(|vnet| vnet.gateways.iter().copied());
        let is_used =
            self.rules.rows().filter_map(Rule::public).chain(gateways).any(|used| subnet.prefix.contains(&used));
        require(!is_used, "The subnet is in use")?;
        self.subnets.remove(id).map(|_| Value::Null)
    }
}
