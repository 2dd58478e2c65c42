//! Sites that the roles have built: clean, then edited or abandoned, then repaired.

use serde_json::{Value, json};

use super::{apply, assert_clean, audit, edit_rule, findings, repair, report, set_of};
use crate::support::site::{Parts, Site};
use crate::support::tasks::{ATTACHMENT, GATEWAY, SUBNET};

const TENANT: [&str; 7] =
    ["external_ip_pool", "external_ip", "virtual_network", "subnet", "security_group", "attach", "nat_gateway"];

/// The site with only these roles' resources, and all of them made.
fn built(backend: &str, roles: &[&str]) -> Site {
    let site = Site::empty(Parts::Simulated, backend, |_, _| {});
    for unwanted in TENANT.iter().chain(&["cluster"]).filter(|role| !roles.contains(role)) {
        delete(&site, &site.resource_path(unwanted));
    }
    site.run_all(roles);
    assert_clean(&site);
    site
}

fn delete(site: &Site, path: &str) {
    site.hub.patch(path, json!({"metadata": {"finalizers": null}}));
    site.hub.send("DELETE", path, &Value::Null).json();
}

fn remove_from_netris(site: &Site, kind: &str, ending: &str) {
    let listed = site.netris_list(kind);
    let object = listed.iter().find(|object| object["name"].as_str().unwrap().ends_with(ending)).unwrap();
    site.netris("DELETE", &format!("/api/v2/{kind}/{}", object["id"]), Value::Null).json();
}

#[test]
fn a_tenants_network_is_repaired_and_once_it_is_gone_removed() {
    let site = built("netris", &TENANT);
    remove_from_netris(&site, "nat", "-out-snat");
    remove_from_netris(&site, "vnet", "-web");
    let rules = json!({"spec": {"ingressRules": [{"protocol": "tcp", "portFrom": 22}], "egressRules": []}});
    site.hub.patch(&site.resource_path("security_group"), rules);
    let moved = json!({"metadata": {"annotations": {"osac.openshift.io/target-ip": "10.7.1.77"}}});
    site.hub.patch(&site.resource_path("attach"), moved);
    let lost = json!({"metadata": {"annotations": {"osac.openshift.io/allocated-address": null}}});
    site.hub.patch(&site.resource_path("external_ip"), lost);
    let drifted = [
        "externalip/osac/A-ip",
        "externalipattachment/osac/A",
        "natgateway/osac/A-out",
        "securitygroup/osac/A-rules",
        "subnet/osac/A-web",
    ];
    assert_eq!(findings(&site, &[]), drifted.iter().map(|resource| format!("drift {resource}")).collect());
    audit(&site, &[]).says("ports is 443-443, not 22-22").says("-egress-0 is of no rule of the group");
    repair(&site, &[]);
    assert_clean(&site);

    delete(&site, &site.resource_path("external_ip"));
    audit(&site, &["--only", "orphan"]).says("still uses the address");
    assert!(site.writes_during(|| repair(&site, &["--delete-orphans"])).is_empty());
    TENANT.iter().filter(|role| **role != "external_ip").for_each(|role| delete(&site, &site.resource_path(role)));
    assert!(findings(&site, &[]).iter().all(|finding| finding.starts_with("orphan")));
    assert!(site.writes_during(|| repair(&site, &[])).is_empty());
    repair(&site, &["--delete-orphans"]);
    assert_clean(&site);
    assert_eq!(site.names_in("netris", "vpc"), ["Default", "management"]);
    assert!(site.rules().is_empty() && site.claims().is_empty());
}

