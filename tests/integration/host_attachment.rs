//! Attaching a host: its port in Netris, and its own network.

use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::plan::keeps_its_promise;
use crate::support::attachment::{
    ATTACHED_NETWORK, CabledHost, PARKING, System, TENANT, attachment_job, leases, members, site_with_servers,
    whole_attachment,
};
use crate::support::host::sh;
use crate::support::parallel::side_by_side;
use crate::support::process::{kill, wait_until};
use crate::support::site::{Parts, Site};
use crate::support::{BINARY, Ran};

fn attach(site: &Site, attachment: &Value, more: &[&str]) -> Ran {
    Ran::of(&mut attachment_job(site, "run", "attach", attachment, more))
}

#[test]
fn concurrent_jobs_lose_no_port_of_a_vnet() {
    let site = site_with_servers(Parts::Real);
    let servers: Vec<_> = (0..21).filter(|number| *number != 5).map(|number| format!("s{number}")).collect();
    side_by_side(&servers, servers.len(), |server| {
        let attachment = json!({"host_name": server, "logical_interface_name": "data", "vnet_name": "tenant"});
        attach(&site, &attachment, &[]).succeeds();
    });
    assert_eq!(members(&site, PARKING), ["mgmt@s0"]);
    assert_eq!(members(&site, TENANT).len(), 21);
    assert_eq!(site.netris_list("vnet")[1]["gateways"][0]["prefix"], "10.7.0.1/24");
    assert!(leases(&site).is_empty(), "{:#?}", leases(&site));
}

#[test]
fn a_job_finds_the_vnet_by_its_subnet_and_the_host_by_its_address() {
    let mut site = site_with_servers(Parts::Simulated);
    let metadata = json!({"namespace": "osac", "name": "tenant", "labels": {"osac.openshift.io/subnet-uuid": "u-1"}});
    site.hub.put(&json!({"apiVersion": "osac.openshift.io/v1alpha1", "kind": "Subnet", "metadata": metadata}));
    let server = CabledHost::start(&site.folder, System::Linux);
    site.folder.set("SERVER_SSH_KEY", site.folder.read("id"));
    let mut attachment = json!({
        "host_name": "s0",
        "logical_interface_name": "data",
        "subnet_ref": "u-2",
        "address": "10.7.0.9/24",
        "ssh_address": server.host.address,
    });
    let port = format!("ansible_port={}", server.host.port);
    attach(&site, &attachment, &["-e", &port]).exits(2).says("no Subnet has the UUID u-2");
    attachment["subnet_ref"] = json!("u-1");
    attach(&site, &attachment, &["-e", &port]).succeeds();
    assert!(members(&site, TENANT).contains(&"data@s0".into()));
    assert!(server.namespace.sh("ip -o address show data").contains("10.7.0.9/24"));
}

fn attaches_repairs_and_detaches(system: System) {
    let site = site_with_servers(Parts::Simulated);
    let server = CabledHost::start(&site.folder, system);
    let planned = |role: &str| {
        keeps_its_promise(&site, &|| server.network(), |verb, more| {
            let arguments = [&["-i", &server.inventory], more].concat();
            Ran::of(&mut attachment_job(&site, verb, role, &whole_attachment(), &arguments))
        })
    };
    assert_eq!(planned("attach"), 3);
    assert_eq!(server.network(), ATTACHED_NETWORK);
    assert_eq!(members(&site, TENANT), ["data@s0", "data@s5"]);
    assert_eq!(planned("attach"), 0);
    server.namespace.sh("ip address add 10.8.0.1/24 dev data");
    assert_eq!(planned("attach"), 1);
    assert_eq!(planned("detach"), 3);
    assert_eq!(server.network().trim(), "");
    assert_eq!(members(&site, PARKING), ["mgmt@s0", "data@s0"]);
    assert_eq!(planned("detach"), 0);
}

