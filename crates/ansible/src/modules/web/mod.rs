//! HTTP requests that the author wrote.

mod get_url;
mod known_api;
mod uri;

pub(crate) use known_api::KNOWN_APIS;
pub use known_api::{KnownApi, KnownRoute};
use rackwright_clients::http::{Reply, Request, Tls};
use rackwright_core::value::Value;
use rackwright_core::value::secret::{self, Secret};
use rackwright_core::{files, runtime};
use schemars::JsonSchema;
use serde::Deserialize;

use super::host::Attributes;
use super::resource::yes;
use super::{Foresight, Module, ModuleCall, Result, arguments};

pub static MODULES: &[Module] = &[
    Module {
        names: &["ansible.builtin.uri"],
        arguments: &[arguments::<uri::Uri>(), arguments::<Endpoint>(), arguments::<Attributes>()],
        foresight: Foresight::None,
        run: uri::uri,
    },
    Module {
        names: &["ansible.builtin.get_url"],
        arguments: &[arguments::<get_url::GetUrl>(), arguments::<Endpoint>(), arguments::<Attributes>()],
        foresight: Foresight::Exact,
        run: get_url::get_url,
    },
];

#[derive(Deserialize, JsonSchema)]
struct Endpoint {
    url: String,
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
    fn request(&self, method: http::Method) -> Request {
        let mut request = Request::new(method, self.url.trim());
        self.headers
            .iter()
            .filter(|(name, value)| secret::is_secret(name, value))
            .for_each(|(_, value)| secret::remember(value));
        request.headers = self
            .headers
            .clone()
            .into_iter()
            .chain(self.http_agent.clone().map(|agent| ("User-Agent".into(), agent)))
            .collect();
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

    fn send(&self, call: &ModuleCall<'_>, mut request: Request) -> Result<Reply> {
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
fn download_path(filesystem: &super::host::Filesystem<'_>, dest: &str, url: &str) -> Result<String> {
    let dest = filesystem.resolve(&filesystem.expand(dest)?)?;
    let is_folder = filesystem.look(&dest)?.is_some_and(|entry| entry.kind == super::host::Kind::Directory);
    let name = url
        .split(['?', '#'])
        .next()
        .and_then(|path| path.rsplit('/').next())
        .filter(|name| !["", ".", ".."].contains(name));
    Ok(if is_folder { format!("{}/{}", dest.trim_end_matches('/'), name.unwrap_or("index.html")) } else { dest })
}

fn status_message(reply: &Reply) -> Value {
    match reply.status.canonical_reason().unwrap_or_default() {
        reason if reply.status.as_u16() >= 300 => format!("HTTP Error {}: {reason}", reply.status.as_u16()).into(),
        _ => format!("OK ({} bytes)", reply.body.len()).into(),
    }
}
