//! Playbooks, roles and settings, read into a typed tree that knows where each part was written.

mod keywords;
mod play;
mod role;
mod settings;
mod tasks;
mod tree;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use keywords::Keyword;
use parking_lot::Mutex;
use rackwright_core::files;
use rackwright_core::value::{Map, Position, Value, yaml};
pub use role::RoleRequest;
pub use settings::Settings;
pub use tree::*;

use crate::template::Surroundings;

/// Something in the user's files that keeps them from running.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    pub position: Option<Position>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProblemKind {
    /// A file or role that is not there.
    Missing,
    Invalid,
    Unsupported {
        what: &'static str,
        name: String,
    },
    /// A template that Ansible would fail on too, when it got there.
    FailsIfReached,
    /// The same, for a filter or test of a name that Ansible lacks too, unless the project has a plugin for it.
    UnknownName {
        what: &'static str,
        name: String,
    },
}

impl Problem {
    pub fn invalid(message: impl ToString, position: Option<&Position>) -> Self {
        Self { kind: ProblemKind::Invalid, message: message.to_string(), position: position.cloned() }
    }

    pub fn missing(message: impl ToString, position: Option<&Position>) -> Self {
        Self { kind: ProblemKind::Missing, ..Self::invalid(message, position) }
    }

    pub fn fails_only_if_reached(&self) -> bool {
        matches!(self.kind, ProblemKind::FailsIfReached | ProblemKind::UnknownName { .. })
    }

    /// Where one of these folders holds plugins of the kind, an unknown name is no typing mistake but Python.
    pub fn given_plugins_in<'a>(self, folders: impl IntoIterator<Item = &'a Path>) -> Self {
        let ProblemKind::UnknownName { what, name } = &self.kind else { return self };
        let mut plugins = folders.into_iter().map(|folder| folder.join(format!("{what}_plugins")));
        let Some(found) = plugins.find(|folder| folder.is_dir()) else { return self };
        let message =
            format!("the {what} `{name}` is not supported: the Python plugins in {} do not run", found.display());
        Self::unsupported(what, name, message, self.position.as_ref())
    }

    pub fn unsupported(
        what: &'static str,
        name: impl ToString,
        message: impl ToString,
        position: Option<&Position>,
    ) -> Self {
        Self { kind: ProblemKind::Unsupported { what, name: name.to_string() }, ..Self::invalid(message, position) }
    }
}

impl From<yaml::SyntaxError> for Problem {
    fn from(error: yaml::SyntaxError) -> Self {
        Self::invalid(error.message, Some(&error.position))
    }
}

/// What all loading shares. Each file is read once.
pub struct Library {
    pub settings: Settings,
    pub surroundings: Surroundings,
    pub extra_vars: Map,
    documents: Mutex<HashMap<PathBuf, Value>>,
}

impl Library {
    pub fn new(settings: Settings, surroundings: Surroundings, extra_vars: Map) -> Self {
        Self { settings, surroundings, extra_vars, documents: Mutex::default() }
    }

    pub fn document(&self, path: &Path, wanted_at: Option<&Position>) -> Result<Value, Problem> {
        if let Some(known) = self.documents.lock().get(path) {
            return Ok(known.clone());
        }
        let text = files::read_text(path).map_err(|error| Problem::missing(error, wanted_at))?;
        let document = yaml::parse_authored(&text, path, &self.surroundings.vault)?;
        self.documents.lock().insert(path.to_owned(), document.clone());
        Ok(document)
    }

    /// The folder of `namespace.name`.
    fn collection(&self, name: &str, place: &Place) -> Option<PathBuf> {
        if name == files::built_in_collection() {
            return Some(files::BUILT_IN.into());
        }
        let roots = [place.playbook_dir.join("collections")].into_iter().chain(self.settings.collections_path.clone());
        let in_root = |root: PathBuf| {
            root.join(if root.ends_with("ansible_collections") { "" } else { "ansible_collections" })
                .join(name.replace('.', "/"))
        };
        roots.map(in_root).find(|path| files::is_dir(path))
    }

    pub fn variables(&self, path: &Path, wanted_at: Option<&Position>) -> Result<Map, Problem> {
        match self.document(path, wanted_at)? {
            Value::Map(variables) => Ok((*variables).clone()),
            Value::Null => Ok(Map::new()),
            other => {
                Err(Problem::invalid(format!("{} must hold a map of variables", path.display()), other.position()))
            }
        }
    }
}

/// Reads one playbook or one include. It goes on after a problem, so that all of them can be listed.
pub struct Loader<'a> {
    library: &'a Library,
    pub problems: Vec<Problem>,
    /// The handlers of the roles that were loaded.
    pub handlers: Vec<Step>,
    /// The roles that were loaded, whose variables a play may show to its other tasks.
    pub roles: Vec<Arc<Role>>,
}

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

impl<'a> Loader<'a> {
    pub fn new(library: &'a Library) -> Self {
        Self { library, problems: Vec::new(), handlers: Vec::new(), roles: Vec::new() }
    }

    fn noting<T>(&mut self, outcome: Result<T, Problem>) -> Option<T> {
        outcome.map_err(|problem| self.problems.push(problem)).ok()
    }

    /// Renders the name of an import, which can use no facts or inventory variables.
    fn render_now(&self, value: &Value, place: &Place) -> Result<Value, Problem> {
        let mut variables = place.variables.clone();
        variables.extend(rackwright_core::value::map! { "playbook_dir" => place.playbook_dir.as_path() });
        variables.extend(place.role.iter().map(|role| ("role_path".into(), role.path.as_path().into())));
        variables.extend(self.library.extra_vars.clone());
        let search_path = [place.playbook_dir.clone()];
        let templar = crate::template::Templar::new(&variables, &self.library.surroundings, &search_path);
        templar.render_known(value).map_err(|gap| Problem::invalid(gap, value.position()))
    }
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

    fn entering(&self, path: &Path, position: Option<&Position>) -> Result<Self, Problem> {
        if self.within.iter().any(|outer| outer == path) {
            return Err(Problem::invalid(format!("{} imports itself", path.display()), position));
        }
        Ok(Self { within: [&self.within[..], &[path.to_owned()]].concat(), ..self.clone() })
    }
}

/// The collection that a `roles` or `playbooks` folder belongs to.
fn collection_of(folder: &Path) -> Option<String> {
    let names: Vec<_> = folder.ancestors().skip(1).take(3).map(files::file_name).collect();
    if let [name, namespace, "ansible_collections"] = names[..] { Some(format!("{namespace}.{name}")) } else { None }
}
