//! Inventory scripts, which answer `--list` and `--host` with JSON.

use std::path::Path;

use rackwright_core::value::{Map, Position, Value, json, yaml};

use super::{ALL, Error, Inventory, UNGROUPED};
use crate::connection::{Command, Connection, Local};
use crate::template::Surroundings;

impl Inventory {
    pub(super) fn read_script(&mut self, path: &Path, surroundings: &Surroundings) -> Result<(), Error> {
        if surroundings.gate.is_closed() {
            return Ok(());
        }
        let refuse = |why: String| Error::new(why, Some(&Position::start_of(path)));
        let listing = ask(path, &["--list"]).map_err(refuse)?;
        let hosts_before = self.hosts.len();
        for (name, group) in listing.as_map().into_iter().flatten() {
            if name.as_str() != Some("_meta") {
                self.read_listed_group(&name.to_string(), group).map_err(refuse)?;
            }
        }
        for (index, (host, vars)) in self.hosts.iter_mut().enumerate() {
            let own = match listing["_meta"].get("hostvars") {
                Some(of_all) => of_all[host.as_str()].clone(),
                None if index >= hosts_before => ask(path, &["--host", host]).map_err(refuse)?,
                None => continue,
            };
            vars.extend(own.as_map().cloned().unwrap_or_default());
        }
        Ok(())
    }

    /// `group` is a map, or only the list of its hosts.
    fn read_listed_group(&mut self, name: &str, group: &Value) -> Result<(), String> {
        self.group_vars(name).extend(group["vars"].as_map().cloned().unwrap_or_default());
        let hosts = if group.as_list().is_some() { group } else { &group["hosts"] };
        let joined = if name == ALL { UNGROUPED } else { name };
        for host in hosts.listed() {
            self.add_host(&host.to_string(), joined, Map::new());
        }
        for child in group["children"].listed() {
            self.add_child(name, &child.to_string())?;
        }
        Ok(())
    }
}

fn ask(script: &Path, arguments: &[&str]) -> Result<Value, String> {
    let mut argv = vec![script.to_string_lossy().into_owned()];
    argv.extend(arguments.iter().map(|word| (*word).to_owned()));
    let output = Local::default().run(&Command { argv, ..Command::default() }).map_err(|error| error.to_string())?;
    match json::parse(&output.stdout_text()) {
        Ok(answer @ Value::Map(_)) if output.status == 0 => Ok(yaml::authored(&answer, &Position::start_of(script))),
        _ => Err(format!(
            "the inventory script exited with {} and gave no JSON object: {}",
            output.status,
            output.stderr_text().trim()
        )),
    }
}
