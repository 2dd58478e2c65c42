//! Every built-in role on every backend. A role joins the promise, crash, fault and secret tests by being listed here.

use std::sync::LazyLock;

use fancy_regex::Regex;
use serde_json::{Value, json};

use super::bare_metal;
use super::parallel::side_by_side;
use super::paths::project;
use super::site::{Parts, Site};
use super::task_names::role_of_task;

#[derive(Debug)]
pub struct Case {
    pub backend: &'static str,
    pub before: &'static [&'static str],
    pub make: &'static str,
    pub remove: &'static str,
}

const fn case(
    backend: &'static str,
    before: &'static [&'static str],
    make: &'static str,
    remove: &'static str,
) -> Case {
    Case { backend, before, make, remove }
}

const A_SUBNET: &[&str] = &["create_virtual_network", "create_subnet"];
const BEFORE_A_NAT_RULE: &[&str] = &["create_virtual_network", "create_external_ip_pool", "create_external_ip"];

pub const CASES: [Case; 30] = [
    case("netris", &[], "cluster", "-cluster"),
    case("nico", &[], "cluster", "-cluster"),
    case("netris", &[], "hosted_cluster", "-hosted_cluster"),
    case("netris", &[], "cluster_infra", "-cluster_infra"),
    case("nico", &[], "cluster_infra", "-cluster_infra"),
    case("netris", &["hosted_cluster", "cluster_infra"], "external_access", "-external_access"),
    case("nico", &["hosted_cluster", "cluster_infra"], "external_access", "-external_access"),
    case("netris", &[], "external_ip_pool", "-external_ip_pool"),
    case("metallb-l2", &[], "external_ip_pool", "-external_ip_pool"),
    case("netris", &["external_ip_pool"], "external_ip", "-external_ip"),
    case("metallb-l2", &["external_ip_pool"], "external_ip", "-external_ip"),
    case("netris", &["external_ip_pool", "external_ip"], "attach", "detach"),
    case("metallb-l2", &["external_ip_pool", "external_ip"], "attach", "detach"),
    case("netris", &[], "virtual_network", "-virtual_network"),
    case("netris", &["virtual_network"], "subnet", "-subnet"),
    case("netris", &["virtual_network", "subnet"], "security_group", "-security_group"),
    case("netris", &["virtual_network", "external_ip_pool", "external_ip"], "nat_gateway", "-nat_gateway"),
    case("netris", &["virtual_network", "subnet"], "network_attachment", "-network_attachment"),
    case("netris", &[], "create_virtual_network", "delete_virtual_network"),
    case("netris", &["create_virtual_network"], "create_subnet", "delete_subnet"),
    // The task makes no ACLs, so it has only those of an older operator to remove.
    case("netris", &["virtual_network", "subnet"], "security_group", "delete_security_group"),
    case("netris", &[], "create_external_ip_pool", "delete_external_ip_pool"),
    case("netris", &["create_external_ip_pool"], "create_external_ip", "delete_external_ip"),
    case("netris", BEFORE_A_NAT_RULE, "attach_external_ip", "detach_external_ip"),
    case("netris", BEFORE_A_NAT_RULE, "create_nat_gateway", "delete_nat_gateway"),
    case("netris", A_SUBNET, "apply_network_attachment", "delete_network_attachment"),
    case("netris", &["create_virtual_network"], "create_fabric_domain", "delete_fabric_domain"),
    case("netris", A_SUBNET, "reserve_cluster_ingress_ip", "release_cluster_ingress_ip"),
    case("netris", &[], "publish_public_dns_api", "remove_public_dns_api"),
    case("netris", &[], "publish_public_dns_ingress", "remove_public_dns_ingress"),
];

impl Case {
    /// A site on which the steps before have run. Its controller takes a name twice, so that a blind retry shows.
    pub fn site(&self, parts: Parts) -> Site {
        let site = Site::empty(parts, self.backend, |site, _| {
            site["netris"]["behaviour"] = json!({"allow_duplicate_names": true});
            site["controllers"] = json!(self.needs_controllers());
            if self.make.contains("network_attachment") {
                bare_metal::add_host(site);
            }
        });
        site.run_all(self.before);
        site
    }

    /// The stand-ins for HyperShift, the Agents and MetalLB look at the whole hub after each write, which takes time.
    fn needs_controllers(&self) -> bool {
        self.backend != "netris"
            || ["cluster", "hosted_cluster", "cluster_infra", "external_access"].contains(&self.make)
    }
}

