//! How a host's facts show among its variables.

use rackwright_core::value::{Map, Value};

use crate::playbook::Settings;

/// The fact that `gather_facts` adds to those of `setup`.
pub const GATHERED: &str = "_ansible_facts_gathered";

/// A host must not choose how it is reached or what it is called, nor what runs on the controller.
const CONNECTION_FACTS: [&str; 12] = [
    "connection",
    "host",
    "user",
    "password",
    "port",
    "timeout",
    "pipelining",
    "private_key_file",
    "become",
    "shell_type",
    "shell_executable",
    "playbook_python",
];
const CONNECTION_PREFIXES: [&str; 5] = ["ssh_", "become_", "sudo_", "su_", "private_key"];

/// The variable `ansible_facts`, in which the names lack the prefix `ansible_`.
pub fn namespaced(facts: &Map) -> Map {
    let short_name = |name: &Value| match name.as_str().and_then(|name| name.strip_prefix("ansible_")) {
        Some(short) if short != "local" => short.into(),
        _ => name.clone(),
    };
    facts.iter().map(|(name, fact)| (short_name(name), fact.clone())).collect()
}

/// Whether a fact of this name is a variable too.
pub fn is_injected(name: &str, settings: &Settings) -> bool {
    let is_withheld = name.starts_with("_ansible_") || steers_connection(name);
    name == "ansible_local" || (settings.get("INJECT_FACTS_AS_VARS").truthy() && !is_withheld)
}

fn steers_connection(name: &str) -> bool {
    let Some(short) = name.strip_prefix("ansible_") else {
        return name.starts_with("rackwright_") || name.starts_with("inventory_hostname") || name == "group_names";
    };
    let has_prefix = CONNECTION_PREFIXES.iter().any(|prefix| short.starts_with(prefix));
    (has_prefix && !short.starts_with("ssh_host_key_"))
        || CONNECTION_FACTS.contains(&short)
        || short.ends_with("_interpreter")
}
