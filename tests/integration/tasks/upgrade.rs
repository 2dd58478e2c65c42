//! What one operator asked for, a newer one finds.

use serde_json::json;

use super::{CREATIONS, removal_of, served_site, with};
use crate::support::cases::{assert_same, objects_of, without_residue};
use crate::support::tasks::{ADDRESS, ATTACHMENT, NETWORK};

const OLDER_ROLES: [&str; 6] =
    ["virtual_network", "subnet", "security_group", "external_ip_pool", "external_ip", "nat_gateway"];

#[test]
fn objects_under_older_names_are_found_and_not_doubled() {
    let (site, server) = served_site(|_| {});
    let in_netris = || without_residue(objects_of(&site)).into_iter().filter(|line| line.starts_with("netris"));
    let before: Vec<_> = in_netris().collect();
    site.run_all(&OLDER_ROLES);
    let label = json!({"metadata": {"labels": {"osac.openshift.io/virtualnetwork-uuid": NETWORK}}});
    site.hub.patch(&site.resource_path("virtual_network"), label);

    // An attachment's input has only its VirtualNetwork's id.
    server.result_of(&site.task_input("attach_external_ip"));
    assert_eq!(site.rules()[1], format!("osac-eipa-{ATTACHMENT} all {ADDRESS}:1-65535 10.7.1.9:0 vpc3"));
    server.result_of(&site.task_input("detach_external_ip"));
    site.run_all(&["attach"]);

    let names = || ["vpc", "allocation", "subnet", "vnet", "nat"].map(|kind| site.names_in("netris", kind));
    let older = (names(), site.claims());
    let results = CREATIONS.map(|task| server.result_of(&site.task_input(task)));
    assert_eq!((names(), site.claims()), older);
    assert_eq!(results[0]["backend_id"], "3");
    assert_eq!(results[4], json!({"external_ip": {"address": ADDRESS}}));
    // The task's rules have no egress, and what was revoked must not stay permitted.
    assert_eq!(site.names_in("netris", "acl"), ["A-rules-ingress-0"]);

    for task in CREATIONS.iter().rev() {
        server.result_of(&site.task_input(&removal_of(task)));
    }
    assert_same(&in_netris().collect::<Vec<_>>(), &before, "after the removals");
    assert_eq!(site.claims(), [""; 0]);
}

#[test]
fn an_older_name_of_another_namespace_or_of_the_site_is_left_alone() {
    let (site, server) = served_site(|_| {});
    site.run_all(&["virtual_network"]);
    let before = objects_of(&site);
    for (field, value) in [("namespace", "other"), ("name", "management")] {
        let input =
            with(site.task_input("create_virtual_network"), &format!("/resource/metadata/{field}"), json!(value));
        server.result_of(&input);
        assert_eq!(site.names_in("netris", "vpc").last(), Some(&format!("osac-vn-{NETWORK}")));
        server.result_of(&with(input, "/task", json!("delete_virtual_network")));
        assert_same(&objects_of(&site), &before, field);
    }
}

#[test]
fn a_nat_rule_goes_to_the_vpc_that_the_annotation_names() {
    let vpc = json!({"id": 9, "name": "annotated"});
    let (site, server) = served_site(|site| site["netris"]["vpcs"].as_array_mut().unwrap().push(vpc));
    site.run_all(&["virtual_network", "external_ip_pool", "external_ip"]);
    for (template, role) in [("osac-attach-external-ip", "attach"), ("osac-create-nat-gateway", "nat_gateway")] {
        let launch = |network: &str| {
            let mut resource = site.hub.get(&site.resource_path(role));
            resource["metadata"]["annotations"]["osac.openshift.io/virtual-network-name"] = json!(network);
            server.launch(template, &resource)
        };
        let refused = server.ends(launch("missing"), "failed");
        assert!(refused["job_explanation"].as_str().unwrap().contains("0 VPCs named missing"), "{refused:#}");
        assert_eq!(refused["artifacts"], json!({}));
        assert_eq!(server.ends(launch("annotated"), "successful")["artifacts"], json!({}));
    }
    let vpcs: Vec<_> = site.netris_list("nat").iter().map(|rule| rule["vpc"]["id"].clone()).collect();
    assert_eq!(vpcs, [9, 9]);
}
