//! A request, and how it is sent.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use http::Method;
use rackwright_core::files;
use rackwright_core::value::{Value, json, secret};
use reqwest::redirect::Policy;

use super::reply::{LARGEST_REPLY, Reply, whole_body};
use crate::{Access, Error, Fault, Gate, Result, cache};

#[derive(Clone, Debug)]
pub struct Tls {
    pub verify: bool,
    pub ca_file: Option<PathBuf>,
    /// Files that together hold a client's certificate and key.
    pub identity: Vec<PathBuf>,
    pub use_proxy: bool,
}

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub body: Bytes,
    pub access: Access,
    pub tls: Tls,
    pub timeout: Duration,
    /// Also gives up on a server that sends nothing for this long.
    pub longest_silence: Option<Duration>,
    pub follow_redirects: bool,
    pub largest_reply: usize,
}

impl Request {
    pub fn new(method: Method, url: &str) -> Self {
        Self {
            access: if method.is_safe() { Access::Read } else { Access::Write },
            method,
            url: url.to_owned(),
            headers: Vec::new(),
            body: Bytes::new(),
            tls: Tls { verify: true, ca_file: None, identity: Vec::new(), use_proxy: true },
            timeout: Duration::from_secs(30),
            longest_silence: None,
            follow_redirects: true,
            largest_reply: LARGEST_REPLY,
        }
    }

    pub fn get(url: &str) -> Self {
        Self::new(Method::GET, url)
    }

    pub fn with_json(mut self, body: Option<&Value>) -> Self {
        self.body = body.map(|body| json::Style::default().write(body)).unwrap_or_default().into();
        if body.is_some() {
            self.headers.push(("Content-Type".into(), "application/json".into()));
        }
        self
    }

    pub fn basic_auth(&mut self, user: &str, password: &str) {
        let credentials = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        secret::remember(&credentials);
        self.headers.push(("Authorization".into(), format!("Basic {credentials}")));
    }

    pub fn has_header(&self, name: &str) -> bool {
        self.headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name))
    }

    /// The method and URL, without a password that the URL may hold.
    pub fn label(&self) -> String {
        if let Ok(url) = url::Url::parse(&self.url)
            && let Some(password) = url.password()
        {
            secret::remember(password);
        }
        secret::redact(&format!("{} {}", self.method, self.url))
    }

    /// Sends through the gate's retries, which also cover replies that say "not now".
    pub fn send(&self, gate: &Gate) -> Result<Reply> {
        self.send_judged(gate, Reply::unless_busy)
    }

    /// `judge` turns a reply that calls for another try into an error.
    pub(crate) fn send_judged(&self, gate: &Gate, judge: impl Fn(Reply) -> Result<Reply>) -> Result<Reply> {
        let client = self.client()?;
        gate.send(self.access, &self.label(), self.timeout, async || judge(self.exchange(&client).await?))
    }

    /// Sends exactly once and gives any reply, for `uri`, whose author decides about retries.
    pub fn send_once(&self, gate: &Gate) -> Result<Reply> {
        gate.send_once(self.access, &self.label(), self.timeout, self.exchange(&*self.client()?))
    }

    fn client(&self) -> Result<Arc<reqwest::Client>> {
        let needs_no_tls = self.url.starts_with("http://") && !self.follow_redirects;
        let key = format!("{:?} {} {needs_no_tls} {:?}", self.tls, self.follow_redirects, self.longest_silence);
        cache::client(&key, || self.build_client(needs_no_tls))
    }

    fn build_client(&self, needs_no_tls: bool) -> Result<reqwest::Client> {
        let unusable = |error: reqwest::Error| Error::caused_by(Fault::Permanent, &error);
        let read = |path: &PathBuf| files::read(path).map_err(Error::permanent);
        let redirects = if self.follow_redirects { Policy::default() } else { Policy::none() };
        let mut builder = reqwest::Client::builder().redirect(redirects).user_agent("rackwright");
        if !self.tls.verify {
            builder = builder.tls_danger_accept_invalid_certs(true);
        } else if let Some(path) = &self.tls.ca_file {
            let authorities = reqwest::Certificate::from_pem_bundle(&read(path)?).map_err(unusable)?;
            builder = builder.tls_certs_only(authorities);
        } else if needs_no_tls {
            // Loading the system's authorities is slow, and fails where there are none.
            builder = builder.tls_certs_only([]);
        }
        if !self.tls.identity.is_empty() {
            let pem = self.tls.identity.iter().map(read).collect::<Result<Vec<_>>>()?.join(&b'\n');
            builder = builder.identity(reqwest::Identity::from_pem(&pem).map_err(unusable)?);
        }
        if let Some(silence) = self.longest_silence {
            builder = builder.connect_timeout(silence).read_timeout(silence);
        }
        if !self.tls.use_proxy {
            builder = builder.no_proxy();
        }
        builder.build().map_err(unusable)
    }

    async fn exchange(&self, client: &reqwest::Client) -> Result<Reply> {
        let mut request = client.request(self.method.clone(), &self.url);
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        if !self.body.is_empty() || !self.method.is_safe() {
            request = request.body(self.body.clone());
        }
        let response = request.send().await.map_err(transport_error)?;
        Ok(Reply {
            label: self.label(),
            url: response.url().to_string(),
            status: response.status(),
            headers: response.headers().clone(),
            body: whole_body(reqwest::Body::from(response), self.largest_reply, transport_error).await?,
        })
    }
}

fn transport_error(error: reqwest::Error) -> Error {
    let fault = if error.is_builder() || error.is_redirect() {
        Fault::Permanent
    } else if error.is_connect() {
        Fault::NotDelivered
    } else {
        Fault::ReplyLost
    };
    Error::caused_by(fault, &error.without_url())
}
