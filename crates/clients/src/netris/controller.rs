//! The controller's settings.

use std::path::Path;

use rackwright_core::Environment;
use rackwright_core::value::secret::Secret;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Error, Result};

/// Where the controller is, and how to log in.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Controller {
    pub url: String,
    pub username: String,
    pub password: Secret,
    pub site_id: i64,
    /// Needed to make VPCs, subnets and server clusters.
    #[serde(default)]
    pub tenant_id: i64,
    /// Seconds for each request. Default 30.
    pub timeout: Option<f64>,
    pub validate_certs: Option<bool>,
    /// A PEM file with the authorities that signed the controller's certificate. Empty: the system's.
    #[serde(default)]
    pub ca_path: String,
}

impl Controller {
    pub fn from_environment(environment: &Environment) -> Self {
        let setting = |name| environment.first(&[&format!("NETRIS_{name}")]).unwrap_or_default();
        Self {
            url: setting("CONTROLLER_URL"),
            username: setting("USERNAME"),
            password: setting("PASSWORD").into(),
            site_id: setting("SITE_ID").parse().unwrap_or_default(),
            tenant_id: setting("TENANT_ID").parse().unwrap_or_default(),
            timeout: None,
            validate_certs: None,
            ca_path: setting("CA_PATH"),
        }
    }

    /// A tidied copy, or an error that names the first wrong setting.
    pub(super) fn checked(&self) -> Result<Self> {
        let url = self.url.trim().trim_end_matches('/').to_owned();
        if !url::Url::parse(&url).is_ok_and(|url| url.scheme().starts_with("http")) {
            return Err(wrong_setting("CONTROLLER_URL", "an http or https URL"));
        }
        if self.username.is_empty() {
            return Err(wrong_setting("USERNAME", "the user's name"));
        }
        if self.password.expose().is_empty() {
            return Err(wrong_setting("PASSWORD", "the user's password"));
        }
        if self.site_id < 1 {
            return Err(wrong_setting("SITE_ID", "the site's id"));
        }
        let ca_path = self.ca_path.trim().to_owned();
        if !ca_path.is_empty() && !Path::new(&ca_path).is_file() {
            return Err(wrong_setting("CA_PATH", "a PEM file that exists"));
        }
        Ok(Self { url, ca_path, ..self.clone() })
    }
}

pub fn wrong_setting(name: &str, meaning: &str) -> Error {
    Error::permanent(format!("set NETRIS_{name} (or the variable netris_{}) to {meaning}", name.to_lowercase()))
}
