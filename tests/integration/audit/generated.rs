//! Random faults in a generated site: the audit finds exactly those, and its repairs leave only what is shared.

use std::collections::BTreeSet;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::{assert_clean, audit, findings, repair, report};
use crate::support::dns::ZONE;
use crate::support::site::{Parts, Site, dnat};

const OSAC: &str = "osac.openshift.io";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    WrongTarget,
    WrongPort,
    WrongVpc,
    StrayAddress,
    MissingRule,
    WrongRecord,
    MissingRecord,
    StaleAnnotation,
    MissingAnnotation,
    Unclaimed,
    Gone,
    OnlyAClaimLeft,
    OnlyARecordLeft,
    OnlyABalancerLeft,
    SharedWithAnother,
    SharedWithAStranger,
    Running,
}

const FAULTS: [Fault; 18] = {
    use Fault::*;
    [
        None,
        WrongTarget,
        WrongPort,
        WrongVpc,
        StrayAddress,
        MissingRule,
        WrongRecord,
        MissingRecord,
        StaleAnnotation,
        MissingAnnotation,
        Unclaimed,
        Gone,
        OnlyAClaimLeft,
        OnlyARecordLeft,
        OnlyABalancerLeft,
        SharedWithAnother,
        SharedWithAStranger,
        Running,
    ]
};

/// All that one published cluster has.
struct Cluster {
    name: String,
    number: usize,
    order: Value,
    rules: Vec<Value>,
    balancers: Vec<Value>,
    records: Vec<Value>,
    claims: Vec<(String, String)>,
}

fn public(number: usize, slot: usize) -> String {
    format!("100.64.{number}.{}", slot + 1)
}

impl Cluster {
    fn new(name: &str, number: usize, api: &str, ingress: &str) -> Self {
        let vip = format!("10.20.{number}.1");
        let rule = |ending: &str, what: &str, public: &str, port: u16, target: &str, vpc: usize| {
            let mut rule =
                dnat(&format!("{name}-{ending}-dnat"), &format!("OSAC {what} DNAT for {name}"), public, port);
            rule["dnatToIP"] = json!(format!("{target}/32"));
            rule["vpc"]["id"] = json!(vpc);
            rule
        };
        let record = |label: &str, address: &str| {
            let name = format!("{label}.{name}.{ZONE}");
            json!({"name": name, "address": address, "ttl": 1800})
        };
        let annotations = json!({
            format!("{OSAC}/api-endpoint"): vip,
            format!("{OSAC}/ingress-endpoint"): "192.168.101.28",
        });
        Self {
            name: name.to_owned(),
            number,
            order: json!({
                "apiVersion": format!("{OSAC}/v1alpha1"),
                "kind": "ClusterOrder",
                "metadata": {"namespace": "osac", "name": name, "annotations": annotations},
                "spec": {"templateID": "ocp_small"},
            }),
            rules: vec![
                rule("api", "API", api, 6443, &vip, 2),
                rule("ingress-http", "ingress HTTP", ingress, 80, "192.168.101.28", 7),
                rule("ingress-https", "ingress HTTPS", ingress, 443, "192.168.101.28", 7),
            ],
            balancers: Vec::new(),
            records: vec![record("api", api), record("api-int", api), record("*.apps", ingress)],
            claims: [(api, "api"), (ingress, "ingress")]
                .map(|(address, purpose)| (address.to_owned(), format!("cluster/osac/{name}/{purpose}")))
                .into(),
        }
    }

