//! The simulated controller's NAT rules.

use rackwright_clients::netris::nat::{ANY_PORT, Rule};
use rackwright_core::value::{MapExt, Value, map};

use super::{Answer, Controller, Refusal, bad, created, name_in, reference, require, site_reference};

const KEYS: &str = "name action state protocol site vpc sourceAddress sourcePort destinationAddress destinationPort \
                    dnatToIP dnatToPort snatToIP snatToPool portGroup comment";

impl Controller {
    pub(super) fn rule_list(&self) -> Value {
        self.rules.iter().map(|(id, rule)| self.read_shape(id, rule)).collect()
    }

    pub(super) fn store_rule(&mut self, id: Option<i64>, body: &Value) -> Answer {
        let (rule, behaviour) = (Rule { vpc: self.vpc_in(body)?, ..self.checked(body)? }, &self.site.behaviour);
        for other in self.rules.others(id) {
            if other.name == rule.name && !behaviour.allow_duplicate_names {
                return Err(bad("NAT rule with this name already exists"));
            }
            if other.competes_with(&rule) && behaviour.refuse_competing_rules {
                return Err(bad(format!("The address and port are used by {}", other.name)));
            }
        }
        created(self.rules.store(id, rule)?)
    }

    pub(super) fn delete_rule(&mut self, id: i64) -> Answer {
        let address = self
            .rules
            .remove(id)?
            .public()
            .map(|public| public.addr())
            .filter(|_| self.site.behaviour.hosts_outlive_rules);
        for subnet in self.subnets.rows_mut() {
            subnet.hosts.extend(address.filter(|address| subnet.prefix.contains(address)));
        }
        Ok(Value::Null)
    }

    fn checked(&self, body: &Value) -> Result<Rule, Refusal> {
        let tolerant = self.site.behaviour.tolerate_osac_bodies;
        let is_one_of = |key: &str, choices: &[&str]| {
            require(
                body[key].as_str().is_some_and(|given| choices.contains(&given)),
                &format!("{key} must be one of {choices:?}"),
            )
        };
        let is_cidr = |key: &str| {
            require(
                body[key].as_str().is_some_and(|given| given.parse::<ipnet::Ipv4Net>().is_ok()),
                &format!("{key} must be an IPv4 CIDR"),
            )
        };
        self.check_keys(body, KEYS, "pool")?;
        name_in(body)?;
        is_one_of("action", &["DNAT", "SNAT", "ACCEPT_SNAT"])?;
        is_one_of("state", &["enabled", "disabled"])?;
        is_one_of("protocol", &["all", "tcp", "udp", "icmp"])?;
        require(reference(body, "site")? == self.site.site_id, "Invalid site")?;
        require(
            body["portGroup"].is_null()
                || reference(body, "portGroup").is_ok()
                || (tolerant && body["portGroup"] == "".into()),
            "portGroup must be an object",
        )?;
        ["sourceAddress", "destinationAddress"].into_iter().try_for_each(is_cidr)?;
        require(
            ["sourcePort", "destinationPort"].iter().all(|key| body[*key].as_str().is_some()),
            "ports must be strings",
        )?;
        let rule = Rule::read(body);
        if rule.action == "DNAT" {
            is_cidr("dnatToIP")?;
            require(
                [rule.destination, rule.target].iter().flatten().all(|network| network.prefix_len() == 32),
                "A DNAT address must be a /32",
            )?;
            let is_port = |port: &str| port.parse::<u16>().is_ok_and(|port| port > 0);
            require(
                !["tcp", "udp"].contains(&&*rule.protocol)
                    || (is_port(&rule.destination_port) && is_port(&rule.target_port)),
                "DNAT takes one port",
            )?;
        }
        let mut pools = self.subnets_in(self.vpc_where(|vpc| vpc.system)).filter(|(_, subnet)| subnet.purpose == "nat");
        require(
            rule.public().is_none_or(|public| pools.any(|(_, pool)| pool.prefix.contains(&public))),
            "The address is not in a subnet of purpose nat",
        )?;
        Ok(rule)
    }

    pub(super) fn read_shape(&self, id: i64, rule: &Rule) -> Value {
        let text = |network: Option<ipnet::IpNet>| network.map(|network| network.to_string()).unwrap_or_default();
        let is_dnat = rule.action == "DNAT";
        let mut shape = map! {
            "id" => id,
            "name" => &rule.name,
            "action" => map! { "label" => rule.action.trim_end_matches("_SNAT"), "value" => &rule.action },
            "state" => map! { "label" => if rule.state == "enabled" { "Enabled" } else { "Disabled" }, "value" => &rule.state, "status" => "success" },
            "protocol" => map! { "label" => rule.protocol.to_uppercase(), "value" => &rule.protocol },
            "site" => site_reference(rule.site),
            "vpc" => self.vpc_reference(rule.vpc),
            "sourceAddress" => text(rule.source),
            "sourcePort" => if rule.source_port.is_empty() { ANY_PORT } else { &rule.source_port },
            "destinationAddress" => text(rule.destination).trim_end_matches(if is_dnat { "/32" } else { " " }),
            "destinationPort" => &rule.destination_port,
            "dnatToIP" => text(rule.target),
            "dnatToPort" => rule.target_port.parse::<u16>().unwrap_or(0),
            "portGroup" => (rule.port_group != 0).then(|| map! { "id" => rule.port_group }),
            "comment" => &rule.comment,
        };
        match rule.snat_to.filter(|_| !is_dnat) {
            Some(single) if single.prefix_len() == 32 => shape.set("snatToIP", single.addr().to_string()),
            Some(pool) => shape.set("snatToPool", pool.to_string()),
            None => {}
        }
        shape.into()
    }
}
