//! A role's run does what its plan says.

use serde_json::{Value, json};

use super::promise::keeps_its_promise;
use crate::support::Ran;
use crate::support::cases::{Case, each_case};
use crate::support::parallel::in_background;
use crate::support::site::{Parts, Site, dnat, on_both_sites};

fn promised(site: &Site, role: &str, settings: &str) -> usize {
    let name = if role == "external_access" { &site.cluster } else { &site.attachment };
    keeps_its_promise(site, &String::new, |verb, more| {
        Ran::of(&mut site.job(verb, role, name, &[&["-e", settings], more].concat()))
    })
}

on_both_sites!(
    external_access_keeps_its_promise,
    attach_and_detach_keep_their_promise,
    later_reads_see_planned_writes,
    every_role_keeps_its_promise
);

fn external_access_keeps_its_promise(parts: Parts) {
    let site = Site::new(parts);
    let converge = |state: &str| promised(&site, "external_access", &format!("external_access_state={state}"));
    assert_eq!([converge("absent"), converge("present"), converge("present")], [0, 15, 0]);
    site.set_api_ingress(json!([{"ip": "10.20.0.99"}]));
    site.netris("DELETE", "/api/v2/nat/2", Value::Null).json();
    assert_eq!(converge("present"), 3);
    site.netris("DELETE", "/api/v2/nat/3", Value::Null).json();
    assert_eq!([converge("absent"), converge("present"), converge("absent"), converge("absent")], [6, 7, 7, 0]);
    let with_ci = |state: &str| {
        promised(&site, "external_access", &format!("network_steps_collection=ci.steps external_access_state={state}"))
    };
    assert_eq!([with_ci("present"), with_ci("present"), with_ci("absent")], [2, 0, 2]);
}

fn attach_and_detach_keep_their_promise(parts: Parts) {
    let site = Site::new(parts);
    let drift = || {
        let path = format!("/api/v2/nat/{}", site.netris_list("nat")[0]["id"]);
        site.netris("PUT", &path, dnat(&format!("{}-dnat", site.attachment), "", "203.0.113.9", 22)).json()
    };
    assert_eq!(["detach", "attach", "attach"].map(|role| promised(&site, role, "a=b")), [0, 1, 0]);
    drift();
    assert_eq!(["attach", "detach", "attach"].map(|role| promised(&site, role, "a=b")), [1, 1, 1]);
    drift();
    assert_eq!(["detach", "detach"].map(|role| promised(&site, role, "a=b")), [1, 0]);
}

fn later_reads_see_planned_writes(parts: Parts) {
    let site = Site::new(parts);
    let tasks = r#"
        - k8s: {kind: Namespace, name: "{{ space }}"}
        - k8s:
            kind: ConfigMap
            name: a
            namespace: "{{ space }}"
            definition: {metadata: {labels: {x: y}}, data: {n: "1"}}
        - k8s: {kind: ConfigMap, name: a, namespace: "{{ space }}", definition: {data: {n: "2"}}}
        - {k8s_info: {kind: ConfigMap, namespace: "{{ space }}", label_selectors: [x=y]}, register: maps}
        - k8s: {kind: Secret, name: s, namespace: "{{ space }}", definition: {stringData: {word: open-sesame-twice}}}
          no_log: true
        - copy: {content: "a\n", dest: made}
        - lineinfile: {path: made, line: b}
        - {slurp: {src: made}, register: made}
        - uri:
            url: "{{ lookup('env', 'NETRIS_CONTROLLER_URL') }}/api/auth"
            method: POST
            body_format: json
            body: {user: netris, password: "{{ lookup('env', 'NETRIS_PASSWORD') }}", auth_scheme_id: 1}
          register: login
        - module_defaults:
            uri:
              url: "{{ lookup('env', 'NETRIS_CONTROLLER_URL') }}/api/v2/nat"
              headers: {Cookie: "{{ login.cookies_string }}"}
          block:
            - {uri: {method: POST, body_format: json, body: "{{ rule }}"}, no_log: true}
            - {uri: {}, register: rules}
        - assert:
            that:
              - maps.resources[0].data.n == '2' and made.content | b64decode == 'a\nb\n'
              - rules.json.data[0].action.value == 'DNAT' and rules.json.data[0].destinationAddress == '203.0.113.9'
    "#;
    let playbook = site.folder.playbook(tasks);
    let variables =
        json!({"space": format!("new-{}", site.cluster), "rule": dnat("by-hand", "", "203.0.113.9", 22)}).to_string();
    let job = |verb: &str, more: &[&str]| site.folder.rackwright(&[&[verb, playbook, "-e", &variables], more].concat());
    let writes = site.writes_during(|| {
        let ran =
            job("plan", &["--out", "saved.json"]).succeeds().never_says("open-sesame").never_says("The run will also");
        ran.says("+ NAT rule by-hand")
            .says("public: 203.0.113.9:22")
            .says("data.n: 1 -> 2")
            .says("stringData.word: ********")
            .says("  +b")
    });
    assert!(writes.iter().all(|write| write.contains("dryRun=All")), "{writes:#?}");
    assert!(!site.folder.path("made").exists(), "{writes:#?}");
    job("run", &["--plan", "saved.json"]).succeeds();
    assert_eq!(site.rules().len(), 1);
}

fn every_role_keeps_its_promise(parts: Parts) {
    let keeps_it = |case: &Case| {
        let site = case.site(parts);
        let changes_of =
            |step: &str| keeps_its_promise(&site, &String::new, |verb, more| Ran::of(&mut site.step(verb, step, more)));
        for step in [case.make, case.remove] {
            assert_ne!(changes_of(step), 0, "{step}");
            assert_eq!(changes_of(step), 0, "{step} again");
        }
    };
    match parts {
        Parts::Simulated => in_background(|| each_case(keeps_it)),
        Parts::Real => each_case(keeps_it),
    }
}
