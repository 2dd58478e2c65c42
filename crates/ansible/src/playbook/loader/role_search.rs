//! Finding a role's folder, and the files in it.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rackwright_core::files;
use rackwright_core::value::suggestion;

use super::role_request::RoleRequest;
use crate::bridge::{Kind, Lack};
use crate::playbook::library::Library;
use crate::playbook::place::Place;
use crate::playbook::problem::{Problem, ProblemKind};

pub const EXTENSIONS: [&str; 4] = [".yml", ".yaml", ".json", ""];

#[derive(Clone)]
pub struct RoleFolder {
    pub path: PathBuf,
    pub collection: Option<String>,
}

impl RoleFolder {
    pub fn find(request: &RoleRequest, place: &Place, library: &Library) -> Result<Self, Problem> {
        let name = request.name.trim();
        let candidates = candidates(name, place, library);
        match candidates.iter().find(|folder| !name.is_empty() && files::is_dir(&folder.path)) {
            Some(found) => Ok(found.clone()),
            None => Self::among_python_packages(name, library).map_err(|remedy| {
                Problem::missing(explain_missing(name, &candidates) + &remedy, request.position.as_ref())
            }),
        }
    }

    /// pip puts the collections of the package `ansible` there. Fails with the remedy, if there is one.
    fn among_python_packages(name: &str, library: &Library) -> Result<Self, String> {
        let Some((collection, role)) = split_full_name(name) else { return Err(String::new()) };
        if library.collection(collection, Path::new("")).is_some() {
            return Err(String::new());
        }
        match library.surroundings.bridge().find(Kind::Collection, collection, &[]) {
            Ok(found) => {
                let path = found.path.join("roles").join(role.replace('.', "/"));
                if path.is_dir() {
                    Ok(Self { path, collection: Some(collection.to_owned()) })
                } else {
                    Err(String::new())
                }
            }
            Err(lack @ Lack::Collection(_)) => Err(format!(". {lack}")),
            Err(_) => Err(String::new()),
        }
    }

    /// The file `name` in the subfolder `part`, with any extension. Variables may be in a folder of that name too.
    pub fn file(&self, part: &str, name: &str) -> Option<PathBuf> {
        let holds_variables = part == "vars" || part == "defaults";
        let candidates = EXTENSIONS.map(|extension| self.path.join(part).join(format!("{name}{extension}")));
        candidates.into_iter().find(|path| files::is_file(path) || (holds_variables && files::is_dir(path)))
    }

    /// The file that an option such as `tasks_from` names, which has to exist, or else `main`, which need not.
    pub fn entry_file(
        &self,
        part: &str,
        from: Option<&str>,
        request: &RoleRequest,
    ) -> Result<Option<PathBuf>, Problem> {
        let Some(from) = from else { return Ok(self.file(part, "main")) };
        match self.file(part, from) {
            Some(path) => Ok(Some(path)),
            None => {
                let message = format!("the role {} has no {part}/{from}", request.name);
                Err(Problem { kind: ProblemKind::MissingEntry, ..Problem::invalid(message, request.position.as_ref()) })
            }
        }
    }
}

/// `namespace.collection.role`, as the collection and the role.
fn split_full_name(name: &str) -> Option<(&str, &str)> {
    if name.contains('/') {
        return None;
    }
    let (second_dot, _) = name.match_indices('.').nth(1)?;
    Some((&name[..second_dot], &name[second_dot + 1..]))
}

/// In the order of the search.
fn candidates(name: &str, place: &Place, library: &Library) -> Vec<RoleFolder> {
    let mut candidates = Vec::new();
    let in_searched_collections = place.collections.iter().map(|collection| (collection.as_str(), name));
    for (collection, role) in split_full_name(name).into_iter().chain(in_searched_collections) {
        if let Some(folder) = library.collection(collection, &place.playbook_dir) {
            let path = folder.join("roles").join(role.replace('.', "/"));
            candidates.push(RoleFolder { path, collection: Some(collection.to_owned()) });
        }
    }
    let mut folders = vec![place.playbook_dir.join("roles")];
    folders.extend(library.settings.roles_path.clone());
    if let Some(outer) = &place.role {
        folders.push(files::parent(&outer.path).to_owned());
    }
    folders.push(place.playbook_dir.clone());
    for folder in folders {
        let path = files::normalize(&folder.join(files::expand_home(name)));
        candidates.push(RoleFolder { path, collection: None });
    }
    candidates
}

fn explain_missing(name: &str, candidates: &[RoleFolder]) -> String {
    let searched: IndexSet<&Path> = candidates.iter().map(|folder| files::parent(&folder.path)).collect();
    let neighbours = searched.iter().flat_map(|folder| files::list(folder).unwrap_or_default());
    let short_name = split_full_name(name).map_or(name, |(_, role)| role);
    let hint = suggestion(short_name, neighbours.map(|path| files::file_name(&path).to_owned()));
    let searched: Vec<_> = searched.iter().map(|folder| folder.display().to_string()).collect();
    format!("the role '{name}' was not found in {}{hint}", searched.join(":"))
}
