//! Real API servers, shared by all tests, and a small client for them and for the lab's.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};

use serde_json::{Value, json};

use super::host::sh;
use super::http::{self, Reply};
use super::process::{Server, free_port, wait_until};

const USERS: usize = 1000;
/// The first user's, whose requests the audit log leaves out.
pub const ADMIN_TOKEN: &str = "test-token-0-only";
/// A `*` marks a kind without a namespace.
const CUSTOM_KINDS: [(&str, &str); 9] = [
    (
        "osac.openshift.io/v1alpha1",
        "ClusterOrder ExternalIP ExternalIPPool ExternalIPAttachment BareMetalInstance ComputeInstance",
    ),
    ("osac.openshift.io/v1alpha1", "Tenant VirtualNetwork Subnet SecurityGroup NATGateway"),
    ("hypershift.openshift.io/v1beta1", "HostedCluster NodePool"),
    ("config.openshift.io/v1", "ClusterOperator*"),
    ("operators.coreos.com/v1", "OperatorGroup"),
    ("operators.coreos.com/v1alpha1", "Subscription"),
    ("metallb.io/v1beta1", "MetalLB IPAddressPool L2Advertisement"),
    ("agent-install.openshift.io/v1beta1", "Agent InfraEnv NMStateConfig"),
    ("example.com/v1", "Widget"),
];

pub static HUB: LazyLock<RealCluster> = LazyLock::new(RealCluster::start);

pub struct RealCluster {
    _etcd: Server,
    server: Mutex<Option<Server>>,
    server_command: String,
    pub url: String,
    pub folder: PathBuf,
    next_user: AtomicUsize,
}

#[derive(Clone)]
pub struct Api {
    pub url: String,
    pub token: String,
}

impl RealCluster {
    pub fn start() -> Self {
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap().keep();
        write_users_and_audit_policy(&folder);
        let dir = folder.display();
        sh(&format!("openssl genrsa -out {dir}/key 2048"));
        let etcd = format!("http://127.0.0.1:{}", free_port());
        let etcd_command = format!(
            "etcd --data-dir={dir}/etcd --listen-client-urls={etcd} --advertise-client-urls={etcd} \
             --listen-peer-urls=http://127.0.0.1:{} --unsafe-no-fsync",
            free_port()
        );
        let port = free_port();
        let server_command = format!(
            "kube-apiserver --etcd-servers={etcd} --secure-port={port} --bind-address=127.0.0.1 \
             --advertise-address=127.0.0.1 --cert-dir={dir} --token-auth-file={dir}/tokens \
             --service-account-signing-key-file={dir}/key --service-account-key-file={dir}/key \
             --service-account-issuer=https://localhost --endpoint-reconciler-type=none \
             --service-cluster-ip-range=10.96.0.0/16 --disable-admission-plugins=ServiceAccount \
             --audit-policy-file={dir}/policy --audit-log-path={dir}/audit --audit-log-mode=blocking \
             --authorization-mode=RBAC --kubelet-preferred-address-types=InternalIP"
        );
        let cluster = Self {
            _etcd: start_server(&etcd_command, &folder),
            server: Mutex::default(),
            server_command,
            url: format!("https://127.0.0.1:{port}"),
            folder,
            next_user: AtomicUsize::new(1),
        };
        cluster.restart();
        cluster.define_custom_kinds();
        cluster
    }

    fn define_custom_kinds(&self) {
        let api = self.api();
        let kinds =
            || CUSTOM_KINDS.iter().flat_map(|(version, kinds)| kinds.split(' ').map(move |kind| (*version, kind)));
        for (version, kind) in kinds() {
            api.put(&definition_of(version, kind));
        }
        for (version, kind) in kinds() {
            let quoted = format!("\"{}\"", kind.trim_end_matches('*'));
            wait_until(kind, || api.send("GET", &format!("/apis/{version}"), &Value::Null).text.contains(&quoted));
        }
    }

    /// Kills the API server if it runs, and starts it.
    pub fn restart(&self) {
        let mut server = self.server.lock().unwrap();
        server.take();
        *server = Some(start_server(&self.server_command, &self.folder));
        let what = format!("kube-apiserver, which logs to {}/log", self.folder.display());
        wait_until(&what, || self.api().send("GET", "/readyz", &Value::Null).status == 200);
    }

    pub fn api(&self) -> Api {
        Api { url: self.url.clone(), token: ADMIN_TOKEN.into() }
    }

    /// A user's name and kubeconfig, so that one test's requests can be told from another's.
    pub fn new_user(&self) -> (String, Value) {
        let user = self.next_user.fetch_add(1, Ordering::Relaxed);
        (format!("user-{user}"), self.kubeconfig(&format!("test-token-{user}-only")))
    }

