//! The operator's tasks about hosts: their ports, their leases and their fabric domains.

use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::bare_metal::{MAC, add_host, placement};
use crate::support::operator::Served;
use crate::support::parallel::side_by_side;
use crate::support::site::{Parts, Site};
use crate::support::tasks::{DOMAIN, NETWORK, SUBNET};

const APPLY: &str = "apply_network_attachment";
const DELETE: &str = "delete_network_attachment";
const QUERY: &str = "query_dhcp_lease";

/// Both of the first server's ports are in the provisioning V-Net.
fn site_after(steps: &[&str]) -> Site {
    let site = Site::empty(Parts::Simulated, "netris", |site, _| {
        site["controllers"] = json!(false);
        add_host(site);
        site["netris"]["vnets"][0]["ports"].as_array_mut().unwrap().push(json!("eth2@server-1"));
    });
    site.run_all(steps);
    site
}

fn changed(site: &Site, task: &str, pointer: &str, value: Value) -> Value {
    let mut input = site.task_input(task);
    *input.pointer_mut(pointer).unwrap() = value;
    input
}

fn in_subnet(ports: &str) -> String {
    format!("osac-sn-{SUBNET}:{ports}")
}

#[test]
fn a_host_is_attached_gets_its_lease_and_is_given_back() {
    let site = site_after(&["create_virtual_network", "create_subnet"]);
    let server = Served::start(&site.folder, &[]);
    let writes = site.writes_during(|| assert_eq!(server.result_of(&site.task_input(APPLY)), Value::Null));
    assert!(writes.iter().all(|write| write.starts_with("netris") || write.contains("/leases")), "{writes:#?}");
    assert_eq!(placement(&site), ["provisioning: eth1@server-2", &in_subnet(" eth1@server-1")]);

    let mac = MAC.to_uppercase();
    let query = changed(&site, QUERY, "/network_attachment/interface/mac_address", json!(mac));
    let lease = json!({"dhcp_lease": {"ip_address": "10.7.1.128", "mac_address": mac}});
    assert_eq!(server.ends(server.launch_task(&query), "successful")["artifacts"], json!({"osac_result": lease}));

    // By hand, DHCP is switched off and the port taken out.
    let name = format!("osac-sn-{SUBNET}");
    let by_hand = json!({"name": name, "sites": [{"id": 1}], "gateways": [{"prefix": "10.7.1.1/24"}]});
    site.netris("PUT", "/api/v2/vnet/2", by_hand).json();
    let waiting = json!({"extra_vars": {"osac_job_vars": query, "dhcp_lease_timeout": 0}});
    let (message, is_retryable) = server.error_of_job(server.launch_with("osac-query-dhcp-lease", waiting));
    assert!(is_retryable && message.contains("it has none yet"), "{message}");
    server.result_of(&site.task_input(APPLY));
    assert_eq!(server.result_of(&query), lease);

    assert_eq!(server.result_of(&site.task_input(DELETE)), Value::Null);
    assert_eq!(placement(&site), ["provisioning: eth1@server-1 eth1@server-2", &in_subnet("")]);
}

#[test]
fn an_attachment_that_cannot_be_made_says_whether_to_try_again_and_can_be_deleted() {
    let mut site = site_after(&["create_virtual_network", "create_subnet"]);
    let server = Served::start(&site.folder, &[]);
    let wrong = [
        ("/network_attachment/interface/mac_address", json!("02:00"), "interface.mac_address must be", false),
        ("/network_attachment/interface/name", json!("eth9"), "has no port eth9", false),
        ("/network_attachment/subnet", json!(NETWORK), "network_attachment.subnet must be", false),
        ("/ipam/physical_ipv4_cidrs", json!([]), "ipam.physical_ipv4_cidrs must be", false),
        ("/target/host_name", json!("unknown"), "Netris has no server unknown", true),
        ("/virtual_network/id", json!(SUBNET), "Create the Subnet first", true),
    ];
    let writes = site.writes_during(|| {
        for (pointer, value, words, should_retry) in &wrong {
            let (message, is_retryable) = server.error_of(&changed(&site, APPLY, pointer, value.clone()));
            assert!(message.contains(words) && is_retryable == *should_retry, "{pointer}: {message}");
            server.result_of(&changed(&site, DELETE, pointer, value.clone()));
        }
    });
    assert!(writes.is_empty(), "{writes:#?}");

    site.folder.set("NETRIS_BM_PROVISIONING_VNET", "");
    site.refuses(APPLY, &[], "set NETRIS_BM_PROVISIONING_VNET");
    site.folder.set("NETRIS_CONTROLLER_URL", "");
    for task in [APPLY, DELETE] {
        let of_a_vm = changed(&site, task, "/network_attachment/interface", json!({"type": "overlay"}));
        Ran::of(&mut site.task_job("run", "network_attachment", &of_a_vm, &[])).succeeds().says("changed=0");
    }
}

#[test]
fn hosts_that_race_into_a_subnet_of_an_older_name_all_arrive() {
    let site = site_after(&["virtual_network", "subnet", "network_attachment"]);
    side_by_side(&["server-1", "server-2", "server-3"], 3, |server| {
        let input = changed(&site, APPLY, "/target/host_name", json!(server));
        Ran::of(&mut site.task_job("run", "network_attachment", &input, &[])).succeeds();
    });
    assert_eq!(placement(&site), ["provisioning:", "A-web: eth1@server-1 eth1@server-2 eth1@server-3"]);
}

#[test]
fn a_fabric_domain_holds_exactly_its_servers_and_leaves_the_vpc() {
    let site = site_after(&[]);
    let server = Served::start(&site.folder, &[]);
    let create = site.task_input("create_fabric_domain");
    let with_servers = |servers: Value| changed(&site, "create_fabric_domain", "/resource/spec/servers", servers);
    let domains = || site.shown("server-cluster", "/name /vpc/name /servers/0/name /servers/1/name");
    let whole = format!("[osac-fd-{DOMAIN},osac-vn-{NETWORK},server-1,server-2]");

    assert!(server.error_of(&create).1, "the VirtualNetwork may yet be made");
    site.run_all(&["create_virtual_network"]);
    assert!(!server.error_of(&with_servers(json!(["server-1", "server-1"]))).1);
    assert_eq!(server.result_of(&create), json!({"backend_id": "1"}));
    assert_eq!(domains(), [&*whole]);
    site.netris("PUT", "/api/v2/server-cluster/1", json!({"servers": [{"id": 3}], "tags": []})).json();
    assert_eq!(server.result_of(&create), json!({"backend_id": "1"}));
    assert_eq!(domains(), [&*whole]);

    assert_eq!(server.result_of(&site.task_input("delete_fabric_domain")), Value::Null);
    assert_eq!(domains().len(), 0);
    assert_eq!(site.names_in("netris", "vpc").len(), 3);
}

#[test]
fn a_fabric_domain_of_an_older_name_is_found_and_not_doubled() {
    let site = site_after(&["virtual_network"]);
    let older = json!({
        "name": site.task_input("create_fabric_domain")["resource"]["metadata"]["name"],
        "admin": {"id": 1},
        "site": {"id": 1},
        "vpc": {"id": 3},
        "srvClusterTemplate": {"id": 1},
        "servers": [{"id": 1}],
    });
    site.netris("POST", "/api/v2/server-cluster", older).json();
    site.run_all(&["create_fabric_domain"]);
    assert_eq!(site.shown("server-cluster", "/name /servers/1/name"), ["[A-domain,server-2]"]);
    site.run_all(&["delete_fabric_domain"]);
    assert_eq!(site.netris_list("server-cluster").len(), 0);
}
