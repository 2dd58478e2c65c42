//! The whole ClusterOrder job, on a real API server.

use std::collections::BTreeSet;
use std::process::Stdio;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::kubernetes::HUB;
use crate::support::process::kill;
use crate::support::site::{Parts, Site};

const NONE: [&str; 0] = [];
const PEERS: &str = "/apis/metallb.io/v1beta2/namespaces/metallb-system/bgppeers";
const KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAILM+rvN+ot98qgEN796jTiQfZfG1KaT0PtFDJ/XFSqti test";

fn in_namespace(site: &Site, version: &str, namespace: &str, plural: &str) -> Vec<Value> {
    let root = if version == "v1" { "api" } else { "apis" };
    site.hub.list(&format!("/{root}/{version}/namespaces/{namespace}/{plural}"))
}

fn of_agents(site: &Site, plural: &str) -> Vec<Value> {
    in_namespace(site, "agent-install.openshift.io/v1beta1", &site.registry, plural)
}

fn own_agents(site: &Site) -> usize {
    of_agents(site, "agents")
        .iter()
        .filter(|agent| agent["metadata"]["labels"]["osac.openshift.io/clusterorder"] == site.cluster)
        .count()
}

fn hosted(site: &Site, plural: &str) -> Vec<Value> {
    in_namespace(site, "hypershift.openshift.io/v1beta1", &format!("osac-{}", site.cluster), plural)
}

fn set_spec(site: &Site, spec: Value) {
    site.hub.patch(&site.resource_path("cluster"), json!({"spec": spec}));
}

/// Creates, grows, shrinks and deletes the cluster. `check` sees it with each number of nodes.
fn life_cycle(site: &Site, check: impl Fn(usize)) {
    site.hub.patch(&format!("{}/status", site.resource_path("cluster")), json!({"status": {"phase": "Progressing"}}));
    let untouched = |step: &str| {
        let essence = |order: Value| json!([order["spec"], order["metadata"]["generation"], order["status"]]);
        let before = essence(site.order());
        let ran = site.run(step, &["-vvv", "--diff"]).succeeds().never_says("bGFiOm9ubHktcHVsbC1zZWNyZXQ");
        assert_eq!(essence(site.order()), before);
        ran
    };
    for nodes in [2, 3, 1] {
        set_spec(site, json!({"nodeRequests": [{"resourceClass": "fc430", "numberOfNodes": nodes}]}));
        untouched("cluster").says(&format!("\"ready_nodes\": {nodes}"));
        assert_eq!(own_agents(site), nodes);
        assert_eq!(site.guest().list("/api/v1/nodes").len(), nodes);
        assert_eq!(site.order()["metadata"]["finalizers"], json!(["osac.openshift.io/infrastructure"]));
        check(nodes);
        let writes = site.writes_during(|| site.run("cluster", &[]).succeeds().says("changed=0"));
        assert!(writes.iter().all(|write| write.contains("/leases")), "{writes:#?}");
    }
    set_spec(site, json!({"pullSecret": null}));
    untouched("-cluster");
    untouched("-cluster").says("changed=0");
    assert_only_the_orders_metadata_was_written(site);
    assert_nothing_is_left(site);
}

/// By the server's own record, so no field manager of ours holds more than that.
fn assert_only_the_orders_metadata_was_written(site: &Site) {
    let mut writes = HUB.requests_of(site.hub_user.as_ref().unwrap());
    writes.retain(|request| request.contains("/clusterorders/") && !request.starts_with("GET"));
    assert!(!writes.is_empty());
    assert!(writes.iter().all(|write| write.starts_with("PATCH") && !write.contains("/status")), "{writes:#?}");
    let managers = site.order()["metadata"]["managedFields"].as_array().unwrap().clone();
    let is_ours = |manager: &Value| {
        manager["manager"] == "rackwright" && manager["fieldsV1"].to_string().contains("api-endpoint")
    };
    assert!(managers.iter().any(is_ours), "{managers:#?}");
}

fn assert_nothing_is_left(site: &Site) {
    for record in in_namespace(site, "v1", &site.registry, "configmaps") {
        assert!(record["metadata"]["name"].as_str().unwrap().ends_with("ip-registry"), "{record:#}");
        assert!(record["data"].is_null(), "{record:#}");
    }
    assert!(site.order()["metadata"]["finalizers"].is_null());
    assert!(site.hub.get(&lease_path(site)).is_null());
    assert_eq!(own_agents(site), 0);
    assert!(hosted(site, "hostedclusters").is_empty());
    assert!(hosted(site, "nodepools").is_empty());
    assert!(in_namespace(site, "v1", &format!("osac-{}", site.cluster), "secrets").is_empty());
    assert_eq!(site.names("A"), ["", "", ""]);
}

