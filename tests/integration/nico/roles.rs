//! The roles on NICo.

use serde_json::{Value, json};

use super::site::{MANAGEMENT, site_with};
use crate::support::process::wait_until;

const PEERS: &str = "/apis/metallb.io/v1beta2/namespaces/metallb-system/bgppeers";

fn strangers(count: usize) -> Value {
    let stranger = |number: usize| {
        let id = format!("00000000-0000-0000-0000-{number:012}");
        json!({"id": id, "name": format!("stranger-{number}"), "labels": {"cluster": "other"}})
    };
    (0..count).map(stranger).collect()
}

#[test]
fn pages_through_long_lists_on_each_path_prefix() {
    for prefix in ["nico", "carbide", "forge"] {
        let site = site_with(|nico| {
            nico["path_prefix"] = json!(prefix);
            nico["objects"]["instance"] = strangers(230);
        });
        site.run_all(&["cluster_infra"]);
        site.run("cluster_infra", &[]).succeeds().says("changed=0");
        assert_eq!(site.names_in("nico", "instance").len(), 232);
        site.run_all(&["-cluster_infra"]);
        assert_eq!(site.names_in("nico", "instance").len(), 230);
    }
}

#[test]
fn a_list_that_cannot_be_paged_is_never_taken_for_the_whole() {
    let behind_proxy = |count| {
        site_with(|nico| {
            nico["path_prefix"] = json!("forge");
            nico["behaviour"] = json!({"refuse_queries": true});
            nico["objects"]["instance"] = strangers(count);
        })
    };
    behind_proxy(3).run_all(&["cluster_infra", "-cluster_infra"]);
    behind_proxy(25).run("cluster_infra", &[]).exits(2).says("gave only the first 20");
}

#[test]
fn an_instances_name_is_a_host_name() {
    let site = site_with(|_| {});
    let prefix = format!("nico_infra_instance_name_prefix=Rack_{}", "x".repeat(60));
    site.run("cluster_infra", &["-e", &prefix]).succeeds();
    site.run("cluster_infra", &["-e", &prefix]).succeeds().says("changed=0");
    let names = site.names_in("nico", "instance");
    let is_label = |name: &String| {
        name.len() <= 63 && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
    };
    assert_eq!(names.len(), 2, "{names:?}");
    assert_ne!(names[0], names[1]);
    assert!(names.iter().all(is_label), "{names:?}");
}

#[test]
fn renews_its_token_through_the_sites_slow_reports() {
    let site = site_with(|nico| {
        nico["clock_speed"] = json!(0);
        nico["behaviour"] = json!({"token_seconds": 1, "secret_in_form_only": true});
    });
    let tokens = || site.requests().iter().filter(|request| request.contains("POST /token 200")).count();
    let after =
        |seconds: u32| site.lab("POST", "clock", json!({"seconds": seconds}))["nico"]["instance"][1]["status"].clone();
    std::thread::scope(|scope| {
        scope.spawn(|| site.run("cluster_infra", &[]).succeeds().says("is Pending"));
        wait_until("a third token", || tokens() >= 3 && after(0) == "Pending");
        assert_eq!([after(184), after(180), after(180)], ["Pending", "Provisioning", "Ready"]);
    });
    // The record stays until things are really gone.
    let record = format!("/api/v1/namespaces/{}/configmaps/nico-infra-{}", site.registry, site.cluster);
    for left in ["is Terminating", "the VPC prefix", "the VPC osac-vpc"] {
        site.run("-cluster_infra", &["-e", "cluster_infra_timeout=0.2"]).exits(2).says("to be gone").says(left);
        assert_eq!(site.hub.get(&record)["data"]["vpc_created"], "True");
        after(180);
    }
    site.run_all(&["-cluster_infra"]);
    assert!(site.hub.get(&record).is_null());
}