#[test]
fn metallbs_services_and_pools_are_audited() {
    let roles = ["external_ip_pool", "external_ip", "attach"];
    let site = built("metallb-l2", &roles);
    let pool = report(&site, &[])["pools"][1].clone();
    assert_eq!([&pool["backend"], &pool["used"], &pool["free"]], [&json!("metallb"), &json!(1), &json!(61)]);
    delete(&site, &format!("/api/v1/namespaces/{0}-machines/services/osac-eip-{0}-ip-ingress", site.attachment));
    assert_eq!(findings(&site, &[]), set_of(&["drift externalip/osac/A-ip", "drift externalipattachment/osac/A"]));
    repair(&site, &[]);
    assert_clean(&site);
    roles.iter().for_each(|role| delete(&site, &site.resource_path(role)));
    assert_eq!(findings(&site, &[]), set_of(&["orphan externalip/osac/A-ip", "orphan externalippool/osac/A-pool"]));
    repair(&site, &["--delete-orphans"]);
    assert_clean(&site);
}

#[test]
fn a_cluster_whose_order_is_gone_is_removed_only_once_it_has_stopped() {
    for (backend, kind) in [("netris", "server-cluster"), ("nico", "instance")] {
        let site = built(backend, &["cluster"]);
        let order = site.folder.write("order.json", site.order().to_string());
        delete(&site, &site.resource_path("cluster"));
        audit(&site, &[]).says("is still there");
        assert!(site.writes_during(|| repair(&site, &["--delete-orphans"])).is_empty());
        site.folder
            .rackwright(&["run", "hosted_cluster", "--resource", &order, "-e", "hosted_cluster_state=absent"])
            .succeeds();
        repair(&site, &["--delete-orphans"]);
        assert_clean(&site);
        assert_eq!(site.names("A"), ["", "", ""]);
        assert!(site.state()[backend][kind].as_array().unwrap().iter().all(|left| left["status"] == "Terminated"));
    }
}

fn published() -> Site {
    let site = Site::new(Parts::Simulated);
    // The cluster is not published yet, which is drift too.
    repair(&site, &[]);
    assert_clean(&site);
    site
}

#[test]
fn the_guest_decides_an_ingress_vip_that_is_in_doubt() {
    let site = published();
    let annotation = json!({"metadata": {"annotations": {"osac.openshift.io/ingress-endpoint": "192.168.101.99"}}});
    site.hub.patch(&site.resource_path("cluster"), annotation);
    audit(&site, &[]).says("ingress-endpoint is 192.168.101.99, not 192.168.101.28").never_says("NAT rule");
    let writes = site.writes_during(|| repair(&site, &[]));
    assert!(writes.iter().all(|write| write.starts_with("hub")), "{writes:#?}");
    assert_eq!(site.vips(), json!(["10.20.0.15", "192.168.101.28"]));

    site.guest().send("DELETE", "/api/v1/namespaces/openshift-ingress/services/external-ingress", &Value::Null).json();
    assert_clean(&site);
    assert_eq!(findings(&site, &["--guests"]), set_of(&["drift clusterorder/osac/N"]));
    repair(&site, &["--guests"]);
    assert!(findings(&site, &["--guests"]).is_empty());

    edit_rule(&site, "-api-dnat", json!({"state": "disabled"}));
    audit(&site, &["--detailed-exitcode"]).exits(2).says("was narrowed by hand: it is disabled");
    assert!(site.writes_during(|| repair(&site, &[])).is_empty());
}

