//! Resources of one name in two namespaces, and the claims of format 1, which name none.

use serde_json::{Value, json};

use crate::support::site::{Parts, Site};
use crate::support::{BINARY, Ran};

const FORMAT: &str = "rackwright.osac.openshift.io/format";
const METALLB_POOLS: &str = "/apis/metallb.io/v1beta1/namespaces/metallb-system/ipaddresspools";
const NONE: [&str; 0] = [];
/// It sorts before `osac`, so no tie is decided in the first owner's favour by chance.
const SECOND: &str = "another";

/// Copies a role's resource into the second namespace, as its tenant would have made it: with networks of its own, and
/// with nothing that a job left on it.
fn add_namesake(site: &Site, role: &str) {
    site.hub.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": SECOND}}));
    let text = site.hub.get(&site.resource_path(role)).to_string();
    let mut copy: Value =
        serde_json::from_str(&text.replace("10.7.", "10.8.").replace("192.0.2.", "192.0.3.")).unwrap();
    let own = &copy["metadata"];
    let mut annotations = own["annotations"].as_object().cloned().unwrap_or_default();
    annotations.retain(|key, _| !key.ends_with("-endpoint") && !key.ends_with("allocated-address"));
    let labels = own["labels"].as_object().cloned().unwrap_or_default();
    copy["metadata"] = json!({"namespace": SECOND, "name": own["name"], "labels": labels, "annotations": annotations});
    site.hub.put(&copy);
}

fn second_path(site: &Site, role: &str) -> String {
    site.resource_path(role).replace("/osac/", &format!("/{SECOND}/"))
}

/// Runs a step on the second namespace's resource.
fn second(site: &Site, step: &str) -> Ran {
    let role = step.trim_start_matches('-');
    let (kind, name) = site.resource_of(role);
    let resource = format!("{kind}/{name}");
    let mut command = site.folder.command(BINARY, &["run", role, "--resource", &resource, "-n", SECOND]);
    command.arg("-e=cluster_working_namespace=another external_access_wait_timeout=5 metallb_timeout=5");
    if role != step {
        command.arg(format!("-e={role}_state=absent"));
    }
    Ran::of(&mut command)
}

/// The second's creation fails and its removal succeeds. Both name the first and write nothing, and the first's job
/// still finds nothing to change.
#[track_caller]
fn keeps_apart(site: &Site, make: &str, remove: &str) {
    let first = format!("osac/{}", site.resource_of(make).1);
    assert_eq!(site.writes_during(|| second(site, make).exits(2).says(&first)), NONE);
    assert_eq!(site.writes_during(|| second(site, remove).succeeds().says(&first)), NONE);
    site.run(make, &[]).succeeds().says("changed=0");
}

/// Leaves the site as the first release would have: with no namespace in any claim or description.
fn strip_namespaces(site: &Site) {
    let claims = site.hub.get(&site.registry_path())["data"].clone();
    if !claims.is_null() {
        let data: Value = serde_json::from_str(&claims.to_string().replace("/osac/", "/")).unwrap();
        site.hub.patch(&site.registry_path(), json!({"metadata": {"annotations": {FORMAT: "1"}}, "data": data}));
    }
    for pool in site.hub.list(METALLB_POOLS) {
        let path = format!("{METALLB_POOLS}/{}", pool["metadata"]["name"].as_str().unwrap());
        site.hub.patch(&path, json!({"metadata": {"annotations": null}}));
    }
    for kind in ["allocation", "subnet"] {
        for node in site.state()["netris"][kind].as_array().unwrap() {
            let Some((older, _)) = node["description"].as_str().and_then(|text| text.split_once(" (")) else {
                continue;
            };
            let mut body = json!({"description": older, "vpc": {"id": node["vpc"]["id"]}});
            for key in ["name", "prefix", "tenant", "purpose", "sites"].into_iter().filter(|key| !node[key].is_null()) {
                body[key] = node[key].clone();
            }
            assert_eq!(site.netris("PUT", &format!("/api/v2/ipam/{kind}/{}", node["id"]), body).status, 200);
        }
    }
}

