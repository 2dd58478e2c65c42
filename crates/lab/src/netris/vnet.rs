//! The simulated controller's servers and V-Nets. Servers and ports count from 1, in the order of the site's file.

use rackwright_clients::netris::id_of;
use rackwright_core::value::{Map, MapExt, Value, map};

use super::{Answer, Controller, Refusal, bad, created, name_in, require, settings_in, site_reference};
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

#[derive(Default)]
pub struct History {
    /// Stands in for the date of the last write, which the list shows.
    writes: i64,
    /// How many more reads show it as Provisioning.
    busy_for: u32,
}

/// The entry of a list whose `key` is `value`.
fn entry_with(list: Option<&Value>, key: &str, value: &Value) -> Map {
    let entries = Value::from(list).listed();
    entries.iter().find(|entry| entry[key] == *value).and_then(Value::as_map).cloned().unwrap_or_default()
}

pub fn missing() -> Refusal {
    bad("Invalid circuit ID")
}

impl Controller {
    pub(super) fn servers(&self) -> Value {
        self.site
            .servers
            .iter()
            .zip(1..)
            .map(|(server, id): (_, i64)| map! { "id" => id, "name" => &server.name, "type" => "server" })
            .collect()
    }

    /// Each port as `port@server`, and as it is read.
    fn ports(&self) -> Vec<(String, Map)> {
        let all = self
            .site
            .servers
            .iter()
            .zip(1..)
            .flat_map(|(server, id): (_, i64)| server.ports.iter().map(move |port| (server, id, port)));
        let describe = |((server, switch, port), id): ((&crate::site::Server, i64, &String), i64)| {
            let name = format!("{port}@{}", server.name);
            let described = map! {
                "id" => id,
                "port" => port,
                "shortName" => &name,
                "switchId" => switch,
                "switchName" => &server.name,
                "switch" => map! { "id" => switch, "name" => &server.name, "type" => "server" },
                "site" => site_reference(self.site.site_id),
            };
            (name, described)
        };
        all.zip(1..).map(describe).collect()
    }

    pub(super) fn ports_of(&self, server: Option<&String>) -> Value {
        self.ports()
            .into_iter()
            .map(|(_, port)| Value::from(port))
            .filter(|port| server.is_none_or(|id| port["switchId"].to_string() == *id))
            .collect()
    }

    /// What the list and a read by id both have.
    fn described(&self, id: i64, vnet: &Vnet) -> Map {
        let is_busy = self.vnet_histories.get(&id).is_some_and(|history| history.busy_for > 0);
        let (label, value) = if is_busy { ("Provisioning", "warning") } else { ("Active", "success") };
        let mut described =
            map! { "state" => "active", "tags" => Value::Null.listed(), "guestTenants" => Value::Null.listed() };
        described.extend(vnet.settings.clone());
        described.shift_remove("ports");
        let gateways = vnet.gateways.iter().map(|prefix| {
            map! { "prefix" => prefix.to_string(), "ipFamily" => if prefix.addr().is_ipv4() { "ipv4" } else { "ipv6" } }
        });
        described.extend(map! {
            "id" => id,
            "name" => &vnet.name,
            "vlan" => vnet.settings.get("vlan").and_then(id_of).unwrap_or(0),
            "sites" => vec![site_reference(self.site.site_id)],
            "gateways" => gateways.collect::<Value>(),
            "portsCount" => vnet.ports.len(),
            "tenant" => map! { "id" => self.site.tenant_id },
            "vpc" => self.vpc_reference(self.vpc_of_vnet(vnet)),
            "provisioning" => is_busy,
            "status" => map! { "label" => label, "value" => value },
        });
        described
    }

    fn vpc_of_vnet(&self, vnet: &Vnet) -> i64 {
        vnet.vpc_id.unwrap_or_else(|| self.vpc_where(|vpc| vpc.default))
    }

    /// As in the recordings, it has neither ports nor DHCP.
    pub(super) fn vnet_list(&self, filter: Option<i64>) -> Value {
        let wanted = self.vnets.iter().filter(|(_, vnet)| filter.is_none_or(|vpc| vpc == self.vpc_of_vnet(vnet)));
        let entry = |(id, vnet)| {
            let mut entry = self.described(id, vnet);
            entry.set("modifiedDate", self.vnet_histories.get(&id).map_or(0, |history| history.writes));
            entry
        };
        wanted.map(entry).collect()
    }