#[test]
fn a_saved_repair_does_nothing_once_the_site_has_moved() {
    let site = published();
    let changes_nothing = |words: &str| {
        let writes = site.writes_during(|| apply(&site).exits(1).says(words));
        assert!(writes.iter().all(|write| write.contains("dryRun")), "{writes:#?}");
    };
    edit_rule(&site, "-api-dnat", json!({"dnatToIP": "10.9.9.9/32"}));
    audit(&site, &["--out", "repairs.json"]).succeeds().says("target: 10.9.9.9:6443 -> 10.20.0.15:6443");
    site.set_api_ingress(json!([{"ip": "10.20.0.16"}]));
    changes_nothing("does not hold");

    site.set_api_ingress(json!([{"ip": "10.20.0.15"}]));
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"namespace": "osac", "name": format!("cluster-{}-lock", site.cluster)},
        "spec": {"holderIdentity": "a-job"},
    });
    site.hub.put(&lease);
    audit(&site, &["--detailed-exitcode"]).exits(3).says("a-job holds its lease");
    changes_nothing("does not hold");
    delete(&site, &format!("/apis/coordination.k8s.io/v1/namespaces/osac/leases/cluster-{}-lock", site.cluster));
    // What has drifted since is none of this plan's business.
    remove_from_netris(&site, "nat", &format!("{}-dnat", site.attachment));
    let writes = site.writes_during(|| apply(&site).succeeds());
    assert!(writes.iter().any(|write| write.contains("POST") && write.contains("leases")), "{writes:#?}");
    assert_eq!(findings(&site, &[]), set_of(&["drift externalipattachment/osac/A"]));

    site.run_all(&["attach"]);
    let mut attachment = site.hub.get(&site.resource_path("attach"));
    delete(&site, &site.resource_path("attach"));
    audit(&site, &["--out", "repairs.json", "--delete-orphans"]).succeeds().says("1 to delete");
    attachment["metadata"].as_object_mut().unwrap().remove("resourceVersion");
    site.hub.put(&attachment);
    changes_nothing("does not hold");
}

#[test]
fn resources_of_the_task_contract_are_known_by_their_ids() {
    let site = Site::empty(Parts::Simulated, "netris", |site, _| site["controllers"] = json!(false));
    TENANT.iter().chain(&["cluster"]).for_each(|role| delete(&site, &site.resource_path(role)));
    for role in TENANT {
        let task = if role == "attach" { "attach_external_ip".to_owned() } else { format!("create_{role}") };
        site.hub.put(&as_the_operator_keeps_it(site.task_input(&task)));
    }
    site.run_all(&TENANT);
    assert_eq!(site.names_in("netris", "nat"), [format!("osac-eipa-{ATTACHMENT}"), format!("osac-natgw-{GATEWAY}")]);
    assert_clean(&site);
    site.folder.rackwright(&["trace", &site.attachment, "--detailed-exitcode"]).succeeds().says("-> 10.7.1.9");

    remove_from_netris(&site, "nat", ATTACHMENT);
    remove_from_netris(&site, "vnet", SUBNET);
    delete(&site, &site.registry_path());
    let expected = ["drift externalipattachment/osac/A", "drift subnet/osac/A-web", "unclaimed externalip/osac/A-ip"];
    assert_eq!(findings(&site, &[]), set_of(&expected));
    repair(&site, &[]);
    assert_clean(&site);
    assert!(site.writes_during(|| site.run_all(&TENANT)).is_empty());

    TENANT.iter().for_each(|role| delete(&site, &site.resource_path(role)));
    repair(&site, &["--delete-orphans"]);
    assert_clean(&site);
    assert_eq!(site.names_in("netris", "vpc"), ["Default", "management"]);
}

fn as_the_operator_keeps_it(mut input: Value) -> Value {
    let stored = input.as_object_mut().unwrap();
    stored.retain(|key, _| !["task", "manager", "network_type"].contains(&key.as_str()));
    let snapshot = &input["resource"];
    let label = format!("osac.openshift.io/{}-uuid", snapshot["kind"].as_str().unwrap().to_lowercase());
    let mut spec = snapshot["spec"].clone();
    spec["virtualNetwork"] = input["virtual_network"]["id"].clone();
    spec["externalIP"] = input["external_ip"]["id"].clone();
    let managers = json!({"fabric": {"name": "netris", "ansibleRole": "osac.templates.netris"}});
    json!({
        "apiVersion": snapshot["apiVersion"],
        "kind": snapshot["kind"],
        "metadata": {"namespace": "osac", "name": snapshot["metadata"]["name"], "labels": {label: snapshot["id"]}},
        "spec": spec,
        "status": {"taskInput": input, "networkManagers": managers, "networkType": "evpn"},
    })
}
