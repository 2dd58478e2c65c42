//! How the names of files are found from where they are written.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, Position, Value};

use super::problem::Problem;
use super::tree::Role;

/// Where a list of tasks stands, which decides how names in it are found.
#[derive(Clone, Default)]
pub struct Place {
    pub playbook_dir: PathBuf,
    pub role: Option<Arc<Role>>,
    pub collections: Vec<String>,
    /// What the name of an import may use.
    pub variables: Map,
    /// The files and roles being imported, outermost first.
    pub within: Vec<PathBuf>,
}

impl Place {
    /// For a task file that is read on its own: the role and collection that its path suggests.
    pub fn of_lone_file(path: &Path, playbook_dir: &Path) -> Self {
        let role_path = path
            .ancestors()
            .find(|folder| folder.ends_with("tasks") || folder.ends_with("handlers"))
            .map(files::parent);
        let collection = role_path.map(files::parent).and_then(collection_of);
        let role = role_path.map(|path| Arc::new(Role { path: path.to_owned(), ..Role::default() }));
        Self {
            playbook_dir: playbook_dir.to_owned(),
            role,
            collections: collection.into_iter().collect(),
            ..Self::default()
        }
    }

    /// The place inside an imported file or role.
    pub(super) fn entering(&self, path: &Path, position: Option<&Position>) -> Result<Self, Problem> {
        if self.within.iter().any(|outer| outer == path) {
            return Err(Problem::invalid(format!("{} imports itself", path.display()), position));
        }
        let mut inside = self.clone();
        inside.within.push(path.to_owned());
        Ok(inside)
    }

    /// Unlike an import, an include in a role looks in the role's `folder` first.
    pub fn find_included_file(&self, name: &Value, folder: &str, position: &Position) -> Result<PathBuf, Problem> {
        let in_role = self.role.as_ref().map(|role| role.path.join(folder).join(name.to_string().trim()));
        match in_role.filter(|path| files::is_file(path)) {
            Some(path) => Ok(files::normalize(&path)),
            None => self.find_task_file(name, position),
        }
    }

    /// Looks beside the task at `position`, then in its role, then beside the playbook.
    pub fn find_task_file(&self, name: &Value, position: &Position) -> Result<PathBuf, Problem> {
        let Some(name) = name.as_str().map(str::trim) else {
            return Err(Problem::invalid("the name of the task file is missing", Some(position)));
        };
        let beside_task = files::parent(&position.source.path).join(name);
        if files::is_file(&beside_task) {
            return Ok(files::normalize(&beside_task));
        }
        let of_role = self.role.iter().map(|role| role.path.clone());
        let search_path: Vec<_> = of_role.chain([self.playbook_dir.clone()]).collect();
        match files::find_or_explain(&search_path, "tasks", name) {
            Ok(path) => Ok(files::normalize(&path)),
            Err(why) => Err(Problem::missing(why, Some(position))),
        }
    }
}

/// An entry of `vars_files` is a name, or a list of names of which the first that exists counts.
pub fn find_vars_file(entry: &Value, playbook_dir: &PathBuf) -> Option<PathBuf> {
    let search_path = std::slice::from_ref(playbook_dir);
    entry.listed().iter().find_map(|name| files::find(search_path, "vars", &name.to_string()))
}

/// The collection that a `roles` or `playbooks` folder belongs to.
pub fn collection_of(folder: &Path) -> Option<String> {
    let names: Vec<_> = folder.ancestors().skip(1).take(3).map(files::file_name).collect();
    if let [name, namespace, "ansible_collections"] = names[..] { Some(format!("{namespace}.{name}")) } else { None }
}
