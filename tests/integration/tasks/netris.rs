//! The Netris manager's tasks.

use serde_json::{Value, json};

use super::{CREATIONS, numbered_id, removal_of, served_site, with};
use crate::support::cases::{assert_same, objects_of, without_residue};
use crate::support::parallel::side_by_side;
use crate::support::site::Site;
use crate::support::tasks::{ADDRESS, ATTACHMENT, EXTERNAL_IP, GATEWAY, NETWORK, POOL, SUBNET};

fn named(site: &Site, kind: &str, name: &str) -> Value {
    site.netris_list(kind).into_iter().find(|object| object["name"] == name).unwrap()
}

fn vnet_path(site: &Site) -> String {
    format!("/api/v2/vnet/{}", site.netris_list("vnet")[0]["id"])
}

/// As `gateway start-end`.
fn dhcp(site: &Site) -> String {
    let gateway = &site.netris("GET", &vnet_path(site), Value::Null).json()["data"]["gateways"][0];
    if gateway["dhcpEnabled"] != true {
        return site.plain(&gateway["prefix"]);
    }
    let [prefix, start, end] = [&gateway["prefix"], &gateway["dhcp"]["start"], &gateway["dhcp"]["end"]];
    format!("{} {}-{}", site.plain(prefix), site.plain(start), site.plain(end))
}

#[test]
fn every_task_gives_exactly_its_result_and_writes_no_resource() {
    let (site, server) = served_site(|_| {});
    let before = without_residue(objects_of(&site));
    let create = || CREATIONS.map(|task| server.result_of(&site.task_input(task)));
    let mut results = Vec::new();
    let writes = site.writes_during(|| results.extend(create()));
    assert_eq!(writes.iter().find(|write| write.contains("osac.openshift.io")), None);

    let vpc = named(&site, "vpc", &format!("osac-vn-{NETWORK}"));
    let vnet = named(&site, "vnet", &format!("osac-sn-{SUBNET}"));
    assert!(vpc["vni"].is_u64() && vnet["vxlanID"].is_u64());
    let expected = json!([
        {"backend_id": vpc["id"].to_string(), "l3_vni": vpc["vni"]},
        {"network_segment": {"type": "evpn", "l2_vni": vnet["vxlanID"]}},
        null,
        null,
        {"external_ip": {"address": ADDRESS}},
        null,
        null,
    ]);
    assert_eq!(json!(results), expected);
    assert_eq!(dhcp(&site), "10.7.1.1/24 10.7.1.128-10.7.1.223");
    assert_eq!(site.names_in("netris", "acl"), [""; 0]);
    let subnets = [
        "[public,203.0.113.0/27,nat]".to_owned(),
        format!("[osac-sn-{SUBNET},10.7.1.0/24,common]"),
        format!("[osac-pool-{POOL}-common,192.0.2.0/26,common]"),
        format!("[osac-eip-{EXTERNAL_IP},{ADDRESS}/32,nat]"),
    ];
    assert_eq!(site.shown("subnet", "/name /prefix /purpose"), subnets);
    let inbound = format!("osac-eipa-{ATTACHMENT} all {ADDRESS}:1-65535 10.7.1.9:0 vpc{}", vpc["id"]);
    assert_eq!(site.rules()[0], inbound);
    let outbound = named(&site, "nat", &format!("osac-natgw-{GATEWAY}"));
    let translation = json!([outbound["sourceAddress"], outbound["snatToIP"], outbound["vpc"]["id"]]);
    assert_eq!(translation, json!(["10.7.0.0/16", ADDRESS, vpc["id"]]));

    assert_eq!(site.writes_during(|| assert_eq!(json!(create()), expected)), [""; 0]);

    for task in ["delete_external_ip", "delete_external_ip_pool", "delete_virtual_network"] {
        assert_eq!(site.writes_during(|| assert!(server.error_of(&site.task_input(task)).1)), [""; 0]);
    }
    for task in CREATIONS.iter().rev() {
        assert_eq!(server.result_of(&site.task_input(&removal_of(task))), Value::Null);
    }
    assert_same(&without_residue(objects_of(&site)), &before, "after the removals");
}

#[test]
fn drift_is_planned_and_repaired_and_the_address_stays() {
    let (site, server) = served_site(|_| {});
    let mut results = Vec::new();
    for task in CREATIONS {
        results.push(server.result_of(&site.task_input(task)));
    }
    for rule in site.netris_list("nat") {
        site.netris("DELETE", &format!("/api/v2/nat/{}", rule["id"]), Value::Null).json();
    }
    let pool = &site.netris_list("ipam/subnets?filterByVpc=1");
    for subnet in pool.iter().filter(|subnet| subnet["name"] != "public").rev() {
        site.netris("DELETE", &format!("/api/v2/ipam/subnet/{}", subnet["id"]), Value::Null).json();
    }
    let gateway =
        json!({"prefix": "10.7.1.1/24", "dhcpEnabled": true, "dhcp": {"start": "10.7.1.2", "end": "10.7.1.254"}});
    let widened = json!({"name": format!("osac-sn-{SUBNET}"), "sites": [{"id": 1}], "gateways": [gateway]});
    site.netris("PUT", &vnet_path(&site), widened).json();

    let writes = site.writes_during(|| {
        let planned = server.launch_task_as("check", &site.task_input("create_subnet"));
        server.ends(planned, "successful");
        assert!(server.stdout(planned).contains("10.7.1.128-10.7.1.223"), "{}", server.stdout(planned));
    });
    assert_eq!(writes, [""; 0]);
    for (task, result) in CREATIONS.iter().zip(results) {
        assert_eq!(server.result_of(&site.task_input(task)), result, "{task}");
    }
    assert_eq!(dhcp(&site), "10.7.1.1/24 10.7.1.128-10.7.1.223");
    assert_eq!([site.rules().len(), site.names_in("netris", "subnet").len()], [2, 4]);
}