fn on_new_and_older_objects(backend: &str, roles: &[&str]) {
    for is_older in [false, true] {
        let site = Site::empty(Parts::Simulated, backend, |_, _| {});
        site.run_all(roles);
        if is_older {
            strip_namespaces(&site);
        }
        for role in roles {
            add_namesake(&site, role);
        }
        if backend == "metallb-l2" {
            // The operator does this.
            let status = format!("{}/status", site.resource_path("external_ip"));
            site.hub.patch(&status, json!({"status": {"address": "192.0.2.1"}}));
        }
        for role in roles {
            keeps_apart(&site, role, &format!("-{role}"));
        }
    }
}

#[test]
fn pools_and_external_ips_on_netris_stay_apart() {
    on_new_and_older_objects("netris", &["external_ip_pool", "external_ip"]);
}

#[test]
fn pools_and_external_ips_on_metallb_stay_apart() {
    on_new_and_older_objects("metallb-l2", &["external_ip_pool", "external_ip"]);
}

#[test]
fn a_metallb_pool_is_its_makers_even_if_a_namesake_asks_for_the_same_range() {
    let site = Site::empty(Parts::Simulated, "metallb-l2", |_, _| {});
    site.run_all(&["external_ip_pool"]);
    add_namesake(&site, "external_ip_pool");
    let spec = &site.hub.get(&site.resource_path("external_ip_pool"))["spec"];
    site.hub.patch(&second_path(&site, "external_ip_pool"), json!({"spec": spec}));
    keeps_apart(&site, "external_ip_pool", "-external_ip_pool");
}

#[test]
fn an_address_that_the_first_release_gave_twice_is_neither_lent_nor_freed() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["external_ip_pool", "external_ip"]);
    add_namesake(&site, "external_ip");
    add_namesake(&site, "attach");
    let annotations = json!({"osac.openshift.io/allocated-address": "192.0.2.1"});
    site.hub.patch(&second_path(&site, "external_ip"), json!({"metadata": {"annotations": annotations}}));
    assert_eq!(site.writes_during(|| second(&site, "attach").exits(2).says("the ExternalIP osac/")), NONE);
    site.refuses("-external_ip", &[], "is annotated with 192.0.2.1 too");
    second(&site, "-external_ip").succeeds();
    site.run_all(&["-external_ip"]);
}

#[test]
fn a_network_that_the_hub_does_not_know_cannot_take_an_older_allocation() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["virtual_network"]);
    strip_namespaces(&site);
    let mut stranger = site.hub.send("DELETE", &site.resource_path("virtual_network"), &Value::Null).json();
    stranger["metadata"]["namespace"] = json!(SECOND);
    stranger["spec"]["ipv4Cidr"] = json!("10.8.0.0/16");
    let file = site.folder.write("network.json", stranger.to_string());
    let run = || site.folder.rackwright(&["run", "virtual_network", "--resource", &file]);
    assert_eq!(site.writes_during(|| run().exits(2).says("it is 10.7.0.0/16, not 10.8.0.0/16")), NONE);
}

#[test]
fn networks_stay_apart() {
    on_new_and_older_objects("netris", &["virtual_network"]);
}

/// A site on which the second namespace has a network and an ExternalIP of other names, for namesakes to live in.
fn site_with_two_tenants(made: &[&str]) -> Site {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let parents = ["virtual_network", "external_ip_pool", "external_ip"];
    site.run_all(&parents);
    site.run_all(made);
    let renamed = Site::renaming(&site, &parents);
    for (role, name) in parents.iter().zip(renamed) {
        let resource = format!("{}/{name}", site.resource_of(role).0);
        site.folder.rackwright(&["run", role, "--resource", &resource, "-n", SECOND]).succeeds();
    }
    site
}

