//! `--resource`: the object that a job is about, from a file or from the hub.

use rackwright_ansible::playbook::Library;
use rackwright_ansible::template::Surroundings;
use rackwright_clients::kubernetes::{Cluster, Credentials};
use rackwright_core::files;
use rackwright_core::value::{MapExt, Value, map, merge_patch, secret, yaml};
use rackwright_osac::contract::stored_input;
use rackwright_osac::hub::OSAC_API;
use rackwright_server::REREAD_VARIABLE;

use super::stopped::{Result, Stopped};

/// Reads the resource, and puts it where the operator would.
pub fn add(library: &mut Library, given: &str, namespace: Option<&str>, role: &str) -> Result<()> {
    let resource = match kind_and_name(given) {
        Some((kind, name)) => from_hub(&library.surroundings, kind, name, namespace)?,
        None => from_file(library, given, namespace)?,
    };
    if !resource["kind"].truthy() || !resource["metadata"]["name"].truthy() {
        return Err(Stopped::because(format!("{given} is no Kubernetes object: it needs `kind` and `metadata.name`")));
    }
    let mut job = library.extra_vars.get("osac_job_vars").and_then(Value::as_map).cloned().unwrap_or_default();
    job.set("resource", secret::mark_by_name("", &resource));
    let state = library.extra_vars.get(format!("{role}_state").as_str());
    let is_removal = state.is_some_and(|state| state.to_string().trim().eq_ignore_ascii_case("absent"));
    job.extend(stored_input(&resource, role, is_removal).unwrap_or_default());
    library.extra_vars.set("osac_job_vars", job);
    Ok(())
}

/// A job that is run again gets its resource without the secrets, which the server does not keep.
pub fn reread_if_asked(library: &mut Library) -> Result<()> {
    if library.extra_vars.shift_remove(REREAD_VARIABLE).is_none() {
        return Ok(());
    }
    let stored = Value::from(library.extra_vars.get("osac_job_vars"))["resource"].clone();
    let given = format!("{}/{}", stored["kind"], stored["metadata"]["name"]);
    add(library, &given, stored["metadata"]["namespace"].as_str(), "")
}

/// None for what may be a path.
fn kind_and_name(given: &str) -> Option<(&str, &str)> {
    let (kind, name) = given.split_once('/')?;
    let is_word = !kind.is_empty() && kind.chars().all(char::is_alphabetic);
    let is_on_disk = files::is_file(given.as_ref()) || files::is_dir(kind.as_ref());
    (is_word && !is_on_disk).then_some((kind, name))
}

fn from_hub(surroundings: &Surroundings, kind: &str, name: &str, namespace: Option<&str>) -> Result<Value> {
    let Some(namespace) = namespace else {
        return Err(Stopped::because(format!(
            "there is no file {kind}/{name}; for an object of that kind and name, add -n NAMESPACE"
        )));
    };
    let read = || {
        let hub = Cluster::connect(&Credentials::default(), &surroundings.environment, &surroundings.gate, None)?;
        hub.collection(OSAC_API, &kind.to_lowercase(), Some(namespace))?.get(name)
    };
    let found = read().map_err(Stopped::because)?;
    found.ok_or_else(|| Stopped::because(format!("there is no {kind}/{name} in the namespace {namespace}")))
}

fn from_file(library: &Library, path: &str, namespace: Option<&str>) -> Result<Value> {
    let document = yaml::as_data(&library.document(&files::absolute(path.as_ref()), None)?);
    let is_list = document["kind"].to_string().ends_with("List");
    let resource = match document["items"].as_list() {
        Some([only]) if is_list => only,
        Some(items) if is_list => {
            return Err(Stopped::because(format!("{path} is a list of {} objects, and a job takes one", items.len())));
        }
        _ => &document,
    };
    let patch = match namespace {
        Some(namespace) if resource["metadata"]["namespace"].is_null() => {
            map! { "metadata" => map! { "namespace" => namespace } }.into()
        }
        // Patched with itself, it loses its null fields.
        _ => resource.clone(),
    };
    Ok(merge_patch(resource, &patch))
}
