//! The operator's tasks that publish a cluster: its ingress address, its guest's ingress and its DNS records.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::plan::keeps_its_promise;
use crate::support::Ran;
use crate::support::operator::Served;
use crate::support::parallel::side_by_side;
use crate::support::site::{Parts, Site};
use crate::support::tasks::{ADDRESS, CLUSTER, INGRESS_VIP, SUBNET};

const RESERVE: &str = "reserve_cluster_ingress_ip";
const RELEASE: &str = "release_cluster_ingress_ip";

fn site_with_subnet() -> Site {
    let site = Site::empty(Parts::Simulated, "netris", |site, _| site["controllers"] = json!(false));
    site.run_all(&["create_virtual_network", "create_subnet"]);
    site
}

/// Each as `[name,prefix]`.
fn reservations(site: &Site) -> Vec<String> {
    let mut subnets = site.shown("subnet", "/name /prefix");
    subnets.retain(|subnet| subnet.ends_with("/32]"));
    subnets
}

#[test]
fn an_ingress_address_is_reserved_once_and_released() {
    let site = site_with_subnet();
    let server = Served::start(&site.folder, &[]);
    let reserved = json!({"cluster_ingress": {"address": INGRESS_VIP}});
    assert_eq!(server.result_of(&site.task_input(RESERVE)), reserved);
    // One version of the operator names no VirtualNetwork.
    let mut again = site.task_input(RESERVE);
    again["virtual_network"] = Value::Null;
    assert_eq!(server.result_of(&again), reserved);
    assert_eq!(reservations(&site), [format!("[osac-ci-{CLUSTER},{INGRESS_VIP}/32]")]);

    let mut other = site.task_input(RESERVE);
    other["cluster_id"] = json!(SUBNET);
    other["ipam"]["lb_vip_ipv4_cidrs"] = json!([format!("{INGRESS_VIP}/32")]);
    let (message, is_retryable) = server.error_of(&other);
    assert!(message.contains("is full") && !is_retryable, "{message}");

    assert_eq!(server.result_of(&site.task_input(RELEASE)), Value::Null);
    assert_eq!(reservations(&site).len(), 0);
}

#[test]
fn a_reservation_under_osacs_other_name_is_found_and_not_doubled() {
    let site = site_with_subnet();
    let older = json!({
        "name": format!("osac-ingress-{CLUSTER}"),
        "prefix": "10.7.1.230/32",
        "purpose": "load-balancer",
        "tenant": {"id": 1},
        "vpc": {"id": 3},
        "sites": [{"id": 1}],
    });
    site.netris("POST", "/api/v2/ipam/subnet", older).json();
    site.run(RESERVE, &["--json-events"]).succeeds().says("10.7.1.230");
    assert_eq!(reservations(&site).len(), 1);
    site.run_all(&[RELEASE]);
    assert_eq!(reservations(&site).len(), 0);
}

#[test]
fn clusters_that_race_for_too_few_ingress_addresses_share_none() {
    let site = site_with_subnet();
    let numbers: Vec<u8> = (0..6).collect();
    let codes = side_by_side(&numbers, numbers.len(), |number| {
        let mut input = site.task_input(RESERVE);
        input["cluster_id"] = json!(format!("bbbbbbbb-0000-4000-8000-00000000000{number}"));
        input["ipam"]["lb_vip_ipv4_cidrs"] = json!(["10.7.1.224/30"]);
        Ran::of(&mut site.task_job("run", "cluster_ingress_ip", &input, &[])).code
    });
    assert_eq!(codes.iter().filter(|code| **code == 0).count(), 4, "{codes:?}");
    let held = reservations(&site);
    let prefixes: BTreeSet<_> = held.iter().map(|reservation| reservation.split(',').nth(1)).collect();
    assert_eq!([held.len(), prefixes.len()], [4, 4]);
}

#[test]
fn a_guests_ingress_gets_its_address_and_is_repaired() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let server = Served::start(&site.folder, &[]);
    let configure = site.task_input("configure_guest_ingress");
    assert!(server.error_of(&configure).1, "the control plane may yet come up");
    site.run_all(&["hosted_cluster"]);
    site.state();
    let service = "/api/v1/namespaces/openshift-ingress/services/external-ingress";

    assert_eq!(server.result_of(&configure), Value::Null);
    assert_eq!(site.guest().get(service)["status"]["loadBalancer"]["ingress"], json!([{"ip": INGRESS_VIP}]));
    site.guest().patch(service, json!({"spec": {"type": "ClusterIP"}}));
    let job = |verb: &str, more: &[&str]| Ran::of(&mut site.step(verb, "configure_guest_ingress", more));
    assert_eq!(keeps_its_promise(&site, &String::new, job), 1);
}

#[test]
fn the_api_and_the_ingress_are_published_and_withdrawn_apart() {
    let site = Site::empty(Parts::Real, "netris", |site, _| site["controllers"] = json!(false));
    let server = Served::start(&site.folder, &[]);
    let names_after = |task: &str| {
        assert_eq!(server.result_of(&site.task_input(task)), Value::Null);
        site.names("A")
    };
    assert_eq!(names_after("publish_public_dns_api"), [ADDRESS, ADDRESS, ""]);
    assert_eq!(names_after("publish_public_dns_ingress"), [ADDRESS; 3]);
    let mut moved = site.task_input("publish_public_dns_ingress");
    moved["external_ip"]["address"] = json!("192.0.2.9");
    server.result_of(&moved);
    assert_eq!(names_after("remove_public_dns_api"), ["", "", "192.0.2.9"]);
    assert_eq!(names_after("remove_public_dns_ingress"), [""; 3]);

    let elsewhere = |task: &str| {
        let mut input = site.task_input(task);
        input["hosted_cluster_base_domain"] = json!("other.example.com");
        server.error_of(&input)
    };
    let (message, is_retryable) = elsewhere("publish_public_dns_api");
    assert!(message.starts_with("Cluster endpoint DNS publication rejected before DNS writes"), "{message}");
    assert!(!is_retryable);
    assert!(elsewhere("remove_public_dns_api").1, "the setting may yet be mended");
}

#[test]
fn a_clusters_tasks_do_not_wait_for_the_job_that_waits_for_them() {
    let site = Site::empty(Parts::Simulated, "netris", |site, _| site["controllers"] = json!(false));
    let server = Served::start(&site.folder, &[]);
    let order = site.order();
    let whole = site.hang_at("hub GET", || server.launch("osac-create-hosted-cluster", &order));
    server.result_of(&site.task_input("publish_public_dns_api"));
    assert_eq!(server.job(whole)["status"], "running");
    server.cancel(whole);
    server.ends(whole, "canceled");
}
