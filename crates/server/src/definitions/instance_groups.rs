//! An instance group's Pod, as patches for a job's.

use rackwright_core::value::{Map, MapExt, Value, map};

use super::entry::{Entry, entries};
use crate::settings::{Group, Pod};

/// They say what runs, and that is rackwright.
const OF_THE_RUNNER: [&str; 6] = ["name", "image", "imagePullPolicy", "command", "args", "workingDir"];
/// Every job gets these.
const OWN_VARIABLES: [&str; 3] = ["POD_NAMESPACE", "POD_NAME", "POD_UID"];

/// `None` if the config-as-code defines none of them, as with AAP's own `default`.
pub fn first_of(names: &[String], variables: &Value, prefix: &str) -> Result<Option<Group>, String> {
    let Some(entry) = entry_of(names, variables) else { return Ok(None) };
    let name = entry.name();
    let kubernetes = pod(&entry).map_err(|why| format!("is in the instance group {name}, which {why}"))?;
    Ok(Some(Group { name: short_name(&name, prefix), templates: Vec::new(), kubernetes }))
}

pub fn limits_its_jobs(names: &[String], variables: &Value) -> Result<bool, String> {
    let Some(entry) = entry_of(names, variables) else { return Ok(false) };
    Ok(entry.number("max_concurrent_jobs")?.is_some())
}

fn entry_of(names: &[String], variables: &Value) -> Option<Entry> {
    let named = |name: &String| {
        entries(variables, "controller_instance_groups").into_iter().find(|entry| entry.name() == *name)
    };
    names.iter().find_map(named)
}

/// `osac-cluster-fulfillment-ig` is `clusterfulfillment`, which can be part of an environment variable's name.
fn short_name(name: &str, prefix: &str) -> String {
    let name = name.strip_prefix(&format!("{prefix}-")).unwrap_or(name);
    let name = name.strip_suffix("-ig").unwrap_or(name);
    name.chars().filter(char::is_ascii_alphanumeric).collect()
}

fn pod(entry: &Entry) -> Result<Pod, String> {
    if !entry.text("credential").is_empty() {
        return Err("runs its Pods on another cluster: that is not supported".into());
    }
    let given = Value::from(entry.map("pod_spec_override")?);
    let metadata = given["metadata"].as_map().cloned().unwrap_or_default();
    if metadata.contains_key("namespace") {
        return Err("names a namespace: all jobs run in that of the settings".into());
    }
    // AAP's defaults: a Pod has no token for the hub unless its group mounts one.
    let mut pod = map! { "serviceAccountName" => "default", "automountServiceAccountToken" => false };
    pod.extend(given["spec"].as_map().cloned().unwrap_or_default());
    let containers = given["spec"]["containers"].listed();
    pod.set("containers", containers.get(1..).unwrap_or_default().to_vec());
    Ok(Pod { metadata, pod, container: containers.first().map(container).unwrap_or_default() })
}

fn container(given: &Value) -> Map {
    let mut container = given.as_map().cloned().unwrap_or_default();
    container.retain(|key, _| !OF_THE_RUNNER.contains(&&*key.to_string()));
    let mut variables = given["env"].listed();
    variables.retain(|variable| !OWN_VARIABLES.contains(&&*variable["name"].to_string()));
    container.set("env", variables);
    container
}
