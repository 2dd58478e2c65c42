//! The simulated controller's ACLs, which only the first version of the API has.

use ipnet::IpNet;
use rackwright_clients::netris::id_of;
use rackwright_core::value::{MapExt, Value, map, merge_patch};

use super::{Answer, Controller, bad, created, name_in, require};

const KEYS: &str = "id name action comment reverse established proto src_prefix dst_prefix icmp_type valid_until vpc \
                    src_port_from src_port_to src_port_group dst_port_from dst_port_to dst_port_group";

impl Controller {
    /// Without a filter, only the Default VPC's: the harder of the two things that a real one might do.
    pub(super) fn acl_list(&self, filter: Option<i64>) -> Value {
        let vpc = filter.unwrap_or_else(|| self.vpc_where(|vpc| vpc.default));
        self.acls.listed().listed().into_iter().filter(|acl| id_of(&acl["vpc"]).is_none_or(|own| own == vpc)).collect()
    }

    pub(super) fn store_acl(&mut self, id: Option<i64>, body: &Value) -> Answer {
        self.check_keys(body, KEYS, "")?;
        let (name, vpc) = (name_in(body)?, self.vpc_in(body)?);
        require(["permit", "deny"].contains(&&*body["action"].to_string()), "Invalid action")?;
        require(
            ["all", "ip", "tcp", "udp", "icmp", "icmpv6"].contains(&&*body["proto"].to_string()),
            "Invalid protocol",
        )?;
        let mut read = map! { "id" => Value::Null, "proto" => Value::Null, "protocol" => &body["proto"], "vpc" => self.vpc_reference(vpc) };
        let mut sides = Vec::new();
        for side in ["src", "dst"] {
            let field = |key: &str| &body[&format!("{side}_{key}")];
            let prefix: IpNet = field("prefix").to_string().parse().map_err(|_| bad("Invalid prefix"))?;
            let has_ports = [field("port_from"), field("port_to")]
                .iter()
                .all(|port| port.as_int().is_some_and(|port| (1..=65535).contains(&port)));
            require(
                has_ports == field("port_group").is_null() || self.site.behaviour.tolerate_osac_bodies,
                "Give ports as integers, or a port group",
            )?;
            read.set(&format!("{side}_prefix"), prefix.addr().to_string());
            read.set(&format!("{side}_length"), u32::from(prefix.prefix_len()));
            sides.push(prefix);
        }
        require(
            sides.iter().all(|side| side.addr().is_ipv4()) || sides.iter().all(|side| side.addr().is_ipv6()),
            "The address families differ",
        )?;
        require(
            self.subnets_in(vpc).any(|(_, subnet)| sides.iter().any(|side| subnet.prefix.contains(side))),
            "One side must be in a subnet",
        )?;
        let read = merge_patch(body, &read.into());
        let content = |acl: &Value| merge_patch(acl, &map! { "name" => Value::Null, "comment" => Value::Null }.into());
        for other in self.acls.others(id) {
            require(other["name"].as_str() != Some(&name), "ACL with this name already exists")?;
            require(content(other) != content(&read), "This kind of acl already exists")?;
        }
        created(self.acls.store(id, read)?)
    }

    pub(super) fn delete_acls(&mut self, body: &Value) -> Answer {
        let ids = body["id"].as_list().ok_or_else(|| bad("id must be a list"))?;
        ids.iter().filter_map(id_of).try_for_each(|id| self.acls.remove(id).map(drop)).map(|()| Value::Null)
    }
}
