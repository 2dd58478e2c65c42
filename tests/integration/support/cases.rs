//! Every built-in role on every backend. A role joins the promise, crash, fault and secret tests by being listed here.

use serde_json::{Value, json};

use super::project;
use super::site::{Parts, Site};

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

pub const CASES: [Case; 17] = [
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
];

impl Case {
    /// A site on which the steps before have run. Its controller takes a name twice, so that a blind retry shows.
    pub fn site(&self, parts: Parts) -> Site {
        let site = Site::empty(parts, self.backend, |site, _| {
            site["netris"]["behaviour"] = json!({"allow_duplicate_names": true})
        });
        site.run_all(self.before);
        site
    }
}

/// Tries them all, a few at a time, before it fails.
pub fn each_case(check: impl Fn(&Case) + Sync) {
    let queue = std::sync::Mutex::new(CASES.iter());
    let next = || queue.lock().unwrap().next();
    let fails = |case: &&Case| {
        std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(case)))
            .inspect_err(|_| eprintln!("in {case:?}"))
            .is_err()
    };
    let failed: Vec<_> = std::thread::scope(|scope| {
        let workers = [(); 4].map(|()| scope.spawn(|| std::iter::from_fn(next).filter(fails).collect::<Vec<_>>()));
        workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
    });
    assert!(failed.is_empty(), "{failed:?}");
}

/// One line for each object of a simulated site, without what differs from one site to the next.
pub fn objects_of(site: &Site) -> Vec<String> {
    let state = site.state();
    let lists = ["guests", "netris", "nico"].into_iter().flat_map(|part| {
        state[part].as_object().unwrap().iter().map(move |(kind, list)| (format!("{part}/{kind}"), list))
    });
    let mut lines = Vec::new();
    for (place, list) in lists.chain(["hub", "dns"].map(|part| (part.to_owned(), &state[part]))) {
        lines.extend(list.as_array().unwrap().iter().map(|object| format!("{place} {}", steady(object))));
    }
    lines
}

fn steady(value: &Value) -> Value {
    let varies = |key: &str| {
        ["uid", "resourceVersion", "kubeconfig", "bootArtifacts", "rackwright.osac.openshift.io/discovered-asn"]
            .contains(&key)
    };
    match value {
        Value::Object(fields) => {
            let mut kept: Vec<_> = fields
                .iter()
                .filter(|(key, _)| !varies(key))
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
/// Role that all clusters share, an empty registry, the namespace that HyperShift made, the InfraEnv's selector, and the
/// pin on a parked address.
pub fn without_residue(objects: Vec<String>) -> Vec<String> {
    let stays = |line: &String| {
        line.starts_with("guests/")
            || line.contains("capi-provider-role")
            || (line.contains("ip-registry") && !line.contains("\"data\""))
            || line.contains(r#""kind":"Namespace","metadata":{"name":"osac-c0x-c0x"}"#)
    };
    let fields = [
        r#""osac.openshift.io/(api|ingress)-endpoint":"[^"]*","#,
        r#","metallb.universe.tf/loadBalancerIPs":"[^"]*""#,
        r#""nmStateConfigLabelSelector":\{"matchLabels":\{"infraenv":"registry0"\}\},"#,
    ];
    let fields = fancy_regex::Regex::new(&fields.join("|")).unwrap();
    objects
        .into_iter()
        .filter(|line| !stays(line))
        .map(|line| fields.replace_all(&line, "").replace("\"approved\":true", "\"approved\":false"))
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
    for role in std::fs::read_dir(project("roles")).unwrap().flatten().filter(|role| role.path().join("tasks").exists())
    {
        assert!(
            CASES.iter().any(|case| role.file_name() == case.make || role.file_name() == case.remove),
            "{role:?} is not in CASES"
        );
    }
}
