//! The simulated controller's NAT rules.

use ipnet::{IpNet, Ipv4Net};
use serde_json::{Value, json};

use super::body::{name_in, reference_in};
use super::controller::{Controller, site_reference};
use super::refusal::{Answer, Result, bad, require, stored};
use super::rule::Rule;

const KEYS: &str = "name action state protocol site vpc sourceAddress sourcePort destinationAddress destinationPort \
                    dnatToIP dnatToPort snatToIP snatToPool portGroup comment";

impl Controller {
    pub(super) fn rule_list(&self) -> Value {
        self.rules.iter().map(|(id, rule)| self.rule_as_read(id, rule)).collect()
    }

    pub(super) fn read_rule(&self, id: i64) -> Answer {
        Ok(self.rule_as_read(id, self.rules.get(id)?))
    }

    pub(super) fn store_rule(&mut self, id: Option<i64>, body: &Value) -> Answer {
        let vpc = self.vpc_in(body)?;
        self.check_rule_fields(body)?;
        let rule = Rule { vpc, ..Rule::read(body) };
        if rule.is_dnat() {
            check_dnat(&rule, body)?;
        }
        if let Some(public) = rule.public() {
            require(self.is_in_nat_pool(public), "The address is not in a subnet of purpose nat")?;
        }
        let behaviour = &self.site.behaviour;
        for other in self.rules.others(id) {
            if !behaviour.allow_duplicate_names && other.name == rule.name {
                return Err(bad("NAT rule with this name already exists"));
            }
            if behaviour.refuse_competing_rules && other.competes_with(&rule) {
                return Err(bad(format!("The address and port are used by {}", other.name)));
            }
        }
        stored(self.rules.store(id, rule)?)
    }

    pub(super) fn delete_rule(&mut self, id: i64) -> Answer {
        let rule = self.rules.remove(id)?;
        if self.site.behaviour.hosts_outlive_rules
            && let Some(public) = rule.public()
        {
            for subnet in self.subnets.rows_mut().filter(|subnet| subnet.prefix.contains(&public.addr())) {
                subnet.hosts.push(public.addr());
            }
        }
        Ok(Value::Null)
    }

    fn check_rule_fields(&self, body: &Value) -> Result<()> {
        self.check_keys(body, KEYS, "pool")?;
        name_in(body)?;
        check_choice(body, "action", &["DNAT", "SNAT", "ACCEPT_SNAT"])?;
        check_choice(body, "state", &["enabled", "disabled"])?;
        check_choice(body, "protocol", &["all", "tcp", "udp", "icmp"])?;
        self.check_site(body)?;
        let has_no_group =
            body["portGroup"].is_null() || (self.site.behaviour.tolerate_osac_bodies && body["portGroup"] == "");
        require(has_no_group || reference_in(body, "portGroup").is_ok(), "portGroup must be an object")?;
        check_cidr(body, "sourceAddress")?;
        check_cidr(body, "destinationAddress")?;
        require(body["sourcePort"].is_string() && body["destinationPort"].is_string(), "ports must be strings")
    }

    fn is_in_nat_pool(&self, addresses: IpNet) -> bool {
        self.subnets_in(self.system_vpc())
            .any(|(_, subnet)| subnet.purpose == "nat" && subnet.prefix.contains(&addresses))
    }

    fn rule_as_read(&self, id: i64, rule: &Rule) -> Value {
        let text = |network: Option<IpNet>| network.map(|network| network.to_string()).unwrap_or_default();
        let destination = text(rule.destination);
        let destination = if rule.is_dnat() { destination.trim_end_matches("/32") } else { &destination };
        let state_label = if rule.is_enabled() { "Enabled" } else { "Disabled" };
        let mut read = json!({
            "id": id,
            "name": rule.name,
            "action": {"label": rule.action.trim_end_matches("_SNAT"), "value": rule.action},
            "state": {"label": state_label, "value": rule.state, "status": "success"},
            "protocol": {"label": rule.protocol.to_uppercase(), "value": rule.protocol},
            "site": site_reference(rule.site),
            "vpc": self.vpc_reference(rule.vpc),
            "sourceAddress": text(rule.source),
            "sourcePort": rule.source_port,
            "destinationAddress": destination,
            "destinationPort": rule.destination_port,
            "dnatToIP": text(rule.target),
            "dnatToPort": rule.target_port.parse::<u16>().unwrap_or(0),
            "portGroup": (rule.port_group != 0).then(|| json!({"id": rule.port_group})),
            "comment": rule.comment,
        });
        match rule.snat_to {
            Some(single) if single.prefix_len() == 32 => read["snatToIP"] = single.addr().to_string().into(),
            Some(pool) => read["snatToPool"] = pool.to_string().into(),
            None => {}
        }
        read
    }
}

fn check_choice(body: &Value, key: &str, choices: &[&str]) -> Result<()> {
    require(choices.iter().any(|choice| body[key] == *choice), &format!("{key} must be one of {choices:?}"))
}

fn check_cidr(body: &Value, key: &str) -> Result<()> {
    let is_cidr = body[key].as_str().is_some_and(|given| given.parse::<Ipv4Net>().is_ok());
    require(is_cidr, &format!("{key} must be an IPv4 CIDR"))
}

fn check_dnat(rule: &Rule, body: &Value) -> Result<()> {
    check_cidr(body, "dnatToIP")?;
    let are_single = [rule.destination, rule.target].iter().flatten().all(|network| network.prefix_len() == 32);
    require(are_single, "A DNAT address must be a /32")?;
    if matches!(rule.protocol.as_str(), "tcp" | "udp") {
        let is_port = |port: &str| port.parse::<u16>().is_ok_and(|port| port > 0);
        require(is_port(&rule.destination_port) && is_port(&rule.target_port), "DNAT takes one port")?;
    }
    Ok(())
}
