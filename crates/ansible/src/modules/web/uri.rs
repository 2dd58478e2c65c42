//! One HTTP request.

use std::time::Instant;

use rackwright_clients::http::Reply;
use rackwright_clients::{Access, Fault};
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, json, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::known_api::{is_login, route_of};
use super::{Endpoint, download_path, status_message};
use crate::modules::host::{Content, Filesystem, already_done, write_file};
use crate::modules::{Change, Failure, Mode, ModuleCall, Result};

/// Sends an HTTP request from the machine that runs the playbook.
#[derive(Deserialize, JsonSchema)]
pub struct Uri {
    /// Default GET.
    method: Option<String>,
    body: Option<Value>,
    #[serde(default)]
    body_format: BodyFormat,
    /// A file to send as the body.
    src: Option<String>,
    /// The statuses that count as success. Default 200.
    status_code: Option<Vec<i32>>,
    #[serde(default)]
    return_content: bool,
    /// `safe` (the default: for GET and HEAD), `all` or `none`.
    follow_redirects: Option<String>,
    /// A file to write the reply to.
    dest: Option<String>,
    creates: Option<String>,
    removes: Option<String>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum BodyFormat {
    #[default]
    Raw,
    Json,
    FormUrlencoded,
}

pub fn uri(call: &ModuleCall<'_>) -> Result<Map> {
    call.host.require_local()?;
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true, "msg" => "This action (uri) does not support check mode." });
    }
    let (uri, endpoint): (Uri, Endpoint) = (call.parse()?, call.parse()?);
    if let Some(result) = already_done(call, &None, &uri.creates, &uri.removes)? {
        return Ok(result);
    }
    let method =
        uri.method.as_deref().unwrap_or("GET").to_uppercase().parse().map_err(|_| "`method` is not an HTTP method")?;
    let mut request = endpoint.request(method);
    request.follow_redirects = match uri.follow_redirects.as_deref().unwrap_or("safe") {
        "safe" | "urllib2" => request.method.is_safe(),
        "all" | "yes" | "True" => true,
        "none" | "no" | "False" => false,
        other => return Err(format!("`follow_redirects` cannot be {other:?}").into()),
    };
    let (content_type, body) = uri.encoded_body(call)?;
    request.headers.extend(
        content_type.filter(|_| !request.has_header("Content-Type")).map(|kind| ("Content-Type".into(), kind.into())),
    );
    request.body = body.into();
    let shown_body = uri.shown_body();
    if is_login(&request, &shown_body) {
        request.access = Access::Login;
    }
    let route = route_of(&request).filter(|_| call.mode == Mode::Plan || call.journal.is_reviewed);
    if request.access == Access::Write {
        let understood = route.as_ref().map(|route| route.change(call, &request, &shown_body)).transpose()?.flatten();
        let (is_understood, later) =
            (understood.is_some(), Value::unknown(format!("the reply to {}", request.label())));
        call.journal.announce(understood.unwrap_or_else(|| {
            Change::run("request", &request.label(), call.host.name, map! { "body" => &shown_body }.into())
        }))?;
        if call.mode == Mode::Plan {
            let (status, json) = match route.filter(|_| is_understood) {
                Some(route) => (200.into(), route.acceptance(&later)),
                None => (later.clone(), later.clone()),
            };
            return Ok(
                map! { "status" => status, "json" => json, "content" => &later, "msg" => &later, "cookies" => &later, "url" => &endpoint.url, "changed" => false },
            );
        }
    }
    let (started, accepted) = (Instant::now(), uri.status_code.clone().unwrap_or(vec![200]));
    let (mut result, status, why) = match endpoint.send(call, request) {
        Ok(reply) => (
            uri.describe(call, &endpoint, &reply, accepted.contains(&reply.status.as_u16().into()))?,
            reply.status.as_u16().into(),
            reply.error().message,
        ),
        Err(failure) if matches!(failure.fault(), Some(Fault::NotDelivered | Fault::ReplyLost | Fault::TimedOut)) => {
            (map! { "url" => &endpoint.url, "redirected" => false }, -1, failure.message)
        }
        Err(failure) => return Err(failure),
    };
    result.extend(map! { "status" => status, "elapsed" => started.elapsed().as_secs() });
    if let Some(((route, rehearsal), reply)) = route.zip(call.rehearsal.as_ref()).zip(result.get_mut("json")) {
        *reply = route.overlaid(rehearsal, reply);
    }
    if uri.dest.is_none() {
        result.set("changed", false);
    }
    if accepted.contains(&status) {
        return Ok(result);
    }
    result.shift_remove("msg");
    Err(Failure::with(format!("Status code was {status} and not {accepted:?}: {why}"), result))
}