fn comes_back_by_itself_when_cut_off(system: System, seconds: u8) {
    let site = site_with_servers(Parts::Simulated);
    let server = CabledHost::start(&site.folder, system);
    let attachment = json!({"logical_interface_name": "mgmt", "vnet_name": "tenant", "address": "10.7.0.9/24"});
    let rollback = format!("host_network_rollback_seconds={seconds}");
    let ran = attach(&site, &attachment, &["-i", &server.inventory, "-e", &rollback]);
    ran.exits(2).says("could not be reached after the change").says("The host has rolled back");
    let addresses = server.namespace.sh("ip -br -4 address show mgmt");
    assert!(addresses.trim().ends_with(&format!(" {}.2/24", server.namespace.subnet)), "{addresses}");
    assert_eq!(members(&site, PARKING), ["mgmt@s0", "data@s0"]);
}

#[test]
fn linux_attaches_repairs_and_detaches() {
    attaches_repairs_and_detaches(System::Linux);
}

#[test]
fn windows_attaches_repairs_and_detaches() {
    attaches_repairs_and_detaches(System::Windows);
}

#[test]
fn linux_comes_back_by_itself_when_cut_off() {
    comes_back_by_itself_when_cut_off(System::Linux, 10);
}

#[test]
fn windows_comes_back_by_itself_when_cut_off() {
    comes_back_by_itself_when_cut_off(System::Windows, 30);
}

fn change_network(site: &Site, server: &CabledHost, arguments: &Value) -> Command {
    let task = json!([{"rackwright.osac.host_network": arguments, "become": true}]);
    let playbook = site.folder.playbook_on("all", &serde_yaml::to_string(&task).unwrap());
    site.folder.command(BINARY, &["run", playbook, "-i", &server.inventory])
}

#[test]
fn a_change_that_fails_either_verification_is_rolled_back() {
    let site = site_with_servers(Parts::Simulated);
    let server = CabledHost::start(&site.folder, System::Linux);
    let addresses = || server.namespace.sh("ip -br -4 address show | awk '{print $3}'");
    let before = addresses();
    let ipv4 = |address: &str| json!({"enabled": true, "address": [{"ip": address, "prefix-length": 24}]});
    let failures = [
        (json!({"name": "data", "state": "up", "ipv4": ipv4("10.7.0.8")}), "after the change"),
        // NetworkManager takes it, and the kernel cannot do it.
        (
            json!({"name": "data", "state": "up", "ipv4": ipv4("10.7.0.9"), "ethtool": {"ring": {"rx": 64}}}),
            "VerificationError",
        ),
    ];
    for (interface, words) in failures {
        let arguments = json!({"interface": "data", "address": "10.7.0.9/24", "nmstate": {"interfaces": [interface]}});
        let ran = Ran::of(&mut change_network(&site, &server, &arguments));
        ran.exits(2).says(words).says("The host has rolled back");
        assert_eq!(addresses(), before);
    }
}

#[test]
fn an_address_that_a_killed_job_never_confirmed_is_not_taken_as_done() {
    let site = site_with_servers(Parts::Simulated);
    let server = CabledHost::start(&site.folder, System::Linux);
    let arguments = json!({"interface": "data", "address": "10.7.0.9/24", "rollback_after": 15});
    let has_address = || server.namespace.sh("ip -o address show data").contains("10.7.0.9/24");
    // Its commit hangs, so that the kill always comes first.
    let link = server.host.folder.path("bin/nmstatectl");
    let real = std::fs::read_link(&link).unwrap();
    std::fs::remove_file(&link).unwrap();
    let wrapper =
        format!("#!/bin/sh\n[ $1 != commit ] || ! mkdir /run/held || exec sleep 999\nexec {} \"$@\"\n", real.display());
    sh(&format!("chmod a+rx {}", server.host.folder.write("bin/nmstatectl", wrapper)));
    let mut killed = change_network(&site, &server, &arguments).stdout(Stdio::null()).spawn().unwrap();
    wait_until("the commit", || server.host.folder.path("run/held").exists());
    kill(&mut killed);
    assert!(has_address());

    Ran::of(&mut change_network(&site, &server, &arguments)).succeeds().says("is still armed").says("changed=1");
    assert!(has_address());
}