#[test]
fn without_a_network_type_there_is_no_vni_and_dhcp_follows_the_layout() {
    let (site, server) = served_site(|_| {});
    let untyped = |task: &str| with(site.task_input(task), "/network_type", Value::Null);
    assert_eq!(server.result_of(&untyped("create_virtual_network")), json!({"backend_id": "3"}));
    let layouts = [
        (json!(["10.7.1.0/24"]), "10.7.1.1/24 10.7.1.2-10.7.1.254"),
        (json!(["10.7.1.192/26", "10.7.1.16/28"]), "10.7.1.1/24 10.7.1.192-10.7.1.254"),
        (json!([]), "10.7.1.1/24"),
    ];
    for (blocks, served) in layouts {
        let input = with(untyped("create_subnet"), "/ipam/physical_ipv4_cidrs", blocks);
        assert_eq!(server.result_of(&input), Value::Null);
        assert_eq!(dhcp(&site), served);
    }
}

#[test]
fn jobs_that_race_for_a_pool_share_no_address_and_the_last_finds_it_full_for_good() {
    let (site, server) = served_site(|_| {});
    let cidrs = json!(["192.0.2.8/29"]);
    server.result_of(&with(site.task_input("create_external_ip_pool"), "/resource/spec/cidrs", cidrs.clone()));
    let input = |number: usize| {
        let input = with(site.task_input("create_external_ip"), "/external_ip_pool/spec/cidrs", cidrs.clone());
        let input = with(input, "/resource/metadata/name", json!(format!("ip-{number}")));
        with(input, "/resource/id", json!(numbered_id(number)))
    };
    let jobs: Vec<u64> = (0..6).map(|number| server.launch_task(&input(number))).collect();
    let last_byte = |job: &u64| {
        let result = &server.ends(*job, "successful")["artifacts"]["osac_result"];
        result["external_ip"]["address"].as_str().unwrap().strip_prefix("192.0.2.").unwrap().parse().unwrap()
    };
    let mut given: Vec<u8> = jobs.iter().map(last_byte).collect();
    given.sort();
    assert_eq!(given, [9, 10, 11, 12, 13, 14]);

    let (message, is_retryable) = server.error_of(&input(6));
    assert!(message.contains("full") && !is_retryable, "{message}");
    assert_eq!(site.claims().len(), 6);
}

#[test]
fn two_copies_of_a_task_at_once_leave_what_one_would() {
    let names = |site: &Site| ["vpc", "allocation", "subnet", "vnet", "nat"].map(|kind| site.names_in("netris", kind));
    let (alone, _server) = served_site(|_| {});
    alone.run_all(&CREATIONS);
    let (site, _server) = served_site(|_| {});
    let before = names(&site);
    // The server would make them take turns.
    let twice_at_once = |task: &str| side_by_side(&[task, task], 2, |task| site.run_all(&[task]));
    for task in CREATIONS {
        twice_at_once(task);
    }
    assert_eq!((names(&site), site.claims()), (names(&alone), alone.claims()));
    for task in CREATIONS.iter().rev() {
        twice_at_once(&removal_of(task));
    }
    assert_eq!((names(&site), site.claims()), (before, Vec::new()));
}

#[test]
fn a_security_group_without_acls_warns_where_the_site_denies_by_default() {
    for (policy, is_warned) in [("deny", true), ("permit", false)] {
        let (site, _server) = served_site(|site| site["netris"]["acl_policy"] = json!(policy));
        let output = site.run("create_security_group", &[]).succeeds().output;
        assert_eq!(output.contains("gets no ACLs"), is_warned, "{output}");
    }
}

#[test]
fn the_providers_own_addresses_are_reached_in_the_management_vpc() {
    let (site, server) = served_site(|_| {});
    site.run_all(&["create_external_ip_pool", "create_external_ip"]);
    let domain = json!({"type": "provider_management"});
    let input = with(site.task_input("attach_external_ip"), "/destination/routing_domain", domain);
    let (message, is_retryable) = server.error_of(&with(input.clone(), "/external_ip/id", json!(numbered_id(1))));
    assert!(message.contains("is reserved as") && !is_retryable, "{message}");
    server.result_of(&input);
    assert!(site.rules()[0].ends_with(" vpc2"), "{:?}", site.rules());

    let label = json!({"metadata": {"labels": {"osac.openshift.io/externalip-uuid": EXTERNAL_IP}}});
    site.hub.patch(&site.resource_path("external_ip"), label);
    site.folder.rackwright(&["claims"]).succeeds().says("held");
}
