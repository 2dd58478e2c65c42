//! Plain HTTP requests.

use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use bytes::Bytes;
use http::{HeaderMap, Method, StatusCode};
use http_body_util::BodyExt;
use rackwright_core::value::{Value, json, secret};

use super::{Access, Error, Fault, Gate, Result};
use crate::cache;

const LONGEST_QUOTED_REPLY: usize = 400;
pub const LARGEST_REPLY: usize = 64 << 20;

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
    pub follow_redirects: bool,
    pub largest_reply: usize,
}

pub struct Reply {
    /// The request's method and URL.
    pub label: String,
    pub url: String,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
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
            follow_redirects: true,
            largest_reply: LARGEST_REPLY,
        }
    }

    pub fn get(url: &str) -> Self {
        Self::new(Method::GET, url)
    }

    pub fn with_json(mut self, body: Option<&Value>) -> Self {
        self.headers.extend(body.map(|_| ("Content-Type".into(), "application/json".into())));
        Self { body: body.map(|body| json::Style::default().write(body)).unwrap_or_default().into(), ..self }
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
        url::Url::parse(&self.url)
            .ok()
            .as_ref()
            .and_then(url::Url::password)
            .inspect(|password| secret::remember(password));
        secret::redact(&format!("{} {}", self.method, self.url))
    }

    /// Sends through the gate's retries, which also cover replies that say "not now".
    pub fn send(&self, gate: &Gate) -> Result<Reply> {
        self.send_judged(gate, Reply::unless_busy)
    }

    pub fn send_judged(&self, gate: &Gate, judge: impl Fn(Reply) -> Result<Reply>) -> Result<Reply> {
        let client = self.client()?;
        gate.send(self.access, &self.label(), self.timeout, async || judge(self.exchange(&client).await?))
    }

    /// Sends exactly once and gives any reply, for `uri`, whose author decides about retries.
    pub fn send_once(&self, gate: &Gate) -> Result<Reply> {
        gate.send_once(self.access, &self.label(), self.timeout, self.exchange(&*self.client()?))
    }

    fn client(&self) -> Result<std::sync::Arc<reqwest::Client>> {
        let is_plain = self.url.starts_with("http://") && !self.follow_redirects;
        cache::client(&format!("{:?} {} {is_plain}", self.tls, self.follow_redirects), || {
            let unusable = |error: reqwest::Error| Error::caused_by(Fault::Permanent, &error);
            let read = |path: &PathBuf| rackwright_core::files::read(path).map_err(Error::permanent);
            let redirects = if self.follow_redirects {
                reqwest::redirect::Policy::default()
            } else {
                reqwest::redirect::Policy::none()
            };
            let mut builder = reqwest::Client::builder().redirect(redirects).user_agent("rackwright");
            builder = match &self.tls.ca_file {
                _ if !self.tls.verify => builder.tls_danger_accept_invalid_certs(true),
                Some(path) => {
                    builder.tls_certs_only(reqwest::Certificate::from_pem_bundle(&read(path)?).map_err(unusable)?)
                }
                // Loading the system's authorities is slow, and fails where there are none.
                None if is_plain => builder.tls_certs_only([]),
                None => builder,
            };
            if !self.tls.identity.is_empty() {
                let pem = self.tls.identity.iter().map(read).collect::<Result<Vec<_>>>()?.join(&b'\n');
                builder = builder.identity(reqwest::Identity::from_pem(&pem).map_err(unusable)?);
            }
            if self.tls.use_proxy { builder } else { builder.no_proxy() }.build().map_err(unusable)
        })
    }

    async fn exchange(&self, client: &reqwest::Client) -> Result<Reply> {
        let failed = |error: reqwest::Error| {
            let fault = match (error.is_builder() || error.is_redirect(), error.is_connect()) {
                (true, _) => Fault::Permanent,
                (_, true) => Fault::NotDelivered,
                _ => Fault::ReplyLost,
            };
            Error::caused_by(fault, &error.without_url())
        };
        let request = self
            .headers
            .iter()
            .fold(client.request(self.method.clone(), &self.url), |request, (name, value)| request.header(name, value));
        let request =
            if self.body.is_empty() && self.method.is_safe() { request } else { request.body(self.body.clone()) };
        let response = request.send().await.map_err(failed)?;
        let (url, status, headers) = (response.url().to_string(), response.status(), response.headers().clone());
        Ok(Reply {
            label: self.label(),
            url,
            status,
            headers,
            body: whole_body(reqwest::Body::from(response), self.largest_reply, failed).await?,
        })
    }
}

