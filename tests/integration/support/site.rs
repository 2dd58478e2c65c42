//! One of the example sites under names of its own, wholly simulated or with a real hub and a real DNS server.

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use serde_json::{Value, json};

use super::dns::{self, ZONE};
use super::folder::Folder;
use super::http;
use super::kubernetes::{ADMIN_TOKEN, Api, HUB};
use super::paths::{BINARY, project};
use super::process::{Server, eventually, wait_until};
use super::ran::Ran;
use super::task_names::role_of_task;

#[derive(Clone, Copy, PartialEq)]
pub enum Parts {
    Simulated,
    Real,
}

/// Makes two tests of each scenario, a function that takes [`Parts`].
macro_rules! on_both_sites {
    ($($scenario:ident),* $(,)?) => {
        mod simulated {
            $(#[test] fn $scenario() { super::$scenario(crate::support::site::Parts::Simulated) })*
        }
        mod real {
            $(#[test] fn $scenario() { super::$scenario(crate::support::site::Parts::Real) })*
        }
    };
}
pub(crate) use on_both_sites;

pub struct Site {
    _servers: Vec<Server>,
    pub folder: Folder,
    pub cluster: String,
    pub attachment: String,
    pub hub: Api,
    pub hub_user: Option<String>,
    /// Also the Agents' namespace.
    pub registry: String,
}

impl Site {
    /// The demo's, whose cluster is up already.
    pub fn new(parts: Parts) -> Self {
        Self::described(parts, |_, _| {})
    }

    /// `adjust` gets the site's description and the cluster's name.
    pub fn described(parts: Parts, adjust: impl FnOnce(&mut Value, &str)) -> Self {
        Self::of("demo-site", parts, adjust)
    }

    /// The one with both controllers and nothing made yet. `backend` is `netris`, `nico` or `metallb-l2`.
    pub fn empty(parts: Parts, backend: &str, adjust: impl FnOnce(&mut Value, &str)) -> Self {
        let mut site = Self::of("cluster-site", parts, |site, cluster| {
            site["nico"]["clock_speed"] = json!(1e6);
            if backend == "metallb-l2" {
                let hub = site["hub"].to_string().replace("strategy\":\"netris", "strategy\":\"metallb-l2");
                site["hub"] = serde_json::from_str(&hub).unwrap();
            }
            adjust(site, cluster);
        });
        if backend == "nico" {
            site.folder.set("NETWORK_STEPS_COLLECTION", "nico.steps");
            site.folder.set("NVIDIA_BMM_INFRAENV_NAME", site.registry.clone());
        }
        site
    }

    fn of(file: &str, parts: Parts, adjust: impl FnOnce(&mut Value, &str)) -> Self {
        static NEXT: AtomicUsize = AtomicUsize::new(1);
        // Simulated sites share nothing, and under the same names their states can be compared.
        let number = if parts == Parts::Real { NEXT.fetch_add(1, Ordering::Relaxed) } else { 0 };
        let cluster = format!("c{number}x");
        let attachment = format!("shop{number}x");
        let registry = format!("registry{number}");
        let text = std::fs::read_to_string(project(&format!("inventories/{file}.yml"))).unwrap();
        let text = text.replace("demo", &cluster).replace("shop", &attachment).replace("hardware-inventory", &registry);
        let mut description: Value = serde_yaml::from_str(&text).unwrap();
        adjust(&mut description, &cluster);

        let mut folder = Folder::new();
        let mut servers = vec![start_lab(&mut folder, &description, parts)];
        folder.set("RACKWRIGHT_REGISTRY_NAMESPACE", &registry);
        folder.set("RACKWRIGHT_AGENT_NAMESPACE", &registry);
        folder.set("RACKWRIGHT_RETRY_SECONDS", 5);
        let hub = Api::of(&folder.read(folder.setting("KUBECONFIG")));
        let mut hub_user = None;
        if parts == Parts::Real {
            let (user, kubeconfig) = HUB.new_user();
            let path = folder.write("kubeconfig", kubeconfig.to_string());
            folder.set("KUBECONFIG", &path);
            folder.set("K8S_AUTH_KUBECONFIG", &path);
            hub_user = Some(user);
            servers.push(dns::start_knot(&mut folder, ""));
        }
        Self { _servers: servers, folder, cluster, attachment, hub, hub_user, registry }
    }

    /// Another ClusterOrder, with its working namespace.
    pub fn add_order(&self, name: &str, nodes: usize) {
        let mut order = self.order();
        order["metadata"] =
            json!({"namespace": "osac", "name": name, "annotations": {"osac.openshift.io/tenant": "acme"}});
        order["spec"]["nodeRequests"][0]["numberOfNodes"] = json!(nodes);
        self.hub.put(&order);
        let metadata = json!({"name": format!("osac-{name}"), "labels": {"osac.openshift.io/clusterorder": name}});
        self.hub.put(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
    }

    pub fn guest(&self) -> Api {
        let secret = self.hub.get(&format!("/api/v1/namespaces/osac-{0}/secrets/{0}-admin-kubeconfig", self.cluster));
        let kubeconfig = BASE64.decode(secret["data"]["kubeconfig"].as_str().unwrap()).unwrap();
        Api::of(&String::from_utf8(kubeconfig).unwrap())
    }

    /// The kind and name of the resource that a role works on.
    pub fn resource_of(&self, role: &str) -> (&'static str, String) {
        let (kind, ending) = match role {
            "attach" | "detach" => ("externalipattachment", ""),
            "external_ip" => ("externalip", "-ip"),
            "external_ip_pool" => ("externalippool", "-pool"),
            "virtual_network" => ("virtualnetwork", "-net"),
            "subnet" => ("subnet", "-web"),
            "security_group" => ("securitygroup", "-rules"),
            "network_attachment" | "dhcp_lease" => ("baremetalinstance", "-host"),
            "fabric_domain" => ("fabricdomain", "-domain"),
            "nat_gateway" => ("natgateway", "-out"),
            _ => return ("clusterorder", self.cluster.clone()),
        };
        (kind, format!("{}{ending}", self.attachment))
    }

    pub fn resource_path(&self, role: &str) -> String {
        let (kind, name) = self.resource_of(role);
        self.osac_path(&format!("{kind}s"), &name)
    }

    /// The command line of a built-in role. `verb` is `run` or `plan`.
    pub fn job(&self, verb: &str, role: &str, name: &str, more: &[&str]) -> Command {
        let resource = format!("{}/{name}", self.resource_of(role).0);
        let waits = ["external_access_wait", "cluster_infra", "cluster_ready", "metallb", "hosted_cluster_delete"]
            .map(|wait| format!("{wait}_timeout=60"));
        let settings = waits.join(" ");
        self.folder
            .command(BINARY, &[&[verb, role, "--resource", &resource, "-n", "osac", "-e", &settings], more].concat())
    }

    /// A step is a role's name, `-` and its name for its removal, or a task's name.
    pub fn step(&self, verb: &str, step: &str, more: &[&str]) -> Command {
        if let Some(role) = role_of_task(step) {
            return self.task_job(verb, role, &self.task_input(step), more);
        }
        let role = step.trim_start_matches('-');
        let mut command = self.job(verb, role, &self.resource_of(role).1, more);
        if role != step {
            command.arg(format!("-e={role}_state=absent"));
        }
        command
    }

    #[track_caller]
    pub fn run_all(&self, steps: &[&str]) {
        for step in steps {
            self.run(step, &[]).succeeds();
        }
    }

    pub fn lab(&self, method: &str, path: &str, body: Value) -> Value {
        http::send(method, &format!("{}/{path}", self.folder.setting("RACKWRIGHT_LAB_URL")), &[], body.to_string())
            .json()
    }

    /// Everything that is simulated, once the stand-in controllers have come to rest.
    pub fn state(&self) -> Value {
        self.lab("GET", "state", Value::Null)
    }

    /// Makes the next matching request hang, and returns when `start` has led to it.
    pub fn hang_at<T>(&self, matching: &str, start: impl FnOnce() -> T) -> T {
        self.lab("PUT", "fault", json!({"effect": "hang", "matching": matching, "times": 1}));
        let started = start();
        self.await_fault();
        started
    }

    pub fn await_fault(&self) {
        wait_until("the fault to strike", || self.strikes() == 1);
    }

    /// How many requests have met the fault that was last set.
    pub fn strikes(&self) -> u64 {
        self.lab("GET", "fault", Value::Null)["struck"].as_u64().unwrap()
    }

    /// The names of a controller's objects of one kind.
    pub fn names_in(&self, controller: &str, kind: &str) -> Vec<String> {
        self.state()[controller][kind].as_array().unwrap().iter().map(|object| self.plain(&object["name"])).collect()
    }

    /// With `N` for the cluster's name and `A` for the attachment's, and without quotes.
    pub fn plain(&self, value: &Value) -> String {
        value.to_string().replace('"', "").replace(&self.cluster, "N").replace(&self.attachment, "A")
    }

    pub fn run(&self, role: &str, more: &[&str]) -> Ran {
        Ran::of(&mut self.step("run", role, more))
    }

    /// The step fails with these words, and writes nothing.
    #[track_caller]
    pub fn refuses(&self, step: &str, more: &[&str], words: &str) {
        let writes = self.writes_during(|| self.run(step, more).exits(2).says(words));
        assert!(writes.is_empty(), "{writes:#?}");
    }

    /// For each of Netris's objects of a kind, the values at these JSON pointers.
    pub fn shown(&self, kind: &str, pointers: &str) -> Vec<String> {
        let fields = |object: &Value| {
            self.plain(&pointers.split(' ').map(|key| object.pointer(key).cloned().unwrap_or_default()).collect())
        };
        self.state()["netris"][kind].as_array().unwrap().iter().map(fields).collect()
    }

    pub fn publish(&self) -> Ran {
        self.run("external_access", &[])
    }

    pub fn withdraw(&self) -> Ran {
        self.run("external_access", &["-e", "external_access_state=absent"])
    }

    pub fn netris(&self, method: &str, path: &str, body: Value) -> http::Reply {
        let login = json!({"user": "netris", "password": "lab-only-password", "auth_scheme_id": 1});
        let url = self.folder.setting("NETRIS_CONTROLLER_URL");
        let cookie = http::send("POST", &format!("{url}/api/auth"), &[], login.to_string()).cookie;
        http::send(method, &format!("{url}{path}"), &[("cookie", &cookie)], body.to_string())
    }

    pub fn netris_list(&self, kind: &str) -> Vec<Value> {
        self.netris("GET", &format!("/api/v2/{kind}"), Value::Null).json()["data"].as_array().unwrap().clone()
    }

    /// Each rule as `name protocol public:port target:port vpc`, with `N` for the cluster's name.
    pub fn rules(&self) -> Vec<String> {
        let describe = |rule: &Value| {
            let text = format!(
                "{} {} {}:{} {}:{} vpc{}",
                rule["name"],
                rule["protocol"]["value"],
                rule["destinationAddress"],
                rule["destinationPort"],
                rule["dnatToIP"],
                rule["dnatToPort"],
                rule["vpc"]["id"]
            );
            text.replace(['"'], "").replace("/32", "").replace(&self.cluster, "N").replace(&self.attachment, "A")
        };
        self.netris_list("nat").iter().map(describe).collect()
    }

    /// The answers for `api`, `api-int` and a name under `apps`.
    pub fn names(&self, kind: &str) -> [String; 3] {
        ["api", "api-int", "console.apps"].map(|label| {
            dns::ask(self.folder.setting("DNS_SERVER"), &format!("{label}.{}.{ZONE}", self.cluster), kind).join(",")
        })
    }

    pub fn osac_path(&self, plural: &str, name: &str) -> String {
        format!("/apis/osac.openshift.io/v1alpha1/namespaces/osac/{plural}/{name}")
    }

    pub fn order(&self) -> Value {
        self.hub.get(&self.osac_path("clusterorders", &self.cluster))
    }

    pub fn vips(&self) -> Value {
        let annotations = &self.order()["metadata"]["annotations"];
        json!([annotations["osac.openshift.io/api-endpoint"], annotations["osac.openshift.io/ingress-endpoint"]])
    }

    pub fn registry_path(&self) -> String {
        format!("/api/v1/namespaces/{}/configmaps/rackwright-ip-registry", self.registry)
    }

    pub fn claims(&self) -> Vec<String> {
        let data = self.hub.get(&self.registry_path())["data"].as_object().cloned().unwrap_or_default();
        data.iter().map(|(address, holder)| format!("{address} {}", self.plain(holder))).collect()
    }

    pub fn set_api_ingress(&self, ingress: Value) {
        let path = format!("/api/v1/namespaces/osac-{0}-{0}/services/kube-apiserver/status", self.cluster);
        self.hub.patch(&path, json!({"status": {"loadBalancer": {"ingress": ingress}}}));
    }

    /// What the servers' own logs hold, as `service METHOD target`. Knot is represented by its zone's serial.
    pub fn requests(&self) -> Vec<String> {
        let log = self.folder.read("lab.log");
        let is_announcement = |line: &str| line.starts_with(['e', '#']);
        let mut requests: Vec<String> = log.lines().filter(|line| !is_announcement(line)).map(str::to_owned).collect();
        if let Some(user) = &self.hub_user {
            requests.extend(HUB.requests_of(user).iter().map(|request| format!("hub {request}")));
            let soa = dns::ask(self.folder.setting("DNS_SERVER"), ZONE, "SOA").pop().unwrap();
            let serial: u32 = soa.split(' ').nth(2).unwrap().parse().unwrap();
            requests.extend((1..serial).map(|update| format!("dns UPDATE {update}")));
        }
        requests
    }

    /// The requests made during `work` that are neither reads nor logins.
    pub fn writes_during<T>(&self, work: impl FnOnce() -> T) -> Vec<String> {
        let before = self.requests();
        work();
        let mut new = self.requests();
        for old in before {
            new.remove(new.iter().position(|request| *request == old).unwrap());
        }
        let harmless = [" GET ", " QUERY ", "/api/auth", "POST /token"];
        new.retain(|request| !harmless.iter().any(|words| request.contains(words)));
        new
    }
}

/// Starts `rackwright lab`, and gives the folder the environment that it announces.
fn start_lab(folder: &mut Folder, description: &Value, parts: Parts) -> Server {
    let site_file = folder.write("site.yml", description.to_string());
    let temporary = format!("TMPDIR={}", folder.path("").display());
    let mut words = vec!["env", &temporary, BINARY, "lab", &site_file];
    let real_hub;
    if parts == Parts::Real {
        real_hub = format!("--hub={}", folder.write("admin", HUB.kubeconfig(ADMIN_TOKEN).to_string()));
        words.push(&real_hub);
    }
    let lab = Server::start(&words, &folder.path("lab.log"));
    let announced = eventually("the lab", || {
        Some(folder.read("lab.log")).filter(|log| log.contains("The lab is up") || log.contains("ERROR"))
    });
    for export in announced.lines().filter_map(|line| shlex::split(line.strip_prefix("export ")?)?.pop()) {
        let (name, value) = export.split_once('=').unwrap();
        folder.set(name, value);
    }
    assert!(!folder.environment.is_empty(), "{announced}");
    lab
}

/// A DNAT rule, as a body for Netris or for a site's description.
pub fn dnat(name: &str, comment: &str, public: &str, port: u16) -> Value {
    json!({
        "name": name,
        "comment": comment,
        "action": "DNAT",
        "state": "enabled",
        "protocol": "tcp",
        "site": {"id": 1},
        "vpc": {"id": 2},
        "sourceAddress": "0.0.0.0/0",
        "sourcePort": "1-65535",
        "destinationAddress": format!("{public}/32"),
        "destinationPort": port.to_string(),
        "dnatToIP": "10.9.9.9/32",
        "dnatToPort": port.to_string(),
    })
}
