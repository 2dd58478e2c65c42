//! A host as the network node of the backend `agentless_net`.

use std::path::Path;

use serde_json::json;

use super::host::Host;
use super::site::Site;

/// The cluster's name in the state file.
pub fn state_key(cluster: &str) -> String {
    format!("osac-{cluster}-{cluster}")
}

/// Writes the host's `state.json`, in which the cluster has a router, and another cluster has the first address.
pub fn write_state_file(host: &Host, cluster: &str) {
    let key = state_key(cluster);
    let state = json!({
        "vlans": {&key: 100},
        "public_ips": {"other-api": ["203.0.113.10"]},
        "veth_state": {&key: {"host_ip": "10.254.0.1/30", "ns_ip": "10.254.0.2/30"}},
        "dnat_state": {},
    });
    host.folder.write("state.json", state.to_string());
}

/// Points the site at the host. A job also needs `-e @network-node.json`.
pub fn use_network_node(site: &mut Site, host: &Host, private_key: &Path) {
    let nodes = json!({"node-1": {"ansible_host": host.address, "ansible_port": host.port, "ansible_user": "core"}});
    let inventory = json!({
        "all": {"vars": {"ansible_private_key_file": private_key}, "children": {"net_nodes": {"hosts": nodes}}},
    });
    let inventory = site.folder.write("net.yml", inventory.to_string());
    site.folder.write("network-node.json", json!({"agentless_net_inventory_file": inventory}).to_string());
    site.folder.set("NETWORK_STEPS_COLLECTION", "agentless_net.steps");
    site.folder.set("AGENTLESS_NET_IPAM_STATE_FILE", host.folder.path("state.json").display());
    site.folder.set("AGENTLESS_NET_PUBLIC_IP_POOL_START", "203.0.113.10");
    site.folder.set("AGENTLESS_NET_PUBLIC_IP_POOL_END", "203.0.113.20");
    site.folder.set("AGENTLESS_NET_SUBNET_CIDR", "10.20.0.0/24");
}
