//! Requests to the controller: logging in, redirects, and the envelope around each reply.

use http::{Method, StatusCode};
use parking_lot::Mutex;
use rackwright_core::runtime;
use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Value, coerce, map};
use url::Url;

use super::controller::Controller;
use crate::http::{Reply, Request};
use crate::{Access, Error, Fault, Gate, Result};

const MOST_LOGINS: usize = 3;
const MOST_REDIRECTS: usize = 10;
const LONGEST_FAILURE: usize = 4096;

#[derive(Default)]
pub struct Session {
    cookies: Mutex<Option<Secret>>,
    /// Held during the first login, so that requests side by side share one.
    entering: Mutex<()>,
}

impl Session {
    /// Gives the reply's data. Logs in when there is no session, and again whenever the session has expired.
    pub fn call(&self, controller: &Controller, gate: &Gate, request: &Request) -> Result<Value> {
        let mut reply = send(gate, request.clone(), Some(self.cookies(controller, gate)?))?;
        for _ in 0..MOST_LOGINS {
            if reply.status != 401 {
                break;
            }
            reply = send(gate, request.clone(), Some(self.log_in(controller, gate)?))?;
        }
        if reply.status != 200 {
            return Err(reply.error());
        }
        let envelope = reply.json()?;
        if envelope["isSuccess"].to_bool() == Some(true) {
            Ok(envelope["data"].clone())
        } else {
            Err(reply.error().with_hint("The reply's isSuccess is not true"))
        }
    }

    fn cookies(&self, controller: &Controller, gate: &Gate) -> Result<Secret> {
        let _alone = self.entering.lock();
        let known = self.cookies.lock().clone();
        known.map_or_else(|| self.log_in(controller, gate), Ok)
    }

    fn log_in(&self, controller: &Controller, gate: &Gate) -> Result<Secret> {
        let body = map! {
            "user" => &controller.username,
            "password" => controller.password.expose(),
            "auth_scheme_id" => 1,
        };
        let mut login = request(controller, Method::POST, "/api/auth", Some(&body.into()));
        login.access = Access::Login;
        let reply = send(gate, login, None)?;
        let cookies = reply.cookies();
        if reply.status != 200 || !cookies.iter().any(|(name, _)| name == "connect.sid") {
            let setting = match reply.status.as_u16() {
                400..=403 => {
                    "NETRIS_USERNAME and NETRIS_PASSWORD (or the variables netris_username and netris_password)"
                }
                _ => "NETRIS_CONTROLLER_URL",
            };
            return Err(Error::permanent(reply.error().with_hint(&format!("The login failed: check {setting}"))));
        }
        let pairs: Vec<_> = cookies.iter().map(|(name, value)| format!("{name}={value}")).collect();
        let header = Secret::from(pairs.join("; "));
        *self.cookies.lock() = Some(header.clone());
        Ok(header)
    }
}

pub fn request(controller: &Controller, method: Method, path: &str, body: Option<&Value>) -> Request {
    let mut request = Request::new(method, &format!("{}{path}", controller.url));
    request.tls.verify = controller.validate_certs.unwrap_or(true);
    request.tls.ca_file = Some(&controller.ca_path).filter(|path| !path.is_empty()).map(Into::into);
    request.timeout = runtime::seconds(controller.timeout.unwrap_or(30.0));
    request.follow_redirects = false;
    request.headers.extend(["Cache-Control", "Pragma"].map(|name| (name.into(), "no-cache".into())));
    request.with_json(body)
}

/// Follows a 301 with the same method and body, as the vendor's client does.
fn send(gate: &Gate, mut request: Request, cookies: Option<Secret>) -> Result<Reply> {
    if let Some(cookies) = cookies {
        request.headers.push(("Cookie".into(), cookies.expose().to_owned()));
    }
    for _ in 0..MOST_REDIRECTS {
        let reply = request.send_judged(gate, judge)?;
        match moved_to(&request, &reply) {
            Some(url) => request.url = url.into(),
            None => return Ok(reply),
        }
    }
    Err(Error::permanent(format!("{}: more than {MOST_REDIRECTS} redirects", request.label())))
}

/// Only a place on the same host counts, and none that goes from https to http.
fn moved_to(request: &Request, reply: &Reply) -> Option<Url> {
    if reply.status != 301 {
        return None;
    }
    let from = Url::parse(&request.url).ok()?;
    let location = reply.headers.get("location")?.to_str().ok()?;
    let to = from.join(location).ok()?;
    (to.host() == from.host() && to.scheme() >= from.scheme()).then_some(to)
}

fn judge(mut reply: Reply) -> Result<Reply> {
    if let Some(status) = inner_failure(&reply) {
        reply.status = status;
    }
    // The controller sometimes answers a plain read of a V-Net with 304 and no body. The next try gets the V-Net.
    if reply.status == 304 {
        return Err(Error { fault: Fault::ReplyLost, message: reply.summary() });
    }
    reply.unless_busy()
}

/// A server error may come inside a 200. Such a reply is short, so a long one is not parsed twice.
fn inner_failure(reply: &Reply) -> Option<StatusCode> {
    if reply.status != 200 || reply.body.len() >= LONGEST_FAILURE {
        return None;
    }
    let envelope = reply.json().ok()?;
    if envelope["isSuccess"].to_bool() != Some(false) {
        return None;
    }
    let code = coerce::to_int(&envelope["meta"]["statusCode"])?.try_into().ok()?;
    StatusCode::from_u16(code).ok().filter(|status| !status.is_success())
}
