//! The simulated controller's servers and their ports. Both count from 1, in the order of the site's file.

use serde_json::{Value, json};

use super::controller::{Controller, site_reference};

pub struct Port<'a> {
    pub id: i64,
    /// As `port@server`.
    pub full_name: String,
    name: &'a str,
    server_id: i64,
    pub server: &'a str,
    pub mac: Option<&'a str>,
}

fn server_as_read(id: i64, name: &str) -> Value {
    json!({"id": id, "name": name, "type": "server"})
}

impl Controller {
    pub(super) fn servers(&self) -> impl Iterator<Item = Value> {
        (1..).zip(&self.site.servers).map(|(id, server)| server_as_read(id, &server.name))
    }

    pub(super) fn ports(&self) -> Vec<Port<'_>> {
        let mut ports = Vec::new();
        for (server_id, server) in (1..).zip(&self.site.servers) {
            for name in &server.ports {
                let id = ports.len() as i64 + 1;
                let full_name = format!("{name}@{}", server.name);
                let mac = server.macs.get(name).map(String::as_str);
                ports.push(Port { id, full_name, name, server_id, server: &server.name, mac });
            }
        }
        ports
    }

    pub(super) fn port_list(&self, server_id: Option<&String>) -> Value {
        let is_wanted = |port: &&Port| server_id.is_none_or(|id| port.server_id.to_string() == *id);
        self.ports().iter().filter(is_wanted).map(|port| self.port_as_read(port)).collect()
    }

    /// Netris calls whatever has ports a switch.
    pub(super) fn port_as_read(&self, port: &Port) -> Value {
        json!({
            "id": port.id,
            "port": port.name,
            "shortName": port.full_name,
            "switchId": port.server_id,
            "switchName": port.server,
            "switch": server_as_read(port.server_id, port.server),
            "site": site_reference(self.site.site_id),
        })
    }
}