/// All, or for quicker work on a few, those whose `make` is among the words of `RACKWRIGHT_TEST_CASES`.
pub fn chosen_cases() -> Vec<Case> {
    let Ok(words) = std::env::var("RACKWRIGHT_TEST_CASES") else { return CASES.into() };
    let is_named = |case: &Case| words.split_whitespace().any(|word| word == case.make);
    let chosen: Vec<Case> = CASES.into_iter().filter(is_named).collect();
    assert!(!chosen.is_empty(), "RACKWRIGHT_TEST_CASES names no case");
    chosen
}

/// Tries them all, a few at a time, before it fails.
pub fn each_case(check: impl Fn(&Case) + Sync) {
    side_by_side(&chosen_cases(), 4, check);
}

/// One line for each object of a simulated site, without what differs from one site to the next.
pub fn objects_of(site: &Site) -> Vec<String> {
    let state = site.state();
    let mut lines = Vec::new();
    let mut add = |place: &str, objects: &Value| {
        lines.extend(objects.as_array().unwrap().iter().map(|object| format!("{place} {}", steady(object))));
    };
    for part in ["guests", "netris", "nico"] {
        // The demo's site has no NICo.
        if part == "nico" && state.get(part) == Some(&Value::Null) {
            continue;
        }
        for (kind, objects) in state[part].as_object().unwrap() {
            add(&format!("{part}/{kind}"), objects);
        }
    }
    add("hub", &state["hub"]);
    add("dns", &state["dns"]);
    lines
}

fn steady(value: &Value) -> Value {
    const VARYING_KEYS: [&str; 5] =
        ["uid", "resourceVersion", "kubeconfig", "bootArtifacts", "rackwright.osac.openshift.io/discovered-asn"];
    match value {
        Value::Object(fields) => {
            let mut kept: Vec<_> = fields
                .iter()
                .filter(|(key, _)| !VARYING_KEYS.contains(&key.as_str()))
                .map(|(key, field)| (key.clone(), steady(field)))
                .collect();
            kept.retain(|(_, field)| *field != json!({}));
            kept.sort_by(|(a, _), (b, _)| a.cmp(b));
            kept.into_iter().collect()
        }
        Value::Array(items) => items.iter().map(steady).collect(),
        // A list of ids, in the order in which parallel requests arrived.
        Value::String(text) if text.starts_with("[\"") => {
            let mut ids: Vec<String> = serde_json::from_str(text).unwrap();
            ids.sort();
            ids.into()
        }
        other => other.clone(),
    }
}

/// Without what a removal is documented to leave: a guest's content, the VIP annotations, an Agent's approval, the
/// Role that all clusters share, an empty registry, the namespace that HyperShift made, the InfraEnv's selector, and
/// the pin on a parked address.
pub fn without_residue(objects: Vec<String>) -> Vec<String> {
    let stays = |line: &String| {
        line.starts_with("guests/")
            || line.contains("capi-provider-role")
            || (line.contains("ip-registry") && !line.contains("\"data\""))
            || line.contains(r#""kind":"Namespace","metadata":{"name":"osac-c0x-c0x"}"#)
    };
    static FIELDS: LazyLock<Regex> = LazyLock::new(|| {
        let patterns = [
            r#""osac.openshift.io/(api|ingress)-endpoint":"[^"]*","#,
            r#","metallb.universe.tf/loadBalancerIPs":"[^"]*""#,
            r#""nmStateConfigLabelSelector":\{"matchLabels":\{"infraenv":"registry0"\}\},"#,
        ];
        Regex::new(&patterns.join("|")).unwrap()
    });
    objects
        .into_iter()
        .filter(|line| !stays(line))
        .map(|line| FIELDS.replace_all(&line, "").replace("\"approved\":true", "\"approved\":false"))
        .collect()
}

#[track_caller]
pub fn assert_same(actual: &[String], expected: &[String], when: &str) {
    let only_in = |one: &[String], other: &[String]| {
        one.iter().filter(|line| !other.contains(line)).cloned().collect::<Vec<_>>().join("\n")
    };
    assert!(
        actual == expected,
        "{when}\nsurplus:\n{}\nmissing:\n{}",
        only_in(actual, expected),
        only_in(expected, actual)
    );
}

#[test]
fn every_built_in_role_is_listed() {
    let folders = std::fs::read_dir(project("roles")).unwrap().flatten();
    // dhcp_lease has no write to strike. `bare_metal.rs` tries it under faults.
    let writes = |role: &std::fs::DirEntry| role.path().join("tasks").exists() && role.file_name() != "dhcp_lease";
    let roles: Vec<_> = folders.filter(writes).collect();
    assert!(!roles.is_empty());
    for role in roles {
        let is_of_role = |case: &Case| {
            [case.make, case.remove].iter().any(|step| role.file_name() == role_of_task(step).unwrap_or(step))
        };
        assert!(CASES.iter().any(is_of_role), "{role:?} is not in CASES");
    }
}
