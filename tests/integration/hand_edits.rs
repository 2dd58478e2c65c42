//! What people change in Netris by hand, between two jobs or during one.

use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::process::wait_until;
use crate::support::site::{Parts, Site, dnat};

/// Rewrites the NAT rule whose name ends so, as the web page would.
fn edit_rule(site: &Site, ending: &str, edits: &Value) {
    let rules = site.netris_list("nat");
    let rule = rules.iter().find(|rule| rule["name"].as_str().unwrap().ends_with(ending)).unwrap();
    let as_host = |address: &Value| {
        let text = address.as_str().unwrap_or_default();
        json!(if text.is_empty() || text.contains('/') { text.to_owned() } else { format!("{text}/32") })
    };
    let mut body = json!({"site": {"id": 1}, "vpc": {"id": rule["vpc"]["id"]}});
    for key in ["name", "comment", "sourceAddress", "sourcePort", "destinationPort", "snatToIP"] {
        body[key] = rule[key].clone();
    }
    for key in ["action", "state", "protocol"] {
        body[key] = rule[key]["value"].clone();
    }
    for key in ["destinationAddress", "dnatToIP"] {
        body[key] = as_host(&rule[key]);
    }
    body["dnatToPort"] = json!(site.plain(&rule["dnatToPort"]));
    body.as_object_mut().unwrap().extend(edits.as_object().unwrap().clone());
    site.netris("PUT", &format!("/api/v2/nat/{}", rule["id"]), body).json();
}

#[test]
fn a_rule_that_was_narrowed_stays_so_even_when_its_target_moves() {
    let narrowings = [
        (json!({"sourceAddress": "198.51.100.0/24"}), "its source is 198.51.100.0/24"),
        (json!({"sourcePort": "1024-2048"}), "its source ports are 1024-2048"),
        (json!({"state": "disabled"}), "it is disabled"),
    ];
    for (edits, words) in narrowings {
        let site = Site::new(Parts::Simulated);
        site.publish().succeeds();
        edit_rule(&site, "api-dnat", &edits);
        let access = || site.shown("nat", "/sourceAddress /sourcePort /state/value");
        let narrowed = access();
        assert!(site.writes_during(|| site.publish().succeeds().says(words)).is_empty());
        site.set_api_ingress(json!([{"ip": "10.20.0.99"}]));
        site.publish().succeeds().says(words);
        assert!(site.rules()[0].contains("10.20.0.99"));
        assert_eq!(access(), narrowed);
    }
}

#[test]
fn an_edited_comment_stays_and_blocks_neither_a_rerun_nor_a_removal() {
    let cases = [
        (&["cluster"][..], "api-dnat", "-cluster"),
        (&["cluster"], "snat", "-cluster"),
        (&["external_ip_pool", "external_ip", "attach"], "dnat", "detach"),
        (&["virtual_network", "external_ip_pool", "external_ip", "nat_gateway"], "snat", "-nat_gateway"),
    ];
    for (steps, rule, removal) in cases {
        let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
        site.run_all(steps);
        for comment in ["see ticket 42", "OSAC API DNAT for the sales demo"] {
            edit_rule(&site, rule, &json!({"comment": comment}));
            site.run(steps.last().unwrap(), &[]).succeeds().says("changed=0");
        }
        site.run_all(&[removal]);
        assert!(site.rules().is_empty());
    }
}

#[test]
fn strangers_rules_do_not_vouch_for_each_other() {
    let site = Site::described(Parts::Simulated, |site, cluster| {
        let rule = |scheme: &str, port| {
            dnat(&format!("{cluster}-ingress-{scheme}-dnat"), "another team's", "203.0.113.20", port)
        };
        site["netris"]["nat_rules"] = json!([rule("http", 80), rule("https", 443)]);
    });
    for step in ["external_access", "-external_access"] {
        site.refuses(step, &[], "belongs to another owner");
    }
}

#[test]
fn an_external_ip_that_lost_its_annotation_gets_it_back_whatever_its_rule_says() {
    let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
    site.run_all(&["external_ip_pool", "external_ip", "attach"]);
    edit_rule(&site, "dnat", &json!({"comment": "see ticket 42"}));
    let annotations = json!({"osac.openshift.io/allocated-address": null});
    site.hub.patch(&site.resource_path("external_ip"), json!({"metadata": {"annotations": annotations}}));
    let writes = site.writes_during(|| site.run("external_ip", &[]).succeeds().says("changed=1"));
    assert!(!writes.is_empty());
    assert!(writes.iter().all(|write| write.starts_with("hub")), "{writes:#?}");
}

/// Runs a step whose first write to `route` lands, and gets no reply until `meanwhile` has happened.
fn run_with_gap(site: &Site, step: &str, route: &str, meanwhile: impl FnOnce()) -> Ran {
    site.lab("PUT", "fault", json!({"effect": "hang_after", "matching": route, "times": 1}));
    std::thread::scope(|scope| {
        let job = scope.spawn(|| site.run(step, &["-e", "netris_timeout=3"]));
        site.await_fault();
        meanwhile();
        job.join().unwrap()
    })
}

#[test]
fn an_address_that_a_stranger_takes_during_the_write_is_no_success() {
    let cases = [
        (&[][..], "cluster_infra", "POST /api/v2/nat", "203.0.113.1"),
        (&["external_ip_pool"], "external_ip", "POST /api/v2/ipam/subnet", "192.0.2.1"),
    ];
    for (before, step, route, address) in cases {
        let site = Site::empty(Parts::Simulated, "netris", |_, _| {});
        site.run_all(before);
        let take = || drop(site.netris("POST", "/api/v2/nat", dnat("stranger", "", address, 22)).json());
        run_with_gap(&site, step, route, take).exits(2).says("stranger");
    }
}

#[test]
fn a_removal_does_not_go_by_what_the_job_read_earlier() {
    let site = Site::new(Parts::Simulated);
    let tasks = r#"
        - rackwright.osac.netris_nat: &removal
            controller: "{{ netris }}"
            state: absent
            rules: [{name: late, comment: ours}]
        - file: {path: has-read, state: touch}
        - command: sh -c 'until [ -e go ]; do sleep 0.05; done'
        - rackwright.osac.netris_nat: *removal
    "#;
    let setting = |name: &str| site.folder.setting(name);
    let netris = json!({
        "url": setting("NETRIS_CONTROLLER_URL"),
        "username": "netris",
        "password": setting("NETRIS_PASSWORD"),
        "site_id": 1,
    });
    std::thread::scope(|scope| {
        scope.spawn(|| site.folder.run_tasks(tasks, &["-e", &json!({"netris": netris}).to_string()]).succeeds());
        wait_until("the first read", || site.folder.path("has-read").exists());
        site.netris("POST", "/api/v2/nat", dnat("late", "ours", "203.0.113.9", 22)).json();
        site.folder.write("go", "");
    });
    assert!(site.rules().is_empty());
}