    pub(super) fn read_vnet(&mut self, id: i64) -> Answer {
        let whole = self.whole_vnet(id, self.vnets.get(id).map_err(|_| missing())?);
        self.vnet_histories.entry(id).and_modify(|history| history.busy_for = history.busy_for.saturating_sub(1));
        Ok(whole)
    }

    pub(super) fn whole_vnet(&self, id: i64, vnet: &Vnet) -> Value {
        let mut whole = self.described(id, vnet);
        let gateway = |listed: &Value| {
            let mut gateway = entry_with(vnet.settings.get("gateways"), "prefix", &listed["prefix"]);
            gateway.extend(listed.as_map().cloned().unwrap_or_default());
            gateway
        };
        let gateways: Value = Value::from(whole.get("gateways")).listed().iter().map(gateway).collect();
        let member = |(_, mut port): (String, Map)| {
            let given = Value::from(entry_with(vnet.settings.get("ports"), "id", &port.get("id").into()));
            let state = given["state"].as_str().unwrap_or("active");
            port.extend(map! {
                "state" => map! { "id" => 1, "label" => "Active", "value" => state },
                "untagged" => given["accessMode"].to_bool().unwrap_or(true),
                "accessMode" => given["accessMode"].to_bool().unwrap_or(true),
                "vlan" => given["vlan"].as_str().unwrap_or("1"),
                "lacp" => given["lacp"].as_str().unwrap_or("off"),
            });
            port
        };
        let members = self.ports().into_iter().filter(|(name, _)| vnet.ports.contains(name)).map(member);
        whole.extend(map! { "gateways" => gateways, "ports" => members.collect::<Value>() });
        whole.into()
    }

    pub(super) fn store_vnet(&mut self, id: Option<i64>, body: &Value) -> Answer {
        let is_strict = !self.site.behaviour.tolerate_osac_bodies;
        let only_at_creation = if id.is_none() { "tenant vpc" } else { "" };
        self.check_keys(
            body,
            &format!("name sites provisioning {} {only_at_creation}", SETTINGS.join(" ")),
            READ_ONLY,
        )?;
        let vpc_id = match id {
            Some(id) => self.vnets.get(id).map_err(|_| missing())?.vpc_id,
            None => Some(self.check_tenant(body, "tenant").and_then(|()| self.vpc_in(body))?),
        };
        let name = name_in(body)?;
        require(body["sites"].truthy(), "sites is required")?;
        require(self.vnets.others(id).all(|other| other.name != name), "V-Net with this name already exists")?;
        let mut ports = Vec::new();
        for given in body["ports"].listed() {
            let (port, _) = self
                .ports()
                .into_iter()
                .find(|(_, port)| port.get("id").and_then(id_of) == id_of(&given))
                .ok_or_else(|| bad("Invalid port"))?;
            if is_strict && ["state", "vlan"].iter().any(|key| given[*key].as_str().is_none()) {
                return Err(bad("A port's state and vlan must be strings"));
            }
            if let Some(other) = self.vnets.others(id).find(|other| other.ports.contains(&port)) {
                return Err(bad(format!("The port {port} is in the V-Net {}", other.name)));
            }
            ports.push(port);
        }
        let gateways: Vec<ipnet::IpNet> =
            body["gateways"].listed().iter().filter_map(|gateway| gateway["prefix"].to_string().parse().ok()).collect();
        for (vpc, gateway) in vpc_id.into_iter().flat_map(|vpc| gateways.iter().map(move |gateway| (vpc, gateway))) {
            require(
                self.subnets_in(vpc).any(|(_, subnet)| subnet.purpose == "common" && subnet.prefix == gateway.trunc()),
                "A gateway needs a common subnet",
            )?;
        }
        let id =
            self.vnets.store(id, Vnet { name, vpc_id, ports, gateways, settings: settings_in(body, &SETTINGS) })?;
        let history = self.vnet_histories.entry(id).or_default();
        history.writes += 1;
        history.busy_for = self.site.behaviour.slow_vnet_reads;
        created(id)
    }
}
