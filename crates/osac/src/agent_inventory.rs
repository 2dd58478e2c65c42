//! The inventory plugin that makes a host of each Agent of a bare-metal server.

use rackwright_ansible::inventory::{Found, HostKind, Options};
use rackwright_core::Environment;
use rackwright_core::value::address::parse_network;
use rackwright_core::value::{MapExt, Value, json, map};

pub const AGENTS: HostKind = HostKind {
    plugin: "rackwright.kubernetes.agents",
    api_version: "agent-install.openshift.io/v1beta1",
    kind: "Agent",
    group: "agents",
    default_namespace: Some("hardware-inventory"),
    describe: agent,
};

fn agent(agent: &Value, options: &Options, environment: &Environment) -> Found {
    let address = match management_interface(agent, options, environment) {
        Some(interface) => address_on(agent, &interface),
        None => Err("set the inventory's management_interface, or NETRIS_RESOURCE_CLASS_MAP".to_owned()),
    };
    let mut vars = map! { "ansible_user" => "core" };
    if let Some(server) = agent["metadata"]["labels"].get("netris.server/name") {
        vars.set("netris_server_name", server);
    }
    (address, vars, "linux")
}

/// The inventory's own, else the one of the Agent's resource class.
fn management_interface(agent: &Value, options: &Options, environment: &Environment) -> Option<String> {
    if let Some(given) = &options.management_interface {
        return Some(given.clone());
    }
    let classes = json::parse(environment.raw("NETRIS_RESOURCE_CLASS_MAP").unwrap_or_default()).unwrap_or_default();
    let class = agent["metadata"]["labels"]["osac.openshift.io/resource_class"].as_str().unwrap_or_default();
    classes[class]["mgmt_interface"].as_str().map(str::to_owned)
}

fn address_on(agent: &Value, name: &str) -> Result<String, String> {
    let interfaces = agent["status"]["inventory"]["interfaces"].listed();
    let interface =
        interfaces.into_iter().find(|interface| interface["name"].as_str() == Some(name)).unwrap_or_default();
    let addresses = [interface["ipV4Addresses"].listed(), interface["ipV6Addresses"].listed()].concat();
    match addresses.iter().find_map(|address| parse_network(&address.to_string())) {
        Some(network) => Ok(network.addr().to_string()),
        None => Err(format!("the Agent reports no address on {name}")),
    }
}
