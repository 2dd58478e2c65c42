//! What a ClusterOrder asks for: its typed fields, then its template parameters, then the defaults.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use ipnet::IpNet;
use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Selector;
use rackwright_core::value::{Map, Value, coerce, json, map, secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::ORDER_LABEL;

#[derive(Clone, Deserialize, Serialize, JsonSchema)]
pub struct NodeRequest {
    #[serde(rename = "resourceClass")]
    pub class: String,
    #[serde(rename = "numberOfNodes")]
    pub count: usize,
}

/// Checks a ClusterOrder, and gives its working `namespace`, `node_requests` and `parameters`.
#[derive(Deserialize, JsonSchema)]
pub struct Order {
    /// With `absent`, nothing that only creation needs can fail.
    #[serde(default)]
    state: Presence,
    order: Value,
    /// Default: the one that is labelled for the order.
    namespace: Option<String>,
    /// Default: the order's.
    node_requests: Option<Value>,
}

pub fn order_info(call: &ModuleCall<'_>) -> Result<Map> {
    let Order { state, order, namespace, node_requests } = call.parse()?;
    let name =
        order["metadata"]["name"].as_str().filter(|_| matches!(order["kind"].as_str(), None | Some("ClusterOrder")));
    let name = name.ok_or("give a ClusterOrder, as --resource or as osac_job_vars.resource")?;
    let (selector, is_present) = (Selector::label_is(ORDER_LABEL, name)?, state == Presence::Present);
    let namespace = match namespace.filter(|namespace| !namespace.trim().is_empty()) {
        Some(given) => given.trim().to_owned(),
        None => match &call.cluster()?.collection("v1", "Namespace", None)?.list(&selector)?[..] {
            [only] => only["metadata"]["name"].to_string(),
            // The operator's name for it.
            _ if !is_present => format!("{}-{name}", order["metadata"]["namespace"]),
            other => {
                return Err(format!(
                    "{} namespaces are labelled {ORDER_LABEL}={name}, not one: set cluster_working_namespace",
                    other.len()
                )
                .into());
            }
        },
    };
    if !is_present {
        return Ok(
            map! { "namespace" => namespace, "node_requests" => Value::Null.listed(), "parameters" => Map::new() },
        );
    }
    let asked = node_requests.unwrap_or(order["spec"]["nodeRequests"].clone());
    let mut requests: Vec<NodeRequest> = Vec::new();
    for request in coerce::from_value::<Vec<NodeRequest>>(&asked.listed().into())
        .map_err(|why| format!("spec.nodeRequests: {why}"))?
    {
        Selector::label_is("resourceClass", &request.class)?;
        requests.extend(requests.iter().all(|earlier| earlier.class != request.class).then_some(request));
    }
    requests.extend(requests.is_empty().then(|| NodeRequest { class: "fc430".into(), count: 2 }));
    Ok(
        map! { "namespace" => namespace, "node_requests" => Value::from(serde_json::to_value(requests).unwrap_or_default()), "parameters" => parameters_of(&order)? },
    )
}

/// The error does not quote the text, which can hold the pull secret.
fn parameters_of(order: &Value) -> Result<Value> {
    let parameters = match &order["spec"]["templateParameters"] {
        Value::Text(text) if !text.trim().is_empty() => json::parse(text)
            .map_err(|error| format!("spec.templateParameters is not JSON, at column {}", error.column()))?,
        given if given.truthy() && given.as_str().is_none() => given.clone(),
        _ => Map::new().into(),
    };
    parameters.as_map().ok_or("spec.templateParameters is not a JSON object")?;
    Ok(secret::mark_by_name("", &parameters))
}

/// Resolves and checks a ClusterOrder's `pull_secret`, `ssh_public_key`, `release_image`, `pod_cidr` and `service_cidr`.
#[derive(Deserialize, JsonSchema)]
pub struct Settings {
    order: Value,
    /// Any of the five, for where the order has none.
    defaults: Value,
    /// The Secret whose keys `pull_secret` and `ssh_public_key` come last.
    credentials_namespace: String,
    credentials_name: String,
    /// The hosts' networks, which the cluster's own must not overlap.
    #[serde(default)]
    other_networks: Vec<String>,
}

pub fn cluster_settings(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Settings = call.parse()?;
    let (spec, parameters) = (&wanted.order["spec"], parameters_of(&wanted.order)?);
    let text_of = |value: &Value| {
        Some(if value.as_map().is_some() { value.to_json().to_string() } else { value.as_str()?.to_owned() })
            .filter(|text| !text.trim().is_empty())
    };
    let first =
        |field: &Value, key: &str| [field, &parameters[key], &wanted.defaults[key]].into_iter().find_map(text_of);
    let stored = |key: &str| -> Result<Option<String>> {
        let credentials = call
            .cluster()?
            .collection("v1", "Secret", Some(&wanted.credentials_namespace))?
            .get(&wanted.credentials_name)?
            .unwrap_or_default();
        Ok(credentials["data"][key]
            .as_str()
            .and_then(|encoded| text_of(&String::from_utf8(BASE64.decode(encoded).ok()?).ok()?.into())))
    };
    let credential =
        |field: &str, key: &str| first(&spec[field], key).map_or_else(|| stored(key), |found| Ok(Some(found)));

    let pull_secret = credential("pullSecret", "pull_secret")?.ok_or_else(|| {
        format!(
            "there is no pull secret in spec.pullSecret, the parameter pull_secret or the Secret {}/{}",
            wanted.credentials_namespace, wanted.credentials_name
        )
    })?;
    let hidden = secret::mark(&(&pull_secret).into());
    json::parse(&pull_secret)
        .ok()
        .filter(|parsed| parsed.as_map().is_some())
        .ok_or("the pull secret is not a JSON object")?;
    let keys = credential("sshPublicKey", "ssh_public_key")?.unwrap_or_default();
    for (index, line) in
        keys.lines().map(str::trim).enumerate().filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
    {
        // The line is not quoted: it may be a private key, given by mistake.
        line.parse::<russh::keys::ssh_key::authorized_keys::Entry>()
            .map_err(|_| format!("line {} of the SSH public key is not a key in OpenSSH's format", index + 1))?;
    }
    let image = first(&spec["releaseImage"], "release_image")
        .map(|image| image.trim().to_owned())
        .ok_or("there is no release image")?;
    if !image.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:@".contains(c)) {
        return Err(format!("the release image {image:?} is not the name of an image").into());
    }

    let mut networks: Vec<(&str, IpNet)> = wanted
        .other_networks
        .iter()
        .filter_map(|other| Some(("the hosts' network", other.trim().parse::<IpNet>().ok()?.trunc())))
        .collect();
    let mut result =
        map! { "pull_secret" => hidden, "ssh_public_key" => keys.replace("\r\n", "\n"), "release_image" => image };
    for (field, key) in [("podCIDR", "pod_cidr"), ("serviceCIDR", "service_cidr")] {
        let text = [&spec["network"][field], &wanted.defaults[key]].into_iter().find_map(text_of).unwrap_or_default();
        let network = text
            .trim()
            .parse::<IpNet>()
            .ok()
            .filter(|network| *network == network.trunc())
            .ok_or_else(|| format!("the {field} {text:?} is not a network in CIDR form"))?;
        if let Some((name, other)) =
            networks.iter().find(|(_, other)| other.contains(&network) || network.contains(other))
        {
            return Err(format!("the {field} {network} overlaps {name} {other}").into());
        }
        networks.push((if key == "pod_cidr" { "the podCIDR" } else { field }, network));
        result.insert(key.into(), network.to_string().into());
    }
    Ok(result)
}