pub async fn whole_body<B: BodyExt<Data = Bytes> + Unpin>(
    mut body: B,
    limit: usize,
    failed: impl Fn(B::Error) -> Error,
) -> Result<Bytes> {
    let mut whole = Vec::new();
    while let Some(frame) = body.frame().await.transpose().map_err(&failed)? {
        whole.extend_from_slice(&frame.into_data().unwrap_or_default());
        if whole.len() + body.size_hint().lower() as usize > limit {
            return Err(Error::permanent(format!("the reply is larger than {} MiB, the limit", limit >> 20)));
        }
    }
    Ok(whole.into())
}

impl Reply {
    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Result<Value> {
        json::parse(&self.text())
            .map_err(|_| Error::permanent(format!("{}: {}, which is not JSON", self.label, self.summary())))
    }

    /// The status and the server's own words.
    pub fn summary(&self) -> String {
        let text = secret::redact(&self.text());
        let body = json::parse(&text).unwrap_or_default();
        let mut words: Vec<&str> = [&body["message"], &body["errors"]["error"]]
            .into_iter()
            .filter_map(Value::as_str)
            .filter(|words| !words.is_empty())
            .collect();
        words.dedup();
        let words =
            if words.is_empty() { text.split_whitespace().collect::<Vec<_>>().join(" ") } else { words.join(": ") };
        format!("{}: {}", self.status, shortened(&words)).trim_end_matches([':', ' ']).to_owned()
    }

    pub fn unless_busy(self) -> Result<Self> {
        let is_web_page =
            self.headers.get(http::header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
        let fault = match self.status.as_u16() {
            // A proxy speaks, not the API: this is neither "done" nor "absent".
            200..=299 | 404 if is_web_page => {
                return Err(Error {
                    fault: Fault::ReplyLost,
                    message: format!("a web page instead of the API's reply: {}", self.summary()),
                });
            }
            429 => Fault::Throttled(self.retry_after().unwrap_or_default()),
            status @ (500 | 502..=504) => Fault::Status(status),
            _ => return Ok(self),
        };
        Err(Error { fault, message: self.summary() })
    }

    /// The header gives seconds, or a date.
    fn retry_after(&self) -> Option<Duration> {
        let given = self.headers.get(http::header::RETRY_AFTER)?.to_str().ok()?;
        let until_date = || {
            jiff::fmt::rfc2822::parse(given).ok()?.timestamp().duration_since(jiff::Timestamp::now()).try_into().ok()
        };
        given.trim().parse().ok().map(Duration::from_secs).or_else(until_date)
    }

    pub fn error(&self) -> Error {
        Error { fault: Fault::Status(self.status.as_u16()), message: format!("{}: {}", self.label, self.summary()) }
    }

    pub fn success(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(self.error()) }
    }

    pub fn cookies(&self) -> Vec<(String, String)> {
        let set = self.headers.get_all(http::header::SET_COOKIE).iter().filter_map(|header| header.to_str().ok());
        let pairs = set.filter_map(|cookie| cookie.split(';').next()?.split_once('='));
        pairs
            .inspect(|(_, value)| secret::remember(value))
            .map(|(name, value)| (name.trim().to_owned(), value.trim().to_owned()))
            .collect()
    }
}

/// It loses its middle: Kubernetes quotes a whole object before it says what is wrong with it.
fn shortened(words: &str) -> String {
    if words.len() <= LONGEST_QUOTED_REPLY {
        return words.to_owned();
    }
    let head = &words[..words.floor_char_boundary(LONGEST_QUOTED_REPLY / 2)];
    let tail = &words[words.ceil_char_boundary(words.len() - LONGEST_QUOTED_REPLY / 2)..];
    format!("{head} ... {tail}")
}

pub fn is_loopback(url: &url::Url) -> bool {
    match url.host() {
        Some(url::Host::Ipv4(address)) => address.is_loopback(),
        Some(url::Host::Ipv6(address)) => address.is_loopback(),
        other => other == Some(url::Host::Domain("localhost")),
    }
}
