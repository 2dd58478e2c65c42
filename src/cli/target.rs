//! What to run: playbook files, built-in roles, or a play made from flags.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use rackwright_ansible::playbook::{Library, Loader, Play, Problem};
use rackwright_core::files::{self, built_in_role_names};
use rackwright_core::value::{Map, Position, Value, map, suggestion, yaml};
use rackwright_osac::COLLECTION;
use rackwright_osac::contract::{self, Route};

use super::extra_vars::JOB_DATA;

/// Given an inventory and no resource, these run on every host. Other roles run on localhost.
const HOST_ROLES: [&str; 2] = ["attach", "detach"];

/// The plays of each target, with whatever is wrong in them.
pub fn load(targets: &[String], library: &mut Library, has_inventory: bool) -> (Vec<Play>, Vec<Problem>) {
    // The collections beside a playbook also serve the playbooks that it imports.
    let beside = targets
        .iter()
        .filter(|target| files::is_file(target.as_ref()))
        .map(|target| files::absolute(&files::parent(target.as_ref()).join("collections")));
    library.settings.collections_path.splice(0..0, beside);
    let has_resource = JOB_DATA.iter().any(|name| library.extra_vars.contains_key(*name));
    let mut managers = HashMap::new();
    for role in targets.iter().filter_map(|target| built_in_role(target)) {
        match contract::route(role, &library.extra_vars) {
            Ok(Route::BuiltIn(variables)) => library.extra_vars.extend(variables),
            Ok(Route::Manager { role: manager, task }) => {
                managers.insert(role, playbook_of_manager(&manager, task));
            }
            Err(failure) => return (Vec::new(), vec![Problem::invalid(failure.message, None)]),
        }
    }
    let mut loader = Loader::new(library);
    let mut plays = Vec::new();
    for target in targets {
        let role = short_name(target);
        if files::is_file(target.as_ref()) {
            plays.extend(loader.playbook_file(target.as_ref()));
        } else if let Some(playbook) = managers.get(role) {
            // As if it lay in the current folder, whose `collections` then serve it.
            plays.extend(loader.playbook(playbook, &files::absolute(".".as_ref())));
        } else if built_in_role(target).is_some() {
            let on_every_host = has_inventory && !has_resource && HOST_ROLES.contains(&role);
            let playbook = playbook_of(role, if on_every_host { "all" } else { "localhost" });
            plays.extend(loader.playbook(&playbook, Path::new(files::BUILT_IN)));
        } else {
            let roles = built_in_role_names().join(", ");
            let hint = suggestion(role, built_in_role_names());
            let message = format!("{target} is neither a playbook file nor a built-in role ({roles}){hint}");
            loader.problems.push(Problem::missing(message, None));
        }
    }
    (plays, loader.problems)
}

pub fn short_name(target: &str) -> &str {
    target.strip_prefix(COLLECTION).and_then(|rest| rest.strip_prefix('.')).unwrap_or(target)
}

/// A file of the same name goes first.
fn built_in_role(target: &str) -> Option<&str> {
    let role = short_name(target);
    let is_built_in = built_in_role_names().iter().any(|name| name == role);
    (is_built_in && !files::is_file(target.as_ref())).then_some(role)
}

/// An import is read before anything runs, so a missing role or file, and whatever is not supported, changes nothing.
fn playbook_of_manager(role: &str, task: &str) -> Value {
    let import = map! { "ansible.builtin.import_role" => map! { "name" => role, "tasks_from" => task } };
    let play = map! { "name" => role, "hosts" => "localhost", "gather_facts" => false, "tasks" => vec![import] };
    as_playbook(vec![play])
}

fn playbook_of(role: &str, hosts: &str) -> Value {
    let play = map! {
        "name" => role,
        "hosts" => hosts,
        "gather_facts" => false,
        "roles" => vec![format!("{COLLECTION}.{role}")],
    };
    as_playbook(vec![play])
}

fn as_playbook(plays: Vec<Map>) -> Value {
    yaml::authored(&plays.into(), &Position::start_of("the command line"))
}

#[derive(Clone)]
pub struct GivenPlay {
    pub plays: Vec<Map>,
    /// Data for them, which is never templated.
    pub variables: Map,
    /// Stands for the playbook's folder.
    pub folder: PathBuf,
}

impl GivenPlay {
    pub fn load(&self, library: &mut Library) -> (Vec<Play>, Vec<Problem>) {
        let folder = files::absolute(&self.folder);
        library.settings.collections_path.insert(0, folder.join("collections"));
        library.extra_vars.extend(self.variables.clone());
        let mut loader = Loader::new(library);
        let plays = loader.playbook(&as_playbook(self.plays.clone()), &folder);
        (plays, loader.problems)
    }
}
