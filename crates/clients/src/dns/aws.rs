//! Where AWS credentials come from: keys, or a web identity that STS turns into keys.

use aws_credential_types::Credentials;
use http::Method;
use rackwright_core::value::ini;
use rackwright_core::value::secret::Secret;
use rackwright_core::{Environment, files};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::http::Request;
use crate::{Access, Error, Gate, Result};

/// Each option falls back to AWS's usual environment variable, then to a web identity, then to the shared files.
#[derive(Clone, Default, Deserialize, JsonSchema)]
pub struct Account {
    #[serde(alias = "aws_access_key", alias = "aws_access_key_id")]
    access_key: Option<String>,
    #[serde(alias = "aws_secret_key", alias = "aws_secret_access_key")]
    secret_key: Option<Secret>,
    #[serde(alias = "aws_session_token", alias = "security_token")]
    session_token: Option<Secret>,
    #[serde(alias = "aws_profile")]
    profile: Option<String>,
    /// Default: `AWS_ENDPOINT_URL_ROUTE_53`, `AWS_ENDPOINT_URL` or `AWS_URL`, else Amazon's.
    #[serde(alias = "aws_endpoint_url")]
    pub(super) endpoint_url: Option<String>,
    pub(super) validate_certs: Option<bool>,
}

/// A role, and the file with the token that may assume it. Kubernetes renews the file.
struct WebIdentity {
    role: String,
    token_file: String,
    session_name: Option<String>,
}

#[derive(Deserialize)]
struct StsReply {
    #[serde(rename = "AssumeRoleWithWebIdentityResult")]
    result: StsResult,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct StsResult {
    credentials: TemporaryKeys,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TemporaryKeys {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
}

/// The three parts must come from one source.
fn keys(id: Option<String>, secret: Option<String>, token: Option<String>) -> Option<Credentials> {
    let id = id.filter(|id| !id.is_empty())?;
    let secret = Secret::from(secret.filter(|secret| !secret.is_empty())?);
    let token = token.filter(|token| !token.is_empty()).map(|token| Secret::from(token).expose().to_owned());
    Some(Credentials::new(id, secret.expose(), token, None, "rackwright"))
}

impl Account {
    pub fn credentials(&self, environment: &Environment, gate: &Gate) -> Result<Credentials> {
        let setting = |name: &str| environment.first(&[name]);
        let exposed = |secret: &Option<Secret>| secret.as_ref().map(|secret| secret.expose().to_owned());
        let token = exposed(&self.session_token).filter(|token| !token.is_empty()).or(setting("AWS_SESSION_TOKEN"));
        if let Some(given) = keys(self.access_key.clone(), exposed(&self.secret_key), token) {
            return Ok(given);
        }
        let asked = self.profile.clone().filter(|profile| !profile.is_empty());
        if asked.is_none() {
            let id = environment.first(&["AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"]);
            let secret = environment.first(&["AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"]);
            if let Some(found) = keys(id, secret, setting("AWS_SESSION_TOKEN")) {
                return Ok(found);
            }
            if let Some((role, token_file)) = setting("AWS_ROLE_ARN").zip(setting("AWS_WEB_IDENTITY_TOKEN_FILE")) {
                let identity = WebIdentity { role, token_file, session_name: setting("AWS_ROLE_SESSION_NAME") };
                return self.assume(identity, environment, gate);
            }
        }
        let profile = asked.clone().or(setting("AWS_PROFILE")).unwrap_or("default".into());
        let entries = profile_entries(&profile, environment)?;
        let entry = |key: &str| entries.iter().find(|(own, _)| own == key).map(|(_, value)| value.clone());
        if let Some((role, token_file)) = entry("role_arn").zip(entry("web_identity_token_file")) {
            let identity = WebIdentity { role, token_file, session_name: entry("role_session_name") };
            return self.assume(identity, environment, gate);
        }
        keys(entry("aws_access_key_id"), entry("aws_secret_access_key"), entry("aws_session_token")).ok_or_else(|| {
            Error::permanent(match asked {
                Some(profile) => format!("AWS's credentials file has no keys for the profile {profile}"),
                None => "Route53 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                         or AWS_ROLE_ARN and AWS_WEB_IDENTITY_TOKEN_FILE"
                    .into(),
            })
        })
    }

    /// The keys last an hour, which outlasts the task that asked for them.
    fn assume(&self, identity: WebIdentity, environment: &Environment, gate: &Gate) -> Result<Credentials> {
        let token = files::read_text(identity.token_file.as_ref()).map_err(Error::permanent)?;
        let token = Secret::from(token.trim().to_owned());
        let form = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("Action", "AssumeRoleWithWebIdentity")
            .append_pair("Version", "2011-06-15")
            .append_pair("RoleArn", &identity.role)
            .append_pair("RoleSessionName", identity.session_name.as_deref().unwrap_or("rackwright"))
            .append_pair("WebIdentityToken", token.expose())
            .finish();
        let mut request = Request::new(Method::POST, &sts_endpoint(environment));
        request.access = Access::Login;
        request.follow_redirects = false;
        request.tls.verify = self.validate_certs.unwrap_or(true);
        request.headers = vec![("content-type".into(), "application/x-www-form-urlencoded".into())];
        request.body = form.into();
        let refused = |error: Error| error.with_hint(&format!("Check that the token may assume {}", identity.role));
        let reply = request.send(gate)?.success().map_err(refused)?;
        let unreadable = || Error::permanent(format!("{}: the reply holds no credentials", reply.label));
        let parsed: StsReply = quick_xml::de::from_str(&reply.text()).map_err(|_| unreadable())?;
        let TemporaryKeys { access_key_id, secret_access_key, session_token } = parsed.result.credentials;
        keys(Some(access_key_id), Some(secret_access_key), Some(session_token)).ok_or_else(unreadable)
    }
}

fn sts_endpoint(environment: &Environment) -> String {
    if let Some(given) = environment.first(&["AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL", "AWS_URL"]) {
        return given;
    }
    match environment.first(&["AWS_REGION", "AWS_DEFAULT_REGION"]) {
        Some(region) if region.starts_with("cn-") => format!("https://sts.{region}.amazonaws.com.cn"),
        Some(region) => format!("https://sts.{region}.amazonaws.com"),
        None => "https://sts.amazonaws.com".into(),
    }
}

/// A profile's keys and values: those of the credentials file, then those of the config file.
fn profile_entries(profile: &str, environment: &Environment) -> Result<Vec<(String, String)>> {
    let sections = [profile.to_owned(), format!("profile {profile}")];
    let mut entries = Vec::new();
    for (variable, name) in [("AWS_SHARED_CREDENTIALS_FILE", "credentials"), ("AWS_CONFIG_FILE", "config")] {
        let usual = environment.raw("HOME").map(|home| format!("{home}/.aws/{name}"));
        let Some(path) = environment.first(&[variable]).or(usual).filter(|path| files::is_file(path.as_ref())) else {
            continue;
        };
        let text = files::read_text(path.as_ref()).map_err(Error::permanent)?;
        let parsed = ini::parse(&text).map_err(|error| Error::permanent(format!("AWS's {name} file: {error}")))?;
        let own = parsed.into_iter().filter(|entry| sections.contains(&entry.section));
        entries.extend(own.map(|entry| (entry.key, entry.value)));
    }
    Ok(entries)
}
