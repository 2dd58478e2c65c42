//! What `uri` and `get_url` share: the arguments that say where a request goes, and how a reply is told and kept.

use rackwright_clients::http::{Reply, Request, Tls};
use rackwright_core::value::Value;
use rackwright_core::value::secret::{self, Secret};
use rackwright_core::{files, runtime};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::host::{Filesystem, Kind};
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
    /// Seconds. Default 30.
    timeout: Option<f64>,
    #[serde(default = "yes")]
    validate_certs: bool,
    ca_path: Option<String>,
    client_cert: Option<String>,
    client_key: Option<String>,
    #[serde(default = "yes")]
    use_proxy: bool,
    http_agent: Option<String>,
}

impl Endpoint {
    pub fn request(&self, method: http::Method) -> Request {
        let mut request = Request::new(method, self.url.trim());
        for (name, value) in &self.headers {
            if secret::is_secret(name, value) {
                secret::remember(value);
            }
        }
        request.headers = self.headers.clone().into_iter().collect();
        if let Some(agent) = &self.http_agent {
            request.headers.push(("User-Agent".into(), agent.clone()));
        }
        request.timeout = runtime::seconds(self.timeout.unwrap_or(30.0));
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

    pub fn send(&self, call: &ModuleCall<'_>, mut request: Request) -> Result<Reply> {
        let Some(user) = &self.url_username else { return Ok(request.send_once(&call.gate)?) };
        if !self.force_basic_auth {
            let reply = request.send_once(&call.gate)?;
            if reply.status != 401 {
                return Ok(reply);
            }
        }
        request.basic_auth(user, self.url_password.as_ref().map_or("", Secret::expose));
        Ok(request.send_once(&call.gate)?)
    }
}

/// The file that a download goes to: `dest`, or if that is a folder, the URL's last part inside it.
pub fn download_path(filesystem: &Filesystem<'_>, dest: &str, url: &str) -> Result<String> {
    let dest = filesystem.resolve(&filesystem.expand(dest)?)?;
    let is_folder = filesystem.look(&dest)?.is_some_and(|entry| entry.kind == Kind::Directory);
    if !is_folder {
        return Ok(dest);
    }
    let without_query = url.split(['?', '#']).next().unwrap_or_default();
    let name = match without_query.rsplit('/').next() {
        None | Some("" | "." | "..") => "index.html",
        Some(name) => name,
    };
    Ok(format!("{}/{name}", dest.trim_end_matches('/')))
}

pub fn status_message(reply: &Reply) -> Value {
    let status = reply.status.as_u16();
    if status >= 300 {
        let reason = reply.status.canonical_reason().unwrap_or_default();
        return format!("HTTP Error {status}: {reason}").into();
    }
    format!("OK ({} bytes)", reply.body.len()).into()
}
