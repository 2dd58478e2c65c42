//! What the simulated HTTP services share.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, HeaderValue, Method, Response, Uri};
use axum::serve::ListenerExt;
use futures::{StreamExt, stream};
use rackwright_core::runtime;
use rackwright_core::value::{Value, json};

use super::tap::{Effect, Tap};

pub struct Request {
    pub method: Method,
    /// The decoded parts of the path.
    pub path: Vec<String>,
    pub query: HashMap<String, String>,
    headers: HeaderMap,
    pub raw_body: Bytes,
    /// Null if it is empty or no JSON.
    pub body: Value,
}

impl Request {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn segments(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    pub fn is_dry_run(&self) -> bool {
        self.query.contains_key("dryRun") || self.body["dryRun"].truthy()
    }

    fn is_write(&self) -> bool {
        !self.method.is_safe() && !self.is_dry_run() && !matches!(self.segments()[..], ["api", "auth"] | ["token"])
    }
}

pub fn reply(status: u16, body: impl Into<Body>) -> Response<Body> {
    typed_reply(status, "application/json", body)
}

pub fn json_reply(status: u16, body: impl Into<Value>) -> Response<Body> {
    reply(status, json::Style::default().write(&body.into()))
}

pub fn typed_reply(status: u16, content_type: &str, body: impl Into<Body>) -> Response<Body> {
    Response::builder().status(status).header("content-type", content_type).body(body.into()).unwrap_or_default()
}

pub fn with_header(mut response: Response<Body>, name: &'static str, value: &str) -> Response<Body> {
    response
        .headers_mut()
        .extend(HeaderValue::from_str(value).map(|value| (http::HeaderName::from_static(name), value)));
    response
}

/// The first of a body's keys that is not among `known`.
pub fn stray_key(body: &Value, known: &str) -> Option<String> {
    body.as_map()?.keys().map(Value::to_string).find(|key| !known.split_whitespace().any(|known| known == key))
}

/// Serves on a free port, and gives the URL.
pub fn serve(
    service: &'static str,
    tap: &Tap,
    answer: impl Fn(&Request) -> Response<Body> + Send + Sync + 'static,
) -> io::Result<String> {
    let (listener, answer, tap) = (super::listen()?, Arc::new(answer), tap.clone());
    let url = format!("http://{}", listener.local_addr()?);
    let handler = async move |method: Method, uri: Uri, headers: HeaderMap, raw_body: Bytes| {
        let parts = uri.path().split('/').filter(|part| !part.is_empty());
        let path =
            parts.map(|part| percent_encoding::percent_decode_str(part).decode_utf8_lossy().into_owned()).collect();
        let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let (label, body) =
            (format!("{method} {uri}"), json::parse(&String::from_utf8_lossy(&raw_body)).unwrap_or_default());
        let request = Request { method, path, query, headers, raw_body, body };
        let (response, effect) = tap.pass(service, &label, request.is_write(), || {
            let response = answer(&request);
            let status = response.status().as_str().to_owned();
            (response, status)
        });
        if let Some(Effect::Late(seconds)) = effect {
            let (answer, tap) = (answer.clone(), tap.clone());
            // A task of its own, as this one ends when the client hangs up.
            tokio::spawn(async move {
                tokio::time::sleep(runtime::seconds(seconds)).await;
                (tap.log)(service, &label, &format!("{} late", answer(&request).status().as_str()));
                tap.wrote.try_send(()).ok();
            });
        }
        spoiled(response.unwrap_or_default(), effect).await
    };
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    runtime::handle().spawn(async { axum::serve(listener, axum::Router::new().fallback(handler)).await });
    Ok(url)
}

async fn spoiled(response: Response<Body>, effect: Option<Effect>) -> Response<Body> {
    let hang_up = || Err::<Bytes, _>(io::Error::from(io::ErrorKind::ConnectionReset));
    match effect {
        None => response,
        Some(Effect::Hang | Effect::HangAfter | Effect::Late(_)) => std::future::pending().await,
        Some(Effect::Reset | Effect::DropReply) => reply(200, Body::from_stream(stream::iter([hang_up()]))),
        Some(Effect::Truncate) => response.map(|body| {
            let start = body
                .into_data_stream()
                .take(1)
                .map(|chunk| chunk.map(|chunk| chunk.slice(..chunk.len() / 2)).map_err(io::Error::other));
            // The pause lets the first half out.
            let end = stream::once(tokio::time::sleep(Duration::from_millis(2))).map(move |()| hang_up());
            Body::from_stream(start.chain(end))
        }),
        Some(Effect::Status(304)) => reply(304, ""),
        Some(Effect::Status(status)) => {
            typed_reply(status, "text/html", "<html><body><h1>The proxy is unwell</h1></body></html>")
        }
        Some(Effect::Throttle(seconds)) => {
            with_header(reply(429, r#"{"message": "slow down"}"#), "retry-after", &seconds.to_string())
        }
        Some(Effect::FailureInside200) => reply(
            200,
            r#"{"isSuccess": false, "message": "the database is busy", "data": null, "meta": {"statusCode": 500}}"#,
        ),
    }
}
