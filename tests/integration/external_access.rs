//! Publishing a cluster, and withdrawing it.

use std::collections::BTreeSet;

use base64::Engine;
use serde_json::{Value, json};

use crate::support::Ran;
use crate::support::kubernetes::RealCluster;
use crate::support::parallel::side_by_side;
use crate::support::process::wait_until;
use crate::support::site::{Parts, Site, dnat, on_both_sites};

const RULES: [&str; 3] = [
    "N-api-dnat tcp 203.0.113.3:6443 10.20.0.15:6443 vpc2",
    "N-ingress-http-dnat tcp 203.0.113.4:80 192.168.101.28:80 vpc7",
    "N-ingress-https-dnat tcp 203.0.113.4:443 192.168.101.28:443 vpc7",
];
const NAMES: [&str; 3] = ["203.0.113.3", "203.0.113.3", "203.0.113.4"];
const CLAIMS: [&str; 2] = ["203.0.113.3 cluster/osac/N/api", "203.0.113.4 cluster/osac/N/ingress"];
const POOL: &str = "/apis/metallb.io/v1beta1/namespaces/metallb-system/ipaddresspools/ingress-ipaddresspool";
const NONE: [&str; 0] = [];

on_both_sites!(
    publishes_and_then_sends_no_write,
    withdraws_everything_and_tolerates_what_is_gone,
    repairs_drift_in_place,
    concurrent_jobs_get_different_addresses,
    a_missing_vip_is_a_warning_and_blanks_nothing,
    bad_input_fails_before_any_write,
    watches_for_the_api_address,
    ipv6_goes_to_aaaa_records_and_annotations,
);

fn publishes_and_then_sends_no_write(parts: Parts) {
    let site = Site::new(parts);
    site.hub.patch(
        &site.osac_path("clusterorders", &site.cluster),
        json!({"metadata": {"annotations": {"other": "kept"}}}),
    );
    let before = site.order();
    let writes = site.writes_during(|| site.publish().succeeds().says("changed=4"));
    assert_eq!(site.rules(), RULES);
    assert_eq!(site.names("A"), NAMES);
    assert_eq!(site.claims(), CLAIMS);
    assert_eq!(site.vips(), json!(["10.20.0.15", "192.168.101.28"]));
    assert_eq!(
        site.guest().get(POOL)["spec"],
        json!({"addresses": ["192.168.101.28-192.168.101.28"], "autoAssign": false})
    );
    assert!(site.hub.get(POOL).is_null());

    assert_eq!(writes.iter().filter(|write| write.contains("/clusterorders/")).count(), 1, "{writes:#?}");
    let after = site.order();
    assert_eq!(after["spec"], before["spec"]);
    assert_eq!(after["status"], before["status"]);
    assert_eq!(after["metadata"]["annotations"]["other"], "kept");
    assert_eq!(site.writes_during(|| site.publish().succeeds().says("changed=0")), NONE);
}

fn withdraws_everything_and_tolerates_what_is_gone(parts: Parts) {
    let site = Site::described(parts, |site, cluster| {
        site["netris"]["nat_rules"] = json!([
            dnat(&format!("{cluster}-ingress-443"), "", "203.0.113.20", 443),
            dnat("neighbour", "", "203.0.113.21", 443)
        ]);
        site["netris"]["load_balancers"] =
            json!([{"name": format!("{cluster}-api"), "site": {"id": 1}}, {"name": "neighbour", "site": {"id": 1}}]);
    });
    site.publish().succeeds();
    let ran = site.withdraw().succeeds();
    assert_eq!(site.rules(), ["neighbour tcp 203.0.113.21:443 10.9.9.9:443 vpc2"]);
    assert_eq!(site.netris_list("l4lb").len(), 1);
    assert_eq!(site.names("A"), ["", "", ""]);
    assert!(site.claims().is_empty());
    let last_removal = ran.stdout.lines().rfind(|line| line.starts_with("  - ")).unwrap();
    assert!(last_removal.contains("address claims"), "{}", ran.stdout);
    assert_eq!(site.writes_during(|| site.withdraw().succeeds().says("changed=0")), NONE);
}

