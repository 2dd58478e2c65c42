//! The inventory plugin that makes a host of each Agent of a bare-metal server.

use rackwright_ansible::inventory::{Found, HostKind, Options};
use rackwright_core::Environment;
use rackwright_core::value::{Value, json, map};

pub const AGENTS: HostKind = HostKind {
    plugin: "rackwright.kubernetes.agents",
    api_version: "agent-install.openshift.io/v1beta1",
    kind: "Agent",
    group: "agents",
    default_namespace: Some("hardware-inventory"),
    describe: agent,
};

fn agent(agent: &Value, options: &Options, environment: &Environment) -> Found {
    let labels = &agent["metadata"]["labels"];
    let classes = json::parse(environment.raw("NETRIS_RESOURCE_CLASS_MAP").unwrap_or_default()).unwrap_or_default();
    let of_class =
        classes[labels["osac.openshift.io/resource_class"].as_str().unwrap_or_default()]["mgmt_interface"].as_str();
    let address = options
        .management_interface
        .as_deref()
        .or(of_class)
        .ok_or("set the inventory's management_interface, or NETRIS_RESOURCE_CLASS_MAP".to_owned())
        .and_then(|name| {
            let interface = agent["status"]["inventory"]["interfaces"]
                .listed()
                .into_iter()
                .find(|interface| interface["name"].as_str() == Some(name))
                .unwrap_or_default();
            let first = [&interface["ipV4Addresses"], &interface["ipV6Addresses"]]
                .into_iter()
                .flat_map(Value::listed)
                .find_map(|address| rackwright_core::value::address::parse_network(&address.to_string()));
            first.map(|network| network.addr().to_string()).ok_or(format!("the Agent reports no address on {name}"))
        });
    let mut vars = map! { "ansible_user" => "core" };
    vars.extend(labels.get("netris.server/name").map(|name| ("netris_server_name".into(), name.clone())));
    (address, vars, "linux")
}
