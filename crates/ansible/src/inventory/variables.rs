//! A host's variables: from the inventory itself, and from `group_vars` and `host_vars` beside it or the playbook.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::Map;

use super::{ALL, Inventory};

/// Reads one file of variables.
pub type Reader<'a, E> = &'a dyn Fn(&Path) -> Result<Map, E>;

const EXTENSIONS: [&str; 3] = ["yml", "yaml", "json"];

impl Inventory {
    pub fn variables<E>(&self, host: &str, playbook_dir: Option<&Path>, read: Reader<'_, E>) -> Result<Map, E> {
        let (all, groups, own) = ([ALL.to_owned()], self.groups_of(host), [host.to_owned()]);
        let folders: indexmap::IndexSet<&Path> =
            self.folders.iter().map(PathBuf::as_path).chain(playbook_dir).collect();
        let from_files = |kind: &str, names: &[String]| {
            let paths =
                folders.iter().flat_map(|folder| names.iter().flat_map(move |name| files_of(&folder.join(kind), name)));
            paths.map(|path| read(&path)).collect::<Result<Vec<_>, E>>()
        };
        let inline = all.iter().chain(&groups).map(|group| self.groups[group].vars.clone()).collect();
        let layers = [
            inline,
            from_files("group_vars", &all)?,
            from_files("group_vars", &groups)?,
            vec![self.own_variables(host)],
            from_files("host_vars", &own)?,
        ];
        Ok(layers.into_iter().flatten().flatten().collect())
    }
}

fn files_of(folder: &Path, name: &str) -> Vec<PathBuf> {
    let mut candidates =
        [folder.join(name)].into_iter().chain(EXTENSIONS.map(|extension| folder.join(format!("{name}.{extension}"))));
    let holds_variables = |path: &PathBuf| {
        let name = files::file_name(path);
        !name.starts_with('.')
            && !name.ends_with('~')
            && path.extension().is_none_or(|own| EXTENSIONS.iter().any(|extension| own == *extension))
    };
    match candidates.find(|path| path.exists()) {
        Some(folder) if folder.is_dir() => {
            files::walk(&folder).unwrap_or_default().into_iter().filter(holds_variables).collect()
        }
        file => file.into_iter().collect(),
    }
}
