use std::process::Stdio;

use serde_json::{Value, json};

use crate::plan::keeps_its_promise;
use crate::support::host::{Host, Namespace, Setup, sh};
use crate::support::process::eventually;
use crate::support::site::{Parts, Site};
use crate::support::{BINARY, Ran};

const LINUX: (&str, &str) = ("core", "sh");
const WINDOWS: (&str, &str) = ("capi", "cmd");

fn site_with_servers(parts: Parts) -> Site {
    Site::described(parts, |site, _| {
        site["netris"]["servers"] =
            (0..21).map(|number| json!({"name": format!("s{number}"), "ports": ["mgmt", "data"]})).collect();
        site["netris"]["vnets"] = json!([{"name": "parking", "ports": ["data@s0", "mgmt@s0"]}, {"name": "tenant", "ports": ["data@s5"], "gateways": ["10.7.0.1/24"]}]);
    })
}

fn members(site: &Site, vnet: u8) -> Vec<String> {
    let ports = site.netris("GET", &format!("/api/v2/vnet/{vnet}"), Value::Null).json()["data"]["ports"]
        .as_array()
        .unwrap()
        .clone();
    ports.iter().map(|port| format!("{}@{}", port["port"], port["switchName"]).replace('"', "")).collect()
}

fn job(site: &Site, verb: &str, role: &str, attachment: &Value, more: &[&str]) -> Ran {
    let variables = json!({"network_attachment": attachment, "ip_registry_namespace": site.registry});
    Ran::of(&mut site.folder.command(BINARY, &[&[verb, role, "-e", &variables.to_string()], more].concat()))
}

struct Server {
    host: Host,
    namespace: Namespace,
    _switch: Namespace,
    inventory: String,
}

fn server(site: &Site, (user, shell): (&str, &str)) -> Server {
    let (namespace, switch) =
        (Namespace::new(), Namespace::named(|number| format!("rw{}s{number}", std::process::id())));
    switch.link(("port", "10.7.0.1/24"), &namespace, ("data", ""));
    let setup = Setup { namespace: Some(&namespace), with_network_manager: shell == "sh", ..Setup::default() };
    let host = Host::start_with(&site.folder, setup);
    let inventory = site
        .folder
        .write("hosts", format!("s0 {} ansible_shell_type={shell} ansible_private_key_file=id", host.variables(user)));
    Server { host, namespace, _switch: switch, inventory }
}

#[test]
fn concurrent_jobs_lose_no_port_of_a_vnet() {
    let site = site_with_servers(Parts::Real);
    std::thread::scope(|scope| {
        for number in (0..21).filter(|number| *number != 5) {
            let (site, attachment) = (
                &site,
                json!({"host_name": format!("s{number}"), "logical_interface_name": "data", "vnet_name": "tenant"}),
            );
            scope.spawn(move || job(site, "run", "attach", &attachment, &[]).succeeds());
        }
    });
    assert_eq!((members(&site, 1), members(&site, 2).len()), (vec!["mgmt@s0".to_owned()], 21));
    assert_eq!(site.netris_list("vnet")[1]["gateways"][0]["prefix"], "10.7.0.1/24");
    assert_eq!(
        site.hub.get(&format!("/apis/coordination.k8s.io/v1/namespaces/{}/leases", site.registry))["items"],
        json!([])
    );
}

#[test]
fn a_job_finds_the_vnet_by_its_subnet_and_the_host_by_its_address() {
    let mut site = site_with_servers(Parts::Simulated);
    let metadata = json!({"namespace": "osac", "name": "tenant", "labels": {"osac.openshift.io/subnet-uuid": "u-1"}});
    site.hub.put(&json!({"apiVersion": "osac.openshift.io/v1alpha1", "kind": "Subnet", "metadata": metadata}));
    let server = server(&site, LINUX);
    site.folder.set("SERVER_SSH_KEY", site.folder.read("id"));
    let mut attachment = json!({"host_name": "s0", "logical_interface_name": "data", "subnet_ref": "u-2", "address": "10.7.0.9/24", "ssh_address": server.host.address});
    let port = format!("ansible_port={}", server.host.port);
    job(&site, "run", "attach", &attachment, &["-e", &port]).exits(2).says("no Subnet has the UUID u-2");
    attachment["subnet_ref"] = json!("u-1");
    job(&site, "run", "attach", &attachment, &["-e", &port]).succeeds();
    assert!(
        members(&site, 2).contains(&"data@s0".into())
            && server.namespace.sh("ip -o address show data").contains("10.7.0.9/24")
    );
}

