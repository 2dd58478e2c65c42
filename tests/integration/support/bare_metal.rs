//! A bare-metal host that waits in the provisioning V-Net, and the BareMetalInstance that wants it in a Subnet.

use serde_json::{Value, json};

use super::site::Site;

/// Of `eth1@server-1`.
pub const MAC: &str = "02:00:00:00:01:0a";

/// Adds them to the description of `Site::empty`.
pub fn add_host(site: &mut Value) {
    let netris = &mut site["netris"];
    netris["servers"][0] = json!({"name": "server-1", "ports": ["eth1", "eth2"], "macs": {"eth1": MAC}});
    netris["vnets"] = json!([{"name": "provisioning", "ports": ["eth1@server-1", "eth1@server-2"]}]);
    netris["provisioning_vnet"] = json!("provisioning");

    let hub = site["hub"].as_array_mut().unwrap();
    let subnet = hub.iter_mut().find(|object| object["kind"] == "Subnet").unwrap();
    let name = subnet["metadata"]["name"].as_str().unwrap().to_owned();
    let id = format!("{name}-id");
    subnet["metadata"]["labels"] = json!({"osac.openshift.io/subnet-uuid": id});
    hub.push(json!({
        "apiVersion": "osac.openshift.io/v1alpha1",
        "kind": "BareMetalInstance",
        "metadata": {"namespace": "osac", "name": name.replace("-web", "-host")},
        "spec": {
            "hostType": "fc430",
            "externalHostID": "hosts/server-1",
            "networkAttachments": [{"subnetRef": id, "interface": "eth1"}],
        },
    }));
}

/// Each V-Net, as `name: port@server ...`.
pub fn placement(site: &Site) -> Vec<String> {
    let described = |listed: &Value| {
        let vnet = &site.netris("GET", &format!("/api/v2/vnet/{}", listed["id"]), Value::Null).json()["data"];
        let ports = vnet["ports"].as_array().unwrap().iter().map(|port| format!(" {}", site.plain(&port["shortName"])));
        format!("{}:{}", site.plain(&vnet["name"]), ports.collect::<String>())
    };
    site.netris_list("vnet").iter().map(described).collect()
}
