//! A reply, and what it means.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use http_body_util::BodyExt;
use rackwright_core::value::{Value, json, secret};

use crate::{Error, Fault, Result};

const LONGEST_QUOTED_REPLY: usize = 400;
pub const LARGEST_REPLY: usize = 64 << 20;

pub struct Reply {
    /// The request's method and URL.
    pub label: String,
    pub url: String,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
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

    /// An error for a reply that says "not now".
    pub(crate) fn unless_busy(self) -> Result<Self> {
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
        if let Ok(seconds) = given.trim().parse() {
            return Some(Duration::from_secs(seconds));
        }
        let date = jiff::fmt::rfc2822::parse(given).ok()?;
        date.timestamp().duration_since(jiff::Timestamp::now()).try_into().ok()
    }

    pub fn error(&self) -> Error {
        Error { fault: Fault::Status(self.status.as_u16()), message: format!("{}: {}", self.label, self.summary()) }
    }

    pub fn success(self) -> Result<Self> {
        if self.status.is_success() { Ok(self) } else { Err(self.error()) }
    }

    pub fn cookies(&self) -> Vec<(String, String)> {
        let headers = self.headers.get_all(http::header::SET_COOKIE).iter().filter_map(|header| header.to_str().ok());
        let mut cookies = Vec::new();
        for (name, value) in headers.filter_map(|cookie| cookie.split(';').next()?.split_once('=')) {
            secret::remember(value);
            cookies.push((name.trim().to_owned(), value.trim().to_owned()));
        }
        cookies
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