#[test]
fn a_port_is_found_without_reading_every_vnet() {
    let site = Site::described(Parts::Simulated, |site, _| {
        site["netris"]["servers"] =
            (0..60).map(|number| json!({"name": format!("s{number}"), "ports": ["data"]})).collect();
        let parked: Vec<_> = (50..60).map(|number| format!("data@s{number}")).collect();
        let others = (0..50).map(|number| json!({"name": format!("v{number}"), "ports": [format!("data@s{number}")]}));
        site["netris"]["vnets"] = others.chain([json!({"name": "parking", "ports": parked})]).collect();
    });
    let inventory = site.folder.write("hosts", "s[50:54] ansible_connection=local");
    let attachment = json!({"logical_interface_name": "data", "vnet_name": "v0"});
    attach(&site, &attachment, &["-i", &inventory]).succeeds();
    let reads = site.requests().into_iter().filter(|request| request.contains("GET /api/v2/vnet/"));
    let of_others = reads.filter(|read| !read.contains("vnet/1 ") && !read.contains("vnet/51 ")).count();
    assert!(of_others < 16, "{of_others} reads of other V-Nets");
    assert_eq!(members(&site, 1).len(), 6);
    assert_eq!(members(&site, 51).len(), 5);
}

#[test]
fn moving_a_port_keeps_the_vnets_other_settings_and_waits_for_it() {
    let settings = json!({
        "nativeVlan": 7,
        "customAnycastMac": "02:00:00:00:00:07",
        "portTags": [{"name": "rack-1"}],
        "tags": ["gold"],
        "gateways": [
            {"prefix": "10.7.0.1/24", "dhcpEnabled": true, "dhcp": {"start": "10.7.0.50", "end": "10.7.0.99"}},
        ],
    });
    let site = Site::described(Parts::Simulated, |site, _| {
        site["netris"]["behaviour"] = json!({"slow_vnet_reads": 6});
        site["netris"]["servers"] = json!([{"name": "s0", "ports": ["data", "other"]}]);
        site["netris"]["vnets"] = json!([{"name": "tenant", "gateways": ["10.7.0.1/24"], "settings": settings}]);
    });
    let vnet = || site.netris("GET", "/api/v2/vnet/1", Value::Null).json()["data"].clone();
    let before = vnet();
    let attachment = |port: &str| json!({"host_name": "s0", "logical_interface_name": port, "vnet_name": "tenant"});
    site.lab("PUT", "fault", json!({"effect": {"status": 304}, "matching": "GET /api/v2/vnet/1", "times": 2}));
    attach(&site, &attachment("data"), &[]).succeeds();
    assert_eq!(site.strikes(), 2);
    let mut after = vnet();
    assert_eq!(after["portsCount"], 1);
    after["ports"] = json!([]);
    after["portsCount"] = json!(0);
    assert_eq!(after, before);
    attach(&site, &attachment("other"), &["-e", "netris_vnet_timeout=0"])
        .exits(2)
        .says("waiting for the V-Net tenant to be provisioned");
}

#[test]
fn a_bad_address_or_port_changes_nothing() {
    let site = site_with_servers(Parts::Simulated);
    let server = CabledHost::start(&site.folder, System::Linux);
    let wrong = [
        (json!({"address": "10.7.0.9"}), "`address`"),
        (json!({"address": "10.7.0.9/24", "gateway": "10.9.0.1"}), "does not fit the address"),
        (json!({"address": "10.7.0.9/24", "interface": "nothing"}), "does not exist"),
        (json!({"logical_interface_name": "eth9"}), "has no port eth9; it has ['mgmt', 'data']"),
        (json!({"vnet_name": "nothing"}), "Netris has no V-Net nothing"),
    ];
    for (mut attachment, words) in wrong {
        for (key, usual) in [("logical_interface_name", "data"), ("vnet_name", "tenant")] {
            attachment.as_object_mut().unwrap().entry(key).or_insert(json!(usual));
        }
        let writes = site.writes_during(|| attach(&site, &attachment, &["-i", &server.inventory]).exits(2).says(words));
        assert!(writes.is_empty(), "{writes:#?}");
    }
}