impl Uri {
    fn encoded_body(&self, call: &ModuleCall<'_>) -> Result<(Option<&'static str>, Vec<u8>)> {
        if let Some(src) = &self.src {
            return Ok((None, files::read(&files::find_or_explain(call.templar.search_path, "files", src)?)?));
        }
        let text = match (&self.body, &self.body_format) {
            (None, _) => String::new(),
            (Some(Value::Text(text)), _) => text.to_string(),
            (Some(body), BodyFormat::Json) => json::Style::default().write(body),
            (Some(body), BodyFormat::FormUrlencoded) => {
                let pairs: Vec<Vec<Value>> = body.as_map().map_or_else(
                    || body.listed().iter().map(Value::listed).collect(),
                    |map| map.iter().map(|(key, item)| vec![key.clone(), item.clone()]).collect(),
                );
                let fields = pairs.iter().filter_map(|pair| pair.first().zip(pair.get(1))).flat_map(|(key, values)| {
                    values.listed().into_iter().map(move |value| (key.to_string(), value.to_string()))
                });
                url::form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish()
            }
            (Some(body), BodyFormat::Raw) => {
                return Err(format!("a {} as `body` needs a `body_format`", body.type_name()).into());
            }
        };
        let is_form = self.body_format == BodyFormat::FormUrlencoded || !text.is_empty();
        Ok((
            if self.body_format == BodyFormat::Json {
                Some("application/json")
            } else {
                is_form.then_some("application/x-www-form-urlencoded")
            },
            text.into(),
        ))
    }

    /// The body as data, where it is JSON or a form.
    fn shown_body(&self) -> Value {
        let body = match &self.body {
            Some(Value::Text(text)) if text.contains("grant_type=") => url::form_urlencoded::parse(text.as_bytes())
                .map(|(key, value)| ((*key).into(), (*value).into()))
                .collect::<Map>()
                .into(),
            Some(body @ Value::Text(text)) => {
                json::parse(text).map_or(body.clone(), |parsed| secret::derive(parsed, [body]))
            }
            body => body.clone().into(),
        };
        secret::mark_by_name("", &body)
    }

    fn describe(&self, call: &ModuleCall<'_>, endpoint: &Endpoint, reply: &Reply, is_accepted: bool) -> Result<Map> {
        let header = |name| {
            reply
                .headers
                .get_all(name)
                .iter()
                .map(|value| String::from_utf8_lossy(value.as_bytes()))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let mut result: Map =
            reply.headers.keys().map(|name| (name.as_str().replace('-', "_").into(), header(name).into())).collect();
        let cookies = reply.cookies();
        result.extend(map! {
            "url" => &reply.url,
            "redirected" => url::Url::parse(endpoint.url.trim()).is_ok_and(|asked| asked.as_str() != reply.url),
            "msg" => status_message(reply),
            "cookies" => secret::mark(&cookies.iter().map(|(name, value)| (name.into(), value.into())).collect::<Map>().into()),
            "cookies_string" => cookies.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("; "),
        });
        let is_json = header(&http::header::CONTENT_TYPE)
            .split(';')
            .next()
            .is_some_and(|kind| kind.contains("json") || kind.contains("javascript"));
        result.extend(reply.json().ok().filter(|_| is_json).map(|json| ("json".into(), json)));
        result.extend(self.return_content.then(|| ("content".into(), reply.text().into())));
        if let Some(dest) = self.dest.as_ref().filter(|_| is_accepted && reply.status != 304) {
            let filesystem = Filesystem::new(call);
            let path = download_path(&filesystem, dest, &reply.url)?;
            result.extend(write_file(
                call,
                &filesystem,
                &path,
                Content { bytes: reply.body.to_vec(), ..Content::default() },
                &call.parse()?,
            )?);
            result.set("path", path);
        }
        Ok(secret::mark_by_name("", &result.into()).as_map().cloned().unwrap_or_default())
    }
}
