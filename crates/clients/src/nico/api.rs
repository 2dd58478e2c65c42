//! NICo's settings.

use rackwright_core::Environment;
use rackwright_core::value::secret::Secret;
use schemars::JsonSchema;
use serde::Deserialize;
use url::Url;

use crate::http::is_loopback;
use crate::{Error, Result};

/// Where the API is, and either a token or how to get one.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Api {
    pub url: String,
    pub org: String,
    /// `nico`, `carbide` or `forge`.
    pub path_prefix: String,
    pub token: Option<Secret>,
    pub token_url: String,
    pub client_id: String,
    pub client_secret: Option<Secret>,
    pub scope: String,
}

impl Api {
    pub fn from_environment(environment: &Environment) -> Self {
        let setting = |name: &str| environment.first(&[&format!("NVIDIA_BMM_{name}")]);
        Self {
            url: setting("API_URL").unwrap_or_default(),
            org: setting("ORG").unwrap_or_default(),
            path_prefix: setting("DEFAULT_API_PATH_PREFIX").unwrap_or("forge".into()),
            token: None,
            token_url: setting("SSA_TOKEN_URL").unwrap_or_default(),
            client_id: setting("CLIENT_ID").unwrap_or_default(),
            client_secret: setting("CLIENT_SECRET").map(Secret::from),
            scope: setting("DEFAULT_OAUTH_SCOPE").unwrap_or_default(),
        }
    }

    /// Without white space around the settings, and without an empty token.
    pub(super) fn tidied(&self) -> Self {
        Self {
            url: self.url.trim().to_owned(),
            org: self.org.trim().to_owned(),
            path_prefix: self.path_prefix.trim().to_owned(),
            token: self.token.clone().filter(|token| !token.expose().is_empty()),
            token_url: self.token_url.trim().to_owned(),
            client_id: self.client_id.trim().to_owned(),
            client_secret: self.client_secret.clone(),
            scope: self.scope.trim().to_owned(),
        }
    }

    /// The error names the first wrong setting.
    pub(super) fn check(&self) -> Result<()> {
        let wrong = |name: &str, meaning: &str| Err(Error::permanent(format!("set NVIDIA_BMM_{name} to {meaning}")));
        if !Url::parse(&self.url).is_ok_and(|url| url.scheme().starts_with("http")) {
            return wrong("API_URL", "an http or https URL");
        }
        if self.org.is_empty() {
            return wrong("ORG", "the organisation's name");
        }
        if !["nico", "carbide", "forge"].contains(&&*self.path_prefix) {
            return wrong("DEFAULT_API_PATH_PREFIX", "nico, carbide or forge");
        }
        if self.token.is_some() {
            return Ok(());
        }
        if !Url::parse(&self.token_url).is_ok_and(|url| url.scheme() == "https" || is_loopback(&url)) {
            return wrong("SSA_TOKEN_URL", "an https URL");
        }
        if self.client_id.is_empty() {
            return wrong("CLIENT_ID", "the client's id");
        }
        if self.client_secret.as_ref().is_none_or(|secret| secret.expose().is_empty()) {
            return wrong("CLIENT_SECRET", "the client's secret");
        }
        Ok(())
    }
}