#[test]
fn an_instance_in_error_fails_the_job_and_the_next_one_replaces_it() {
    let site = site_with(|nico| nico["behaviour"] = json!({"failing_instances": 1}));
    site.run("cluster_infra", &[]).exits(2).says("is Error (The machine failed its health check)");
    site.run_all(&["cluster_infra"]);
    let instances = site.state()["nico"]["instance"].clone();
    let statuses: Vec<_> = instances.as_array().unwrap().iter().map(|instance| &instance["status"]).collect();
    assert_eq!(statuses, ["Ready", "Ready"]);
}

#[test]
fn a_node_in_error_fails_the_job_and_is_kept() {
    let site = site_with(|nico| nico["behaviour"] = json!({"failing_instances": 1}));
    site.run("cluster_infra", &[]).exits(2);
    let instances = site.state()["nico"]["instance"].clone();
    let failed = instances.as_array().unwrap().iter().find(|instance| instance["status"] == "Error").unwrap();
    let labels =
        json!({"nico-instance-id": failed["id"], "agent-install.openshift.io/clusterdeployment-namespace": "osac"});
    site.hub.put(&json!({
        "apiVersion": "agent-install.openshift.io/v1beta1",
        "kind": "Agent",
        "metadata": {"namespace": site.registry, "name": "node", "labels": labels},
        "spec": {},
    }));
    site.run("cluster_infra", &[]).exits(2).says("is Error").never_says("- instance");
}

#[test]
fn creates_that_the_server_takes_one_by_one_all_get_through() {
    let mut site = site_with(|_| {});
    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 0.05);
    site.hub.patch(
        &site.resource_path("cluster"),
        json!({"spec": {"nodeRequests": [{"resourceClass": "fc430", "numberOfNodes": 3}]}}),
    );
    let matching = "POST /v2/org/acme/nico/instance";
    site.lab("PUT", "fault", json!({"effect": {"status": 500}, "matching": matching, "each_once": true, "times": 9}));
    site.run_all(&["cluster_infra"]);
    assert_eq!(site.names_in("nico", "instance").len(), 3);
    assert_eq!(site.strikes(), 3);
}

#[test]
fn spares_a_vpc_that_it_did_not_make() {
    let site = site_with(|_| {});
    site.hub.patch(
        &site.resource_path("cluster"),
        json!({"spec": {"templateParameters": json!({"vpc_id": MANAGEMENT}).to_string()}}),
    );
    site.run_all(&["cluster_infra"]);
    assert_eq!(site.state()["nico"]["instance"][0]["vpcId"], MANAGEMENT);
    site.run_all(&["-cluster_infra"]);
    assert_eq!(["vpc", "vpc-prefix"].map(|kind| site.names_in("nico", kind).join(" ")), ["management", ""]);
}

#[test]
fn a_peers_asn_is_given_for_all_or_by_node_or_else_asked_for() {
    let site = site_with(|_| {});
    let asns = |settings: Value| {
        let writes = site.writes_during(|| site.run("cluster", &["-e", &settings.to_string()]).succeeds());
        let asns: Vec<_> = site
            .guest()
            .list(PEERS)
            .iter()
            .map(|peer| peer["spec"]["peerASN"].as_u64().unwrap().min(4_200_000_000))
            .collect();
        (asns, writes.iter().filter(|write| write.contains("POST /api/v1/namespaces/kube-system/pods")).count())
    };
    assert_eq!(asns(json!({"nico_peer_asn": 65001})), (vec![65001, 65001], 0));
    let first = site.guest().list("/api/v1/nodes")[0]["metadata"]["name"].as_str().unwrap().to_owned();
    let missing = format!("nico_metadata_url={}/nothing", site.folder.setting("NVIDIA_BMM_METADATA_URL"));
    site.run("cluster", &["-e", &missing]).exits(2).says("did not answer").says("404");
    assert_eq!(asns(json!({"nico_peer_asn": {&first: 7}})), (vec![7, 4_200_000_000], 1));
    assert_eq!(asns(json!({"nico_peer_asn": {&first: 7}})), (vec![7, 4_200_000_000], 0));
}
