//! Serves a router behind the tap, and spoils replies as a fault asks.

use std::io;
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::extract::{Query, Request, State};
use axum::http::Uri;
use axum::http::header::CONTENT_LENGTH;
use axum::http::request::Parts;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::serve::ListenerExt;
use futures::{StreamExt, stream};
use percent_encoding::percent_decode_str;
use serde_json::json;

use super::reply::{json_reply, reply, with_header};
use super::request::{Parameters, encoded_segment, is_dry_run};
use crate::json;
use crate::runtime::{self, Runtime};
use crate::tap::{Effect, Tap};

/// A POST to one of these changes nothing but a session.
const LOGINS: [&str; 2] = ["/api/auth", "/token"];

#[derive(Clone)]
struct Service {
    name: &'static str,
    tap: Tap,
}

/// Serves on a free port, and gives the URL.
pub fn serve(runtime: &Runtime, tap: &Tap, name: &'static str, routes: Router) -> io::Result<String> {
    let listener = runtime.listen()?;
    let url = format!("http://{}", listener.local_addr()?);
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    // Around the whole router, and not around each route, since it tidies the path that chooses the route.
    let tapped = from_fn_with_state(Service { name, tap: tap.clone() }, through_tap);
    let router = Router::new().fallback_service(routes).layer(tapped);
    runtime.spawn(async { axum::serve(listener, router).await });
    Ok(url)
}

async fn through_tap(
    State(Service { name, tap }): State<Service>,
    Query(query): Query<Parameters>,
    mut head: Parts,
    body: Bytes,
    routes: Next,
) -> Response {
    let label = format!("{} {}", head.method, head.uri);
    head.uri = tidied(&head.uri);
    let is_write = !head.method.is_safe()
        && !is_dry_run(&query, &json::parse_or_null(&body))
        && !LOGINS.contains(&head.uri.path());
    let act = async move || {
        let response = routes.run(Request::from_parts(head, body.into())).await;
        let status = response.status().as_str().to_owned();
        (response, status)
    };
    let act_late = act.clone();
    let passed = tap.pass(name, &label, is_write, act()).await;
    if let Some(Effect::Late(seconds)) = passed.effect {
        // A task of its own, as this one ends when the client hangs up.
        tokio::spawn(async move {
            tokio::time::sleep(runtime::seconds(seconds)).await;
            let (_, status) = act_late().await;
            tap.log(name, &label, &format!("{status} late"));
            tap.wake_controllers();
        });
    }
    let response = passed.answer.unwrap_or_default();
    match passed.effect {
        Some(effect) => spoiled(response, effect).await,
        None => response,
    }
}

/// Without doubled or trailing slashes, and with each segment in one spelling.
fn tidied(uri: &Uri) -> Uri {
    let segments: Vec<String> = uri
        .path()
        .split('/')
        .filter(|segment| !segment.is_empty())
        .map(|segment| encoded_segment(&percent_decode_str(segment).decode_utf8_lossy()))
        .collect();
    let query = uri.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("/{}{query}", segments.join("/")).parse().unwrap_or_else(|_| uri.clone())
}

async fn spoiled(response: Response, effect: Effect) -> Response {
    match effect {
        Effect::Hang | Effect::HangAfter | Effect::Late(_) => std::future::pending().await,
        Effect::Reset | Effect::DropReply => {
            reply(200, "application/json", Body::from_stream(stream::iter([hang_up()])))
        }
        Effect::Truncate => truncated(response),
        Effect::Status(304) => reply(304, "application/json", ""),
        Effect::Status(status) => reply(status, "text/html", "<html><body><h1>The proxy is unwell</h1></body></html>"),
        Effect::Throttle(seconds) => {
            with_header(json_reply(429, &json!({"message": "slow down"})), "retry-after", &seconds.to_string())
        }
        Effect::FailureInside200 => {
            let envelope = json!({
                "isSuccess": false,
                "message": "the database is busy",
                "data": null,
                "meta": {"statusCode": 500},
            });
            json_reply(200, &envelope)
        }
    }
}

fn truncated(mut response: Response) -> Response {
    response.headers_mut().remove(CONTENT_LENGTH);
    response.map(|body| {
        let first_chunk = body.into_data_stream().take(1);
        let half = first_chunk.map(|chunk| chunk.map(|chunk| chunk.slice(..chunk.len() / 2)).map_err(io::Error::other));
        // The pause lets the first half out.
        let end = stream::once(tokio::time::sleep(Duration::from_millis(2))).map(|()| hang_up());
        Body::from_stream(half.chain(end))
    })
}

/// As a chunk of a body, it makes the server close the connection.
fn hang_up() -> io::Result<Bytes> {
    Err(io::ErrorKind::ConnectionReset.into())
}
