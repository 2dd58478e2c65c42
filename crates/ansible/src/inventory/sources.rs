//! What `-i` can name: a list of hosts, a folder, or an INI, YAML or executable file.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Map, Position, Value, map, yaml};

use super::{Error, Inventory, UNGROUPED, kubernetes};
use crate::template::Surroundings;
use crate::template::regex::Pattern;

impl Inventory {
    pub fn load(sources: &[String], surroundings: &Surroundings) -> Result<Self, Error> {
        let mut inventory = Self::default();
        for source in sources {
            let path = files::absolute(&files::expand_home(source));
            inventory.sources.push(if path.exists() { path.display().to_string() } else { source.clone() });
            if path.exists() {
                inventory.folders.push(if path.is_dir() { path.clone() } else { files::parent(&path).to_owned() });
                inventory.read_path(&path, surroundings)?;
            } else if source.contains(',') {
                inventory.read_list(source)?;
            } else {
                let message =
                    format!("the inventory {source} does not exist. A single host needs a comma: -i {source},");
                return Err(Error::new(message, None));
            }
        }
        inventory.take_priorities();
        Ok(inventory)
    }

    fn read_list(&mut self, list: &str) -> Result<(), Error> {
        let hosts_before = self.hosts.len();
        for name in list.split(',').map(str::trim).filter(|name| !name.is_empty()) {
            self.add_hosts(name, UNGROUPED, &Map::new()).map_err(|why| Error::new(why, None))?;
        }
        // Ansible makes text of the folder that a list does not have.
        self.note_source(hosts_before, &map! { "inventory_file" => list, "inventory_dir" => "None" });
        Ok(())
    }

    fn note_source(&mut self, hosts_before: usize, source: &Map) {
        for vars in self.hosts.values_mut().skip(hosts_before) {
            vars.extend(source.clone());
        }
    }

    fn read_path(&mut self, path: &Path, surroundings: &Surroundings) -> Result<(), Error> {
        if !path.is_dir() {
            return self.read_file(path, surroundings);
        }
        for entry in files::list(path).map_err(unreadable)? {
            if is_source(files::file_name(&entry), surroundings) {
                self.read_path(&entry, surroundings)?;
            }
        }
        Ok(())
    }

    fn read_file(&mut self, path: &Path, surroundings: &Surroundings) -> Result<(), Error> {
        let hosts_before = self.hosts.len();
        if is_program(path).map_err(unreadable)? {
            self.read_script(path, surroundings)?;
        } else {
            self.read_text(&files::read_text(path).map_err(unreadable)?, path, surroundings)?;
        }
        self.note_source(hosts_before, &map! { "inventory_file" => path, "inventory_dir" => files::parent(path) });
        Ok(())
    }

    /// A file without an extension is YAML if it parses as a map, and INI otherwise.
    fn read_text(&mut self, text: &str, path: &Path, surroundings: &Surroundings) -> Result<(), Error> {
        let extension = path.extension().map(|extension| extension.to_string_lossy().to_lowercase());
        let must_be_yaml = matches!(extension.as_deref(), Some("yml" | "yaml" | "json"));
        let groups = match yaml::parse_authored(text, path, &surroundings.vault) {
            Ok(Value::Map(groups)) if must_be_yaml || extension.is_none() => groups,
            Ok(Value::Null) => return Ok(()),
            Ok(other) if must_be_yaml => {
                return Err(Error::new("a YAML inventory must be a map of groups", other.position()));
            }
            Err(error) if must_be_yaml => return Err(Error::new(error.message, Some(&error.position))),
            _ if Vault::is_encrypted(text.as_bytes()) => {
                let decrypted = surroundings.vault.decrypt_text(text);
                let decrypted = decrypted.map_err(|error| Error::new(error, Some(&Position::start_of(path))))?;
                return self.read_ini(&decrypted, path);
            }
            _ => return self.read_ini(text, path),
        };
        if let Some(plugin) = groups.get("plugin") {
            if kubernetes::kind_of(plugin).is_none() {
                let read = self.read_bridged(&plugin.to_string(), path, surroundings);
                return read.map_err(|why| Error::new(why, plugin.position()));
            }
            return self.read_plugin(&Value::Map(groups), files::parent(path), surroundings);
        }
        groups.iter().try_for_each(|(name, group)| self.read_yaml_group(name, group))
    }
}

fn unreadable(error: std::io::Error) -> Error {
    Error::new(error, None)
}

fn is_source(name: &str, surroundings: &Surroundings) -> bool {
    let any_of = |setting: &str, test: &dyn Fn(&str) -> bool| {
        Value::from(surroundings.settings.get(setting)).listed().iter().filter_map(Value::as_str).any(test)
    };
    let is_found = |pattern: &str| Pattern::new(pattern).is_ok_and(|pattern| pattern.is_found_in(name) == Ok(true));
    !name.starts_with('.')
        && !["group_vars", "host_vars", "vars_plugins"].contains(&name)
        && !any_of("INVENTORY_IGNORE_EXTS", &|ending| name.ends_with(ending))
        && !any_of("INVENTORY_IGNORE_PATTERNS", &is_found)
}

fn is_program(path: &Path) -> std::io::Result<bool> {
    let content = files::read_parsed(path)?;
    let is_executable = path.metadata()?.permissions().mode() & 0o111 != 0;
    Ok(is_executable && (content.starts_with(b"#!") || content.starts_with(b"\x7fELF")))
}
