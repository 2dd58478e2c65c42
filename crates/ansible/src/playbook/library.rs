//! The user's files, with all that is needed to find and read them.

use std::collections::HashMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use parking_lot::Mutex;
use rackwright_core::files;
use rackwright_core::value::{Dict, Map, Position, Value};

use super::problem::Problem;
use super::settings::Settings;
use crate::template::Surroundings;

/// What all loading shares. A file is read again only if it has changed, as when a task has written it.
pub struct Library {
    pub settings: Settings,
    pub surroundings: Surroundings,
    pub extra_vars: Map,
    documents: Mutex<HashMap<PathBuf, (Stamp, Value)>>,
}

/// When a file was written, and its size. A built-in file has neither.
type Stamp = Option<(SystemTime, u64)>;

fn stamp_of(path: &Path) -> Stamp {
    // A pipe can be read only once.
    let metadata = path.metadata().ok().filter(Metadata::is_file)?;
    Some((metadata.modified().ok()?, metadata.len()))
}

impl Library {
    pub fn new(settings: Settings, surroundings: Surroundings, extra_vars: Map) -> Self {
        Self { settings, surroundings, extra_vars, documents: Mutex::default() }
    }

    pub fn document(&self, path: &Path, wanted_at: Option<&Position>) -> Result<Value, Problem> {
        let stamp = stamp_of(path);
        if let Some((when_read, known)) = self.documents.lock().get(path)
            && *when_read == stamp
        {
            return Ok(known.clone());
        }
        let text = files::read_text(path).map_err(|error| Problem::missing(error, wanted_at))?;
        let document = self.surroundings.parse_yaml(&text, path)?;
        self.documents.lock().insert(path.to_owned(), (stamp, document.clone()));
        Ok(document)
    }

    /// The folder of `namespace.name`.
    pub(super) fn collection(&self, name: &str, playbook_dir: &Path) -> Option<PathBuf> {
        if name == files::built_in_collection() {
            return Some(files::BUILT_IN.into());
        }
        let roots = std::iter::once(playbook_dir.join("collections")).chain(self.settings.collections_path.clone());
        let in_root = |mut root: PathBuf| {
            if !root.ends_with("ansible_collections") {
                root.push("ansible_collections");
            }
            root.join(name.replace('.', "/"))
        };
        roots.map(in_root).find(|path| files::is_dir(path))
    }

    /// A file of `vars_files` may also hold a list of maps.
    pub fn listed_variables(&self, path: &Path, wanted_at: Option<&Position>) -> Result<Arc<Dict>, Problem> {
        let document = self.document(path, wanted_at)?;
        match document.as_list() {
            Some(maps) if maps.iter().all(|item| item.as_map().is_some()) => {
                let merged: Map = maps.iter().filter_map(Value::as_map).flat_map(Map::clone).collect();
                Ok(Arc::new(merged.into()))
            }
            _ => self.variables(path, wanted_at),
        }
    }

    pub fn variables(&self, path: &Path, wanted_at: Option<&Position>) -> Result<Arc<Dict>, Problem> {
        match self.document(path, wanted_at)? {
            Value::Map(variables) => Ok(variables),
            Value::Null => Ok(Arc::default()),
            other => {
                Err(Problem::invalid(format!("{} must hold a map of variables", path.display()), other.position()))
            }
        }
    }
}