fn attaches_repairs_and_detaches(system: (&str, &str)) {
    let site = site_with_servers(Parts::Simulated);
    let server = server(&site, system);
    let attachment = json!({"logical_interface_name": "data", "vnet_name": "tenant", "parking_vnet_name": "parking", "address": "10.7.0.9/24", "gateway": "10.7.0.1"});
    let network = || {
        server.namespace.sh("ip -br -4 address show data | awk '{print $3, $4}'; ip route show default dev data | sed 's/proto static //'")
    };
    let planned = |role: &str| {
        keeps_its_promise(&site, &network, |verb, more| {
            job(&site, verb, role, &attachment, &[&["-i", &server.inventory], more].concat())
        })
    };
    assert_eq!(planned("attach"), 3);
    assert_eq!(
        (network().as_str(), members(&site, 2)),
        ("10.7.0.9/24 \ndefault via 10.7.0.1 metric 50 \n", vec!["data@s0".to_owned(), "data@s5".to_owned()])
    );
    assert_eq!(planned("attach"), 0);
    server.namespace.sh("ip address add 10.8.0.1/24 dev data");
    assert_eq!(planned("attach"), 1);
    assert_eq!(planned("detach"), 3);
    assert_eq!((network().trim(), members(&site, 1)), ("", vec!["mgmt@s0".to_owned(), "data@s0".to_owned()]));
    assert_eq!(planned("detach"), 0);
}

fn comes_back_by_itself_when_cut_off(system: (&str, &str), seconds: u8) {
    let site = site_with_servers(Parts::Simulated);
    let server = server(&site, system);
    let attachment = json!({"logical_interface_name": "mgmt", "vnet_name": "tenant", "address": "10.7.0.9/24"});
    let ran = job(
        &site,
        "run",
        "attach",
        &attachment,
        &["-i", &server.inventory, "-e", &format!("host_network_rollback_seconds={seconds}")],
    );
    ran.exits(2).says("could not be reached after the change").says("The host has rolled back");
    assert!(
        server
            .namespace
            .sh("ip -br -4 address show mgmt")
            .trim()
            .ends_with(&format!(" {}.2/24", server.namespace.subnet))
    );
    assert_eq!(members(&site, 1), ["mgmt@s0", "data@s0"]);
}

#[test]
fn linux_attaches_repairs_and_detaches() {
    attaches_repairs_and_detaches(LINUX);
}

#[test]
fn windows_attaches_repairs_and_detaches() {
    attaches_repairs_and_detaches(WINDOWS);
}

#[test]
fn linux_comes_back_by_itself_when_cut_off() {
    comes_back_by_itself_when_cut_off(LINUX, 10);
}

#[test]
fn windows_comes_back_by_itself_when_cut_off() {
    comes_back_by_itself_when_cut_off(WINDOWS, 30);
}

fn change_network(site: &Site, server: &Server, verb: &str, arguments: &Value) -> std::process::Command {
    let task = json!([{"rackwright.osac.host_network": arguments, "become": true}]);
    let playbook = site.folder.playbook_on("all", &serde_yaml::to_string(&task).unwrap());
    site.folder.command(BINARY, &[verb, playbook, "-i", &server.inventory])
}

#[test]
fn a_change_that_fails_either_verification_is_rolled_back() {
    let site = site_with_servers(Parts::Simulated);
    let server = server(&site, LINUX);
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
        let ran = Ran::of(&mut change_network(&site, &server, "run", &arguments));
        ran.exits(2).says(words).says("The host has rolled back");
        assert_eq!(addresses(), before);
    }
}

