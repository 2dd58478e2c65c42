//! A host's variables: from the inventory itself, and from `group_vars` and `host_vars` beside it or the playbook.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexSet;
use rackwright_core::files;
use rackwright_core::value::{Dict, Map, map};

use super::{ALL, Group, Inventory, PRIORITY};
use crate::layers::Layers;

/// Reads one file of variables.
pub type Reader<'a, E> = &'a dyn Fn(&Path) -> Result<Arc<Dict>, E>;

const EXTENSIONS: [&str; 3] = ["yml", "yaml", "json"];

impl Inventory {
    pub fn variables<E>(&self, host: &str, playbook_dir: Option<&Path>, read: Reader<'_, E>) -> Result<Layers, E> {
        let mut variables = self.set_at_groups_of(host, playbook_dir, read)?;
        variables.add_all(self.set_at_host(host, playbook_dir, read)?);
        Ok(variables)
    }

    pub(crate) fn set_at_groups_of<E>(
        &self,
        host: &str,
        playbook_dir: Option<&Path>,
        read: Reader<'_, E>,
    ) -> Result<Layers, E> {
        let groups = self.groups_of(host);
        let mut variables = Layers::default();
        variables.add(self.groups[ALL].vars.clone());
        for group in &groups {
            variables.add(self.groups[group].vars.clone());
        }
        variables.add_all(self.in_files("group_vars", &[ALL.to_owned()], playbook_dir, read)?);
        variables.add_all(self.in_files("group_vars", &groups, playbook_dir, read)?);
        Ok(variables)
    }

    /// Without what the host has from its groups.
    pub fn set_at_host<E>(&self, host: &str, playbook_dir: Option<&Path>, read: Reader<'_, E>) -> Result<Layers, E> {
        let mut variables = Layers::default();
        variables.add(Arc::new(self.own_variables(host).into()));
        variables.add_all(self.in_files("host_vars", &[host.to_owned()], playbook_dir, read)?);
        Ok(variables)
    }

    /// Without what the group has from its parents.
    pub fn set_at_group<E>(&self, group: &str, playbook_dir: Option<&Path>, read: Reader<'_, E>) -> Result<Layers, E> {
        let mut variables = Layers::default();
        if let Some(Group { vars, priority, .. }) = self.groups.get(group) {
            variables.add(vars.clone());
            variables.add(Arc::new(priority.map(|priority| map! { PRIORITY => priority }).unwrap_or_default().into()));
        }
        variables.add_all(self.in_files("group_vars", &[group.to_owned()], playbook_dir, read)?);
        Ok(variables)
    }

    fn in_files<E>(
        &self,
        subfolder: &str,
        names: &[String],
        playbook_dir: Option<&Path>,
        read: Reader<'_, E>,
    ) -> Result<Layers, E> {
        let folders: IndexSet<&Path> = self.folders.iter().map(PathBuf::as_path).chain(playbook_dir).collect();
        let mut variables = Layers::default();
        for folder in folders {
            for path in names.iter().flat_map(|name| files_of(&folder.join(subfolder), name)) {
                variables.add(read(&path)?);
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
