//! ClusterOrders that name node sets, and their pull secret by reference.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::chart::{become_account, install};
use crate::support::site::{Parts, Site};

const AUTH: &str = "cmVmZXJlbmNlZC10ZXN0LW9ubHk";
const IMAGE: &str = "example.com/release:4.21";
const AGENT_API: &str = "agent-install.openshift.io/v1beta1";

fn pull_secret() -> String {
    BASE64.encode(json!({"auths": {"registry.example.com": {"auth": AUTH}}}).to_string())
}

/// The site's order in its later shape. The hub keeps the older one, which its CRD may insist on.
fn order_with_sets(site: &Site, sets: &[(&str, usize)]) -> Value {
    let name = format!("{}-pull", site.cluster);
    let metadata = json!({"namespace": "osac", "name": name});
    let data = json!({".dockerconfigjson": pull_secret()});
    site.hub.put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data}));

    let host = json!({"instanceType": "fc430"});
    let request = |(set, nodes): &(&str, usize)| {
        json!({
            "nodeSet": set,
            "bareMetal": host,
            "numberOfNodes": nodes,
            "releaseImage": IMAGE,
        })
    };
    let mut order = site.order();
    order["metadata"]["labels"] = json!({"osac.openshift.io/clusterorder-uuid": site.cluster});
    order["spec"] = json!({
        "templateID": "osac.templates.ocp_small",
        "pullSecretRef": {"name": name},
        "pullSecretRevision": "1",
        "nodeRequests": sets.iter().map(request).collect::<Value>(),
    });
    order
}

fn run(site: &Site, order: &Value, state: &str) -> Ran {
    let file = site.folder.write("order.json", order.to_string());
    let waits = "cluster_ready_timeout=60 cluster_infra_workers_timeout=60 hosted_cluster_delete_timeout=60";
    let state = format!("cluster_state={state}");
    site.folder.rackwright(&["run", "cluster", "--resource", &file, "-e", &state, "-e", waits, "-vvv", "--diff"])
}

/// What the operator makes for one worker.
fn supply_worker(site: &Site, set: &str, mac: &str) {
    let cluster = &site.cluster;
    let name = format!("{cluster}-{set}");
    let infraenv = format!("{cluster}-infraenv");
    let metadata = json!({"namespace": "osac", "name": infraenv});
    site.hub.put(&json!({"apiVersion": AGENT_API, "kind": "InfraEnv", "metadata": metadata, "spec": {}}));
    site.hub.put(&json!({
        "apiVersion": "osac.openshift.io/v1alpha1",
        "kind": "BareMetalInstance",
        "metadata": {"namespace": "osac", "name": name, "labels": {"osac.openshift.io/clusterorder-uuid": cluster}},
        "status": {"phase": "Ready", "networkAttachmentStatuses": [{"macAddress": mac.to_uppercase()}]},
    }));
    let labels = json!({
        "infraenvs.agent-install.openshift.io": infraenv,
        "osac.openshift.io/clusterorder": cluster,
        "osac.openshift.io/node-set": set,
    });
    let interfaces = json!([{"name": "mgmt", "macAddress": "02:00:00:00:09:00"}, {"name": "data", "macAddress": mac}]);
    site.hub.put(&json!({
        "apiVersion": AGENT_API,
        "kind": "Agent",
        "metadata": {"namespace": "osac", "name": name, "labels": labels},
        "spec": {"approved": true},
        "status": {"inventory": {"interfaces": interfaces}},
    }));
}

fn node_pools(site: &Site) -> Vec<String> {
    let path = format!("/apis/hypershift.openshift.io/v1beta1/namespaces/osac-{}/nodepools", site.cluster);
    let described = |pool: &Value| site.plain(&json!([pool["metadata"]["name"], pool["spec"]["replicas"]]));
    site.hub.list(&path).iter().map(described).collect()
}

fn copy_path(site: &Site) -> String {
    format!("/api/v1/namespaces/osac-{0}/secrets/pullsecret-cluster-{0}", site.cluster)
}

#[test]
fn the_operators_workers_become_nodes_with_only_the_charts_rights() {
    let site = Site::empty(Parts::Real, "netris", |_, _| {});
    install(&site, &json!({"executor": "local", "tlsSecret": "tls"}));
    become_account(&site, "job");
    let order = order_with_sets(&site, &[("cpu", 1), ("gpu", 1)]);
    supply_worker(&site, "cpu", "02:00:00:00:09:0a");
    supply_worker(&site, "gpu", "02:00:00:00:09:0b");
    let selector = format!("labelSelector=osac.openshift.io/clusterorder={}", site.cluster);
    let configs = || site.hub.list(&format!("/apis/{AGENT_API}/namespaces/osac/nmstateconfigs?{selector}"));

    run(&site, &order, "present").succeeds().says("\"ready_nodes\": 2").never_says(AUTH).never_says(&pull_secret());
    assert_eq!(node_pools(&site), ["[nodepool-N-cpu,1]", "[nodepool-N-gpu,1]"]);
    assert_eq!(site.hub.get(&copy_path(&site))["data"][".dockerconfigjson"], pull_secret());
    assert_eq!(configs().len(), 2);
    let interfaces = &configs()[0]["spec"]["config"]["interfaces"];
    assert_eq!([&interfaces[0]["state"], &interfaces[1]["state"]], ["down", "up"]);
    assert_eq!(interfaces[1]["ipv4"]["dhcp"], true);
    run(&site, &order, "present").succeeds().says("changed=0");

    run(&site, &order, "absent").succeeds();
    assert_eq!(node_pools(&site).len() + configs().len(), 0);
    assert_eq!(site.hub.get(&copy_path(&site)), Value::Null);
    assert_eq!(site.requests().into_iter().find(|request| request.starts_with("netris")), None);
}

#[test]
fn a_cluster_made_before_the_operators_upgrade_keeps_its_nodes_and_is_removed_whole() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["cluster"]);
    let rules = site.rules();
    let order = order_with_sets(&site, &[("workers", 3)]);
    run(&site, &order, "present").succeeds().says("\"ready_nodes\": 3");
    assert_eq!(node_pools(&site), ["[nodepool-N-fc430,3]"]);
    assert_eq!(site.rules(), rules);
    run(&site, &order, "absent").succeeds();
    assert_eq!(site.rules().len() + site.claims().len() + site.netris_list("server-cluster").len(), 0);
}

#[test]
fn a_pull_secret_that_the_operator_has_copied_is_left_alone_and_a_missing_one_is_named() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let mut order = order_with_sets(&site, &[("cpu", 1)]);
    supply_worker(&site, "cpu", "02:00:00:00:09:0a");
    order["spec"]["pullSecretRef"]["name"] = json!("gone");
    let writes = site.writes_during(|| run(&site, &order, "present").exits(2).says("spec.pullSecretRef names the"));
    assert!(writes.is_empty(), "{writes:#?}");

    let metadata = json!({
        "namespace": format!("osac-{}", site.cluster),
        "name": format!("pullsecret-cluster-{}", site.cluster),
        "ownerReferences": [{"apiVersion": "v1", "kind": "Namespace", "name": "osac", "uid": "u-1"}],
    });
    site.hub.put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": {"kept": "eWVz"}}));
    let copy = site.hub.get(&copy_path(&site));
    for state in ["present", "absent"] {
        run(&site, &order, state).succeeds();
        assert_eq!(site.hub.get(&copy_path(&site)), copy);
    }
}
