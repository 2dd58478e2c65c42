//! Which cluster to talk to, and as whom.

use http::HeaderValue;
use http::header::USER_AGENT;
use kube::config::{AuthInfo, Config, KubeConfigOptions, Kubeconfig};
use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Value, json};
use rackwright_core::{Environment, files};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Error, Fault, Result};

/// Each option falls back to `K8S_AUTH_<NAME>`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Credentials {
    /// A kubeconfig's path, or its content as a map. Default: `KUBECONFIG`, `~/.kube/config`, the pod's own account.
    pub kubeconfig: Option<Value>,
    context: Option<String>,
    /// The API server's URL.
    host: Option<String>,
    /// A bearer token.
    api_key: Option<Secret>,
    username: Option<String>,
    password: Option<Secret>,
    #[serde(alias = "verify_ssl")]
    validate_certs: Option<bool>,
    #[serde(alias = "ssl_ca_cert")]
    ca_cert: Option<String>,
    #[serde(alias = "cert_file")]
    client_cert: Option<String>,
    #[serde(alias = "key_file")]
    client_key: Option<String>,
    proxy: Option<String>,
    impersonate_user: Option<String>,
    impersonate_groups: Option<Vec<String>>,
}

impl Credentials {
    pub(super) fn completed_from(mut self, environment: &Environment) -> Self {
        let setting = |name: &str| environment.first(&[&format!("K8S_AUTH_{name}")]);
        self.context = self.context.or(setting("CONTEXT"));
        self.host = self.host.or(setting("HOST"));
        self.api_key = self.api_key.or(setting("API_KEY").map(Secret::from));
        self.username = self.username.or(setting("USERNAME"));
        self.password = self.password.or(setting("PASSWORD").map(Secret::from));
        self.validate_certs =
            self.validate_certs.or(Value::from(setting("VERIFY_SSL").or(setting("VALIDATE_CERTS"))).to_bool());
        self.ca_cert = self.ca_cert.or(setting("SSL_CA_CERT")).or(setting("CA_CERT"));
        self.client_cert = self.client_cert.or(setting("CERT_FILE")).or(setting("CLIENT_CERT"));
        self.client_key = self.client_key.or(setting("KEY_FILE")).or(setting("CLIENT_KEY"));
        self.proxy = self.proxy.or(setting("PROXY"));
        self.impersonate_user = self.impersonate_user.or(setting("IMPERSONATE_USER"));
        let stands_alone =
            self.host.is_some() && (self.api_key.is_some() || self.password.is_some() || self.client_key.is_some());
        let in_home =
            || Some(format!("{}/.kube/config", environment.raw("HOME")?)).filter(|path| files::is_file(path.as_ref()));
        let usual = || environment.first(&["K8S_AUTH_KUBECONFIG", "KUBECONFIG"]).or_else(in_home).map(Value::from);
        self.kubeconfig = self.kubeconfig.filter(Value::truthy).or_else(usual).filter(|_| !stands_alone);
        self
    }

    /// Equal for credentials that give the same client. A kubeconfig file that is rewritten gives a new one.
    pub(super) fn identity(&self) -> String {
        let content =
            self.kubeconfig.as_ref().and_then(Value::as_str).and_then(|path| std::fs::read_to_string(path).ok());
        let secrets = [&self.api_key, &self.password].map(|secret| secret.as_ref().map(Secret::expose));
        let names = [
            &self.context,
            &self.host,
            &self.username,
            &self.ca_cert,
            &self.client_cert,
            &self.client_key,
            &self.proxy,
            &self.impersonate_user,
        ];
        format!(
            "{} {content:?} {secrets:?} {names:?} {:?} {:?}",
            Value::from(self.kubeconfig.clone()),
            self.validate_certs,
            self.impersonate_groups
        )
    }

    pub(super) async fn config(&self) -> Result<Config> {
        let host = self.host.as_ref().map(|host| host.parse::<http::Uri>()).transpose().map_err(unusable)?;
        let mut config = match (&self.kubeconfig, &host) {
            (Some(kubeconfig), _) => {
                let options = KubeConfigOptions { context: self.context.clone(), ..KubeConfigOptions::default() };
                Config::from_custom_kubeconfig(read(kubeconfig)?, &options).await.map_err(unusable)?
            }
            (None, Some(host)) => Config::new(host.clone()),
            (None, None) => Config::incluster()
                .map_err(|_| Error::permanent("no Kubernetes credentials: set KUBECONFIG, or run in a pod"))?,
        };
        config.cluster_url = host.unwrap_or(config.cluster_url);
        config.default_retry = false;
        config.headers.push((USER_AGENT, HeaderValue::from_static("rackwright")));
        if let Some(validate) = self.validate_certs {
            config.accept_invalid_certs = !validate;
        }
        if let Some(proxy) = &self.proxy {
            config.proxy_url = Some(proxy.parse().map_err(unusable)?);
        }
        if let Some(path) = &self.ca_cert {
            config.root_cert_file = Some(files::expand_home(path));
        }
        // Loading the system's authorities is slow, and fails where there are none.
        if config.accept_invalid_certs || config.cluster_url.scheme_str() == Some("http") {
            config.root_cert.get_or_insert_default();
        }
        self.lay_over(&mut config.auth_info);
        Ok(config)
    }

    fn lay_over(&self, user: &mut AuthInfo) {
        user.token = self.api_key.as_ref().map(|token| token.expose().into()).or(user.token.take());
        user.password = self.password.as_ref().map(|password| password.expose().into()).or(user.password.take());
        user.username = self.username.clone().or(user.username.take());
        user.impersonate = self.impersonate_user.clone().or(user.impersonate.take());
        user.impersonate_groups = self.impersonate_groups.clone().or(user.impersonate_groups.take());
        // kube prefers a kubeconfig's inline data to a path, so that has to go.
        if let Some(path) = &self.client_cert {
            user.client_certificate = Some(path.clone());
            user.client_certificate_data = None;
        }
        if let Some(path) = &self.client_key {
            user.client_key = Some(path.clone());
            user.client_key_data = None;
        }
    }
}

/// From a list of paths, from YAML or JSON text, or from a map.
fn read(kubeconfig: &Value) -> Result<Kubeconfig> {
    let content = match kubeconfig.as_str() {
        Some(paths) if !paths.contains(['\n', '{']) => return read_files(paths),
        Some(content) => content.to_owned(),
        None => json::Style::default().write(kubeconfig),
    };
    // The parser's message can quote the content.
    Kubeconfig::from_yaml(&content).map_err(|_| Error::permanent("the kubeconfig's content is not a valid kubeconfig"))
}

fn read_files(paths: &str) -> Result<Kubeconfig> {
    let mut paths: Vec<_> = paths.split(':').filter(|path| !path.is_empty()).map(files::expand_home).collect();
    // As in kubectl, some files of the list may be missing, but not all.
    if paths.iter().any(|path| path.exists()) {
        paths.retain(|path| path.exists());
    }
    let mut merged = Kubeconfig::default();
    for path in paths {
        let next = Kubeconfig::read_from(path).map_err(unusable)?;
        merged = merged.merge(next).map_err(unusable)?;
    }
    Ok(merged)
}

fn unusable(error: impl std::error::Error) -> Error {
    // A cause can quote lines of the file.
    let cause = Error::caused_by(Fault::Permanent, &error).message;
    Error::permanent(format!("cannot use the Kubernetes credentials: {}", cause.lines().next().unwrap_or_default()))
}