fn repairs_drift_in_place(parts: Parts) {
    let site = Site::new(parts);
    site.publish().succeeds();
    let ids = || site.netris_list("nat").iter().map(|rule| rule["id"].clone()).collect::<Vec<_>>();
    let before = ids();
    site.set_api_ingress(json!([{"ip": "10.20.0.99"}]));
    let mut edited = dnat(&format!("{}-ingress-http-dnat", site.cluster), "", "203.0.113.9", 81);
    edited["state"] = json!("disabled");
    site.netris("PUT", &format!("/api/v2/nat/{}", before[1]), edited).json();
    site.guest().patch(POOL, json!({"spec": {"autoAssign": true}}));

    site.publish().succeeds();
    assert_eq!(site.rules(), [&RULES[0].replace(".15", ".99"), RULES[1], RULES[2]]);
    assert_eq!(ids(), before);
    assert_eq!(site.netris_list("nat")[1]["state"]["value"], "enabled");
    assert_eq!(site.vips()[0], "10.20.0.99");
    assert_eq!(site.guest().get(POOL)["spec"]["autoAssign"], false);
}

fn concurrent_jobs_get_different_addresses(parts: Parts) {
    let mut clusters = Vec::new();
    let site = Site::described(parts, |site, cluster| {
        let original = site.clone();
        clusters = (0..6).map(|copy| format!("{cluster}{copy}")).collect();
        for copy in &clusters {
            for list in ["/hub", "/guests", "/netris/server_clusters"] {
                let items = original.pointer(list).unwrap().as_array().unwrap().iter().map(Value::to_string);
                for item in items.filter(|item| item.contains(cluster) && !item.contains("shop")) {
                    let renamed = serde_json::from_str(&item.replace(cluster, copy)).unwrap();
                    site.pointer_mut(list).unwrap().as_array_mut().unwrap().push(renamed);
                }
            }
        }
    });
    side_by_side(&clusters, clusters.len(), |cluster| {
        Ran::of(&mut site.job("run", "external_access", cluster, &[])).succeeds();
    });
    let addresses: BTreeSet<_> =
        site.netris_list("nat").iter().map(|rule| rule["destinationAddress"].to_string()).collect();
    assert_eq!(site.rules().len(), 18, "{:#?}", site.rules());
    assert_eq!(addresses.len(), 12, "{:#?}", site.rules());
    assert_eq!(site.claims().len(), 12, "{:#?}", site.rules());
}

fn a_missing_vip_is_a_warning_and_blanks_nothing(parts: Parts) {
    let site = Site::new(parts);
    site.hub.patch(
        &site.osac_path("clusterorders", &site.cluster),
        json!({"metadata": {"annotations": {"osac.openshift.io/ingress-endpoint": "192.168.1.1"}}}),
    );
    site.run("external_access", &["-e", "netris_metallb_ingress_ip="]).succeeds().says("[WARNING]: the ingress VIP");
    assert_eq!(site.vips(), json!(["10.20.0.15", "192.168.1.1"]));
    assert_eq!(site.rules(), [RULES[0]]);
}

fn bad_input_fails_before_any_write(parts: Parts) {
    let site = Site::new(parts);
    let refuses = |setting: &str, words: &str| site.refuses("external_access", &["-e", setting], words);
    refuses("netris_metallb_ingress_ip=banana", "'banana' is not an IP address");
    refuses("netris_metallb_ingress_ip=192.168.101.28/32", "is not an IP address");
    refuses("netris_metallb_ingress_ip=2001:db8::28", "Netris NAT can only use IPv4");
    refuses("external_access_state=gone", "must be present or absent");
    refuses("network_steps_collection=osac.steps", "the backend 'osac.steps' (OpenStack) is not supported");
    refuses("server_cluster_vpc_id=99", "Netris has 0 VPCs with the id 99");
    refuses("netris_mgmt_vpc_id=0", "set NETRIS_MGMT_VPC_ID");
    refuses("netris_site_id=2", "server clusters named");
    refuses("dns_class=dns.other.dns", "is not supported");
    refuses("dns_zone=example.org", "is not in the zone example.org");
    refuses("netris_password=not-the-password", "401 Unauthorized");
    site.run("external_access", &["-e", "netris_password=not-the-password", "-vvv"])
        .exits(2)
        .says("NETRIS_PASSWORD")
        .never_says("not-the-password");
    site.set_api_ingress(json!([{"hostname": "lb.example.com"}]));
    refuses("a=b", "has the host name lb.example.com");
    site.set_api_ingress(json!([{"ip": "2001:db8::15"}]));
    refuses("a=b", "the API VIP 2001:db8::15 is IPv6");
}

