//! Inventory scripts, which answer `--list` and `--host` with JSON.

use std::path::Path;

use indexmap::IndexSet;
use rackwright_core::value::{Map, Position, Value, json, map, yaml};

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
        let mut listed = IndexSet::new();
        for (name, group) in listing.as_map().into_iter().flatten() {
            if name.as_str() != Some("_meta") {
                listed.extend(self.read_listed_group(&name.to_string(), group).map_err(refuse)?);
            }
        }
        for host in listed {
            let own = match listing["_meta"].get("hostvars") {
                Some(of_all) => of_all[host.as_str()].clone(),
                None => ask(path, &["--host", &host]).map_err(refuse)?,
            };
            self.hosts.entry(host).or_default().extend(own.as_map().cloned().unwrap_or_default());
        }
        Ok(())
    }

    /// Gives the group's hosts.
    fn read_listed_group(&mut self, name: &str, listed: &Value) -> Result<Vec<String>, String> {
        let group = match listed {
            Value::Map(map) if ["hosts", "vars", "children"].iter().any(|key| map.contains_key(*key)) => listed.clone(),
            // The variables of a group whose only host has its name.
            Value::Map(_) => map! { "hosts" => vec![name], "vars" => yaml::as_data(listed) }.into(),
            hosts => map! { "hosts" => hosts }.into(),
        };
        let hosts = group.get("hosts").map_or(Some(&[][..]), Value::as_list);
        let hosts: Vec<_> =
            hosts.ok_or(format!("`{name}.hosts` must be a list"))?.iter().map(Value::to_string).collect();
        let vars = group.get("vars").map_or(Some(Map::new()), |vars| vars.as_map().cloned());
        self.group_vars(name).extend(vars.ok_or(format!("`{name}.vars` must be a map"))?);
        let joined = if name == ALL { UNGROUPED } else { name };
        for host in &hosts {
            self.add_host(host, joined, Map::new());
        }
        for child in group["children"].listed() {
            self.add_child(name, &child.to_string())?;
        }
        Ok(hosts)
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
