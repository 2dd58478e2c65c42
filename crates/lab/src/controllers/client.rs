//! The controllers' Kubernetes client. It leaves out a patch that would change nothing.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io;
use std::path::Path;

use axum::http::Method;
use serde_json::{Value, json};

use super::connection::Connection;
use super::objects::name_of;
use crate::http::encoded_segment;
use crate::json::ValueExt;
use crate::kubernetes::Cluster;
use crate::runtime::Runtime;

const PAGE_SIZE: usize = 500;

pub struct Client {
    connection: Connection,
    /// The controllers list everything after each write, so a simulated cluster is read without a request.
    simulated: Option<Cluster>,
    /// By API version and kind. Hits only: a kind that is missing now may be installed in a moment.
    resources: RefCell<HashMap<(String, String), Resource>>,
    has_written: Cell<bool>,
}

/// What discovery says of a kind.
#[derive(Clone)]
struct Resource {
    plural: String,
    is_namespaced: bool,
}

impl Client {
    pub fn of_simulated(runtime: &Runtime, cluster: &Cluster) -> io::Result<Self> {
        let connection = Connection::to_endpoint(runtime, &cluster.inside)?;
        Ok(Self { simulated: Some(cluster.clone()), ..Self::new(connection) })
    }

    pub fn of_kubeconfig(runtime: &Runtime, path: &Path) -> io::Result<Self> {
        Connection::by_kubeconfig(runtime, path).map(Self::new)
    }

    fn new(connection: Connection) -> Self {
        Self { connection, simulated: None, resources: RefCell::default(), has_written: Cell::new(false) }
    }

    pub fn url(&self) -> &str {
        &self.connection.url
    }

    /// Whether it has sent a write since this was last asked.
    pub fn take_has_written(&self) -> bool {
        self.has_written.take()
    }

    /// In one namespace, or in all.
    pub fn list(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> io::Result<Vec<Value>> {
        if let Some(cluster) = &self.simulated {
            return Ok(cluster.list(api_version, kind, namespace));
        }
        let path = self.collection_path(api_version, kind, namespace)?;
        let first_page = format!("{path}?limit={PAGE_SIZE}");
        let Some(mut page) = self.get(&first_page)? else { return Ok(Vec::new()) };
        let mut objects = Vec::new();
        loop {
            // The items of built-in kinds come without these two.
            let identified = |item: &Value| item.clone().extended(json!({"apiVersion": api_version, "kind": kind}));
            objects.extend(page["items"].items().iter().map(identified));
            let token = page["metadata"]["continue"].as_str().unwrap_or_default();
            if token.is_empty() {
                return Ok(objects);
            }
            let next_page = format!("{first_page}&continue={}", encoded_segment(token));
            page = self.connection.send(Method::GET, &next_page, None)?;
        }
    }

    /// Creates the object unless it exists, and gives it its status.
    pub fn ensure(&self, object: &Value) -> io::Result<()> {
        let path = self.path_of(object)?;
        let live = match self.get(&path)? {
            Some(live) => live,
            None => match self.write(Method::POST, &self.collection_of(object)?, object) {
                Ok(made) => made,
                // Another site on the same hub may have been quicker.
                Err(error) => self.get(&path)?.ok_or(error)?,
            },
        };
        if object["status"].is_object() {
            self.set_status(&live, object["status"].clone())?;
        }
        Ok(())
    }

    pub fn patch(&self, live: &Value, patch: Value) -> io::Result<()> {
        self.patch_at(live, "", &patch)
    }

    pub fn set_status(&self, live: &Value, status: Value) -> io::Result<()> {
        self.patch_at(live, "/status", &json!({"status": status}))
    }

    /// Succeeds if the object is gone already.
    pub fn remove(&self, object: &Value) -> io::Result<()> {
        unless_missing(self.write(Method::DELETE, &self.path_of(object)?, &json!({})))?;
        Ok(())
    }

    fn patch_at(&self, live: &Value, subresource: &str, patch: &Value) -> io::Result<()> {
        if live.clone().merged(patch) != *live {
            self.write(Method::PATCH, &format!("{}{subresource}", self.path_of(live)?), patch)?;
        }
        Ok(())
    }

    fn get(&self, target: &str) -> io::Result<Option<Value>> {
        unless_missing(self.connection.send(Method::GET, target, None))
    }

    fn write(&self, method: Method, path: &str, body: &Value) -> io::Result<Value> {
        self.has_written.set(true);
        self.connection.send(method, path, Some(body))
    }

    fn path_of(&self, object: &Value) -> io::Result<String> {
        let name = name_of(object);
        if ["", ".", ".."].contains(&name.as_str()) {
            return Err(io::Error::other(format!("{name:?} is not a name for a {}", object["kind"].text())));
        }
        Ok(format!("{}/{}", self.collection_of(object)?, encoded_segment(&name)))
    }

    fn collection_of(&self, object: &Value) -> io::Result<String> {
        let api_version = object["apiVersion"].text();
        let kind = object["kind"].text();
        let namespace = object["metadata"]["namespace"].as_str();
        if self.resource(&api_version, &kind)?.is_namespaced && namespace.is_none_or(str::is_empty) {
            return Err(io::Error::other(format!("Namespace is required for {api_version}.{kind}")));
        }
        self.collection_path(&api_version, &kind, namespace)
    }

    fn collection_path(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> io::Result<String> {
        let Resource { plural, is_namespaced } = self.resource(api_version, kind)?;
        let root = root_of(api_version);
        Ok(match namespace {
            Some(namespace) if is_namespaced && !namespace.is_empty() => {
                format!("{root}/namespaces/{}/{plural}", encoded_segment(namespace))
            }
            _ => format!("{root}/{plural}"),
        })
    }

    fn resource(&self, api_version: &str, kind: &str) -> io::Result<Resource> {
        let key = (api_version.to_owned(), kind.to_owned());
        if !self.resources.borrow().contains_key(&key) {
            self.discover(api_version)?;
        }
        let unserved = || io::Error::other(format!("{} does not serve the kind {kind} in {api_version}", self.url()));
        self.resources.borrow().get(&key).cloned().ok_or_else(unserved)
    }

    fn discover(&self, api_version: &str) -> io::Result<()> {
        let listed = self.get(&root_of(api_version))?.unwrap_or_default();
        for entry in listed["resources"].items() {
            let plural = entry["name"].text();
            let is_subresource = plural.contains('/');
            if !is_subresource {
                let resource = Resource { plural, is_namespaced: entry["namespaced"].is_set() };
                self.resources.borrow_mut().insert((api_version.to_owned(), entry["kind"].text()), resource);
            }
        }
        Ok(())
    }
}

fn root_of(api_version: &str) -> String {
    match api_version.split_once('/') {
        Some((group, version)) => format!("/apis/{}/{}", encoded_segment(group), encoded_segment(version)),
        None => format!("/api/{}", encoded_segment(api_version)),
    }
}

fn unless_missing(reply: io::Result<Value>) -> io::Result<Option<Value>> {
    match reply {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