fn watches_for_the_api_address(parts: Parts) {
    let site = Site::new(parts);
    site.set_api_ingress(json!(null));
    site.run("external_access", &["-e", "external_access_wait_timeout=1"])
        .exits(2)
        .says("Last seen: it has no load-balancer address");
    let watches = || site.requests().iter().filter(|request| request.contains("watch=true")).count();
    let before = watches();
    std::thread::scope(|scope| {
        scope.spawn(|| site.publish().succeeds().says("waiting: it has no load-balancer address"));
        wait_until("a watch", || watches() > before);
        site.set_api_ingress(json!([{"ip": "10.20.0.15"}]));
    });
    assert_eq!(site.rules(), RULES);
}

fn ipv6_goes_to_aaaa_records_and_annotations(parts: Parts) {
    let site = Site::new(parts);
    site.set_api_ingress(json!([{"ip": "2001:db8::15"}]));
    let settings = "network_steps_collection=ci.steps external_access_ingress_ip=2001:DB8::28";
    site.run("external_access", &["-e", settings]).succeeds();
    assert_eq!(site.names("AAAA"), ["2001:db8::15", "2001:db8::15", "2001:db8::28"]);
    assert_eq!(site.vips(), json!(["2001:db8::15", "2001:db8::28"]));
    site.run("external_access", &["-e", settings, "-e", "external_access_state=absent"]).succeeds();
    assert_eq!(site.names("AAAA"), ["", "", ""]);
}

#[test]
fn sets_up_metallb_in_a_real_guest_and_then_sends_it_no_write() {
    let site = Site::new(Parts::Real);
    let guest = RealCluster::start();
    let description: Value = serde_json::from_str(&site.folder.read("site.yml")).unwrap();
    description["guests"][0]["objects"].as_array().unwrap().iter().for_each(|object| guest.api().put(object));
    let (user, kubeconfig) = guest.new_user();
    let data =
        json!({"data": {"kubeconfig": base64::engine::general_purpose::STANDARD.encode(kubeconfig.to_string())}});
    site.hub.patch(&format!("/api/v1/namespaces/osac-{0}/secrets/{0}-admin-kubeconfig", site.cluster), data);
    site.publish().succeeds();
    let service = guest.api().get("/api/v1/namespaces/openshift-ingress/services/external-ingress");
    assert_eq!(service["spec"]["type"], "LoadBalancer");
    assert_eq!(service["spec"]["ports"][1]["port"], 443);
    let writes = || guest.requests_of(&user).into_iter().filter(|request| !request.starts_with("GET")).count();
    assert_eq!(writes(), 7);
    site.publish().succeeds().says("changed=0");
    assert_eq!(writes(), 7);
}

#[test]
fn hands_out_only_what_nobody_holds() {
    let site = Site::described(Parts::Simulated, |site, _| {
        site["netris"]["behaviour"] = json!({"rules_make_no_hosts": true, "nest_subnets": true});
        site["netris"]["vpcs"][0]["default"] = json!(false);
        site["netris"]["vpcs"][1]["default"] = json!(true);
        site["netris"]["subnets"][0]["prefix"] = json!("203.0.113.0/29");
        let subnets = site["netris"]["subnets"].as_array_mut().unwrap();
        subnets.push(json!({"name": "elsewhere", "prefix": "192.0.2.0/24", "purpose": "nat", "site_ids": [2]}));
        subnets.push(json!({"name": "balancers", "prefix": "198.51.100.0/24", "purpose": "load-balancer"}));
        let snat = json!({
            "name": "out",
            "action": "SNAT",
            "state": "enabled",
            "protocol": "all",
            "site": {"id": 1},
            "snatToPool": "203.0.113.4/31",
        });
        site["netris"]["nat_rules"] = json!([dnat("neighbour", "", "203.0.113.3", 22), snat]);
    });
    // Only .6 is free: .0 and .7 are the edges, .1 is a host, .2 is reserved, and rules hold .3 to .5.
    site.refuses("external_access", &[], "no public address is free in the NAT pools of site 1: 203.0.113.0/29");
    site.run("external_access", &["-e", "netris_use_edge_addresses=true"]).succeeds();
    assert_eq!(site.claims(), ["203.0.113.0 cluster/osac/N/api", "203.0.113.6 cluster/osac/N/ingress"]);
}

#[test]
fn adopts_upstreams_rules_and_keeps_their_addresses() {
    let site = Site::described(Parts::Simulated, |site, cluster| {
        site["netris"]["nat_rules"] = json!([dnat(
            &format!("{cluster}-ingress-https-dnat"),
            &format!("OSAC ingress HTTPS DNAT for {cluster}"),
            "203.0.113.3",
            443
        )]);
    });
    site.publish().succeeds();
    assert_eq!(site.claims(), ["203.0.113.3 cluster/osac/N/ingress", "203.0.113.4 cluster/osac/N/api"]);
}

