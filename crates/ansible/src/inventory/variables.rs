//! A host's variables: from the inventory itself, and from `group_vars` and `host_vars` beside it or the playbook.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use rackwright_core::files;
use rackwright_core::value::{Map, map};

use super::{ALL, Inventory};

/// Reads one file of variables.
pub type Reader<'a, E> = &'a dyn Fn(&Path) -> Result<Map, E>;

const EXTENSIONS: [&str; 3] = ["yml", "yaml", "json"];

impl Inventory {
    pub fn variables<E>(&self, host: &str, playbook_dir: Option<&Path>, read: Reader<'_, E>) -> Result<Map, E> {
        let groups = self.groups_of(host);
        let in_files = |subfolder, names: &[String]| self.in_files(subfolder, names, playbook_dir, read);
        // From the weakest to the strongest.
        let mut variables = self.groups[ALL].vars.clone();
        for group in &groups {
            variables.extend(self.groups[group].vars.clone());
        }
        variables.extend(in_files("group_vars", &[ALL.to_owned()])?);
        variables.extend(in_files("group_vars", &groups)?);
        variables.extend(self.own_variables(host));
        variables.extend(in_files("host_vars", &[host.to_owned()])?);
        Ok(variables)
    }

    /// Without what the host has from its groups.
    pub fn set_at_host<E>(&self, host: &str, playbook_dir: Option<&Path>, read: Reader<'_, E>) -> Result<Map, E> {
        let mut variables = self.own_variables(host);
        variables.extend(self.in_files("host_vars", &[host.to_owned()], playbook_dir, read)?);
        Ok(variables)
    }

    /// Without what the group has from its parents.
    pub fn set_at_group<E>(&self, group: &str, playbook_dir: Option<&Path>, read: Reader<'_, E>) -> Result<Map, E> {
        let mut variables = self.groups.get(group).map(|group| group.vars.clone()).unwrap_or_default();
        variables.extend(self.in_files("group_vars", &[group.to_owned()], playbook_dir, read)?);
        Ok(variables)
    }

    fn in_files<E>(
        &self,
        subfolder: &str,
        names: &[String],
        playbook_dir: Option<&Path>,
        read: Reader<'_, E>,
    ) -> Result<Map, E> {
        let folders: IndexSet<&Path> = self.folders.iter().map(PathBuf::as_path).chain(playbook_dir).collect();
        let mut variables = Map::new();
        for folder in folders {
            for path in names.iter().flat_map(|name| files_of(&folder.join(subfolder), name)) {
                variables.extend(read(&path)?);
            }
        }
        Ok(variables)
    }

    fn own_variables(&self, host: &str) -> Map {
        if self.is_implicit(host) {
            return map! { "ansible_connection" => "local" };
        }
        self.hosts.get(host).cloned().unwrap_or_default()
    }
}

/// The file of that name, with or without an extension, or the files in the folder of that name.
fn files_of(folder: &Path, name: &str) -> Vec<PathBuf> {
    let with_extension = EXTENSIONS.map(|extension| folder.join(format!("{name}.{extension}")));
    match std::iter::once(folder.join(name)).chain(with_extension).find(|path| path.exists()) {
        Some(folder) if folder.is_dir() => {
            let mut paths = files::walk(&folder).unwrap_or_default();
            paths.retain(|path| files::holds_variables(path));
            paths
        }
        Some(file) => vec![file],
        None => Vec::new(),
    }
}
