//! What `uri` and `get_url` share: the arguments that say where a request goes, and how it is sent.

use rackwright_clients::http::{Reply, Request, Tls};
use rackwright_core::value::secret::{self, Secret};
use rackwright_core::{files, runtime};
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use super::netrc;
use super::replies::{location, unpacked};
use crate::modules::host::{Entry, Kind};
use crate::modules::resource::yes;
use crate::modules::{ModuleCall, Result};

#[derive(Deserialize, JsonSchema)]
pub struct Endpoint {
    pub url: String,
    #[serde(default)]
    headers: indexmap::IndexMap<String, String>,
    #[serde(alias = "user", alias = "username")]
    url_username: Option<String>,
    #[serde(alias = "password")]
    url_password: Option<Secret>,
    /// Send the password at once, not only when the server asks for it.
    #[serde(default)]
    force_basic_auth: bool,
    /// Without a user, take the login from `~/.netrc` on this machine.
    #[serde(default = "yes")]
    use_netrc: bool,
    /// Ask for a fresh copy, also of a file that is there.
    #[serde(default)]
    pub force: bool,
    /// Unpack a reply that is sent with gzip.
    #[serde(default = "yes")]
    decompress: bool,
    /// Headers that do not follow a redirect.
    #[serde(default)]
    unredirected_headers: Vec<String>,
    #[serde(default = "yes")]
    validate_certs: bool,
    ca_path: Option<String>,
    client_cert: Option<String>,
    client_key: Option<String>,
    #[serde(default = "yes")]
    use_proxy: bool,
    #[serde(default = "usual_agent")]
    http_agent: String,
}

fn usual_agent() -> String {
    "ansible-httpget".into()
}

impl Endpoint {
    pub fn request(&self, method: http::Method, timeout: f64) -> Request {
        let mut request = Request::new(method, self.url.trim());
        for (name, value) in &self.headers {
            if secret::is_secret(name, value) {
                secret::remember(value);
            }
        }
        request.headers = self.headers.clone().into_iter().collect();
        if !request.has_header("User-Agent") {
            request.headers.push(("User-Agent".into(), self.http_agent.clone()));
        }
        if self.force && !request.has_header("Cache-Control") {
            request.headers.push(("Cache-Control".into(), "no-cache".into()));
        }
        request.timeout = runtime::seconds(timeout);
        let identity =
            [&self.client_cert, &self.client_key].into_iter().flatten().map(|path| files::expand_home(path)).collect();
        request.tls = Tls {
            verify: self.validate_certs,
            ca_file: self.ca_path.as_deref().map(files::expand_home),
            identity,
            use_proxy: self.use_proxy,
        };
        request
    }

    /// Lets the server answer 304 if it has nothing newer than this file.
    pub fn ask_only_for_newer(&self, request: &mut Request, present: Option<Entry>) {
        let Some(file) = present.filter(|entry| entry.kind == Kind::File && !self.force) else { return };
        if let Ok(modified) = jiff::Timestamp::from_second(file.modified as i64) {
            request.headers.push(("If-Modified-Since".into(), modified.strftime("%a, %d %b %Y %T GMT").to_string()));
        }
    }

    pub fn send(&self, call: &ModuleCall<'_>, request: Request) -> Result<Reply> {
        let limit = request.largest_reply;
        let reply = self.send_with_login(call, request)?;
        if self.decompress { unpacked(reply, limit) } else { Ok(reply) }
    }

    fn send_with_login(&self, call: &ModuleCall<'_>, mut request: Request) -> Result<Reply> {
        if let Some(user) = self.url_username.as_ref().filter(|user| !user.is_empty()) {
            if !self.force_basic_auth {
                let reply = self.send_and_follow(call, request.clone())?;
                if reply.status != 401 {
                    return Ok(reply);
                }
            }
            request.basic_auth(user, self.url_password.as_ref().map_or("", Secret::expose));
        } else if self.use_netrc
            && !request.has_header("Authorization")
            && let Some(login) = netrc::login_for(&call.environment(), &request.url)
        {
            request.basic_auth(&login.user, &login.password);
        }
        self.send_and_follow(call, request)
    }

    /// The client follows redirects itself, unless headers must stay behind.
    fn send_and_follow(&self, call: &ModuleCall<'_>, mut request: Request) -> Result<Reply> {
        if self.unredirected_headers.is_empty() || !request.follow_redirects {
            return Ok(request.send_once(&call.gate)?);
        }
        let first = Request { follow_redirects: false, ..request.clone() }.send_once(&call.gate)?;
        let Some(next) = location(&first).filter(|_| first.status.is_redirection()) else { return Ok(first) };
        let stays_on_server = Url::parse(&first.url).is_ok_and(|asked| asked.origin() == next.origin());
        let mut left_behind: Vec<_> = self.unredirected_headers.iter().map(String::as_str).collect();
        if !stays_on_server {
            left_behind.extend(["Authorization", "Cookie"]);
        }
        if !matches!(first.status.as_u16(), 307 | 308) && request.method != http::Method::HEAD {
            request.method = http::Method::GET;
            request.body.clear();
            left_behind.push("Content-Type");
        }
        request.headers.retain(|(name, _)| !left_behind.iter().any(|left| left.eq_ignore_ascii_case(name)));
        request.url = next.into();
        Ok(request.send_once(&call.gate)?)
    }
}
