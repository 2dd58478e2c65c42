//! Services that fail for a moment, and for good.

use serde_json::{Value, json};

use crate::support::Folder;
use crate::support::cases::{Case, assert_same, chosen_cases, objects_of, without_residue};
use crate::support::host::Host;
use crate::support::kubernetes::RealCluster;
use crate::support::parallel::{in_background, side_by_side};
use crate::support::process::wait_until;
use crate::support::site::{Parts, Site};

/// These jobs spend most of their time in the pauses before their retries.
const FAULTY_JOBS_AT_ONCE: usize = 24;

#[derive(Debug)]
struct Fault {
    effect: Value,
    /// The requests that it applies to.
    matching: &'static str,
    /// What the error says if it lasts.
    words: &'static str,
}

fn faults() -> [Fault; 10] {
    let fault = |effect, matching, words| Fault { effect, matching, words };
    [
        fault(json!({"throttle": 0}), "", "429 Too Many Requests"),
        fault(json!({"status": 503}), "", "503 Service Unavailable"),
        fault(json!({"status": 200}), "", "a web page"),
        fault(json!({"status": 404}), "", "a web page"),
        fault(json!({"status": 304}), "netris GET", "304 Not Modified"),
        fault(json!("reset"), "", "connection"),
        fault(json!("drop_reply"), "", "connection"),
        fault(json!("truncate"), "", "error reading a body"),
        fault(json!("failure_inside200"), "netris ", "the database is busy"),
        fault(json!({"status": 401}), "/v2/", "401 Unauthorized"),
    ]
}

/// A site's objects before and after a role's run without faults.
struct CleanRun {
    before: Vec<String>,
    made: Vec<String>,
}

impl CleanRun {
    fn of(case: &Case) -> Self {
        let site = case.site(Parts::Simulated);
        let before = without_residue(objects_of(&site));
        site.run_all(&[case.make]);
        Self { before, made: objects_of(&site) }
    }
}

fn survives_at_each_request(case: &Case, fault: &Fault, clean: &CleanRun) {
    let Fault { effect, matching, .. } = fault;
    let mut site = case.site(Parts::Simulated);
    site.folder.set("RACKWRIGHT_RETRY_SECONDS", 120);
    let earlier_requests = site.requests().len();
    site.lab("PUT", "fault", json!({"effect": effect, "matching": matching, "each_once": true, "times": u32::MAX}));
    let survives = |step: &str| {
        let ran = site.run(step, &[]);
        assert_eq!(ran.code, 0, "{step} under {effect}: {}", ran.output);
        objects_of(&site)
    };
    assert_same(&survives(case.make), &clean.made, &format!("under {effect}"));
    assert_same(&without_residue(survives(case.remove)), &clean.before, &format!("removed under {effect}"));
    // Some faults are a controller's, and some roles never ask that one.
    let applies = site.requests()[earlier_requests..].iter().any(|request| request.contains(matching));
    assert_eq!(site.strikes() > 0, applies);
}

#[test]
fn every_role_survives_each_passing_fault_at_each_request() {
    in_background(|| {
        let cases = chosen_cases();
        let faults = faults();
        let clean_runs = side_by_side(&cases, 4, CleanRun::of);
        let mut trials = Vec::new();
        for (number, case) in cases.iter().enumerate() {
            trials.extend(faults.iter().map(|fault| (number, case, fault)));
        }
        side_by_side(&trials, FAULTY_JOBS_AT_ONCE, |(number, case, fault)| {
            survives_at_each_request(case, fault, &clean_runs[*number]);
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
        let url = if setting.is_empty() { &site.hub.url } else { site.folder.setting(setting) };
        let records = format!("/api/v1/namespaces/{}/configmaps", site.registry);
        let kept = site.hub.list(&records);
        assert!(!kept.is_empty());
        let applies = |fault: &Fault| requests.starts_with(fault.matching) || fault.matching == "/v2/";
        for Fault { effect, words, .. } in faults().into_iter().filter(applies) {
            site.lab("PUT", "fault", json!({"effect": effect, "matching": requests, "times": u32::MAX}));
            site.run("-cluster_infra", &[]).exits(2).says(&format!("GET {url}/")).says(words);
        }
        site.lab("PUT", "fault", json!({}));
        let left = site.hub.list(&records);
        assert!(kept.iter().all(|record| left.contains(record)), "{left:#?}");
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
    assert_eq!(site.strikes(), 1);
    // The read ahead takes one, and does not try again.
    strike(json!({"throttle": 1}), "netris GET /api/v2/ipam/hosts", 2);
    site.run("external_access", &["-v"]).succeeds().says("429 Too Many Requests: slow down; trying again");
    assert_eq!(site.rules().len(), 3);

    site.set_api_ingress(Value::Null);
    strike(json!({"status": 410}), "watch=true", 99);
    std::thread::scope(|scope| {
        scope.spawn(|| site.publish().succeeds());
        wait_until("a watch", || site.strikes() != 0);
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
        side_by_side(&cases, cases.len(), |(before, step, kind)| {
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
            wait_until("the late request", || site.folder.read("lab.log").contains(" late"));
            assert_eq!(count(), count_before + 1, "{kind} after {seconds}s: {}", ran.output);
        });
    }
}

#[test]
fn a_lease_that_the_server_fails_to_write_is_asked_for_with_pauses() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    let matching = "POST /apis/coordination.k8s.io";
    site.lab("PUT", "fault", json!({"effect": {"status": 500}, "matching": matching, "times": u32::MAX}));
    site.run("cluster", &["-e", "cluster_lease_duration=1"]).exits(2).says("500 Internal");
    let tries = site.strikes();
    assert!((2..60).contains(&tries), "{tries} tries");
}

#[test]
fn a_wait_goes_on_through_a_restart_of_the_api_server() {
    let cluster = RealCluster::start();
    let mut folder = Folder::new();
    let (user, kubeconfig) = cluster.new_user();
    folder.set("KUBECONFIG", folder.write("kubeconfig", kubeconfig.to_string()));
    std::thread::scope(|scope| {
        let tasks = "
            - {rackwright.osac.api_endpoint: {namespace: default, timeout: 120}, register: api}
            - debug: {var: api.address}
        ";
        scope.spawn(|| folder.run_tasks(tasks, &[]).succeeds().says("10.20.0.15"));
        wait_until("a watch", || cluster.requests_of(&user).iter().any(|request| request.contains("watch=true")));
        cluster.restart();
        cluster.api().put(&json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"namespace": "default", "name": "kube-apiserver"},
            "spec": {"type": "LoadBalancer", "ports": [{"port": 6443}]},
            "status": {"loadBalancer": {"ingress": [{"ip": "10.20.0.15"}]}},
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
    // The last task's flood of output ends the connection too, and that is not ignored.
    client
        .rackwright(&["run", client.playbook_on("all", tasks), "-i", &inventory])
        .exits(4)
        .says("the connection was lost while a command ran")
        .says("All assertions passed")
        .says("printed more than 64 MiB");
}