    /// Plants the fault, and gives what the audit must find.
    fn plant(&mut self, fault: Fault, which: usize) -> Option<String> {
        let live = |kind: &str| Some(format!("{kind} clusterorder/osac/{}", self.name));
        let unplaced = Some(format!("orphan clusterorder/{}", self.name));
        let spare = public(self.number, 9);
        match fault {
            Fault::None => return None,
            Fault::WrongTarget => self.rules[which]["dnatToIP"] = json!("10.9.9.9/32"),
            Fault::WrongPort => self.rules[which]["dnatToPort"] = json!("8080"),
            Fault::WrongVpc => self.rules[which]["vpc"]["id"] = json!(1),
            Fault::StrayAddress => self.rules[which]["destinationAddress"] = json!(format!("{spare}/32")),
            Fault::MissingRule => drop(self.rules.remove(which)),
            Fault::WrongRecord => self.records[which]["address"] = json!(spare),
            Fault::MissingRecord => drop(self.records.remove(which)),
            Fault::StaleAnnotation => {
                self.order["metadata"]["annotations"][format!("{OSAC}/api-endpoint")] = json!("10.1.1.1")
            }
            Fault::MissingAnnotation => {
                let key = format!("{OSAC}/{}-endpoint", ["api", "ingress"][which % 2]);
                self.order["metadata"]["annotations"].as_object_mut().unwrap().remove(&key);
            }
            Fault::Unclaimed => {
                self.claims.truncate(which % 2);
                return live("unclaimed");
            }
            Fault::Gone | Fault::OnlyAClaimLeft => {
                self.order = Value::Null;
                self.rules.retain(|_| fault == Fault::Gone);
                self.records.retain(|_| fault == Fault::Gone);
                return live("orphan");
            }
            Fault::OnlyARecordLeft | Fault::OnlyABalancerLeft => {
                self.order = Value::Null;
                self.rules.clear();
                self.claims.clear();
                self.records.truncate(usize::from(fault == Fault::OnlyARecordLeft));
                let balancer = json!({"name": format!("{}-api", self.name), "ip": spare, "port": 6443});
                self.balancers.extend((fault == Fault::OnlyABalancerLeft).then_some(balancer));
                return unplaced;
            }
            Fault::SharedWithAnother => return live("shared"),
            Fault::SharedWithAStranger => {
                self.rules.push(dnat(&format!("vpn-{}", self.number), "", &public(self.number, 0), 1194));
                return live("shared");
            }
            Fault::Running => {
                self.rules.clear();
                self.order["status"] = json!({"provisioningJobs": [{"jobID": "7", "state": "Running"}]});
                return live("in_progress");
            }
        }
        live("drift")
    }

    fn add_to(self, site: &mut Value, registry: &mut Value) {
        let mut add =
            |pointer: &str, more: Vec<Value>| site.pointer_mut(pointer).unwrap().as_array_mut().unwrap().extend(more);
        add("/netris/nat_rules", self.rules);
        add("/netris/load_balancers", self.balancers);
        add("/dns/records", self.records);
        for (address, holder) in self.claims {
            registry["data"][address] = json!(holder);
        }
        if self.order.is_null() {
            return;
        }
        let name = &self.name;
        let labelled = json!({"name": format!("osac-{name}"), "labels": {format!("{OSAC}/clusterorder"): name}});
        let service = json!({
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": {"namespace": format!("osac-{name}-{name}"), "name": "kube-apiserver"},
            "spec": {"type": "LoadBalancer", "ports": [{"port": 6443}]},
            "status": {"loadBalancer": {"ingress": [{"ip": format!("10.20.{}.1", self.number)}]}},
        });
        let namespace = |metadata: Value| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        let of_control_plane = namespace(json!({"name": format!("osac-{name}-{name}")}));
        add("/hub", vec![namespace(labelled), of_control_plane, self.order, service]);
        add("/netris/server_clusters", vec![json!({"name": name, "vpc_id": 7})]);
    }
}

/// One cluster for each fault, beside things that were never OSAC's. Also gives what the audit must find.
fn site_with(faults: &[(Fault, usize)]) -> (Site, BTreeSet<String>) {
    let mut expected = BTreeSet::new();
    let site = Site::described(Parts::Simulated, |site, _| {
        site["hub"].as_array_mut().unwrap().retain(|object| object["kind"] == "Namespace");
        site["guests"] = json!([]);
        site["netris"]["subnets"] = json!([
            {"name": "public", "prefix": "100.64.0.0/16", "purpose": "nat"},
            {"name": "printer", "prefix": "100.64.250.2/32", "purpose": "nat"},
        ]);
        site["netris"]["nat_rules"] = json!([dnat("mail-api-dnat", "the post room's", "100.64.250.1", 25)]);
        site["netris"]["load_balancers"] = json!([{"name": "billing-api", "ip": "100.64.250.3", "port": 443}]);
        site["netris"]["server_clusters"] = json!([{"name": "storage", "vpc_id": 7}]);
        site["dns"]["records"] = json!([{"name": format!("api.hub.{ZONE}"), "address": "192.0.2.1", "ttl": 60}]);
        let metadata = json!({"namespace": "registry0", "name": "rackwright-ip-registry"});
        let mut registry = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {}});
        for (number, (fault, which)) in faults.iter().enumerate() {
            let mut cluster = Cluster::new(&format!("k{number}"), number, &public(number, 0), &public(number, 1));
            expected.extend(cluster.plant(*fault, *which));
            cluster.add_to(site, &mut registry);
            if *fault == Fault::SharedWithAnother {
                let mut twin = Cluster::new(&format!("twin{number}"), number, &public(number, 0), &public(number, 2));
                twin.claims.remove(0);
                twin.add_to(site, &mut registry);
            }
        }
        site["hub"].as_array_mut().unwrap().push(registry);
    });
    (site, expected)
}

