//! A client for any Kubernetes kind. kube supplies the connection and its credentials; objects stay plain values, so
//! that nothing in them is dropped.

mod credentials;
mod lock;
mod log;
pub mod objects;
mod wait;
mod writes;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

pub use credentials::Credentials;
use http::Method;
pub use lock::{LEASE, Lock, Terms, is_abandoned};
pub use objects::Selector;
use parking_lot::Mutex;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rackwright_core::value::{MapExt, Value, coerce, json, map, secret};
use rackwright_core::{Environment, runtime};
pub use wait::Waited;
pub use writes::Patch;

use super::http::{LARGEST_REPLY, Reply, whole_body};
use super::{Access, Error, Fault, Gate, MOST_REQUESTS_AT_ONCE, Rehearsal, Result};
use crate::cache;

const TIMEOUT: Duration = Duration::from_secs(60);
const PAGE_SIZE: usize = 500;
const IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

#[derive(Clone)]
pub struct Cluster {
    server: Arc<Server>,
    gate: Gate,
    rehearsal: Option<Rehearsal>,
}

struct Server {
    client: kube::Client,
    url: String,
    /// Hits only: a kind that is missing now may be installed in a moment.
    kinds: Mutex<HashMap<(String, String), Kind>>,
}

#[derive(Clone)]
pub struct Kind {
    pub api_version: String,
    pub name: String,
    plural: String,
    pub namespaced: bool,
}

/// The objects of one kind, in one namespace or in all.
#[derive(Clone)]
pub struct Collection {
    cluster: Cluster,
    pub kind: Kind,
    pub namespace: Option<String>,
}

impl Kind {
    /// Every server has these, so asking would only cost a request.
    fn built_in(api_version: &str, name: &str) -> Option<Self> {
        let is_known = match api_version {
            "v1" => ["ConfigMap", "Namespace", "Node", "Pod", "Secret", "Service"].contains(&name),
            other => (other, name) == LEASE,
        };
        let (plural, namespaced) = (format!("{}s", name.to_lowercase()), !["Namespace", "Node"].contains(&name));
        is_known.then(|| Self { api_version: api_version.to_owned(), name: name.to_owned(), plural, namespaced })
    }
}

impl Cluster {
    pub fn connect(
        credentials: &Credentials,
        environment: &Environment,
        gate: &Gate,
        rehearsal: Option<Rehearsal>,
    ) -> Result<Self> {
        let credentials = credentials.clone().completed_from(environment);
        let server = cache::client(&credentials.identity(), || {
            runtime::wait(async {
                let config = credentials.config().await?;
                let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
                let client =
                    kube::Client::try_from(config).map_err(|error| Error::caused_by(Fault::Permanent, &error))?;
                Ok(Server { client, url, kinds: Mutex::default() })
            })?
        })?;
        Ok(Self { server, gate: gate.clone(), rehearsal })
    }

    /// By a kubeconfig alone: the environment's `K8S_AUTH_*` settings are the hub's, and must not leak into it.
    pub fn apart(kubeconfig: &Value, gate: &Gate, rehearsal: Option<Rehearsal>) -> Result<Self> {
        let credentials = coerce::from_value(&map! { "kubeconfig" => kubeconfig }.into()).map_err(Error::permanent)?;
        Self::connect(&credentials, &Environment::default(), gate, rehearsal)
    }

    /// A guest of this cluster, through the same gate.
    pub fn guest(&self, kubeconfig: &Value) -> Result<Self> {
        Self::apart(kubeconfig, &self.gate, self.rehearsal.clone())
    }

    /// The same cluster, for requests that are not worth a second try.
    pub fn impatient(self) -> Self {
        Self { gate: self.gate.impatient(), ..self }
    }

    pub fn url(&self) -> &str {
        &self.server.url
    }

