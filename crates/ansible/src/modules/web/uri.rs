//! One HTTP request.

use std::time::Instant;

use rackwright_clients::http::{Reply, Request};
use rackwright_clients::{Access, Fault};
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, json, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use super::endpoint::{Endpoint, download_path, status_message};
use super::known_api::{KnownRoute, is_login, route_of};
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
    let uri: Uri = call.parse()?;
    let endpoint: Endpoint = call.parse()?;
    if let Some(result) = already_done(call, &None, &uri.creates, &uri.removes)? {
        return Ok(result);
    }
    let mut request = uri.request(call, &endpoint)?;
    let shown_body = uri.shown_body();
    if is_login(&request, &shown_body) {
        request.access = Access::Login;
    }
    let route = route_of(&request).filter(|_| call.mode == Mode::Plan || call.journal.is_reviewed);
    if request.access == Access::Write {
        let understood = announce_write(call, &request, &shown_body, route.as_deref())?;
        if call.mode == Mode::Plan {
            return Ok(planned_reply(&endpoint, &request, understood));
        }
    }

    let started = Instant::now();
    let accepted = uri.status_code.clone().unwrap_or(vec![200]);
    let (mut result, status, why) = match endpoint.send(call, request) {
        Ok(reply) => {
            let status = i32::from(reply.status.as_u16());
            let result = uri.describe(call, &endpoint, &reply, accepted.contains(&status))?;
            (result, status, reply.error().message)
        }
        Err(failure) if matches!(failure.fault(), Some(Fault::NotDelivered | Fault::ReplyLost | Fault::TimedOut)) => {
            (map! { "url" => &endpoint.url, "redirected" => false }, -1, failure.message)
        }
        Err(failure) => return Err(failure),
    };
    result.extend(map! { "status" => status, "elapsed" => started.elapsed().as_secs() });
    if let Some(route) = route
        && let Some(rehearsal) = &call.rehearsal
        && let Some(reply) = result.get_mut("json")
    {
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

/// Gives the route back if it could tell what the request changes.
fn announce_write<'a>(
    call: &ModuleCall<'_>,
    request: &Request,
    body: &Value,
    route: Option<&'a dyn KnownRoute>,
) -> Result<Option<&'a dyn KnownRoute>> {
    if let Some(route) = route
        && let Some(change) = route.change(call, request, body)?
    {
        call.journal.announce(change)?;
        return Ok(Some(route));
    }
    call.journal.announce(Change::run("request", &request.label(), call.host.name, map! { "body" => body }.into()))?;
    Ok(None)
}

/// The result of a write that a dry run has not sent.
fn planned_reply(endpoint: &Endpoint, request: &Request, understood: Option<&dyn KnownRoute>) -> Map {
    let later = Value::unknown(format!("the reply to {}", request.label()));
    let status = if understood.is_some() { 200.into() } else { later.clone() };
    let json = understood.map_or_else(|| later.clone(), |route| route.acceptance(&later));
    map! {
        "status" => status,
        "json" => json,
        "content" => &later,
        "msg" => &later,
        "cookies" => &later,
        "url" => &endpoint.url,
        "changed" => false,
    }
}

impl Uri {
    fn request(&self, call: &ModuleCall<'_>, endpoint: &Endpoint) -> Result<Request> {
        let method = self.method.as_deref().unwrap_or("GET").to_uppercase();
        let mut request = endpoint.request(method.parse().map_err(|_| "`method` is not an HTTP method")?);
        request.follow_redirects = match self.follow_redirects.as_deref().unwrap_or("safe") {
            "safe" | "urllib2" => request.method.is_safe(),
            "all" | "yes" | "True" => true,
            "none" | "no" | "False" => false,
            other => return Err(format!("`follow_redirects` cannot be {other:?}").into()),
        };
        let (content_type, body) = self.encoded_body(call)?;
        if let Some(content_type) = content_type
            && !request.has_header("Content-Type")
        {
            request.headers.push(("Content-Type".into(), content_type.into()));
        }
        request.body = body.into();
        Ok(request)
    }

    /// The body's content type, and its bytes.
    fn encoded_body(&self, call: &ModuleCall<'_>) -> Result<(Option<&'static str>, Vec<u8>)> {
        if let Some(src) = &self.src {
            let path = files::find_or_explain(call.templar.search_path, "files", src)?;
            return Ok((None, files::read(&path)?));
        }
        let text = match (&self.body, &self.body_format) {
            (None, _) => String::new(),
            (Some(Value::Text(text)), _) => text.to_string(),
            (Some(body), BodyFormat::Json) => json::Style::default().write(body),
            (Some(body), BodyFormat::FormUrlencoded) => form_encoded(body),
            (Some(body), BodyFormat::Raw) => {
                return Err(format!("a {} as `body` needs a `body_format`", body.type_name()).into());
            }
        };
        let content_type = match self.body_format {
            BodyFormat::Json => Some("application/json"),
            BodyFormat::Raw if text.is_empty() => None,
            BodyFormat::Raw | BodyFormat::FormUrlencoded => Some("application/x-www-form-urlencoded"),
        };
        Ok((content_type, text.into()))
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
            let values = reply.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
            values.collect::<Vec<_>>().join(", ")
        };
        let mut result: Map =
            reply.headers.keys().map(|name| (name.as_str().replace('-', "_").into(), header(name).into())).collect();
        let cookies = reply.cookies();
        let by_name: Map = cookies.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let as_sent: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        result.extend(map! {
            "url" => &reply.url,
            "redirected" => url::Url::parse(endpoint.url.trim()).is_ok_and(|asked| asked.as_str() != reply.url),
            "msg" => status_message(reply),
            "cookies" => secret::mark(&by_name.into()),
            "cookies_string" => as_sent.join("; "),
        });
        let is_json = header(&http::header::CONTENT_TYPE)
            .split(';')
            .next()
            .is_some_and(|kind| kind.contains("json") || kind.contains("javascript"));
        if is_json && let Ok(json) = reply.json() {
            result.set("json", json);
        }
        if self.return_content {
            result.set("content", reply.text());
        }
        if let Some(dest) = &self.dest
            && is_accepted
            && reply.status != 304
        {
            let filesystem = Filesystem::new(call);
            let path = download_path(&filesystem, dest, &reply.url)?;
            let content = Content { bytes: reply.body.to_vec(), ..Content::default() };
            result.extend(write_file(call, &filesystem, &path, content, &call.parse()?)?);
            result.set("path", path);
        }
        Ok(secret::mark_by_name("", &result.into()).as_map().cloned().unwrap_or_default())
    }
}

/// `body` is a map, or a list of pairs. A list as a value repeats its key.
fn form_encoded(body: &Value) -> String {
    let pairs: Vec<Vec<Value>> = match body.as_map() {
        Some(map) => map.iter().map(|(key, item)| vec![key.clone(), item.clone()]).collect(),
        None => body.listed().iter().map(Value::listed).collect(),
    };
    let mut form = url::form_urlencoded::Serializer::new(String::new());
    for pair in &pairs {
        let [key, values, ..] = &pair[..] else { continue };
        for value in values.listed() {
            form.append_pair(&key.to_string(), &value.to_string());
        }
    }
    form.finish()
}
