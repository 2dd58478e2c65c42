//! Nodes as hosts.

use std::net::IpAddr;

use rackwright_core::value::{Map, MapExt, Value, map, secret};

use super::kind::{Found, HostKind, Options};

const WINDOWS_PREFIX: &str = "windowsmachineconfig.openshift.io";

pub const NODES: HostKind = HostKind {
    plugin: "rackwright.kubernetes.nodes",
    api_version: "v1",
    kind: "Node",
    group: "nodes",
    default_namespace: None,
    describe: |object, options, _| describe(object, options),
};

fn describe(node: &Value, options: &Options) -> Found {
    let is_windows = is_windows(node);
    let address = address(node, options, is_windows);
    let mut vars = if is_windows {
        windows_login(node)
    } else {
        map! { "ansible_user" => "core" }
    };
    if let Some(key) = annotation(node, &format!("{WINDOWS_PREFIX}/ssh-host-key")) {
        vars.set("rackwright_host_key", key);
    }
    (address, vars, if is_windows { "windows" } else { "linux" })
}

fn is_windows(node: &Value) -> bool {
    let labels = &node["metadata"]["labels"];
    let signs = [
        &labels["kubernetes.io/os"],
        &labels["node.openshift.io/os_id"],
        &node["status"]["nodeInfo"]["operatingSystem"],
    ];
    signs.iter().any(|sign| sign.to_string().eq_ignore_ascii_case("windows"))
}

fn windows_login(node: &Value) -> Map {
    let is_on_azure = node["spec"]["providerID"].to_string().starts_with("azure:");
    let user = if is_on_azure { "capi" } else { "Administrator" };
    map! { "ansible_shell_type" => "powershell", "ansible_user" => user }
}

fn address(node: &Value, options: &Options, is_windows: bool) -> Result<String, String> {
    let key = options.ssh_address_annotation.clone().unwrap_or(format!("{WINDOWS_PREFIX}/ssh-address"));
    let heeds_annotation = is_windows || options.ssh_address_annotation.is_some();
    if heeds_annotation && let Some(address) = annotation(node, &key) {
        secret::remember(address);
        if !is_address_or_name(address) {
            return Err(format!("the Node's annotation {key} is neither an IP address nor a host name"));
        }
        return Ok(address.to_owned());
    }
    let entries = node["status"]["addresses"].listed();
    let of_type = |wanted: &str| {
        let mut of_type = entries.iter().filter(|entry| entry["type"].as_str() == Some(wanted));
        of_type.find_map(|entry| filled_text(&entry["address"]))
    };
    match of_type("InternalIP").or(of_type("InternalDNS")) {
        Some(address) => Ok(address.to_owned()),
        None => Err(format!("the Node has no annotation {key}, no InternalIP and no InternalDNS")),
    }
}

fn annotation<'a>(node: &'a Value, key: &str) -> Option<&'a str> {
    filled_text(&node["metadata"]["annotations"][key])
}

fn filled_text(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

fn is_address_or_name(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && !label.starts_with('-')
            && !label.ends_with('-')
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    let is_numeric = text.chars().all(|c| c.is_ascii_digit() || c == '.');
    text.parse::<IpAddr>().is_ok()
        || (text.len() <= 253 && !is_numeric && text.strip_suffix('.').unwrap_or(text).split('.').all(is_label))
}