    /// `None` if the server has no such kind. A version without a group is also looked for in every group.
    pub fn find(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Result<Option<Collection>> {
        let key = (api_version.to_owned(), kind.to_owned());
        let mut found = self.server.kinds.lock().get(&key).cloned().or_else(|| Kind::built_in(api_version, kind));
        if found.is_none() {
            found = self.discover(api_version, kind)?;
        }
        if found.is_none() && !api_version.contains('/') {
            let groups = self.read("/apis", &[])?.unwrap_or_default()["groups"].listed();
            let versions = groups
                .iter()
                .flat_map(|group| group["versions"].listed())
                .filter(|version| version["version"].as_str() == Some(api_version));
            // An aggregated API that is down only matters if no other group has the kind.
            let (once, mut down) = (self.clone().impatient(), Vec::new());
            found = versions
                .map(|version| version["groupVersion"].to_string())
                .find_map(|version| once.discover(&version, kind).inspect_err(|_| down.push(version)).ok().flatten());
            if found.is_none() {
                found =
                    down.iter().map(|version| self.discover(version, kind)).find_map(Result::transpose).transpose()?;
            }
        }
        self.server.kinds.lock().extend(found.clone().map(|kind| (key, kind)));
        Ok(found.map(|kind| self.of_kind(kind, namespace)))
    }

    pub fn collection(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Result<Collection> {
        match self.find(api_version, kind, namespace)? {
            Some(collection) => Ok(collection),
            // An earlier step of the plan may install the kind.
            None if self.gate.is_dry_run() => {
                let (api_version, name) = (api_version.to_owned(), kind.to_owned());
                Ok(self.of_kind(
                    Kind { api_version, name, plural: kind.to_lowercase(), namespaced: namespace.is_some() },
                    namespace,
                ))
            }
            None => Err(Error {
                fault: Fault::Status(404),
                message: format!("{} does not serve the kind {kind} in {api_version}", self.url()),
            }),
        }
    }

    fn of_kind(&self, kind: Kind, namespace: Option<&str>) -> Collection {
        let namespace = namespace.filter(|namespace| kind.namespaced && !namespace.is_empty()).map(str::to_owned);
        Collection { cluster: self.clone(), kind, namespace }
    }

    fn discover(&self, api_version: &str, wanted: &str) -> Result<Option<Kind>> {
        let resources = self.read(&group_path(api_version), &[])?.unwrap_or_default()["resources"].listed();
        let mut whole = resources.iter().filter(|resource| !resource["name"].to_string().contains('/'));
        let found = whole.find(|resource| {
            ["kind", "name", "singularName", "shortNames"]
                .iter()
                .any(|key| resource[*key].listed().contains(&wanted.into()))
        });
        Ok(found.map(|resource| Kind {
            api_version: api_version.to_owned(),
            name: resource["kind"].to_string(),
            plural: resource["name"].to_string(),
            namespaced: resource["namespaced"].truthy(),
        }))
    }

    /// The collection of each object, looked up side by side.
    pub fn find_each(&self, objects: &[Value]) -> Vec<Result<Option<Collection>>> {
        runtime::in_parallel(objects, MOST_REQUESTS_AT_ONCE, |object| {
            self.find(
                &object["apiVersion"].to_string(),
                &object["kind"].to_string(),
                object["metadata"]["namespace"].as_str(),
            )
        })
    }

    fn read(&self, path: &str, query: &[(&str, String)]) -> Result<Option<Value>> {
        missing_is_none(self.request(Access::Read, Method::GET, path, query, None))
    }

    fn request(
        &self,
        access: Access,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<(&str, &Value)>,
    ) -> Result<Value> {
        Ok(secret::mark_by_name("", &self.exchange(access, method, path, query, body)?.json()?))
    }

    fn exchange(
        &self,
        access: Access,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<(&str, &Value)>,
    ) -> Result<Reply> {
        let target = with_query(path, query);
        let label = format!("{method} {}{target}", self.url());
        // An apply patch is read as YAML, which has no surrogate pairs.
        let style = json::Style { keep_unicode: true, ..json::Style::default() };
        let (content_type, body) =
            body.map_or(("application/json", String::new()), |(kind, body)| (kind, style.write(body)));
        let reply = self.gate.send(access, &label, TIMEOUT, async || {
            let (head, body) = self.open(&method, &target, content_type, body.clone()).await?.into_parts();
            let body = whole_body(body, LARGEST_REPLY, transport_error).await?;
            Reply { label: label.clone(), url: target.clone(), status: head.status, headers: head.headers, body }
                .unless_busy()
        })?;
        let hint = |error: Error| {
            if error.fault == Fault::Status(401) {
                error.with_hint("Check the kubeconfig's credentials")
            } else {
                error
            }
        };
        reply.success().map_err(hint)
    }

    async fn open(
        &self,
        method: &Method,
        target: &str,
        content_type: &str,
        body: String,
    ) -> Result<http::Response<kube::client::Body>> {
        let request = http::Request::builder()
            .method(method)
            .uri(target)
            .header("Content-Type", content_type)
            .header("Accept", "application/json, */*");
        let request =
            request.header("User-Agent", "rackwright").body(body.into_bytes().into()).map_err(Error::permanent)?;
        self.server.client.send(request).await.map_err(transport_error)
    }
}

impl Collection {
    pub fn gate(&self) -> &Gate {
        &self.cluster.gate
    }

    fn path(&self) -> String {
        self.path_in(self.namespace.as_deref())
    }

    fn path_in(&self, namespace: Option<&str>) -> String {
        let scope = namespace
            .map(|namespace| format!("/namespaces/{}", utf8_percent_encode(namespace, IN_SEGMENT)))
            .unwrap_or_default();
        format!("{}{scope}/{}", group_path(&self.kind.api_version), self.kind.plural)
    }

    fn path_of(&self, name: &str) -> Result<String> {
        match &self.namespace {
            _ if ["", ".", ".."].contains(&name) => {
                Err(Error::permanent(format!("{name:?} is not a name for a {}", self.kind.name)))
            }
            None if self.kind.namespaced => {
                Err(Error::permanent(format!("Namespace is required for {}.{}", self.kind.api_version, self.kind.name)))
            }
            _ => Ok(format!("{}/{}", self.path(), utf8_percent_encode(name, IN_SEGMENT))),
        }
    }

    /// What a rehearsal keeps an object under. The version is left out: all versions show the same object.
    fn key(&self, namespace: Option<&str>, name: &str) -> String {
        let group = self.kind.api_version.rsplit_once('/').map_or("", |(group, _)| group);
        format!("{}/{group}/{}/{}/{name}", self.cluster.url(), self.kind.name, namespace.unwrap_or_default())
    }

    fn key_of(&self, object: &Value) -> String {
        self.key(object["metadata"]["namespace"].as_str(), &object["metadata"]["name"].to_string())
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn server_url(&self) -> &str {
        self.cluster.url()
    }

    /// `demo/kube-apiserver`.
    pub fn qualified(&self, name: &str) -> String {
        self.namespace.as_ref().map_or_else(|| name.to_owned(), |namespace| format!("{namespace}/{name}"))
    }

    /// `Service demo/kube-apiserver`.
    pub fn describe(&self, name: &str) -> String {
        format!("{} {}", self.kind.name, self.qualified(name))
    }

    /// The same kind, in the namespace that `object` is in.
    pub fn around(&self, object: &Value) -> Self {
        self.cluster.of_kind(self.kind.clone(), object["metadata"]["namespace"].as_str())
    }

    pub fn get(&self, name: &str) -> Result<Option<Value>> {
        let planned = self
            .cluster
            .rehearsal
            .as_ref()
            .and_then(|rehearsal| rehearsal.get(&self.key(self.namespace.as_deref(), name)));
        planned.map_or_else(|| self.cluster.read(&self.path_of(name)?, &[]), Ok)
    }

    pub fn list(&self, selector: &Selector) -> Result<Vec<Value>> {
        self.list_with_version(selector).map(|(objects, _)| objects)
    }

    fn list_with_version(&self, selector: &Selector) -> Result<(Vec<Value>, String)> {
        let (mut objects, mut page, mut has_restarted) = (Vec::new(), Value::Null, false);
        while page.is_null() || page["metadata"]["continue"].truthy() {
            let mut query = selector.query();
            query.push(("limit", PAGE_SIZE.to_string()));
            query.extend(page["metadata"]["continue"].as_str().map(|token| ("continue", token.to_owned())));
            // A kind that a dry run only plans has no list yet. One that goes between two pages is an error.
            page = match self.cluster.request(Access::Read, Method::GET, &self.path(), &query, None) {
                Err(error) if error.fault == Fault::Status(404) && page.is_null() => {
                    map! { "items" => Value::Null }.into()
                }
                // The token of the next page has expired, so the list starts again.
                Err(error) if error.fault == Fault::Status(410) && !page.is_null() && !has_restarted => {
                    (objects, page, has_restarted) = (Vec::new(), Value::Null, true);
                    continue;
                }
                read => read?,
            };
            if page.get("items").is_none() {
                return Err(Error::permanent(format!(
                    "GET {}{}: the reply is not a list",
                    self.server_url(),
                    self.path()
                )));
            }
            // Items of built-in kinds come without these two.
            objects.extend(page["items"].listed().iter().filter_map(Value::as_map).map(|item| {
                let mut item = item.clone();
                item.set("apiVersion", &self.kind.api_version);
                item.set("kind", &self.kind.name);
                if self.kind.name == "Secret" { secret::mark_by_name("", &item.into()) } else { item.into() }
            }));
        }
        if let Some(rehearsal) = &self.cluster.rehearsal {
            let in_scope = |object: &Value| {
                self.namespace.as_deref().is_none_or(|own| object["metadata"]["namespace"].as_str() == Some(own))
            };
            let belongs =
                |key: &str, object: &Value| key == self.key_of(object) && in_scope(object) && selector.matches(object);
            objects = rehearsal.overlay(objects, |object| self.key_of(object), belongs);
        }
        Ok((objects, page["metadata"]["resourceVersion"].to_string()))
    }
}

fn group_path(api_version: &str) -> String {
    let encoded: Vec<_> =
        api_version.splitn(2, '/').map(|part| utf8_percent_encode(part, IN_SEGMENT).to_string()).collect();
    format!("/{}/{}", if encoded.len() == 1 { "api" } else { "apis" }, encoded.join("/"))
}

fn with_query(path: &str, query: &[(&str, String)]) -> String {
    let encoded = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    if encoded.is_empty() { path.to_owned() } else { format!("{path}?{encoded}") }
}

fn missing_is_none(outcome: Result<Value>) -> Result<Option<Value>> {
    match outcome {
        Err(error) if error.fault == Fault::Status(404) => Ok(None),
        other => other.map(Some),
    }
}

fn transport_error(error: kube::Error) -> Error {
    let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let fault = match causes.find_map(|cause| cause.downcast_ref::<std::io::Error>()).map(std::io::Error::kind) {
        _ if matches!(error, kube::Error::Auth(_)) => Fault::Permanent,
        Some(std::io::ErrorKind::ConnectionRefused) => Fault::NotDelivered,
        _ => Fault::ReplyLost,
    };
    Error::caused_by(fault, &error)
}