#[test]
fn lives_and_dies_on_netris() {
    let site =
        Site::empty(Parts::Real, "netris", |site, _| site["netris"]["behaviour"] = json!({"slow_cluster_reads": 3}));
    life_cycle(&site, |nodes| {
        let state = site.state();
        assert_eq!(state["netris"]["server-cluster"][0]["servers"].as_array().unwrap().len(), nodes);
        assert_eq!(of_agents(&site, "nmstateconfigs").len(), nodes);
        assert_eq!(site.shown("nat", "/name /sourceAddress /vpc/name")[0], "[N-snat,192.168.101.0/24,N]");
        assert_eq!(
            site.claims(),
            ["203.0.113.1 cluster/osac/N/snat", "203.0.113.2 cluster/osac/N/api", "203.0.113.3 cluster/osac/N/ingress"]
        );
        assert_eq!(site.names("A")[2], "203.0.113.3");
        assert_eq!(site.vips(), json!(["10.20.0.15", "192.168.101.28"]));
    });
    assert_eq!(
        ["nat", "server-cluster", "vpc"].map(|kind| site.names_in("netris", kind).join(" ")),
        ["", "", "Default management"]
    );
    assert_eq!(of_agents(&site, "agents").len(), 3);
    assert_eq!(of_agents(&site, "nmstateconfigs").len(), 0);
}

#[test]
fn lives_and_dies_on_nico() {
    let site = Site::empty(Parts::Real, "nico", |site, _| site["nico"]["clock_speed"] = json!(2000));
    life_cycle(&site, |nodes| {
        assert_eq!(site.names_in("nico", "instance").len(), nodes);
        assert_eq!(site.names_in("nico", "vpc-prefix"), ["prefix-N"]);
        let peers = site.guest().list(PEERS);
        let asns: BTreeSet<_> = peers.iter().map(|peer| peer["spec"]["peerASN"].as_u64().unwrap()).collect();
        assert_eq!(peers.len(), nodes, "{peers:#?}");
        assert_eq!(asns.len(), nodes, "{peers:#?}");
        assert!(peers.iter().all(|peer| peer["spec"]["myASN"] == 65010), "{peers:#?}");
        assert_eq!(site.guest().list("/api/v1/pods").len(), 1, "a Pod that asked for an ASN is left");
        assert_eq!(site.names("A"), ["10.20.0.15", "10.20.0.15", "198.51.100.1"]);
        assert_eq!(site.vips(), json!(["10.20.0.15", "198.51.100.1"]));
    });
    assert_eq!(
        ["instance", "vpc-prefix", "vpc-peering", "vpc"].map(|kind| site.names_in("nico", kind).join(" ")),
        ["", "", "", "management"]
    );
    assert_eq!(of_agents(&site, "agents").len(), 3, "only Netris's Agents should be left");
}

