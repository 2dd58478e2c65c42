//! Requests to a Kubernetes API server, sent again where that is safe. kube supplies TLS and the credentials.

use std::error::Error;
use std::io;
use std::path::Path;
use std::time::{Duration, Instant};

use axum::http::{Method, Request, StatusCode};
use kube::config::{Config, KubeConfigOptions, Kubeconfig};
use serde_json::Value;

use crate::json::{self, ValueExt};
use crate::kubernetes::Endpoint;
use crate::runtime::Runtime;

const TIMEOUT: Duration = Duration::from_secs(60);
/// How long a fault that can pass is sat through.
const RETRY_BUDGET: Duration = Duration::from_secs(30);
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

pub struct Connection {
    runtime: Runtime,
    client: kube::Client,
    pub url: String,
}

/// Why a request did not succeed.
enum Failure {
    Status(StatusCode, String),
    NotDelivered(String),
    /// The server may or may not have acted.
    NoReply(String),
    Permanent(String),
}

impl Connection {
    pub fn to_endpoint(runtime: &Runtime, endpoint: &Endpoint) -> io::Result<Self> {
        let mut config = Config::new(endpoint.url.parse().map_err(io::Error::other)?);
        config.auth_info.token = Some(endpoint.token.as_str().into());
        Self::open(runtime, config)
    }

    pub fn by_kubeconfig(runtime: &Runtime, path: &Path) -> io::Result<Self> {
        // A cause can quote lines of the file.
        let unusable = |error| {
            let causes = with_causes(&error);
            let first_line = causes.lines().next().unwrap_or_default();
            io::Error::other(format!("cannot use the Kubernetes credentials: {first_line}"))
        };
        let kubeconfig = Kubeconfig::read_from(path).map_err(unusable)?;
        let options = KubeConfigOptions::default();
        let config =
            runtime.wait(async { Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(unusable) })?;
        Self::open(runtime, config)
    }

    fn open(runtime: &Runtime, mut config: Config) -> io::Result<Self> {
        config.default_retry = false;
        // Loading the system's authorities is slow, and fails where there are none.
        if config.accept_invalid_certs || config.cluster_url.scheme_str() == Some("http") {
            config.root_cert.get_or_insert_default();
        }
        let url = config.cluster_url.to_string().trim_end_matches('/').to_owned();
        // kube starts a task, so this has to run inside the runtime.
        let client = runtime
            .wait(async { kube::Client::try_from(config).map_err(|error| io::Error::other(with_causes(&error))) })?;
        Ok(Self { runtime: runtime.clone(), client, url })
    }

    /// A 404 is an error of the kind `NotFound`. A PATCH is a merge patch.
    pub fn send(&self, method: Method, target: &str, body: Option<&Value>) -> io::Result<Value> {
        self.runtime.wait(async {
            let mut first_failure = None;
            let mut pause = FIRST_PAUSE;
            loop {
                let attempt = tokio::time::timeout(TIMEOUT, self.send_once(&method, target, body));
                let failure = match attempt.await {
                    Ok(Ok(reply)) => return Ok(reply),
                    Ok(Err(failure)) => failure,
                    Err(_) => Failure::NoReply(format!("no reply within {}s", TIMEOUT.as_secs())),
                };
                let is_out_of_time = first_failure.get_or_insert_with(Instant::now).elapsed() >= RETRY_BUDGET;
                if is_out_of_time || !failure.allows_retry_of(&method) {
                    return Err(failure.into_error(&format!("{method} {}{target}", self.url)));
                }
                tokio::time::sleep(pause).await;
                pause = LONGEST_PAUSE.min(pause * 2);
            }
        })
    }

    async fn send_once(&self, method: &Method, target: &str, body: Option<&Value>) -> Result<Value, Failure> {
        let content_type = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
        let request = Request::builder()
            .method(method)
            .uri(target)
            .header("content-type", content_type)
            .header("accept", "application/json")
            .header("user-agent", "rackwright")
            .body(body.map(Value::to_string).unwrap_or_default().into_bytes().into())
            .map_err(|error| Failure::Permanent(error.to_string()))?;
        let response = self.client.send(request).await?;
        let status = response.status();
        let bytes = response.into_body().collect_bytes().await?;
        let reply = json::parse_or_null(&bytes);
        if !status.is_success() {
            let words = reply.get("message").map_or_else(|| String::from_utf8_lossy(&bytes).into(), Value::text);
            return Err(Failure::Status(status, words));
        }
        if !reply.is_object() {
            return Err(Failure::Permanent(format!("{status}, with a reply that is no JSON object")));
        }
        Ok(reply)
    }
}

impl Failure {
    /// A write is sent again only if it certainly was not acted on.
    fn allows_retry_of(&self, method: &Method) -> bool {
        match self {
            Self::NotDelivered(_) | Self::Status(StatusCode::TOO_MANY_REQUESTS, _) => true,
            Self::Status(status, _) => method.is_safe() && matches!(status.as_u16(), 500 | 502..=504),
            Self::NoReply(_) => method.is_safe(),
            Self::Permanent(_) => false,
        }
    }

    fn into_error(self, request: &str) -> io::Error {
        match self {
            Self::Status(status, words) => {
                let kind = if status == StatusCode::NOT_FOUND { io::ErrorKind::NotFound } else { io::ErrorKind::Other };
                io::Error::new(kind, format!("{request}: {status}: {words}"))
            }
            Self::NotDelivered(why) | Self::NoReply(why) | Self::Permanent(why) => {
                io::Error::other(format!("{request}: {why}"))
            }
        }
    }
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        let why = with_causes(&error);
        let io_error = causes_of(&error).find_map(|cause| cause.downcast_ref::<io::Error>());
        if matches!(error, kube::Error::Auth(_)) {
            Self::Permanent(why)
        } else if io_error.is_some_and(|cause| cause.kind() == io::ErrorKind::ConnectionRefused) {
            Self::NotDelivered(why)
        } else {
            Self::NoReply(why)
        }
    }
}

/// Starting with the error itself.
fn causes_of<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

/// The messages of an error and its causes, without those that an outer one quotes.
pub fn with_causes(error: &(dyn Error + 'static)) -> String {
    let mut messages: Vec<String> = causes_of(error).map(ToString::to_string).collect();
    messages.dedup_by(|cause, outer| outer.contains(cause.as_str()));
    messages.join(": ")
}
