//! Every failure tells the operator whether to try again.

use serde_json::{Value, json};

use super::{removal_of, served_site, with};
use crate::support::operator::Served;
use crate::support::tasks::NETWORK;

#[track_caller]
fn assert_error((message, is_retryable): (String, bool), words: &str, expected: bool) {
    assert!(message.contains(words), "expected {words:?} in {message:?}");
    assert_eq!(is_retryable, expected, "{message}");
}

#[test]
fn bad_input_is_final_and_names_its_field_and_its_removal_succeeds() {
    let (site, server) = served_site(|_| {});
    let fields = [
        ("create_virtual_network", "resource.spec.ipv4Cidr", json!("10.7.0.1/16")),
        ("create_virtual_network", "network_type", json!("vlan")),
        ("create_subnet", "virtual_network.id", Value::Null),
        ("create_subnet", "resource.spec.ipv4Cidr", json!("10.8.1.0/24")),
        ("create_subnet", "ipam.gateway_ipv4", json!("10.7.1.255")),
        ("create_subnet", "ipam.physical_ipv4_cidrs", json!(["10.7.2.0/26"])),
        ("create_external_ip_pool", "resource.spec.cidrs", json!(["2001:db8::/64"])),
        ("create_external_ip", "external_ip_pool.spec.cidrs", json!([])),
        ("attach_external_ip", "destination.routing_domain.type", json!("elsewhere")),
        ("create_nat_gateway", "external_ip.address", json!("192.0.2.01")),
    ];
    let identities = [
        ("resource.id", json!(NETWORK.to_uppercase())),
        ("resource.kind", json!("Subnet")),
        ("manager.type", json!("kubernetes")),
        ("manager.ansible_role", json!("../{{ 1 }}.a.b")),
        ("task", json!("delete_virtual_network")),
        ("task", json!("create_subnet")),
        ("task", Value::Null),
    ];
    let spoilt =
        |task: &str, field: &str, value| with(site.task_input(task), &format!("/{}", field.replace('.', "/")), value);
    let writes = site.writes_during(|| {
        for (task, field, value) in fields {
            let input = spoilt(task, field, value);
            assert_error(server.error_of(&input), &format!("osac_job_vars.{field}"), false);
            server.result_of(&with(input, "/task", json!(removal_of(task))));
        }
        for (field, value) in identities {
            let variables = json!({"osac_job_vars": spoilt("create_virtual_network", field, value)});
            let job = server.launch_with("osac-create-virtual-network", json!({"extra_vars": variables}));
            assert_error(server.error_of_job(job), &format!("osac_job_vars.{field}"), false);
        }
    });
    assert_eq!(writes, [""; 0]);
}

#[test]
fn what_can_pass_is_retryable_and_another_owners_object_is_not() {
    let vpc = json!({"id": 9, "name": format!("osac-vn-{NETWORK}"), "vni": 0});
    let (mut site, server) = served_site(|site| site["netris"]["vpcs"].as_array_mut().unwrap().push(vpc));
    let pool = site.task_input("create_external_ip_pool");
    for status in [503, 429, 403] {
        site.lab("PUT", "fault", json!({"effect": {"status": status}, "matching": "netris", "times": u32::MAX}));
        assert_error(server.error_of(&pool), &status.to_string(), true);
    }
    site.lab("PUT", "fault", json!({}));
    assert_error(server.error_of(&site.task_input("create_external_ip")), "Create the ExternalIPPool first", true);
    assert_error(server.error_of(&site.task_input("attach_external_ip")), "no reservation", true);
    assert_error(server.error_of(&site.task_input("create_virtual_network")), "a VNI yet", true);
    drop(server);

    let settings = [
        ("NETRIS_PASSWORD", "", "NETRIS_PASSWORD", true),
        ("NETRIS_SITE_ID", "one", "NETRIS_SITE_ID", true),
        ("RACKWRIGHT_RETRY_SECONDS", "soon", "RACKWRIGHT_RETRY_SECONDS", true),
        ("NETRIS_TENANT_ID", "77", "belongs to another owner", false),
    ];
    for (name, value, words, is_retryable) in settings {
        let right = site.folder.setting(name).to_owned();
        site.folder.set(name, value);
        let server = Served::start(&site.folder, &[]);
        assert_error(server.error_of(&site.task_input("create_virtual_network")), words, is_retryable);
        site.folder.set(name, right);
    }
}

#[test]
fn a_subnet_is_refused_in_a_vpc_whose_vni_is_not_the_recorded_one() {
    let (site, server) = served_site(|_| {});
    let mut input = site.task_input("create_subnet");
    assert_error(server.error_of(&input), "Create the VirtualNetwork first", true);
    let vni = server.result_of(&site.task_input("create_virtual_network"))["l3_vni"].clone();
    input["virtual_network"]["status"] = json!({"l3Vni": 5});
    assert_eq!(site.writes_during(|| assert_error(server.error_of(&input), "was replaced", false)), [""; 0]);
    server.result_of(&with(input, "/virtual_network/status/l3Vni", vni));
}
