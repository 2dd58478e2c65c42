//! Servers whose ports `attach` and `detach` move between V-Nets, and a real host to be the first of them.

use std::process::Command;

use serde_json::{Value, json};

use super::folder::Folder;
use super::host::{Host, Namespace, Setup};
use super::paths::BINARY;
use super::site::{Parts, Site};

/// The V-Nets' ids.
pub const PARKING: u8 = 1;
pub const TENANT: u8 = 2;
/// What [`CabledHost::network`] gives with the address and gateway of [`whole_attachment`].
pub const ATTACHED_NETWORK: &str = "10.7.0.9/24 \ndefault via 10.7.0.1 metric 50 \n";

/// Has the servers `s0` to `s20`, each with the ports `mgmt` and `data`.
pub fn site_with_servers(parts: Parts) -> Site {
    Site::described(parts, |site, _| {
        site["netris"]["servers"] =
            (0..21).map(|number| json!({"name": format!("s{number}"), "ports": ["mgmt", "data"]})).collect();
        site["netris"]["vnets"] = json!([
            {"name": "parking", "ports": ["data@s0", "mgmt@s0"]},
            {"name": "tenant", "ports": ["data@s5"], "gateways": ["10.7.0.1/24"]},
        ]);
    })
}

/// Each port of a V-Net, as `port@server`.
pub fn members(site: &Site, vnet: u8) -> Vec<String> {
    let reply = site.netris("GET", &format!("/api/v2/vnet/{vnet}"), Value::Null).json();
    let ports = reply["data"]["ports"].as_array().unwrap();
    ports.iter().map(|port| format!("{}@{}", port["port"], port["switchName"]).replace('"', "")).collect()
}

pub fn leases(site: &Site) -> Vec<Value> {
    site.hub.list(&format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", site.registry))
}

/// Moves the port, and configures the host.
pub fn whole_attachment() -> Value {
    json!({
        "logical_interface_name": "data",
        "vnet_name": "tenant",
        "parking_vnet_name": "parking",
        "address": "10.7.0.9/24",
        "gateway": "10.7.0.1",
    })
}

/// `verb` is `run` or `plan`, and `role` is `attach` or `detach`.
pub fn attachment_job(site: &Site, verb: &str, role: &str, attachment: &Value, more: &[&str]) -> Command {
    let variables = json!({"network_attachment": attachment, "ip_registry_namespace": site.registry});
    site.folder.command(BINARY, &[&[verb, role, "-e", &variables.to_string()], more].concat())
}

#[derive(Clone, Copy, PartialEq)]
pub enum System {
    Linux,
    Windows,
}

/// The server `s0`, whose interface `data` leads to a switch with the address 10.7.0.1.
pub struct CabledHost {
    pub host: Host,
    pub namespace: Namespace,
    _switch: Namespace,
    /// The path of an inventory that holds it.
    pub inventory: String,
}

impl CabledHost {
    pub fn start(client: &Folder, system: System) -> Self {
        let namespace = Namespace::new();
        let switch = Namespace::apart("s");
        switch.link(("port", "10.7.0.1/24"), &namespace, ("data", ""));
        let with_network_manager = system == System::Linux;
        let setup = Setup { namespace: Some(&namespace), with_network_manager, ..Setup::default() };
        let host = Host::start_with(client, setup);
        let login = match system {
            System::Linux => format!("{} ansible_shell_type=sh", host.variables("core")),
            System::Windows => format!("{} ansible_shell_type=cmd", host.variables("capi")),
        };
        let key = client.path("id");
        let inventory = client.write("hosts", format!("s0 {login} ansible_private_key_file={}", key.display()));
        Self { host, namespace, _switch: switch, inventory }
    }

    /// The addresses and the default route of `data`.
    pub fn network(&self) -> String {
        self.namespace.sh("ip -br -4 address show data | awk '{print $3, $4}'
            ip route show default dev data | sed 's/proto static //'")
    }
}
