//! Services that fail for a moment, and for good.

use serde_json::{Value, json};

use crate::support::cases::{assert_same, each_case, objects_of, without_residue};
use crate::support::host::Host;
use crate::support::kubernetes::RealCluster;
use crate::support::process::eventually;
use crate::support::site::{Parts, Site};
use crate::support::{Folder, Ran};

/// Each effect, the requests that it applies to, and what the error says if it lasts.
fn effects() -> [(Value, &'static str, &'static str); 10] {
    [
        (json!({"throttle": 0}), "", "429 Too Many Requests"),
        (json!({"status": 503}), "", "503 Service Unavailable"),
        (json!({"status": 200}), "", "a web page"),
        (json!({"status": 404}), "", "a web page"),
        (json!({"status": 304}), "netris GET", "304 Not Modified"),
        (json!("reset"), "", "connection"),
        (json!("drop_reply"), "", "connection"),
        (json!("truncate"), "", "error reading a body"),
        (json!("failure_inside200"), "netris ", "the database is busy"),
        (json!({"status": 401}), "/v2/", "401 Unauthorized"),
    ]
}

#[test]
fn every_role_survives_each_passing_fault_at_each_request() {
    each_case(|case| {
        let clean = case.site(Parts::Simulated);
        let before = without_residue(objects_of(&clean));
        clean.run_all(&[case.make]);
        let made = objects_of(&clean);
        std::thread::scope(|scope| {
            for (effect, matching, _) in effects() {
                let (made, before) = (&made, &before);
                scope.spawn(move || {
                    let mut site = case.site(Parts::Simulated);
                    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 120);
                    site.lab(
                        "PUT",
                        "fault",
                        json!({"effect": effect, "matching": matching, "each_once": true, "times": u32::MAX}),
                    );
                    let survives = |step: &str| {
                        let ran = site.run(step, &[]);
                        assert_eq!(ran.code, 0, "{step} under {effect}: {}", ran.output);
                        objects_of(&site)
                    };
                    assert_same(&survives(case.make), made, &format!("under {effect}"));
                    assert_same(&without_residue(survives(case.remove)), before, &format!("removed under {effect}"));
                });
            }
        });
    });
}

#[test]
fn a_lasting_fault_names_the_service_and_the_cause_and_is_never_read_as_absent() {
    let services = [
        ("netris", "netris GET", "NETRIS_CONTROLLER_URL"),
        ("nico", "nico GET", "NVIDIA_BMM_API_URL"),
        ("netris", "hub GET /api/v1/namespaces/registry0", ""),
    ];
    for (backend, requests, setting) in services {
        let mut site = Site::empty(Parts::Simulated, backend, |_, _| {});
        site.run_all(&["cluster_infra"]);
        site.folder.set("RACKWRIGHT_RETRY_SECONDS", 0.1);
        let (url, records) = (
            if setting.is_empty() { &site.hub.url } else { site.folder.setting(setting) },
            format!("/api/v1/namespaces/{}/configmaps", site.registry),
        );
        let kept = site.hub.list(&records);
        for (effect, _, words) in
            effects().into_iter().filter(|(_, matching, _)| requests.starts_with(matching) || *matching == "/v2/")
        {
            site.lab("PUT", "fault", json!({"effect": effect, "matching": requests, "times": u32::MAX}));
            site.run("-cluster_infra", &[]).exits(2).says(&format!("GET {url}/")).says(words);
        }
        site.lab("PUT", "fault", json!({}));
        assert!(kept.iter().all(|record| site.hub.list(&records).contains(record)));
    }
}

#[test]
fn a_hang_a_retry_after_and_an_expired_watch_are_sat_through() {
    let site = Site::new(Parts::Simulated);
    let strike = |effect: Value, matching: &str, times: u32| {
        site.lab("PUT", "fault", json!({"effect": effect, "matching": matching, "times": times}))
    };
    strike(json!({"throttle": 3600}), "netris", 99);
    site.publish().exits(2).says("429 Too Many Requests");
    strike(json!("hang"), "GET /api/v2/nat", 99);
    site.run("external_access", &["-e", "netris_timeout=0.2"]).exits(2).says("/api/v2/nat: no reply within 0.2s");
    strike(json!("hang_after"), "POST /api/v2/nat", 1);
    site.run("external_access", &["-e", "netris_timeout=2"]).succeeds();
    strike(json!({"throttle": 1}), "netris GET /api/v2/ipam/hosts", 1);
    site.run("external_access", &["-v"]).succeeds().says("429 Too Many Requests: slow down; trying again");
    assert_eq!(site.rules().len(), 3);

    site.set_api_ingress(Value::Null);
    strike(json!({"status": 410}), "watch=true", 99);
    std::thread::scope(|scope| {
        scope.spawn(|| site.publish().succeeds());
        eventually("a watch", || (site.lab("GET", "fault", Value::Null)["struck"] != 0).then_some(()));
        site.set_api_ingress(json!([{"ip": "10.20.0.99"}]));
    });
    assert_eq!(site.vips()[0], "10.20.0.99");
}

