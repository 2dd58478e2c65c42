//! The connection to one API server, and requests to it through the gate.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use kube::client::Body;
use parking_lot::Mutex;
use rackwright_core::value::{Value, coerce, json, map, secret};
use rackwright_core::{Environment, runtime};

use super::credentials::Credentials;
use super::kind::Kind;
use super::transport;
use crate::http::{LARGEST_REPLY, Reply, whole_body};
use crate::{Access, Error, Fault, Gate, Rehearsal, Result, cache};

pub const TIMEOUT: Duration = Duration::from_secs(60);
pub const JSON: &str = "application/json";

#[derive(Clone)]
pub struct Cluster {
    pub(super) server: Arc<Server>,
    pub(super) gate: Gate,
    pub(super) rehearsal: Option<Rehearsal>,
}

/// What all of a run's users of one set of credentials share.
pub struct Server {
    pub client: kube::Client,
    url: String,
    /// By API version and name. Hits only: a kind that is missing now may be installed in a moment.
    pub kinds: Mutex<HashMap<(String, String), Kind>>,
}

impl Server {
    async fn connect(credentials: &Credentials) -> Result<Self> {
        let config = credentials.config().await?;
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        let client = transport::client(config).map_err(|error| Error::caused_by(Fault::Permanent, &error))?;
        Ok(Self { client, url, kinds: Mutex::default() })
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
        let server = cache::client(&credentials.identity(), || runtime::wait(Server::connect(&credentials))?)?;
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

    /// `None` for a 404.
    pub(super) fn read(&self, path: &str) -> Result<Option<Value>> {
        missing_is_none(self.request(Access::Read, Method::GET, path, &[], None))
    }

    /// The reply, with its secrets marked. A body comes with its content type.
    pub(super) fn request(
        &self,
        access: Access,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<(&str, &Value)>,
    ) -> Result<Value> {
        let reply = self.exchange(access, method, path, query, body)?;
        Ok(secret::mark_by_name("", &reply.json()?))
    }

    pub(super) fn exchange(
        &self,
        access: Access,
        method: Method,
        path: &str,
        query: &[(&str, String)],
        body: Option<(&str, &Value)>,
    ) -> Result<Reply> {
        let target = with_query(path, query);
        let label = self.label(&method, &target);
        // An apply patch is read as YAML, which has no surrogate pairs.
        let style = json::Style { keep_unicode: true, ..json::Style::default() };
        let content_type = body.map_or(JSON, |(content_type, _)| content_type);
        let text = body.map(|(_, body)| style.write(body)).unwrap_or_default();
        let reply = self.gate.send(access, &label, TIMEOUT, async || {
            let response = self.open(&method, &target, content_type, text.clone()).await?;
            whole_reply(&label, &target, response).await?.unless_busy()
        })?;
        if reply.status == 401 {
            return Err(reply.error().with_hint("Check the kubeconfig's credentials"));
        }
        reply.success()
    }

    /// How traces and errors name a request.
    pub(super) fn label(&self, method: &Method, target: &str) -> String {
        format!("{method} {}{target}", self.url())
    }

    /// Returns once the reply's head has come.
    pub(super) async fn open(
        &self,
        method: &Method,
        target: &str,
        content_type: &str,
        body: String,
    ) -> Result<http::Response<Body>> {
        let request = http::Request::builder()
            .method(method)
            .uri(target)
            .header("Content-Type", content_type)
            .header("Accept", "application/json, */*")
            .body(body.into_bytes().into())
            .map_err(Error::permanent)?;
        self.server.client.send(request).await.map_err(transport_error)
    }
}

pub async fn whole_reply(label: &str, target: &str, response: http::Response<Body>) -> Result<Reply> {
    let (head, body) = response.into_parts();
    let body = whole_body(body, LARGEST_REPLY, transport_error).await?;
    Ok(Reply { label: label.to_owned(), url: target.to_owned(), status: head.status, headers: head.headers, body })
}

pub fn with_query(path: &str, query: &[(&str, String)]) -> String {
    let encoded = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    if encoded.is_empty() { path.to_owned() } else { format!("{path}?{encoded}") }
}

pub fn missing_is_none(outcome: Result<Value>) -> Result<Option<Value>> {
    match outcome {
        Err(error) if error.fault == Fault::Status(404) => Ok(None),
        other => other.map(Some),
    }
}

pub fn transport_error(error: kube::Error) -> Error {
    let mut causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    let io_error = causes.find_map(|cause| cause.downcast_ref::<std::io::Error>());
    let fault = if matches!(error, kube::Error::Auth(_)) {
        Fault::Permanent
    } else if io_error.is_some_and(|cause| cause.kind() == std::io::ErrorKind::ConnectionRefused) {
        Fault::NotDelivered
    } else {
        Fault::ReplyLost
    };
    Error::caused_by(fault, &error)
}