    pub fn kubeconfig(&self, token: &str) -> Value {
        let authority = self.folder.join("apiserver.crt");
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": {"server": self.url, "certificate-authority": authority}}],
            "users": [{"name": "test", "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        })
    }

    /// From the server's audit log, as `VERB /path?query`.
    pub fn requests_of(&self, user: &str) -> Vec<String> {
        let log = std::fs::read_to_string(self.folder.join("audit")).unwrap();
        let name = format!("\"username\":\"{user}\"");
        let events =
            log.lines().filter(|line| line.contains(&name)).filter_map(|line| serde_json::from_str::<Value>(line).ok());
        let describe = |event: Value| {
            format!("{} {}", method_of(event["verb"].as_str().unwrap()), event["requestURI"].as_str().unwrap())
        };
        events.map(describe).collect()
    }
}

fn start_server(command: &str, folder: &Path) -> Server {
    Server::start(&command.split_whitespace().collect::<Vec<_>>(), &folder.join("log"))
}

fn write_users_and_audit_policy(folder: &Path) {
    let users: String =
        (0..USERS).map(|user| format!("test-token-{user}-only,user-{user},{user},system:masters\n")).collect();
    std::fs::write(folder.join("tokens"), users).unwrap();
    let rules = json!([
        {"level": "None", "users": ["user-0"]},
        {"level": "Metadata", "userGroups": ["system:masters"], "omitStages": ["ResponseComplete", "ResponseStarted"]},
    ]);
    let policy = json!({"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": rules});
    std::fs::write(folder.join("policy"), policy.to_string()).unwrap();
}

fn method_of(verb: &str) -> String {
    match verb {
        "get" | "list" | "watch" => "GET".to_owned(),
        "create" => "POST".to_owned(),
        "update" => "PUT".to_owned(),
        other => other.to_uppercase(),
    }
}

/// OSAC's own CRD where `RACKWRIGHT_TEST_CRDS` has it, else one that takes anything.
fn definition_of(api_version: &str, marked_kind: &str) -> Value {
    let (group, version) = api_version.split_once('/').unwrap();
    let kind = marked_kind.trim_end_matches('*');
    let plural = plural(kind);
    if let Ok(folder) = std::env::var("RACKWRIGHT_TEST_CRDS")
        && let Ok(real) = std::fs::read_to_string(format!("{folder}/{group}_{plural}.yaml"))
    {
        return serde_yaml::from_str(&real).unwrap();
    }
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.{group}")},
        "spec": {
            "group": group,
            "scope": if marked_kind.ends_with('*') { "Cluster" } else { "Namespaced" },
            "names": {"kind": kind, "plural": plural},
            "versions": [{
                "name": version,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}},
            }],
        },
    })
}

fn plural(kind: &str) -> String {
    format!("{}s", kind.to_lowercase())
}

impl Api {
    pub fn of(kubeconfig: &str) -> Self {
        let kubeconfig: Value = serde_yaml::from_str(kubeconfig).unwrap();
        Self {
            url: kubeconfig["clusters"][0]["cluster"]["server"].as_str().unwrap().into(),
            token: kubeconfig["users"][0]["user"]["token"].as_str().unwrap().into(),
        }
    }

    pub fn send(&self, method: &str, path: &str, body: &Value) -> Reply {
        let content_type = match method {
            "PATCH" if path.contains("fieldManager=") => "application/apply-patch+yaml",
            "PATCH" => "application/merge-patch+json",
            _ => "application/json",
        };
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let authorization = format!("Bearer {}", self.token);
        let headers = [("authorization", authorization.as_str()), ("content-type", content_type)];
        http::send(method, &format!("{}{path}", self.url), &headers, body)
    }

    /// Null if there is nothing at this path.
    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        let reply = self.send("GET", path, &Value::Null);
        if reply.status == 404 { Value::Null } else { reply.json() }
    }

    #[track_caller]
    pub fn list(&self, path: &str) -> Vec<Value> {
        self.get(path)["items"].as_array().unwrap().clone()
    }

    #[track_caller]
    pub fn patch(&self, path: &str, patch: Value) {
        self.send("PATCH", path, &patch).json();
    }

    /// Creates the object unless it exists, and sets its status.
    #[track_caller]
    pub fn put(&self, object: &Value) {
        let version = object["apiVersion"].as_str().unwrap();
        let root = if version == "v1" { "api" } else { "apis" };
        let namespace = object["metadata"]["namespace"].as_str();
        let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        let collection = format!("/{root}/{version}{scope}/{}", plural(object["kind"].as_str().unwrap()));
        let reply = self.send("POST", &format!("{collection}?fieldValidation=Strict"), object);
        assert!([201, 409].contains(&reply.status), "{reply:?}");
        if let Some(status) = object.get("status") {
            let name = object["metadata"]["name"].as_str().unwrap();
            self.patch(&format!("{collection}/{name}/status"), json!({"status": status}));
        }
    }
}