#[test]
fn the_audit_finds_exactly_the_planted_faults_and_its_plan_repairs_them() {
    let mut runner = TestRunner::deterministic();
    // Every fault once, and some twice, in any order and on any of a cluster's three rules or names.
    let chosen = prop::sample::subsequence(FAULTS.to_vec(), 0..6).prop_map(|more| [&FAULTS[..], &more].concat());
    let sites = (chosen.prop_shuffle(), prop::collection::vec(0..3_usize, 24));
    for _ in 0..2 {
        let (faults, places) = sites.new_tree(&mut runner).unwrap().current();
        let faults: Vec<(Fault, usize)> = faults.into_iter().zip(places).collect();
        let (site, mut expected) = site_with(&faults);
        let writes = site.writes_during(|| {
            assert_eq!(findings(&site, &[]), expected, "{faults:?}");
            audit(&site, &["--detailed-exitcode", "--out", "repairs.json", "--delete-orphans"]).exits(2);
        });
        assert!(writes.iter().all(|write| write.contains("dryRun=All")), "{writes:#?}");
        let foreign = report(&site, &[])["foreign"].clone();

        repair(&site, &[]);
        expected.retain(|line| !line.starts_with("drift") && !line.starts_with("unclaimed"));
        assert_eq!(findings(&site, &[]), expected, "{faults:?}");
        repair(&site, &["--delete-orphans"]);
        expected.retain(|line| !line.starts_with("orphan"));
        assert_eq!(findings(&site, &[]), expected, "{faults:?}");
        assert_eq!(report(&site, &[])["foreign"], foreign);
        assert!(foreign["NAT rule"].as_u64() > Some(1) && foreign["IPAM subnet"] == 1 && foreign["DNS record"] == 1);
    }
}

#[test]
fn a_site_is_moved_over_by_one_write_and_read_with_as_many_requests_at_any_size() {
    let requests_of = |clusters: usize| {
        let (site, _) = site_with(&vec![(Fault::Unclaimed, 0); clusters]);
        let before = site.requests().len();
        let pool = report(&site, &[])["pools"][0].clone();
        assert_eq!([&pool["size"], &pool["used"]], [65_534, 2 * clusters + 3]);
        (site.requests().len() - before, site)
    };
    let (few, _) = requests_of(2);
    let (many, site) = requests_of(100);
    assert_eq!(many, few);
    audit(&site, &[]).succeeds().says("200 unclaimed").says("and 180 more");
    let writes = site.writes_during(|| repair(&site, &["--only", "unclaimed"]));
    assert_eq!(writes.iter().filter(|write| !write.contains("dryRun")).count(), 1, "{writes:#?}");
    assert_eq!(site.claims().len(), 200);
    assert_clean(&site);
}

#[test]
fn a_shared_address_names_both_owners_and_each_choice_settles_it() {
    let (site, _) = site_with(&[(Fault::SharedWithAnother, 0)]);
    let shared = report(&site, &[])["findings"][0].clone();
    assert_eq!(shared["owners"], json!(["clusterorder/osac/k0", "clusterorder/osac/twin0"]));
    assert_eq!([&shared["address"], &shared["repairable"]], [&json!("100.64.0.1"), &json!(false)]);
    assert!(site.writes_during(|| repair(&site, &["--delete-orphans"]).says("no changes")).is_empty());
    for command in shared["choices"][1]["command"].as_str().unwrap().split(" && ") {
        let words = shlex::split(command).unwrap();
        let words: Vec<&str> = words[1..].iter().map(String::as_str).collect();
        // The site has no guests.
        site.folder.rackwright(&[&words[..], &[r#"-e={"_leaves_guest_alone": true}"#]].concat()).succeeds();
    }
    assert_clean(&site);
}
