//! Where the project keeps its plugins, and what Python has said of each name.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use indexmap::IndexSet;
use parking_lot::{Mutex, RwLock};
use rackwright_core::files;
use rackwright_core::value::json::Json;
use rackwright_core::value::{Map, Value};
use serde::{Deserialize, Serialize};

use super::error::Error;

const INSTALL_ANSIBLE: &str = "python3 -m pip install 'ansible-core>=2.19'";

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Or an action plugin.
    Module,
    Filter,
    Test,
    Lookup,
    Inventory,
    Collection,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Module => "module",
            Self::Filter => "filter",
            Self::Test => "test",
            Self::Lookup => "lookup",
            Self::Inventory => "inventory plugin",
            Self::Collection => "collection",
        }
    }
}

/// The folders whose plugins outrank Ansible's own, each with the setting that names more of them.
const OVERRIDING: [(Kind, &str, &str); 5] = [
    (Kind::Module, "library", "DEFAULT_MODULE_PATH"),
    (Kind::Module, "action_plugins", "DEFAULT_ACTION_PLUGIN_PATH"),
    (Kind::Filter, "filter_plugins", "DEFAULT_FILTER_PLUGIN_PATH"),
    (Kind::Test, "test_plugins", "DEFAULT_TEST_PLUGIN_PATH"),
    (Kind::Lookup, "lookup_plugins", "DEFAULT_LOOKUP_PLUGIN_PATH"),
];

#[derive(Clone, Deserialize)]
pub struct Plugin {
    /// With its collection, if it has one.
    pub name: String,
    pub path: PathBuf,
    /// The names of its arguments, where they are known.
    options: Option<Vec<String>>,
    /// For `module_defaults` under `group/<name>`.
    pub groups: Vec<String>,
}

impl Plugin {
    pub fn takes(&self, argument: &str) -> bool {
        self.options.as_ref().is_none_or(|options| options.iter().any(|own| own == argument))
    }
}

impl Lack {
    /// Follows `sentence`, which may end with a suggestion's question mark.
    pub fn after(&self, sentence: impl ToString) -> String {
        let sentence = sentence.to_string();
        let stop = if sentence.ends_with('?') { "" } else { "." };
        format!("{sentence}{stop} {self}")
    }
}

/// Why a plugin cannot be had, as a sentence.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Lack {
    #[error("ansible-core might have it, but {why}. Run: {install}")]
    Python { why: String, install: String },
    #[error("Its collection is not installed. Run: {}", install_collection(.0))]
    Collection(String),
    #[error("Nor do ansible-core, its collections or the project have it")]
    Plugin,
    #[error("Python cannot load it: {0}")]
    Loading(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Search {
    Found(Plugin),
    Missing { absent_collection: Option<String> },
}

#[derive(Default)]
pub struct Catalogue {
    visited: Mutex<HashSet<PathBuf>>,
    /// Those that hold plugins or collections, in the order in which they were met.
    folders: Mutex<IndexSet<PathBuf>>,
    /// The names that the project's files may define. Only Python can tell for sure.
    hints: RwLock<HashMap<Kind, HashSet<String>>>,
    settings_read: OnceLock<()>,
    searches: Mutex<HashMap<String, Result<Plugin, Lack>>>,
}

impl Catalogue {
    pub fn look_in(&self, folder: &Path) {
        if !self.visited.lock().insert(folder.to_owned()) {
            return;
        }
        let is_for_python = |path: &PathBuf| {
            let name = files::file_name(path);
            ["library", "module_utils", "collections"].contains(&name) || name.ends_with("_plugins")
        };
        if !files::list(folder).unwrap_or_default().iter().any(is_for_python) {
            return;
        }
        self.folders.lock().insert(folder.to_owned());
        self.searches.lock().clear();
        for (kind, subfolder, _) in OVERRIDING {
            self.take_hints(kind, &folder.join(subfolder));
        }
    }

    pub fn folders(&self) -> Json {
        self.folders.lock().iter().map(|folder| folder.to_string_lossy()).collect()
    }

    pub fn may_hold(&self, kind: Kind, name: &str, settings: &Map) -> bool {
        self.settings_read.get_or_init(|| {
            for (kind, _, setting) in OVERRIDING {
                for folder in Value::from(settings.get(setting)).listed() {
                    self.take_hints(kind, folder.to_string().as_ref());
                }
            }
        });
        self.hints.read().get(&kind).is_some_and(|names| names.contains(name))
    }

    fn take_hints(&self, kind: Kind, folder: &Path) {
        for file in files::list(folder).unwrap_or_default() {
            let names = match kind {
                Kind::Filter | Kind::Test => keys_in(&files::read_text(&file).unwrap_or_default()),
                // One for Windows does not stand in for the module that other hosts get.
                _ if file.extension().is_some_and(|extension| extension == "ps1") => Vec::new(),
                _ => file.file_stem().map(|stem| stem.to_string_lossy().into_owned()).into_iter().collect(),
            };
            self.hints.write().entry(kind).or_default().extend(names);
        }
    }

    /// `ask` is called once for each `request`.
    pub fn find(
        &self,
        name: &str,
        request: &Json,
        ask: impl FnOnce() -> Result<Search, Error>,
    ) -> Result<Plugin, Lack> {
        let key = request.to_string();
        if let Some(known) = self.searches.lock().get(&key) {
            return known.clone();
        }
        let outcome = match ask() {
            Ok(Search::Found(plugin)) => Ok(plugin),
            Ok(Search::Missing { absent_collection }) => Err(absent_collection.map_or(Lack::Plugin, Lack::Collection)),
            Err(Error::NoPython(why)) => Err(Lack::Python { why, install: install_ansible_for(name) }),
            Err(Error::Interrupted(interrupted)) => return Err(Lack::Loading(interrupted.to_string())),
            Err(error) => Err(Lack::Loading(error.to_string())),
        };
        self.searches.lock().insert(key, outcome.clone());
        outcome
    }
}

fn install_collection(name: &str) -> String {
    format!("ansible-galaxy collection install {name}")
}

fn install_ansible_for(name: &str) -> String {
    let mut commands = vec![INSTALL_ANSIBLE.to_owned()];
    if let [namespace, collection, _, ..] = name.split('.').collect::<Vec<_>>()[..]
        && !["ansible.builtin.", "ansible.legacy."].iter().any(|own| name.starts_with(own))
    {
        commands.push(install_collection(&format!("{namespace}.{collection}")));
    }
    commands.join(" && ")
}

/// The words of Python source that stand as a dictionary's keys do: before a colon or an equals sign.
fn keys_in(source: &str) -> Vec<String> {
    let last_word = |text: &str| {
        let text = text.trim_end_matches([' ', '"', '\'', ']']);
        text.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().map(str::to_owned)
    };
    source.split([':', '=']).filter_map(last_word).collect()
}
