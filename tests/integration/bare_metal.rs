//! A BareMetalInstance's ports and leases.

use serde_json::{Value, json};

use crate::support::bare_metal::{MAC, add_host, placement};
use crate::support::operator::Served;
use crate::support::site::{Parts, Site};

const MOVE: &str = "osac-move-network-attachment";
const QUERY: &str = "osac-query-dhcp-lease";
const WAITING: [&str; 2] = ["provisioning: eth1@server-1 eth1@server-2", "A-web:"];
const ATTACHED: [&str; 2] = ["provisioning: eth1@server-2", "A-web: eth1@server-1"];

fn site_with_subnet() -> Site {
    let site = Site::empty(Parts::Simulated, "netris", |site, _| {
        site["controllers"] = json!(false);
        site["netris"]["behaviour"] = json!({"slow_vnet_reads": 3});
        add_host(site);
    });
    site.run_all(&["virtual_network", "subnet"]);
    site
}

fn change_spec(site: &Site, spec: Value) {
    site.hub.patch(&site.resource_path("network_attachment"), json!({"spec": spec}));
}

#[test]
fn the_operator_moves_a_port_gets_its_lease_and_gives_the_port_back() {
    let site = site_with_subnet();
    let server = Served::start(&site.folder, &[]);
    let mut instance = site.hub.get(&site.resource_path("network_attachment"));
    let subnet = instance["spec"]["networkAttachments"][0]["subnetRef"].as_str().unwrap().to_owned();

    server.ends(server.launch(MOVE, &instance), "successful");
    assert_eq!(site.netris_list("vnet")[1]["provisioning"], false, "the job has not waited for the V-Net");
    assert_eq!(placement(&site), ATTACHED);

    let leases = |macs: Value| {
        let job = json!({"resource": instance, "network_attachment_macs": macs});
        let id = server.launch_with(QUERY, json!({"extra_vars": {"osac_job_vars": job}}));
        server.ends(id, "successful")["artifacts"].clone()
    };
    let with_mac = |mac: &str| {
        let lease = json!({"subnet_ref": subnet, "interface": "eth1", "ip_address": "10.7.1.2", "mac_address": mac});
        json!({"leases": [lease]})
    };
    assert_eq!(leases(json!({&subnet: MAC.to_uppercase()})), with_mac(MAC));
    site.lab(
        "PUT",
        "fault",
        json!({"effect": {"status": 304}, "matching": "netris GET", "each_once": true, "times": 99}),
    );
    assert_eq!(leases(Value::Null), with_mac(""));
    assert_ne!(site.strikes(), 0);
    site.lab("PUT", "fault", json!({}));

    instance["metadata"]["deletionTimestamp"] = json!("2026-01-01T00:00:00Z");
    server.ends(server.launch(MOVE, &instance), "successful");
    assert_eq!(placement(&site), WAITING);
    site.refuses(
        "dhcp_lease",
        &["-e", "dhcp_lease_timeout=0"],
        "lease of server-1 in shop0x-web. Last seen: it has none",
    );
}

#[test]
fn a_wrong_attachment_moves_no_port_and_does_not_hold_up_the_delete() {
    let site = site_with_subnet();
    let subnet = format!("{}-web-id", site.attachment);
    let good = json!({"subnetRef": subnet, "interface": "eth1"});
    let wrong = [
        (json!({"subnetRef": subnet, "interface": "eth9"}), "the server server-1 has no port eth9"),
        (json!({"subnetRef": subnet}), "the attachment names no interface"),
        (json!({"subnetRef": "gone", "interface": "eth2"}), "no Subnet has the UUID gone"),
        (good.clone(), "eth1@server-1 is in two attachments"),
    ];
    for (second, words) in wrong {
        change_spec(&site, json!({"networkAttachments": [good, second]}));
        site.refuses("network_attachment", &[], words);
    }
    change_spec(&site, json!({"externalHostName": "hosts/unknown"}));
    site.refuses("network_attachment", &[], "Netris has no server unknown");
    site.run("-network_attachment", &[]).succeeds().says("so no port is moved");
    assert_eq!(placement(&site), WAITING);
}

#[test]
fn a_port_goes_back_when_its_subnet_is_gone() {
    let site = site_with_subnet();
    site.run_all(&["network_attachment", "-subnet"]);
    site.hub.send("DELETE", &site.resource_path("subnet"), &json!({})).json();
    site.run_all(&["-network_attachment"]);
    assert_eq!(placement(&site), WAITING[..1]);
}