impl Site {
    /// Gives the second namespace these roles' resources, under new names.
    fn renaming(&self, roles: &[&str]) -> Vec<String> {
        let rename = |role: &&str| {
            add_namesake(self, role);
            let path = second_path(self, role);
            let mut resource = self.hub.get(&path);
            self.hub.send("DELETE", &path, &Value::Null).json();
            let own = &resource["metadata"];
            let name = format!("{}2", own["name"].as_str().unwrap());
            let annotations = own["annotations"].to_string().replace("-pool\"", "-pool2\"");
            let annotations: Value = serde_json::from_str(&annotations).unwrap();
            resource["metadata"] =
                json!({"namespace": SECOND, "name": name, "labels": own["labels"], "annotations": annotations});
            self.hub.put(&resource);
            name
        };
        roles.iter().map(rename).collect()
    }

    fn point_namesake_at_its_own_external_ip(&self, role: &str) {
        let path = second_path(self, role);
        let annotations = json!({"osac.openshift.io/externalip-name": format!("{}-ip2", self.attachment)});
        self.hub.patch(&path, json!({"metadata": {"annotations": annotations}}));
    }
}

#[test]
fn subnets_and_security_groups_stay_apart() {
    let site = site_with_two_tenants(&["subnet", "security_group"]);
    add_namesake(&site, "subnet");
    keeps_apart(&site, "subnet", "-subnet");

    let [name] = &site.renaming(&["subnet"])[..] else { panic!("one name") };
    site.folder.rackwright(&["run", "subnet", "--resource", &format!("subnet/{name}"), "-n", SECOND]).succeeds();
    add_namesake(&site, "security_group");
    keeps_apart(&site, "security_group", "-security_group");
}

#[test]
fn the_rules_of_attachments_and_gateways_stay_apart() {
    let site = site_with_two_tenants(&["attach", "nat_gateway"]);
    for (make, remove) in [("attach", "detach"), ("nat_gateway", "-nat_gateway")] {
        add_namesake(&site, make);
        site.point_namesake_at_its_own_external_ip(make);
        keeps_apart(&site, make, remove);
    }
}

#[test]
fn nothing_is_made_in_the_network_or_the_pool_of_a_namesake() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["virtual_network", "external_ip_pool"]);
    for (parent, child) in [("virtual_network", "subnet"), ("external_ip_pool", "external_ip")] {
        add_namesake(&site, parent);
        add_namesake(&site, child);
        let first = format!("osac/{}", site.resource_of(parent).1);
        assert_eq!(site.writes_during(|| second(&site, child).exits(2).says(&first)), NONE);
    }
}

#[test]
fn whole_clusters_stay_apart() {
    for backend in ["netris", "nico"] {
        let site = Site::empty(Parts::Simulated, backend, |_, _| {});
        site.run_all(&["cluster"]);
        add_namesake(&site, "cluster");
        for role in ["cluster", "hosted_cluster", "cluster_infra", "external_access"] {
            keeps_apart(&site, role, &format!("-{role}"));
        }
    }
}

#[test]
fn a_published_cluster_keeps_its_rules_whatever_tells_of_its_owner() {
    let forgetting: [fn(&Site); 3] = [
        |_| {},
        strip_namespaces,
        // OSAC's own role makes no claim.
        |site| drop(site.hub.send("DELETE", &site.registry_path(), &Value::Null).json()),
    ];
    for forget in forgetting {
        let site = Site::new(Parts::Simulated);
        site.publish().succeeds();
        let rules = site.rules();
        forget(&site);
        add_namesake(&site, "external_access");
        let first = format!("osac/{}", site.cluster);
        let service = site.hub.get(&format!("/api/v1/namespaces/osac-{0}-{0}/services/kube-apiserver", site.cluster));
        let namespace = format!("{SECOND}-{}", site.cluster);
        site.hub.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}}));
        site.hub.put(&json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"namespace": namespace, "name": "kube-apiserver"},
            "spec": service["spec"],
            "status": {"loadBalancer": {"ingress": [{"ip": "10.20.0.77"}]}},
        }));
        site.state();
        assert_eq!(site.writes_during(|| second(&site, "external_access").exits(2).says(&first)), NONE);
        assert_eq!(site.writes_during(|| second(&site, "-external_access").succeeds().says(&first)), NONE);
        site.publish().succeeds();
        assert_eq!(site.rules(), rules);
    }
}

