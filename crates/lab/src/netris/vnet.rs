//! The simulated controller's V-Nets.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::body::{id_of, name_in, settings_in};
use super::controller::{Controller, site_reference};
use super::refusal::{Answer, Refusal, Result, bad, require, stored};
use super::servers::Port;
use crate::json::ValueExt;
use crate::site::Vnet;

/// What a write stores as it is given, and resets if it is left out.
const SETTINGS: [&str; 17] = [
    "state",
    "vlan",
    "tags",
    "guestTenants",
    "gateways",
    "ports",
    "vxlanID",
    "nativeVlan",
    "vlanAware",
    "vlans",
    "ipFamily",
    "portTags",
    "l3vpn",
    "customAnycastMac",
    "dhcpRelay",
    "dhcpv6Relay",
    "ipv6ND",
];
const READ_ONLY: &str = "id portsCount status tenant vpc";

/// What a V-Net gets that was given none.
fn own_vni(id: i64) -> i64 {
    100_000 + id
}

fn missing() -> Refusal {
    bad("Invalid circuit ID")
}

/// What was written for one of a V-Net's `gateways` or `ports`: the entry whose `key` is `value`, or null.
fn written_entry<'a>(vnet: &'a Vnet, list: &str, key: &str, value: &Value) -> &'a Value {
    let entries = vnet.settings.get(list).map(Value::items).unwrap_or_default();
    entries.iter().find(|entry| entry[key] == *value).unwrap_or(&Value::Null)
}

fn gateway_as_listed(prefix: &IpNet) -> Value {
    let family = if prefix.addr().is_ipv4() { "ipv4" } else { "ipv6" };
    json!({"prefix": prefix.to_string(), "ipFamily": family})
}

/// Also in the spellings that a playbook may send.
fn is_false(value: &Value) -> bool {
    match value {
        Value::String(text) => ["n", "no", "off", "0", "false", "f"].contains(&text.trim().to_lowercase().as_str()),
        Value::Bool(flag) => !flag,
        other => other.as_f64() == Some(0.0),
    }
}

impl Controller {
    fn vpc_of_vnet(&self, vnet: &Vnet) -> i64 {
        vnet.vpc_id.unwrap_or_else(|| self.default_vpc())
    }

    /// What the list and a read by id both have.
    fn vnet_summary(&self, id: i64, vnet: &Vnet) -> Value {
        let is_busy = self.vnet_histories.get(&id).is_some_and(|history| history.busy_for > 0);
        let status = if is_busy {
            json!({"label": "Provisioning", "value": "warning"})
        } else {
            json!({"label": "Active", "value": "success"})
        };
        let mut written = vnet.settings.clone();
        written.shift_remove("ports");
        let defaults = json!({"state": "active", "tags": [], "guestTenants": [], "vxlanID": own_vni(id)});
        defaults.extended(written.into()).extended(json!({
            "id": id,
            "name": vnet.name,
            "vlan": vnet.settings.get("vlan").and_then(id_of).unwrap_or(0),
            "sites": [site_reference(self.site.site_id)],
            "gateways": vnet.gateways.iter().map(gateway_as_listed).collect::<Value>(),
            "portsCount": vnet.ports.len(),
            "tenant": {"id": self.site.tenant_id},
            "vpc": self.vpc_reference(self.vpc_of_vnet(vnet)),
            "provisioning": is_busy,
            "status": status,
        }))
    }

    /// As in the recordings, it has neither ports nor DHCP.
    pub(super) fn vnet_list(&self, filter: Option<i64>) -> Value {
        let wanted = self.vnets.iter().filter(|(_, vnet)| filter.is_none_or(|vpc| vpc == self.vpc_of_vnet(vnet)));
        let entry = |(id, vnet)| {
            let writes = self.vnet_histories.get(&id).map_or(0, |history| history.writes);
            self.vnet_summary(id, vnet).extended(json!({"modifiedDate": writes}))
        };
        wanted.map(entry).collect()
    }

    pub(super) fn read_vnet(&mut self, id: i64) -> Answer {
        let whole = self.whole_vnet(id, self.vnets.get(id).map_err(|_| missing())?);
        if let Some(history) = self.vnet_histories.get_mut(&id) {
            history.busy_for = history.busy_for.saturating_sub(1);
        }
        Ok(whole)
    }

