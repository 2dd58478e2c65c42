//! One HTTP request.

use std::time::Instant;

use rackwright_clients::http::{Reply, Request};
use rackwright_clients::{Access, Fault};
use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, json, map, secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::endpoint::Endpoint;
use super::forms::{form_encoded, multipart};
use super::known_api::{KnownRoute, is_login, route_of};
use super::replies::{file_name, is_json, location, status_message, text_of};
use crate::modules::host::{Content, Filesystem, write_file};
use crate::modules::resource::number;
use crate::modules::{Change, Failure, Mode, ModuleCall, Result};
use crate::text_encoding::to_bytes;

/// Sends an HTTP request from the machine that runs the playbook.
#[derive(Deserialize, JsonSchema)]
pub struct Uri {
    #[serde(default = "get")]
    method: String,
    /// Seconds.
    #[serde(default = "number::<30>")]
    timeout: f64,
    body: Option<Value>,
    #[serde(default)]
    body_format: BodyFormat,
    /// A file to send as the body.
    src: Option<String>,
    /// Take `src` as a path on the host, and do not search the role's `files` for it.
    #[serde(default)]
    remote_src: bool,
    /// The statuses that count as success.
    #[serde(default = "only_200")]
    status_code: Vec<i32>,
    #[serde(default)]
    return_content: bool,
    /// `safe` (for GET and HEAD), `all` or `none`.
    #[serde(default = "safe")]
    follow_redirects: String,
    /// A file to write the reply to.
    dest: Option<String>,
    creates: Option<String>,
    removes: Option<String>,
}

fn get() -> String {
    "GET".into()
}

fn only_200() -> Vec<i32> {
    vec![200]
}

fn safe() -> String {
    "safe".into()
}

#[derive(Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum BodyFormat {
    #[default]
    Raw,
    Json,
    FormUrlencoded,
    FormMultipart,
}

pub fn uri(call: &ModuleCall<'_>) -> Result<Map> {
    call.host.require_local()?;
    if call.mode == Mode::Check {
        return Ok(map! { "skipped" => true, "msg" => "This action (uri) does not support check mode." });
    }
    let uri: Uri = call.parse()?;
    let endpoint: Endpoint = call.parse()?;
    if let Some(why) = uri.reason_to_skip(&Filesystem::new(call))? {
        return Ok(map! { "stdout" => &why, "stdout_lines" => vec![&why] });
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
    let accepted = &uri.status_code;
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
    // Ansible counts every reply that it writes to `dest`, and no request.
    result.set("changed", uri.dest.is_some() && accepted.contains(&status) && status != 304);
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
    fn reason_to_skip(&self, filesystem: &Filesystem<'_>) -> Result<Option<String>> {
        for (path, done_if_found, verb) in [(&self.creates, true, "exists"), (&self.removes, false, "does not exist")] {
            let Some(path) = path.as_ref().filter(|path| !path.is_empty()) else { continue };
            let path = filesystem.expand(path)?;
            if filesystem.look_through_link(&path)?.is_some() == done_if_found {
                return Ok(Some(format!("skipped, since '{path}' {verb}")));
            }
        }
        Ok(None)
    }

    fn request(&self, call: &ModuleCall<'_>, endpoint: &Endpoint) -> Result<Request> {
        let method = self.method.to_uppercase();
        let mut request = endpoint.request(method.parse().map_err(|_| "`method` is not an HTTP method")?, self.timeout);
        request.follow_redirects = match self.follow_redirects.as_str() {
            "safe" => request.method.is_safe(),
            "urllib2" => request.method.is_safe() || request.method == http::Method::POST,
            "all" | "yes" | "True" => true,
            "none" | "no" | "False" => false,
            other => return Err(format!("`follow_redirects` cannot be {other:?}").into()),
        };
        let (content_type, body) = self.encoded_body(call)?;
        if self.body_format == BodyFormat::FormMultipart {
            request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("Content-Type"));
        }
        if let Some(content_type) = content_type
            && !request.has_header("Content-Type")
        {
            request.headers.push(("Content-Type".into(), content_type));
        }
        request.body = body.into();
        if let Some(dest) = &self.dest {
            let filesystem = Filesystem::new(call);
            endpoint.ask_only_for_newer(&mut request, filesystem.look_through_link(&filesystem.expand(dest)?)?);
        }
        Ok(request)
    }

    /// The body's content type, and its bytes.
    fn encoded_body(&self, call: &ModuleCall<'_>) -> Result<(Option<String>, Vec<u8>)> {
        let bytes = match (&self.src, &self.body, &self.body_format) {
            (Some(_), Some(_), _) => return Err("parameters are mutually exclusive: body|src".into()),
            (Some(src), ..) if self.remote_src => {
                let filesystem = Filesystem::new(call);
                filesystem.read(&filesystem.expand(src)?)?.ok_or_else(|| format!("Unable to open source file {src}"))?
            }
            (Some(src), ..) => files::read(&files::find_or_explain(call.templar.search_path, "files", src)?)?,
            (_, body, BodyFormat::FormMultipart) => {
                return multipart(call, &body.clone().into()).map(|(kind, bytes)| (Some(kind), bytes));
            }
            (_, Some(Value::Text(text)), _) => to_bytes(text),
            (_, body, BodyFormat::Json) => json::Style::default().write(&body.clone().into()).into(),
            (_, None, _) => Vec::new(),
            (_, Some(body), BodyFormat::FormUrlencoded) => form_encoded(body).into(),
            (_, Some(body), BodyFormat::Raw) => {
                return Err(format!("a {} as `body` needs a `body_format`", body.type_name()).into());
            }
        };
        let content_type = match self.body_format {
            BodyFormat::Json => Some("application/json"),
            BodyFormat::Raw if bytes.is_empty() => None,
            _ => Some("application/x-www-form-urlencoded"),
        };
        Ok((content_type.map(str::to_owned), bytes))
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
        let is_redirected = url::Url::parse(endpoint.url.trim()).is_ok_and(|asked| asked.as_str() != reply.url);
        result.extend(map! {
            "url" => if is_redirected { &reply.url } else { &endpoint.url },
            "redirected" => is_redirected,
            "msg" => status_message(reply),
            "cookies" => secret::mark(&by_name.into()),
            "cookies_string" => as_sent.join("; "),
        });
        if let Some(location) = location(reply) {
            result.set("location", location.as_str());
        }
        if is_json(reply)
            && let Ok(json) = json::parse(&text_of(reply))
        {
            result.set("json", json);
        }
        if self.return_content {
            result.set("content", text_of(reply));
        }
        if let Some(dest) = &self.dest {
            let filesystem = Filesystem::new(call);
            let mut path = filesystem.resolve(&filesystem.expand(dest)?)?;
            if filesystem.is_folder(&path)? {
                path = format!("{}/{}", path.trim_end_matches('/'), file_name(reply));
            }
            if is_accepted && reply.status != 304 {
                let content = Content { bytes: reply.body.to_vec(), ..Content::default() };
                result.extend(write_file(call, &filesystem, &path, content, &call.parse()?)?);
            } else {
                result.extend(filesystem.look(&path)?.map(|entry| entry.summary()).unwrap_or_default());
            }
            result.set("path", path);
        }
        Ok(secret::mark_by_name("", &result.into()).as_map().cloned().unwrap_or_default())
    }
}
