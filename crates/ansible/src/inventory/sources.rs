//! What `-i` can name: a list of hosts, a folder, or an INI, YAML or executable file.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rackwright_core::files;
use rackwright_core::value::vault::Vault;
use rackwright_core::value::{Map, Position, Value, json, map, yaml};

use super::{ALL, Error, Inventory, UNGROUPED};
use crate::connection::{Command, Connection, Local};
use crate::template::Surroundings;

const IGNORED_ENDINGS: [&str; 11] =
    [".pyc", ".pyo", ".swp", ".bak", "~", ".rpm", ".md", ".txt", ".rst", ".orig", ".cfg"];

impl Inventory {
    pub fn load(sources: &[String], surroundings: &Surroundings) -> Result<Self, Error> {
        let mut inventory = Self::default();
        for source in sources {
            let path = files::absolute(&files::expand_home(source));
            if path.exists() {
                inventory.folders.push(if path.is_dir() { path.clone() } else { files::parent(&path).to_owned() });
                inventory.read_path(&path, surroundings)?;
            } else if source.contains(',') {
                let mut names = source.split(',').map(str::trim).filter(|name| !name.is_empty());
                names
                    .try_for_each(|name| inventory.add_hosts(name, UNGROUPED, &Map::new()))
                    .map_err(|why| Error::new(why, None))?;
            } else {
                return Err(Error::new(
                    format!("the inventory {source} does not exist. A single host needs a comma: -i {source},"),
                    None,
                ));
            }
        }
        Ok(inventory)
    }

    fn read_path(&mut self, path: &Path, surroundings: &Surroundings) -> Result<(), Error> {
        let unreadable = |error: std::io::Error| Error::new(error, None);
        if path.is_dir() {
            let is_source = |name: &str| {
                !name.starts_with('.')
                    && !["group_vars", "host_vars", "vars_plugins"].contains(&name)
                    && !IGNORED_ENDINGS.iter().any(|ending| name.ends_with(ending))
            };
            return files::list(path)
                .map_err(unreadable)?
                .iter()
                .filter(|path| is_source(files::file_name(path)))
                .try_for_each(|path| self.read_path(path, surroundings));
        }
        let (content, known_hosts) = (files::read_parsed(path).map_err(unreadable)?, self.hosts.len());
        if path.metadata().map_err(unreadable)?.permissions().mode() & 0o111 != 0
            && (content.starts_with(b"#!") || content.starts_with(b"\x7fELF"))
        {
            self.read_script(path, surroundings)?;
        } else {
            self.read_text(&files::read_text(path).map_err(unreadable)?, path, surroundings)?;
        }
        for vars in self.hosts.values_mut().skip(known_hosts) {
            vars.extend(map! { "inventory_file" => path, "inventory_dir" => files::parent(path) });
        }
        Ok(())
    }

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
                return self.read_ini(
                    &surroundings
                        .vault
                        .decrypt_text(text)
                        .map_err(|error| Error::new(error, Some(&Position::start_of(path))))?,
                    path,
                );
            }
            _ => return self.read_ini(text, path),
        };
        if groups.contains_key("plugin") {
            return self.read_plugin(&Value::Map(groups), files::parent(path), surroundings);
        }
        groups.iter().try_for_each(|(name, group)| self.read_yaml_group(name, group))
    }

    fn read_yaml_group(&mut self, name: &Value, group: &Value) -> Result<(), Error> {
        let entries = |owner: &Value, value: &Value| match value {
            Value::Map(entries) => Ok((**entries).clone()),
            Value::Null => Ok(Map::new()),
            Value::Text(_) if owner.as_str() != Some("vars") => Ok(map! { value => Value::Null }),
            _ => Err(Error::new(format!("`{owner}` must hold a map, not a {}", value.type_name()), owner.position())),
        };
        let own = name.to_string();
        self.group(&own);
        for (key, value) in entries(name, group)? {
            let refuse = |why: String| Error::new(why, key.position());
            match key.as_str() {
                Some("vars") => self.group(&own).vars.extend(entries(&key, &value)?),
                Some("hosts") => entries(&key, &value)?.iter().try_for_each(|(host, vars)| {
                    self.add_hosts(&host.to_string(), &own, &entries(host, vars)?).map_err(refuse)
                })?,
                Some("children") => entries(&key, &value)?.iter().try_for_each(|(child, group)| {
                    self.add_child(&own, &child.to_string()).map_err(refuse)?;
                    self.read_yaml_group(child, group)
                })?,
                _ => return Err(refuse(format!("a group has `hosts`, `children` and `vars`, not `{key}`"))),
            }
        }
        Ok(())
    }

    fn read_script(&mut self, path: &Path, surroundings: &Surroundings) -> Result<(), Error> {
        let position = Position::start_of(path);
        let refuse = |why: String| Error::new(why, Some(&position));
        let ask = |arguments: &[&str]| {
            if surroundings.gate.is_closed() {
                return Ok(Map::new().into());
            }
            let argv = [&*path.to_string_lossy()].iter().chain(arguments).map(|word| (*word).to_owned()).collect();
            let output = Local::default()
                .run(&Command { argv, ..Command::default() })
                .map_err(|error| refuse(error.to_string()))?;
            let answer = json::parse(&output.stdout_text())
                .ok()
                .filter(|answer| output.status == 0 && answer.as_map().is_some());
            let failed = || {
                refuse(format!(
                    "the inventory script exited with {} and gave no JSON object: {}",
                    output.status,
                    output.stderr_text().trim()
                ))
            };
            answer.map(|answer| yaml::authored(&answer, &position)).ok_or_else(failed)
        };
        let (listing, known_hosts) = (ask(&["--list"])?, self.hosts.len());
        for (name, group) in listing.as_map().into_iter().flatten().filter(|(name, _)| name.as_str() != Some("_meta")) {
            let name = name.to_string();
            self.group(&name).vars.extend(group["vars"].as_map().cloned().unwrap_or_default());
            let hosts = if group.as_list().is_some() { group } else { &group["hosts"] };
            hosts.listed().iter().for_each(|host| {
                self.add_host(&host.to_string(), if name == ALL { UNGROUPED } else { &name }, Map::new())
            });
            group["children"]
                .listed()
                .iter()
                .try_for_each(|child| self.add_child(&name, &child.to_string()))
                .map_err(refuse)?;
        }
        for (index, (host, vars)) in self.hosts.iter_mut().enumerate() {
            let own = match listing["_meta"].get("hostvars") {
                None if index >= known_hosts => ask(&["--host", host])?,
                all => all.map(|all| &all[host.as_str()]).into(),
            };
            vars.extend(own.as_map().cloned().unwrap_or_default());
        }
        Ok(())
    }
}