    pub(super) fn whole_vnet(&self, id: i64, vnet: &Vnet) -> Value {
        let with_details =
            |listed: Value| written_entry(vnet, "gateways", "prefix", &listed["prefix"]).clone().extended(listed);
        let gateways: Value = vnet.gateways.iter().map(gateway_as_listed).map(with_details).collect();
        let members = self.ports().into_iter().filter(|port| vnet.ports.contains(&port.full_name));
        let members: Value = members.map(|port| self.member_as_read(vnet, &port)).collect();
        self.vnet_summary(id, vnet).extended(json!({"gateways": gateways, "ports": members}))
    }

    fn member_as_read(&self, vnet: &Vnet, port: &Port) -> Value {
        let written = written_entry(vnet, "ports", "id", &port.id.into());
        let is_untagged = !is_false(&written["accessMode"]);
        self.port_as_read(port).extended(json!({
            "state": {"id": 1, "label": "Active", "value": written["state"].as_str().unwrap_or("active")},
            "untagged": is_untagged,
            "accessMode": is_untagged,
            "vlan": written["vlan"].as_str().unwrap_or("1"),
            "lacp": written["lacp"].as_str().unwrap_or("off"),
        }))
    }

    pub(super) fn store_vnet(&mut self, id: Option<i64>, body: &Value) -> Answer {
        let only_at_creation = if id.is_none() { "tenant vpc" } else { "" };
        let known = format!("name sites provisioning {} {only_at_creation}", SETTINGS.join(" "));
        self.check_keys(body, &known, READ_ONLY)?;
        let vpc_id = match id {
            Some(id) => self.vnets.get(id).map_err(|_| missing())?.vpc_id,
            None => {
                self.check_tenant(body, "tenant")?;
                Some(self.vpc_in(body)?)
            }
        };
        let name = name_in(body)?;
        require(body["sites"].is_set(), "sites is required")?;
        require(self.vnets.others(id).all(|other| other.name != name), "V-Net with this name already exists")?;
        let ports = self.ports_in(body, id)?;
        let gateways = self.gateways_in(body, vpc_id)?;
        let mut settings = settings_in(body, &SETTINGS);
        if id.is_some_and(|id| body["vxlanID"] == own_vni(id)) {
            settings.shift_remove("vxlanID");
        }
        let vnet = Vnet { name, vpc_id, ports, gateways, settings };
        let id = self.vnets.store(id, vnet)?;
        let history = self.vnet_histories.entry(id).or_default();
        history.writes += 1;
        history.busy_for = self.site.behaviour.slow_vnet_reads;
        stored(id)
    }

    /// Each as `port@server`.
    fn ports_in(&self, body: &Value, vnet_id: Option<i64>) -> Result<Vec<String>> {
        let known = self.ports();
        let mut names = Vec::new();
        for given in body["ports"].items() {
            let port = known.iter().find(|port| Some(port.id) == id_of(given)).ok_or_else(|| bad("Invalid port"))?;
            if !self.site.behaviour.tolerate_osac_bodies {
                let are_strings = given["state"].is_string() && given["vlan"].is_string();
                require(are_strings, "A port's state and vlan must be strings")?;
            }
            if let Some(other) = self.vnets.others(vnet_id).find(|other| other.ports.contains(&port.full_name)) {
                return Err(bad(format!("The port {} is in the V-Net {}", port.full_name, other.name)));
            }
            names.push(port.full_name.clone());
        }
        Ok(names)
    }

    fn gateways_in(&self, body: &Value, vpc_id: Option<i64>) -> Result<Vec<IpNet>> {
        let gateways: Vec<IpNet> =
            body["gateways"].items().iter().filter_map(|gateway| gateway["prefix"].as_str()?.parse().ok()).collect();
        if let Some(vpc) = vpc_id {
            let has_subnet = |gateway: &IpNet| {
                self.subnets_in(vpc).any(|(_, subnet)| subnet.purpose == "common" && subnet.prefix == gateway.trunc())
            };
            require(gateways.iter().all(has_subnet), "A gateway needs a common subnet")?;
        }
        Ok(gateways)
    }

    pub(super) fn delete_vnet(&mut self, id: i64) -> Answer {
        self.vnets.remove(id).map_err(|_| missing())?;
        Ok(Value::Null)
    }
}
