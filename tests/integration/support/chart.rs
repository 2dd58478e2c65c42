//! The chart, installed on the real API server, with the real Job controller and a stand-in kubelet.

use parking_lot::{ReentrantMutex, ReentrantMutexGuard};
use serde::Deserialize;
use serde_json::{Value, json};

use super::kubernetes::{ADMIN_TOKEN, HUB};
use super::operator::Served;
use super::paths::{BINARY, project};
use super::process::{Server, eventually, program};
use super::ran::Ran;
use super::site::Site;

/// The objects of a release in the orders' namespace, which is named after the site's cluster.
pub fn render(site: &Site, values: &Value) -> Vec<Value> {
    let values = site.folder.write("values.json", values.to_string());
    let chart = project("deploy/chart").display().to_string();
    let settings = format!("image=rackwright,agentNamespace={}", site.registry);
    let arguments = ["template", &site.cluster, &chart, "-n", "osac", "-f", &values, "--set", &settings];
    let rendered = Ran::of(&mut site.folder.command(program("helm"), &arguments)).succeeds().stdout;
    let documents = serde_yaml::Deserializer::from_str(&rendered).map(|document| Value::deserialize(document).unwrap());
    documents.filter(Value::is_object).collect()
}

pub fn install(site: &Site, values: &Value) {
    render(site, values).iter().for_each(|object| site.hub.put(object));
}

/// Makes the site's folder act as one of the release's ServiceAccounts.
pub fn become_account(site: &Site, ending: &str) {
    let path = format!("/api/v1/namespaces/osac/serviceaccounts/{}-{ending}/token", site.cluster);
    let granted = site.hub.send("POST", &path, &json!({"spec": {}})).json();
    site.folder.write("kubeconfig", HUB.kubeconfig(granted["status"]["token"].as_str().unwrap()).to_string());
}

/// The tests share one hub, which has room for one Job controller, one set of instance groups and one server's job ids.
/// A test waits for its turn before it makes its site, whose controllers would keep the hub busy meanwhile.
pub fn await_turn() -> ReentrantMutexGuard<'static, ()> {
    static TURN: ReentrantMutex<()> = ReentrantMutex::new(());
    TURN.lock()
}

/// A job server with the Kubernetes executor.
pub struct Deployed {
    pub server: Served,
    _node: [Server; 2],
    _turn: ReentrantMutexGuard<'static, ()>,
}

impl Deployed {
    pub fn start(site: &mut Site, mut values: Value) -> Self {
        let turn = await_turn();
        fill_instance_groups(site);
        let node_name = format!("node-{}", site.cluster);
        values["settings"]["kubernetes"]["pod"]["nodeName"] = json!(node_name);
        install(site, &values);
        let node = [start_job_controller(site), start_kubelet(site, &node_name)];

        become_account(site, "server");
        site.folder.set("POD_NAMESPACE", "osac");
        let stored = site.hub.get(&format!("/api/v1/namespaces/osac/configmaps/{}", site.cluster));
        let settings = site.folder.write("settings.yml", stored["data"]["settings.yml"].as_str().unwrap());
        let server = Served::start(&site.folder, &["--executor", "kubernetes", "--settings", &settings]);
        Self { server, _node: node, _turn: turn }
    }
}

/// The site's settings go into the Secrets of the cluster's and the network's instance group. Each group also has a
/// ConfigMap with a wrong password, which its Secret has to outrank.
fn fill_instance_groups(site: &Site) {
    let settings = site.folder.environment.iter().filter(|(name, _)| !name.contains("KUBECONFIG"));
    let settings: Value = settings.cloned().collect();
    for name in ["cluster-fulfillment-ig", "network-fulfillment-ig"] {
        let metadata = json!({"namespace": "osac", "name": name});
        let deleted = site.hub.send("DELETE", &format!("/api/v1/namespaces/osac/secrets/{name}"), &Value::Null);
        assert!([200, 404].contains(&deleted.status), "{deleted:?}");
        site.hub.put(&json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": settings}));
        let outranked = json!({"NETRIS_PASSWORD": "placeholder"});
        site.hub.put(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": outranked}));
    }
}

fn start_job_controller(site: &Site) -> Server {
    let admin = format!("--kubeconfig={}", site.folder.path("admin").display());
    let words = ["kube-controller-manager", &admin, "--controllers=job", "--leader-elect=false", "--secure-port=0"];
    Server::start(&words, &site.folder.path("manager.log"))
}

fn start_kubelet(site: &Site, node_name: &str) -> Server {
    let kubelet = project("tests/stand-ins/kubelet").display().to_string();
    let authority = HUB.folder.join("apiserver.crt").display().to_string();
    let pods = site.folder.path("").display().to_string();
    let words = ["env", &kubelet, &HUB.url, ADMIN_TOKEN, &authority, node_name, &pods, BINARY];
    Server::start(&words, &site.folder.path("kubelet.log"))
}

/// A job's Job and its Secret. Each is null once it is gone.
pub fn objects_of_job(site: &Site, id: u64) -> [Value; 2] {
    ["apis/batch/v1/namespaces/osac/jobs", "api/v1/namespaces/osac/secrets"]
        .map(|kind| site.hub.get(&format!("/{kind}/rackwright-job-{id}")))
}

pub fn pod_of(site: &Site, job: &str) -> Value {
    eventually("the Pod", || site.hub.list(&format!("/api/v1/pods?labelSelector=job-name={job}")).pop())
}
