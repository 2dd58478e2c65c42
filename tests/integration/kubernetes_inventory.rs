//! Inventories of a cluster's Nodes and Agents.

use serde_json::{Value, json};

use crate::support::host::Host;
use crate::support::kubernetes::HUB;
use crate::support::{Folder, project};

const ANNOTATION: &str = "windowsmachineconfig.openshift.io/ssh-address";

fn client() -> Folder {
    let mut client = Folder::new();
    client.set("KUBECONFIG", client.write("kubeconfig", HUB.new_user().1.to_string()));
    client
}

fn add_node(set: &str, name: &str, system: &str, annotations: Value, addresses: &[(&str, &str)]) {
    let addresses: Vec<_> = addresses.iter().map(|(kind, address)| json!({"type": kind, "address": address})).collect();
    let labels = json!({"set": set, "kubernetes.io/os": system, "topology.kubernetes.io/zone": "row-1"});
    HUB.api().put(&json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels, "annotations": annotations},
        "status": {"addresses": addresses},
    }));
}

#[test]
fn a_windows_node_is_reached_by_annotation_then_address_then_name() {
    let name = ("InternalDNS", "node.example");
    let address = ("InternalIP", "192.0.2.1");
    add_node("order", "annotated", "windows", json!({ANNOTATION: " ssh.example "}), &[address]);
    add_node(
        "order",
        "blank",
        "windows",
        json!({ANNOTATION: " ", "example.com/ssh": "192.0.2.9"}),
        &[name, ("ExternalIP", "192.0.2.7"), address],
    );
    add_node("order", "six", "windows", json!({}), &[name, ("InternalIP", "2001:db8::1"), address]);
    add_node("order", "named", "windows", json!({}), &[("Hostname", "short"), name]);
    add_node("order", "nothing", "windows", json!({}), &[("Hostname", "short")]);
    add_node("order", "invalid", "windows", json!({ANNOTATION: "-oProxyCommand=x"}), &[address]);
    add_node("order", "penguin", "linux", json!({ANNOTATION: "ssh.example"}), &[address]);
    let client = client();
    let source = "plugin: rackwright.kubernetes.nodes\nlabel_selector: set=order\n\
                  group_by_labels: [topology.kubernetes.io/zone]\n";
    let list = |more: &str| {
        client.rackwright(&["inventory", "--list", "-i", &client.write("nodes.yml", format!("{source}{more}"))])
    };
    let listing = list("").succeeds().never_says("ProxyCommand").json();
    let hosts = ["annotated", "blank", "six", "named", "nothing", "invalid", "penguin"]
        .map(|node| listing["_meta"]["hostvars"][node]["ansible_host"].clone());
    assert_eq!(
        json!(hosts),
        json!(["ssh.example", "192.0.2.1", "2001:db8::1", "node.example", null, null, "192.0.2.1"])
    );
    assert_eq!(listing["linux"]["hosts"], json!(["penguin"]));
    assert_eq!(listing["zone_row_1"]["hosts"].as_array().unwrap().len(), 7);
    assert_eq!(
        list("ssh_address_annotation: example.com/ssh").succeeds().json()["_meta"]["hostvars"]["blank"]["ansible_host"],
        "192.0.2.9"
    );
    list("label_selecter: a").exits(1).says("Did you mean `label_selector`?");
}

#[test]
fn a_bad_node_fails_alone_and_annotated_addresses_stay_out_of_logs() {
    let client = client();
    let host = Host::start(&client);
    client.write(".ssh/known_hosts", "");
    let pinned = |public_key: String| {
        let key = public_key.split(' ').nth(1).unwrap();
        json!({ANNOTATION: "::ffff:127.0.0.1", "windowsmachineconfig.openshift.io/ssh-host-key": key})
    };
    add_node("logs", "win-good", "windows", pinned(host.folder.read("ecdsa.pub")), &[]);
    add_node("logs", "win-impostor", "windows", pinned(client.read("id.pub")), &[]);
    add_node("logs", "win-nowhere", "windows", json!({}), &[]);
    let source = format!(
        "plugin: rackwright.kubernetes.nodes\nlabel_selector: set=logs\n\
         vars: {{ansible_port: {}, ansible_private_key_file: id}}\n",
        host.port
    );
    let run = |more: &str| {
        let inventory = client.write("nodes.yml", format!("{source}{more}"));
        client.rackwright(&["run", "-vvv", client.playbook_on("windows", "- win_ping:"), "-i", &inventory]).exits(4)
    };
    run("")
        .says("ok: [win-good]")
        .says("is not the pinned one")
        .says("no InternalIP and no InternalDNS")
        .never_says("::ffff:");
    run("name_hosts_by_uid: true").says("ok=1").never_says("win-");
}

#[test]
fn agents_are_reached_at_their_management_address() {
    HUB.api().put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "hardware-inventory"}}));
    let interfaces = json!([
        {"name": "data0", "ipV4Addresses": ["10.0.0.5/24"]},
        {"name": "eno1", "ipV4Addresses": ["192.0.2.5/24"]},
    ]);
    let metadata = json!({
        "namespace": "hardware-inventory",
        "name": "one",
        "labels": {"osac.openshift.io/resource_class": "fc430", "netris.server/name": "server-1"},
    });
    HUB.api().put(&json!({
        "apiVersion": "agent-install.openshift.io/v1beta1",
        "kind": "Agent",
        "metadata": metadata,
        "status": {"inventory": {"interfaces": interfaces}},
    }));
    let example = |name: &str| {
        client().rackwright(&["inventory", "--list", "-i", project(name).to_str().unwrap()]).succeeds().json()
    };
    let listing = example("inventories/agents.yml");
    let variables = &listing["_meta"]["hostvars"]["one"];
    assert_eq!(
        json!([variables["ansible_host"], variables["netris_server_name"], listing["resource_class_fc430"]["hosts"]]),
        json!(["192.0.2.5", "server-1", ["one"]])
    );
    assert!(example("inventories/nodes.yml")["all"]["children"].as_array().unwrap().contains(&json!("nodes")));
}
