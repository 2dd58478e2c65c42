//! What to run, and on which resource.

use std::path::Path;

use rackwright_ansible::playbook::{Library, Loader, Play, Problem};
use rackwright_clients::kubernetes::{Cluster, Credentials};
use rackwright_core::files;
use rackwright_core::files::built_in_role_names;
use rackwright_core::value::{MapExt, Position, Value, map, secret, suggestion, yaml};
use rackwright_osac::COLLECTION;
use rackwright_osac::hub::OSAC_API;

use super::inputs::JOB_DATA;
use super::{Result, Stopped};

/// The plays of each target, with whatever is wrong in them.
pub fn load(targets: &[String], library: &mut Library, has_inventory: bool) -> (Vec<Play>, Vec<Problem>) {
    // The collections beside a playbook also serve the playbooks that it imports.
    let beside = targets
        .iter()
        .filter(|target| files::is_file(target.as_ref()))
        .map(|target| files::absolute(&files::parent(target.as_ref()).join("collections")));
    library.settings.collections_path.splice(0..0, beside);
    let has_resource = JOB_DATA.iter().any(|name| library.extra_vars.contains_key(*name));
    let mut loader = Loader::new(library);
    let mut plays = Vec::new();
    for target in targets {
        let role = target.strip_prefix(COLLECTION).and_then(|rest| rest.strip_prefix('.')).unwrap_or(target);
        if files::is_file(target.as_ref()) {
            plays.extend(loader.playbook_file(target.as_ref()));
        } else if built_in_role_names().iter().any(|name| name == role) {
            plays.extend(loader.playbook(
                &playbook_of(role, has_inventory && !has_resource && ["attach", "detach"].contains(&role)),
                Path::new(files::BUILT_IN),
            ));
        } else {
            let (roles, hint) = (built_in_role_names().join(", "), suggestion(role, built_in_role_names()));
            loader.problems.push(Problem::missing(
                format!("{target} is neither a playbook file nor a built-in role ({roles}){hint}"),
                None,
            ));
        }
    }
    (plays, loader.problems)
}

fn playbook_of(role: &str, on_every_host: bool) -> Value {
    let play = map! { "name" => role, "hosts" => if on_every_host { "all" } else { "localhost" }, "gather_facts" => false, "roles" => vec![format!("{COLLECTION}.{role}")] };
    yaml::authored(&vec![play].into(), &Position::start_of("the command line"))
}

/// Reads `--resource`, and puts it where the operator would.
pub fn add_resource(library: &mut Library, given: &str, namespace: Option<&str>) -> Result<()> {
    let resource = match given.split_once('/') {
        Some((kind, name))
            if !files::is_file(given.as_ref())
                && kind.chars().all(char::is_alphabetic)
                && !kind.is_empty()
                && !files::is_dir(kind.as_ref()) =>
        {
            let namespace = namespace.ok_or_else(|| {
                Stopped::because(format!(
                    "there is no file {given}; for an object of that kind and name, add -n NAMESPACE"
                ))
            })?;
            let surroundings = &library.surroundings;
            let read = || {
                let cluster =
                    Cluster::connect(&Credentials::default(), &surroundings.environment, &surroundings.gate, None)?;
                cluster.collection(OSAC_API, &kind.to_lowercase(), Some(namespace))?.get(name)
            };
            read()
                .map_err(Stopped::because)?
                .ok_or_else(|| Stopped::because(format!("there is no {given} in the namespace {namespace}")))?
        }
        _ => {
            let resource = yaml::as_data(&library.document(&files::absolute(given.as_ref()), None)?);
            let resource = match resource["items"].as_list().filter(|_| resource["kind"].to_string().ends_with("List"))
            {
                Some([only]) => only.clone(),
                Some(items) => {
                    return Err(Stopped::because(format!(
                        "{given} is a list of {} objects, and a job takes one",
                        items.len()
                    )));
                }
                None => resource,
            };
            let lacks_namespace = namespace.filter(|_| resource["metadata"]["namespace"].is_null());
            rackwright_core::value::merge_patch(
                &resource,
                &lacks_namespace.map_or(resource.clone(), |namespace| {
                    map! { "metadata" => map! { "namespace" => namespace } }.into()
                }),
            )
        }
    };
    if !resource["kind"].truthy() || !resource["metadata"]["name"].truthy() {
        return Err(Stopped::because(format!("{given} is no Kubernetes object: it needs `kind` and `metadata.name`")));
    }
    let mut job = library.extra_vars.get("osac_job_vars").and_then(Value::as_map).cloned().unwrap_or_default();
    job.set("resource", secret::mark_by_name("", &resource));
    library.extra_vars.set("osac_job_vars", job);
    Ok(())
}
