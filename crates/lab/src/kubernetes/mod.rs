//! A Kubernetes API server that stores objects: discovery, selectors, watches, merge and JSON patches, dry runs,
//! finalizers and `resourceVersion` conflicts. It has no schemas, defaults, controllers or server-side apply.

mod kinds;
mod refusal;
mod routes;
mod selector;
mod store;

use std::io;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use parking_lot::Mutex;
use serde_json::{Value, json};
use store::Store;

use crate::http;
use crate::runtime::Runtime;
use crate::tap::Tap;

#[derive(Clone)]
pub struct Cluster {
    store: Arc<Mutex<Store>>,
    /// As YAML.
    pub kubeconfig: String,
    /// For the lab's own controllers, whose requests meet no log and no fault.
    pub inside: Endpoint,
}

#[derive(Clone)]
pub struct Endpoint {
    pub url: String,
    pub token: String,
}

/// `name` is what the log calls it.
pub fn serve(runtime: &Runtime, tap: &Tap, name: &'static str, objects: &[Value]) -> io::Result<Cluster> {
    for (object, number) in objects.iter().zip(1..) {
        let identity = [&object["apiVersion"], &object["kind"], &object["metadata"]["name"]];
        if !identity.iter().all(|part| part.is_string()) {
            // The object is not quoted, as it may hold a secret.
            let why = format!("an object of the {name} lacks apiVersion, kind or metadata.name: number {number}");
            return Err(io::Error::other(why));
        }
    }
    let store = Arc::new(Mutex::new(Store::new(objects)));
    let open = |tap: &Tap| -> io::Result<Endpoint> {
        let token = uuid::Uuid::new_v4().simple().to_string();
        let url = http::serve(runtime, tap, name, routes::router(store.clone(), &token))?;
        Ok(Endpoint { url, token })
    };
    let kubeconfig = open(tap)?.kubeconfig(name)?;
    let inside = open(&tap.bypassed())?;
    Ok(Cluster { store, kubeconfig, inside })
}

impl Cluster {
    pub fn state(&self) -> Value {
        self.store.lock().objects().cloned().collect()
    }

    /// In one namespace, or in all.
    pub fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Vec<Value> {
        let is_wanted = |object: &&Value| {
            let is_in_scope = || namespace.is_none_or(|namespace| object["metadata"]["namespace"] == namespace);
            object["kind"] == kind && object["apiVersion"] == api_version && is_in_scope()
        };
        self.store.lock().objects().filter(is_wanted).cloned().collect()
    }

    /// The hub's Secret that leads to this cluster.
    pub fn kubeconfig_secret(&self, namespace: &str, name: &str) -> Value {
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"namespace": namespace, "name": name},
            "data": {"kubeconfig": BASE64.encode(&self.kubeconfig)},
        })
    }
}

impl Endpoint {
    fn kubeconfig(&self, name: &str) -> io::Result<String> {
        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "clusters": [{"name": name, "cluster": {"server": self.url}}],
            "users": [{"name": name, "user": {"token": self.token}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        });
        serde_yaml::to_string(&kubeconfig).map_err(io::Error::other)
    }
}