#[test]
fn a_create_that_lands_after_its_timeout_ends_as_one_object() {
    let cases = [
        (&[][..], "cluster_infra", "nat"),
        (&[], "cluster_infra", "server-cluster"),
        (&[], "virtual_network", "vpc"),
        (&["virtual_network"], "subnet", "vnet"),
    ];
    // The first lands while the job still waits for it, and the second only after the job has sent it again.
    for seconds in [2, 4] {
        std::thread::scope(|scope| {
            for (before, step, kind) in cases {
                scope.spawn(move || {
                    let mut site = Site::empty(Parts::Simulated, "netris", |site, _| {
                        site["netris"]["behaviour"] = json!({"allow_duplicate_names": true})
                    });
                    site.run_all(before);
                    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 2.5);
                    let count = || site.names_in("netris", kind).len();
                    let count_before = count();
                    let matching = format!("POST /api/v2/{kind}");
                    site.lab("PUT", "fault", json!({"effect": {"late": seconds}, "matching": matching, "times": 1}));
                    let ran = site.run(step, &["-e", "netris_timeout=1"]).succeeds();
                    eventually("the late request", || site.folder.read("lab.log").contains(" late").then_some(()));
                    assert_eq!(count(), count_before + 1, "{kind} after {seconds}s: {}", ran.output);
                });
            }
        });
    }
}

#[test]
fn a_lease_that_the_server_fails_to_write_is_asked_for_with_pauses() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let matching = "POST /apis/coordination.k8s.io";
    site.lab("PUT", "fault", json!({"effect": {"status": 500}, "matching": matching, "times": u32::MAX}));
    site.run("cluster", &["-e", "cluster_lease_duration=1"]).exits(2).says("500 Internal");
    let tries = site.lab("GET", "fault", Value::Null)["struck"].as_u64().unwrap();
    assert!((2..60).contains(&tries), "{tries} tries");
}

#[test]
fn a_wait_goes_on_through_a_restart_of_the_api_server() {
    let (cluster, mut folder) = (RealCluster::start(), Folder::new());
    let (user, kubeconfig) = cluster.new_user();
    folder.set("KUBECONFIG", folder.write("kubeconfig", kubeconfig.to_string()));
    std::thread::scope(|scope| {
        let tasks = "- {rackwright.osac.api_endpoint: {namespace: default, timeout: 120}, register: api}\n- debug: {var: api.address}";
        scope.spawn(|| folder.run_tasks(tasks, &[]).succeeds().says("10.20.0.15"));
        eventually("a watch", || {
            cluster.requests_of(&user).iter().any(|request| request.contains("watch=true")).then_some(())
        });
        cluster.restart();
        cluster.api().put(&json!({
            "apiVersion": "v1", "kind": "Service", "metadata": {"namespace": "default", "name": "kube-apiserver"},
            "spec": {"type": "LoadBalancer", "ports": [{"port": 6443}]}, "status": {"loadBalancer": {"ingress": [{"ip": "10.20.0.15"}]}},
        }));
    });
}

#[test]
fn an_ssh_drop_in_mid_task_is_never_a_success_and_the_command_is_not_sent_again() {
    let client = Folder::new();
    let host = Host::start(&client);
    // The host has a process namespace of its own, so this ends only its own session.
    let tasks = r#"
        - {tempfile: {}, register: marks}
        - {shell: "echo ran >> {{ marks.path }}; kill -KILL -1", ignore_unreachable: true, register: dropped}
        - {command: "sh -c 'cat {{ marks.path }}; rm {{ marks.path }}'", register: left}
        - assert: {that: dropped is unreachable and left.stdout == 'ran'}
        - command: "yes"
    "#;
    let inventory = client.write("hosts", format!("h {} ansible_private_key_file=id", host.variables("core")));
    Ran::of(&mut client.command(crate::support::BINARY, &["run", client.playbook_on("all", tasks), "-i", &inventory]))
        .says("the connection was lost while a command ran")
        .says("All assertions passed")
        .says("printed more than 64 MiB");
}
