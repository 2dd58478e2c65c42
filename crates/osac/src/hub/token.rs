//! Service account tokens.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{Change, Mode, ModuleCall, Result};
use rackwright_core::value::{Map, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

/// Asks for a service account's token. Gives `token`.
#[derive(Deserialize, JsonSchema)]
pub struct ClientToken {
    service_account: String,
    namespace: String,
    /// Such as `30m` or `1h30m`.
    duration: Option<String>,
    /// Default `https://kubernetes.default.svc`.
    audience: Option<Vec<String>>,
}

pub fn client_token(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: ClientToken = call.parse()?;
    let lifetime = match wanted.duration.as_deref() {
        None | Some("") => None,
        Some(duration) => Some(seconds_in(duration).map_err(|error| format!("`duration`: {error}"))?),
    };
    let audiences = wanted.audience.unwrap_or(vec!["https://kubernetes.default.svc".into()]);
    let spec = map! { "audiences" => audiences, "expirationSeconds" => lifetime };
    let accounts = call.cluster()?.collection("v1", "ServiceAccount", Some(&wanted.namespace))?;
    let account = accounts.qualified(&wanted.service_account);
    call.journal.announce(Change::run("token request", &account, accounts.server_url(), spec.clone().into()))?;
    let token = match call.mode {
        Mode::Check => "[token would be created]".into(),
        Mode::Plan => Value::unknown(format!("a token for {}", wanted.service_account)),
        Mode::Apply => {
            let request =
                map! { "apiVersion" => "authentication.k8s.io/v1", "kind" => "TokenRequest", "spec" => spec }.into();
            let reply =
                accounts.request_from(&call.gate.permit_upkeep(), &wanted.service_account, "token", &request)?;
            secret::mark(&reply["status"]["token"])
        }
    };
    Ok(map! { "token" => token })
}

fn seconds_in(duration: &str) -> std::result::Result<i64, jiff::Error> {
    let span: jiff::Span = duration.parse()?;
    Ok(span.to_duration(jiff::SpanRelativeTo::days_are_24_hours())?.as_secs())
}
