//! A hosted cluster's settings: the order's typed fields, then its template parameters, then the defaults.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::yes;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, Value, json, map, secret};
use russh::keys::ssh_key::authorized_keys;
use schemars::JsonSchema;
use serde::Deserialize;

use super::order::parameters_of;
use super::workers::checked_image;

/// Resolves and checks a ClusterOrder's `pull_secret`, `ssh_public_key`, `release_image`, `pod_cidr` and
/// `service_cidr`.
#[derive(Deserialize, JsonSchema)]
pub struct Settings {
    order: Value,
    /// If false, `pull_secret` is null.
    #[serde(default = "yes")]
    needs_pull_secret: bool,
    /// Any of the five, for where the order has none.
    defaults: Value,
    /// The Secret whose keys `pull_secret` and `ssh_public_key` come last.
    credentials_namespace: String,
    credentials_name: String,
    /// The hosts' networks, which the cluster's own must not overlap.
    #[serde(default)]
    other_networks: Vec<String>,
}

struct Sources<'a> {
    call: &'a ModuleCall<'a>,
    settings: Settings,
    parameters: Value,
}

pub fn cluster_settings(call: &ModuleCall<'_>) -> Result<Map> {
    let settings: Settings = call.parse()?;
    let sources = Sources { call, parameters: parameters_of(&settings.order)?, settings };
    let pull_secret = if sources.settings.needs_pull_secret { sources.pull_secret()? } else { Value::Null };
    let ssh_public_key = sources.ssh_public_key()?;
    let release_image = sources.release_image()?;

    let others = sources.settings.other_networks.iter().filter_map(|other| other.trim().parse::<IpNet>().ok());
    let mut taken: Vec<(&str, IpNet)> = others.map(|other| ("the hosts' network", other.trunc())).collect();
    let pod_cidr = sources.network("podCIDR", "pod_cidr", &taken)?;
    taken.push(("the podCIDR", pod_cidr));
    let service_cidr = sources.network("serviceCIDR", "service_cidr", &taken)?;
    Ok(map! {
        "pull_secret" => pull_secret,
        "ssh_public_key" => ssh_public_key,
        "release_image" => release_image,
        "pod_cidr" => pod_cidr.to_string(),
        "service_cidr" => service_cidr.to_string(),
    })
}

/// `None` for what is blank.
fn text_of(value: &Value) -> Option<String> {
    let text = if value.as_map().is_some() { value.to_json().to_string() } else { value.as_str()?.to_owned() };
    (!text.trim().is_empty()).then_some(text)
}

fn entry_of(secret: &Value, key: &str) -> Option<String> {
    let bytes = BASE64.decode(secret["data"][key].as_str()?).ok()?;
    text_of(&String::from_utf8(bytes).ok()?.into())
}

impl Sources<'_> {
    fn first(&self, field: &str, key: &str) -> Option<String> {
        let Settings { order, defaults, .. } = &self.settings;
        [&order["spec"][field], &self.parameters[key], &defaults[key]].into_iter().find_map(text_of)
    }

    fn credential(&self, field: &str, key: &str) -> Result<Option<String>> {
        if let Some(given) = self.first(field, key) {
            return Ok(Some(given));
        }
        let secrets = self.call.cluster()?.collection("v1", "Secret", Some(&self.settings.credentials_namespace))?;
        let stored = secrets.get(&self.settings.credentials_name)?.unwrap_or_default();
        Ok(entry_of(&stored, key))
    }

    /// What the order's `pullSecretRef` names, if it has one.
    fn referenced_pull_secret(&self) -> Result<Option<String>> {
        let order = &self.settings.order;
        let Some(name) = order["spec"]["pullSecretRef"]["name"].as_str() else { return Ok(None) };
        let secrets = self.call.cluster()?.collection("v1", "Secret", order["metadata"]["namespace"].as_str())?;
        let wrong = |why: &str| format!("spec.pullSecretRef names the {}, which {why}", secrets.describe(name));
        let stored = secrets.get(name)?.ok_or_else(|| wrong("does not exist"))?;
        let is_anothers =
            |owner: &Value| owner["kind"] != "ClusterOrder".into() || owner["name"] != order["metadata"]["name"];
        if stored["metadata"]["ownerReferences"].listed().iter().any(is_anothers) {
            return Err(wrong("belongs to another resource").into());
        }
        Ok(Some(entry_of(&stored, ".dockerconfigjson").ok_or_else(|| wrong("has no key .dockerconfigjson"))?))
    }

    fn pull_secret(&self) -> Result<Value> {
        let found = match self.referenced_pull_secret()? {
            None => self.credential("pullSecret", "pull_secret")?,
            referenced => referenced,
        };
        let text = found.ok_or_else(|| {
            let stored = format!("{}/{}", self.settings.credentials_namespace, self.settings.credentials_name);
            format!("there is no pull secret in spec.pullSecret, the parameter pull_secret or the Secret {stored}")
        })?;
        let hidden = secret::mark(&(&text).into());
        if !json::parse(&text).is_ok_and(|parsed| parsed.as_map().is_some()) {
            return Err("the pull secret is not a JSON object".into());
        }
        Ok(hidden)
    }

    fn ssh_public_key(&self) -> Result<String> {
        let keys = self.credential("sshPublicKey", "ssh_public_key")?.unwrap_or_default();
        for (index, line) in keys.lines().map(str::trim).enumerate() {
            let is_a_remark = line.is_empty() || line.starts_with('#');
            if !is_a_remark && line.parse::<authorized_keys::Entry>().is_err() {
                // The line is not quoted: it may be a private key, given by mistake.
                return Err(format!("line {} of the SSH public key is not a key in OpenSSH's format", index + 1).into());
            }
        }
        Ok(keys.replace("\r\n", "\n"))
    }

    fn release_image(&self) -> Result<String> {
        checked_image(&self.first("releaseImage", "release_image").ok_or("there is no release image")?)
    }

    fn network(&self, field: &str, key: &str, taken: &[(&str, IpNet)]) -> Result<IpNet> {
        let Settings { order, defaults, .. } = &self.settings;
        let text = [&order["spec"]["network"][field], &defaults[key]].into_iter().find_map(text_of).unwrap_or_default();
        let parsed = text.trim().parse::<IpNet>().ok().filter(|network| *network == network.trunc());
        let network = parsed.ok_or_else(|| format!("the {field} {text:?} is not a network in CIDR form"))?;
        if let Some((name, other)) = taken.iter().find(|(_, other)| other.contains(&network) || network.contains(other))
        {
            return Err(format!("the {field} {network} overlaps {name} {other}").into());
        }
        Ok(network)
    }
}