#[test]
fn leaves_another_owners_rule_alone() {
    let site = Site::described(Parts::Simulated, |site, cluster| {
        site["netris"]["nat_rules"] =
            json!([dnat(&format!("{cluster}-api-dnat"), "the storage team's", "203.0.113.9", 6443)]);
    });
    for step in ["external_access", "-external_access"] {
        site.refuses(step, &[], "belongs to another owner");
    }
}

#[test]
fn an_address_that_two_clusters_share_is_an_error() {
    let site = Site::described(Parts::Simulated, |site, cluster| {
        site["netris"]["nat_rules"] = json!([
            dnat(&format!("{cluster}-api-dnat"), "", "203.0.113.9", 6443),
            dnat("other-api-dnat", "", "203.0.113.9", 6443)
        ]);
    });
    site.publish().exits(2).says("is also used by the NAT rule other-api-dnat");
}

#[test]
fn works_with_every_unverified_behaviour_of_netris() {
    let site = Site::described(Parts::Simulated, |site, _| {
        site["netris"]["behaviour"] = json!({
            "refuse_competing_rules": true,
            "allow_duplicate_names": true,
            "failures_inside_200": true,
            "hosts_outlive_rules": true,
            "nest_subnets": true,
            "session_requests": 2,
        });
    });
    site.publish().succeeds();
    assert_eq!(site.rules(), RULES);
    site.withdraw().succeeds();
    assert_eq!(site.rules(), NONE);
}

#[test]
fn a_create_whose_reply_is_lost_is_looked_up() {
    let site = Site::described(Parts::Simulated, |site, _| {
        site["netris"]["behaviour"] = json!({"allow_duplicate_names": true})
    });
    site.lab("PUT", "fault", json!({"effect": "drop_reply", "matching": "POST /api/v2/nat", "times": 1}));
    let writes = site.writes_during(|| site.publish().succeeds().says("changed=4"));
    assert_eq!(site.strikes(), 1);
    assert_eq!(site.rules(), RULES);
    assert_eq!(writes.iter().filter(|write| write.starts_with("netris")).count(), 3);
}

#[test]
fn takes_the_resource_in_every_form_and_keeps_it_text() {
    let site = Site::new(Parts::Simulated);
    site.publish().succeeds();
    let mut order = site.order();
    order["spec"]["templateParameters"] = json!("{{ lookup('pipe', 'touch templated') }}");
    order["metadata"]["labels"] = json!({"a": "{{ query('pipe', 'touch templated') }}"});
    let as_saved_on_windows = format!("\u{feff}{}", serde_yaml::to_string(&order).unwrap().replace('\n', "\r\n"));
    let forms = [
        ["-e".into(), json!({"osac_job_vars": {"resource": order}}).to_string()],
        ["-e".into(), json!({"ansible_eda": {"event": {"payload": order}}}).to_string()],
        ["-e".into(), json!({"cluster_order": order}).to_string()],
        ["--resource".into(), site.folder.write("order.yml", as_saved_on_windows)],
    ];
    let registry = format!("ip_registry_namespace={}", site.registry);
    for [flag, value] in &forms {
        site.folder.rackwright(&["run", flag, value, "external_access", "-e", &registry]).succeeds().says("changed=0");
        site.folder.run_tasks("- debug: {msg: '{{ vars }}'}", &[flag, value]).succeeds().says("touch templated");
    }
    assert!(!site.folder.path("templated").exists());
    site.folder.rackwright(&["run", "external_access"]).exits(2).says("give a ClusterOrder");
}

#[test]
fn refuses_claims_of_a_later_format() {
    let site = Site::new(Parts::Simulated);
    site.publish().succeeds();
    site.hub.patch(
        &site.registry_path(),
        json!({"metadata": {"annotations": {"rackwright.osac.openshift.io/format": "3"}}}),
    );
    site.publish().exits(2).says("has format 3");
}

#[test]
fn the_simulator_refuses_what_the_vendors_client_would_not_send() {
    let site = Site::new(Parts::Simulated);
    let wrong = [
        ("portGroup", json!("")),
        ("pool", json!(false)),
        ("action", json!("dnat")),
        ("destinationAddress", json!("203.0.113.9")),
        ("destinationAddress", json!("8.8.8.8/32")),
        ("vpc", json!({"id": 99})),
    ];
    for (key, value) in wrong {
        let mut body = dnat("rule", "", "203.0.113.9", 80);
        body[key] = value;
        assert_eq!(site.netris("POST", "/api/v2/nat", body).status, 400, "{key}");
    }
}