#[test]
fn an_address_that_a_killed_job_never_confirmed_is_not_taken_as_done() {
    let site = site_with_servers(Parts::Simulated);
    let server = server(&site, LINUX);
    let arguments = json!({"interface": "data", "address": "10.7.0.9/24", "rollback_after": 15});
    let has_address = || server.namespace.sh("ip -o address show data").contains("10.7.0.9/24");
    // Its commit hangs, so that the kill always comes first.
    let link = server.host.folder.path("bin/nmstatectl");
    let real = std::fs::read_link(&link).unwrap();
    std::fs::remove_file(&link).unwrap();
    let wrapper =
        format!("#!/bin/sh\n[ $1 != commit ] || ! mkdir /run/held || exec sleep 999\nexec {} \"$@\"\n", real.display());
    sh(&format!("chmod a+rx {}", server.host.folder.write("bin/nmstatectl", wrapper)));
    let mut killed = change_network(&site, &server, "run", &arguments).stdout(Stdio::null()).spawn().unwrap();
    eventually("the commit", || server.host.folder.path("run/held").exists().then_some(()));
    killed.kill().and_then(|()| killed.wait()).unwrap();
    assert!(has_address());

    Ran::of(&mut change_network(&site, &server, "run", &arguments)).succeeds().says("is still armed").says("changed=1");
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
    job(&site, "run", "attach", &attachment, &["-i", &inventory]).succeeds();
    let reads = site.requests().into_iter().filter(|request| request.contains("GET /api/v2/vnet/"));
    let of_others = reads.filter(|read| !read.contains("vnet/1 ") && !read.contains("vnet/51 ")).count();
    assert!(of_others < 16, "{of_others} reads of other V-Nets");
    assert_eq!((members(&site, 1).len(), members(&site, 51).len()), (6, 5));
}

#[test]
fn moving_a_port_keeps_the_vnets_other_settings_and_waits_for_it() {
    let settings = json!({
        "nativeVlan": 7, "customAnycastMac": "02:00:00:00:00:07", "portTags": [{"name": "rack-1"}], "tags": ["gold"],
        "gateways": [{"prefix": "10.7.0.1/24", "dhcpEnabled": true, "dhcp": {"start": "10.7.0.50", "end": "10.7.0.99"}}],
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
    job(&site, "run", "attach", &attachment("data"), &[]).succeeds();
    let mut after = vnet();
    assert_eq!(after["portsCount"], 1);
    (after["ports"], after["portsCount"]) = (json!([]), json!(0));
    assert_eq!(after, before);
    job(&site, "run", "attach", &attachment("other"), &["-e", "netris_vnet_timeout=0"])
        .exits(2)
        .says("waiting for the V-Net tenant to be provisioned");
}

#[test]
fn a_bad_address_or_port_changes_nothing() {
    let site = site_with_servers(Parts::Simulated);
    let server = server(&site, LINUX);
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
        assert!(
            site.writes_during(|| job(&site, "run", "attach", &attachment, &["-i", &server.inventory])
                .exits(2)
                .says(words))
                .is_empty()
        );
    }
}

#[test]
fn an_external_ip_can_lead_to_a_bare_metal_instance() {
    let site = Site::described(Parts::Simulated, |site, _| {
        let hub = site["hub"].as_array_mut().unwrap();
        let attachment = hub.last_mut().unwrap();
        attachment["spec"] = json!({"externalIP": "ip", "baremetalInstance": "u-1"});
        attachment["metadata"]["annotations"].as_object_mut().unwrap().remove("osac.openshift.io/target-ip");
        let metadata = json!({"namespace": "the-operators", "name": "metal", "labels": {"osac.openshift.io/baremetalinstance-uuid": "u-1"}});
        let statuses =
            json!([{"interface": "a"}, {"ipAddress": "10.7.0.8"}, {"ipAddress": "10.7.0.9", "primary": true}]);
        hub.push(json!({"apiVersion": "osac.openshift.io/v1alpha1", "kind": "BareMetalInstance", "metadata": metadata, "status": {"networkAttachmentStatuses": statuses}}));
    });
    site.run("attach", &[]).succeeds();
    assert_eq!(site.rules(), ["A-dnat all 203.0.113.2:1-65535 10.7.0.9:0 vpc2"]);
}

#[test]
fn a_bare_metal_instance_that_cannot_be_found_is_refused() {
    let site = Site::described(Parts::Simulated, |site, _| {
        site["hub"].as_array_mut().unwrap().last_mut().unwrap()["spec"] =
            json!({"externalIP": "ip", "baremetalInstance": "u-1"});
    });
    site.run("attach", &[]).exits(2).says("no BareMetalInstance has the UUID u-1");
    assert!(site.rules().is_empty());
}
