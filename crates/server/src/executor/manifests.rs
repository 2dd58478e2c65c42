//! The Secret and the Job that a job is in Kubernetes.

use base64::Engine;
use rackwright_core::value::{Map, Value, map, merge_patch};

use super::work::{TIME_TO_STOP, Work};
use crate::settings::Pod;
use crate::template::Template;

pub const CONTAINER: &str = "job";
const VARIABLES_FOLDER: &str = "/var/run/rackwright";

pub fn secret(name: &str, work: &Work) -> Value {
    let secret = map! {
        "apiVersion" => "v1",
        "kind" => "Secret",
        "metadata" => metadata(name),
        "data" => map! { "vars.json" => base64::engine::general_purpose::STANDARD.encode(&work.variables) },
    };
    secret.into()
}

pub fn job(name: &str, work: &Work, of_server: &Pod) -> Value {
    let own_label = map! { "labels" => map! { "app.kubernetes.io/name" => "rackwright-job" } };
    let pod = map! {
        "metadata" => with_settings(own_label, of_server, &work.template, |patches| &patches.metadata),
        "spec" => pod_spec(name, work, of_server),
    };
    let job = map! {
        "apiVersion" => "batch/v1",
        "kind" => "Job",
        "metadata" => metadata(name),
        "spec" => map! { "backoffLimit" => 0, "template" => pod },
    };
    job.into()
}

fn metadata(name: &str) -> Map {
    map! { "name" => name, "labels" => map! { "app.kubernetes.io/managed-by" => "rackwright" } }
}

fn pod_spec(name: &str, work: &Work, of_server: &Pod) -> Value {
    let base = map! { "restartPolicy" => "Never", "terminationGracePeriodSeconds" => TIME_TO_STOP.as_secs() };
    let spec = with_settings(base, of_server, &work.template, |patches| &patches.pod);
    let spec = appended(&spec, "containers", vec![container(work, of_server)]);
    let volume = map! { "name" => "vars", "secret" => map! { "secretName" => name } };
    appended(&spec, "volumes", vec![volume.into()])
}

fn container(work: &Work, of_server: &Pod) -> Value {
    let template = &work.template;
    let mut arguments: Vec<String> = work.arguments.iter().map(|word| literal(word)).collect();
    arguments.push(format!("--job-vars={VARIABLES_FOLDER}/vars.json"));
    let base = map! {
        "name" => CONTAINER,
        "command" => vec!["rackwright"],
        "args" => arguments,
        "workingDir" => template.directory.as_deref(),
    };
    let container = with_settings(base, of_server, template, |patches| &patches.container);
    let container = appended(&container, "env", environment(template));
    let mount = map! { "name" => "vars", "mountPath" => VARIABLES_FOLDER, "readOnly" => true };
    appended(&container, "volumeMounts", vec![mount.into()])
}

fn environment(template: &Template) -> Vec<Value> {
    let mut entries = Vec::new();
    for field in ["namespace", "name", "uid"] {
        let source = map! { "fieldRef" => map! { "fieldPath" => format!("metadata.{field}") } };
        entries.push(map! { "name" => format!("POD_{}", field.to_uppercase()), "valueFrom" => source }.into());
    }
    for (name, value) in &template.choice.environment {
        entries.push(map! { "name" => name, "value" => literal(&value.to_string()) }.into());
    }
    entries
}

/// Kubernetes would read `$(NAME)` as a reference.
fn literal(text: &str) -> String {
    text.replace('$', "$$")
}

/// Lays over `base` one `part` of the server's patches, then of the group's, then of the template's own.
fn with_settings(base: Map, of_server: &Pod, template: &Template, part: fn(&Pod) -> &Map) -> Value {
    let mut object = merge_patch(&base.into(), &part(of_server).clone().into());
    if let Some(group) = &template.group {
        object = with_additions(&object, part(&group.kubernetes));
    }
    merge_patch(&object, &part(&template.choice.kubernetes).clone().into())
}

/// A merge patch whose lists come before those of `base`, and do not replace them.
fn with_additions(base: &Value, patch: &Map) -> Value {
    let joined = patch.iter().map(|(key, value)| match value.as_list() {
        Some(items) => (key.clone(), [items, &base[&key.to_string()].listed()].concat().into()),
        None => (key.clone(), value.clone()),
    });
    merge_patch(base, &joined.collect::<Map>().into())
}

/// With `more` at the end of its list `key`.
fn appended(object: &Value, key: &str, more: Vec<Value>) -> Value {
    let mut items = object[key].listed();
    items.extend(more);
    merge_patch(object, &map! { key => items }.into())
}
