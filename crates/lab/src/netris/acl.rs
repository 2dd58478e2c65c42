//! The simulated controller's ACLs, which only the first version of the API has.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::body::{id_of, name_in};
use super::controller::Controller;
use super::refusal::{Answer, Result, bad, require, stored};
use crate::json::ValueExt;

const KEYS: &str = "id name action comment reverse established proto src_prefix dst_prefix icmp_type valid_until vpc \
                    src_port_from src_port_to src_port_group dst_port_from dst_port_to dst_port_group";
const ACTIONS: [&str; 2] = ["permit", "deny"];
const PROTOCOLS: [&str; 6] = ["all", "ip", "tcp", "udp", "icmp", "icmpv6"];

/// What no two ACLs may have in common.
fn effect_of(acl: &Value) -> Value {
    acl.clone().merged(&json!({"name": null, "comment": null}))
}

impl Controller {
    /// Without a filter, only the Default VPC's: the harder of the two things that a real one might do.
    pub(super) fn acl_list(&self, filter: Option<i64>) -> Value {
        let vpc = filter.unwrap_or_else(|| self.default_vpc());
        self.acls.with_ids().filter(|acl| id_of(&acl["vpc"]).is_none_or(|own| own == vpc)).collect()
    }

    pub(super) fn update_acl(&mut self, body: &Value) -> Answer {
        let id = id_of(body).ok_or_else(|| bad("id is required"))?;
        self.store_acl(Some(id), body)
    }

    pub(super) fn store_acl(&mut self, id: Option<i64>, body: &Value) -> Answer {
        self.check_keys(body, KEYS, "")?;
        let name = name_in(body)?;
        let vpc = self.vpc_in(body)?;
        require(ACTIONS.iter().any(|action| body["action"] == *action), "Invalid action")?;
        require(PROTOCOLS.iter().any(|protocol| body["proto"] == *protocol), "Invalid protocol")?;
        let source = self.side_in(body, "src")?;
        let destination = self.side_in(body, "dst")?;
        require(source.addr().is_ipv4() == destination.addr().is_ipv4(), "The address families differ")?;
        let is_in_subnet = |side: IpNet| self.subnets_in(vpc).any(|(_, subnet)| subnet.prefix.contains(&side));
        require(is_in_subnet(source) || is_in_subnet(destination), "One side must be in a subnet")?;
        let as_read = body.clone().merged(&json!({
            "id": null,
            "proto": null,
            "protocol": body["proto"],
            "vpc": self.vpc_reference(vpc),
            "src_prefix": source.addr().to_string(),
            "src_length": source.prefix_len(),
            "dst_prefix": destination.addr().to_string(),
            "dst_length": destination.prefix_len(),
        }));
        let effect = effect_of(&as_read);
        for other in self.acls.others(id) {
            require(other["name"] != name, "ACL with this name already exists")?;
            require(effect_of(other) != effect, "This kind of acl already exists")?;
        }
        stored(self.acls.store(id, as_read)?)
    }

    /// Checks the side `src` or `dst`, and gives its prefix.
    fn side_in(&self, body: &Value, side: &str) -> Result<IpNet> {
        let field = |key: &str| &body[format!("{side}_{key}")];
        let prefix = field("prefix").text().parse().map_err(|_| bad("Invalid prefix"))?;
        let is_port = |key: &str| field(key).as_i64().is_some_and(|port| (1..=65535).contains(&port));
        let has_ports = is_port("port_from") && is_port("port_to");
        let has_group = !field("port_group").is_null();
        if !self.site.behaviour.tolerate_osac_bodies {
            require(has_ports != has_group, "Give ports as integers, or a port group")?;
        }
        Ok(prefix)
    }

    pub(super) fn delete_acls(&mut self, body: &Value) -> Answer {
        let ids = body["id"].as_array().ok_or_else(|| bad("id must be a list"))?;
        for id in ids.iter().filter_map(id_of) {
            self.acls.remove(id)?;
        }
        Ok(Value::Null)
    }
}