#[test]
fn takes_typed_fields_then_parameters_then_defaults() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let resolved = || {
        site.run("hosted_cluster", &["-e", "cluster_settings_default_credentials_secret_namespace=osac"]).succeeds();
        let data = |name: &str, key: &str| {
            let secret = site.hub.get(&format!("/api/v1/namespaces/osac-{0}/secrets/{name}-cluster-{0}", site.cluster));
            String::from_utf8(BASE64.decode(secret["data"][key].as_str().unwrap()).unwrap()).unwrap()
        };
        let spec = &hosted(&site, "hostedclusters")[0]["spec"];
        json!([
            data("pullsecret", ".dockerconfigjson"),
            data("sshkey", "id_rsa.pub"),
            spec["release"]["image"],
            spec["networking"]["clusterNetwork"][0]["cidr"]
        ])
    };
    let stored = BASE64.encode(r#"{"from": "the site"}"#);
    site.hub.put(&json!({
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"namespace": "osac", "name": "cluster-credentials"},
        "data": {"pull_secret": stored},
    }));
    set_spec(&site, json!({"pullSecret": ""}));
    assert_eq!(
        resolved(),
        json!([
            r#"{"from": "the site"}"#,
            "",
            "quay.io/openshift-release-dev/ocp-release:4.22.0-multi",
            "10.132.0.0/14"
        ])
    );
    let parameters = json!({
        "pull_secret": r#"{"from": "a parameter"}"#,
        "ssh_public_key": KEY,
        "release_image": "example.com/a:1",
        "pod_cidr": "10.1.0.0/16",
    });
    set_spec(&site, json!({"templateParameters": parameters.to_string()}));
    assert_eq!(resolved(), json!([r#"{"from": "a parameter"}"#, KEY, "example.com/a:1", "10.132.0.0/14"]));
    set_spec(
        &site,
        json!({
            "pullSecret": r#"{"from": "the field"}"#,
            "sshPublicKey": format!("{KEY}2"),
            "releaseImage": "example.com/b:2",
            "network": {"podCIDR": "10.4.0.0/14"},
        }),
    );
    assert_eq!(resolved(), json!([r#"{"from": "the field"}"#, format!("{KEY}2"), "example.com/b:2", "10.4.0.0/14"]));
}

#[track_caller]
fn refuses(backend: &str, spec: Value, more: &[&str], words: &str) {
    let site = Site::empty(Parts::Simulated, backend, |_, _| {});
    set_spec(&site, spec);
    let arguments = [more, &["-vvv"]].concat();
    let writes = site.writes_during(|| site.run("cluster", &arguments).exits(2).says(words).never_says("hunter2"));
    assert_eq!(writes, NONE);
}

#[test]
fn a_bad_order_is_refused_before_any_write() {
    let nodes = |class: &str, count: u8| json!({"nodeRequests": [{"resourceClass": class, "numberOfNodes": count}]});
    let on_netris = [
        (json!({"network": {"podCIDR": "10.0.0.1/14"}}), "is not a network in CIDR form"),
        (json!({"network": {"podCIDR": "172.16.0.0/12"}}), "the serviceCIDR 172.31.0.0/16 overlaps the podCIDR"),
        (json!({"network": {"serviceCIDR": "192.168.0.0/16"}}), "overlaps the hosts' network"),
        (json!({"sshPublicKey": "ssh-rsa not-a-key"}), "line 1 of the SSH public key"),
        (json!({"pullSecret": "user:hunter2-hunter2"}), "the pull secret is not a JSON object"),
        (json!({"pullSecret": null}), "there is no pull secret"),
        (json!({"templateParameters": "{\"pull_secret\": hunter2-hunter2"}), "templateParameters is not JSON"),
        (json!({"templateID": "osac.templates.other"}), "the template 'osac.templates.other' is not supported"),
        (nodes("fc430", 4), "needs 4 more Agents of the class fc430, and 3 are free"),
    ];
    for (spec, words) in on_netris {
        refuses("netris", spec, &[], words);
    }
    refuses("nico", nodes("fc430", 9), &[], "a /28 prefix has room for 8 nodes");
    refuses("nico", nodes("gpu", 1), &[], "no instance type \"gpu\"");

    let bad_settings = [
        ("netris", "network_steps_collection=osac.steps", "it needs OpenStack"),
        ("netris", "network_steps_collection=agentless_net.steps", "it needs switch configuration"),
        ("nico", "nico_api_path_prefix=forge", "NVIDIA_BMM_DEFAULT_API_PATH_PREFIX"),
        ("nico", "nico_client_secret=hunter2-hunter2", "NVIDIA_BMM_CLIENT_SECRET"),
        ("nico", "nico_peer_asn=many", "which is no ASN"),
    ];
    for (backend, setting, words) in bad_settings {
        refuses(backend, json!({}), &["-e", setting], words);
    }
}

fn lease_path(site: &Site) -> String {
    format!("/apis/coordination.k8s.io/v1/namespaces/osac/leases/cluster-{}-lock", site.cluster)
}

/// As OSAC's own job does: by server-side apply, with the holder as the field manager.
fn take_lease_as_upstream(site: &Site) -> u16 {
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": format!("cluster-{}-lock", site.cluster)},
        "spec": {"holderIdentity": "upstream"},
    });
    site.hub.send("PATCH", &format!("{}?fieldManager=upstream", lease_path(site)), &lease).status
}

#[test]
fn our_lease_and_upstreams_exclude_each_other_and_ours_expires() {
    let site = Site::empty(Parts::Real, "netris", |_, _| {});
    assert_eq!(take_lease_as_upstream(&site), 201);
    for step in ["cluster", "-cluster"] {
        site.refuses(step, &[], "is held by upstream");
    }
    site.hub.send("DELETE", &lease_path(&site), &Value::Null).json();

    let mut job = site.hang_at("POST /api/v2/server-cluster", || {
        site.step("run", "cluster", &["-e", "cluster_lease_duration=4"]).stdout(Stdio::null()).spawn().unwrap()
    });
    assert_eq!(take_lease_as_upstream(&site), 409);
    site.run("cluster", &[]).exits(2).says("is held by rackwright-job-");
    kill(&mut job);
    // As if it had run on another machine, where only expiry can tell that it is gone.
    site.hub.patch(&lease_path(&site), json!({"metadata": {"annotations": null}}));
    site.run("cluster", &[]).succeeds();
    assert_eq!(take_lease_as_upstream(&site), 201);
}

#[test]
fn a_second_cluster_shares_the_infraenv_and_keeps_its_place() {
    let site = Site::empty(Parts::Simulated, "netris", |site, _| {
        site["netris"]["behaviour"] = json!({"clusters_take_their_vpc": true})
    });
    site.add_order("other", 1);
    site.run_all(&["cluster"]);
    Ran::of(&mut site.job("run", "cluster", "other", &[])).succeeds();
    let selected = || site.plain(&site.state()["discovery_images"]["infraenv"]);
    assert_eq!(selected(), "[N-agent-1,N-agent-2,other-agent-3]");
    site.run_all(&["-cluster"]);
    assert_eq!(selected(), "[other-agent-3]");
    assert_eq!(site.names_in("netris", "nat").len(), 4);
    assert_eq!(site.claims().len(), 3);
}