#[test]
fn a_name_is_free_once_its_owner_is_removed() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["virtual_network", "-virtual_network"]);
    add_namesake(&site, "virtual_network");
    second(&site, "virtual_network").succeeds();
    site.refuses("virtual_network", &[], &format!("{SECOND}/{}-net", site.attachment));
}

#[test]
fn claims_of_format_1_migrate_when_first_touched_and_no_address_moves() {
    let site = Site::new(Parts::Simulated);
    site.publish().succeeds();
    let rules = site.rules();
    strip_namespaces(&site);
    site.hub.patch(&site.registry_path(), json!({"data": {"203.0.113.9": "cluster/other/api"}}));
    let untouched = "203.0.113.9 cluster/other/api";
    assert_eq!(site.claims(), ["203.0.113.3 cluster/N/api", "203.0.113.4 cluster/N/ingress", untouched]);

    // A plan shows no change, and so one that the first release saved still holds.
    let planning = || Ran::of(&mut site.step("plan", "external_access", &["--out", "saved"])).succeeds();
    assert_eq!(site.writes_during(planning), NONE);
    site.run("external_access", &["--plan", "saved"]).succeeds().says("changed=0");
    assert_eq!(site.claims(), ["203.0.113.3 cluster/osac/N/api", "203.0.113.4 cluster/osac/N/ingress", untouched]);
    assert_eq!(site.hub.get(&site.registry_path())["metadata"]["annotations"][FORMAT], "2");
    assert_eq!(site.rules(), rules);
    assert_eq!(site.writes_during(|| site.publish().succeeds()), NONE);

    strip_namespaces(&site);
    site.withdraw().succeeds();
    assert_eq!(site.claims(), [untouched]);
}

#[test]
fn a_migration_sits_through_a_lost_reply_and_tells_of_a_refusal() {
    let site = Site::new(Parts::Simulated);
    site.publish().succeeds();
    strip_namespaces(&site);
    let strike = |effect: Value| {
        site.lab("PUT", "fault", json!({"effect": effect, "matching": "PATCH /api/v1/namespaces/registry", "times": 1}))
    };
    strike(json!({"status": 403}));
    site.publish().exits(2).says("403 Forbidden");
    strike(json!("drop_reply"));
    site.publish().succeeds();
    assert_eq!(site.strikes(), 1);
    assert_eq!(site.claims(), ["203.0.113.3 cluster/osac/N/api", "203.0.113.4 cluster/osac/N/ingress"]);
}

#[test]
fn a_namesake_does_not_keep_an_orphans_claim_alive() {
    let site = Site::new(Parts::Simulated);
    site.publish().succeeds();
    let orphan = format!("cluster/{SECOND}/{}/snat", site.cluster);
    site.hub.patch(&site.registry_path(), json!({"data": {"203.0.113.9": orphan}}));
    site.folder.rackwright(&["claims", "--free-orphans"]).succeeds().says("freed");
    assert_eq!(site.claims(), ["203.0.113.3 cluster/osac/N/api", "203.0.113.4 cluster/osac/N/ingress"]);
}

#[test]
fn the_arguments_that_only_checked_or_read_ahead_are_still_taken() {
    let site = Site::new(Parts::Simulated);
    let tasks = r#"
        - import_role: {name: rackwright.osac.settings}
        - rackwright.osac.netris_vpc_info: {controller: "{{ _netris }}", id: 2, setting: x, look_ahead: true}
        - rackwright.osac.cluster_vips: {name: x, namespace: osac, api: 10.0.0.1, check_only: true}
        - rackwright.osac.netris_server_cluster:
            {controller: "{{ _netris }}", name: c0x, record_namespace: x, timeout: 1, state: absent, check_only: true}
        - rackwright.osac.netris_addresses:
            controller: "{{ _netris }}"
            owner: cluster/x
            purposes: {api: []}
            registry_namespace: registry0
            check_only: true
    "#;
    assert_eq!(site.writes_during(|| site.folder.run_tasks(tasks, &[]).succeeds()), NONE);
}
