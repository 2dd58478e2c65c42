//! Inventory plugins that run in Python.

use std::path::Path;

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map};
use serde_json::json;

use super::{ALL, Inventory, UNGROUPED};
use crate::bridge::{self, Crossed, Kind, Reach, encode};
use crate::template::{Reader, Surroundings, Templar};

impl Inventory {
    pub(super) fn read_bridged(
        &mut self,
        plugin: &str,
        path: &Path,
        surroundings: &Surroundings,
    ) -> Result<(), String> {
        let found = surroundings.bridge().find(Kind::Inventory, plugin, &[]);
        found.map_err(|why| format!("the inventory plugin `{plugin}` is not supported. {why}"))?;
        if surroundings.gate.is_closed() {
            return Ok(());
        }
        let added = self.ask_plugin(plugin, path, surroundings).map_err(|error| format!("{plugin}: {error}"))?;
        let entries = |key: &str| added[key].as_map().into_iter().flatten().map(|(name, it)| (name.to_string(), it));
        for (host, vars) in entries("hosts") {
            self.hosts.entry(host).or_default().extend(vars.as_map().cloned().unwrap_or_default());
        }
        for (name, group) in entries("groups") {
            self.group_vars(&name).extend(group["vars"].as_map().cloned().unwrap_or_default());
            for host in group["hosts"].listed() {
                self.add_host(&host.to_string(), if name == ALL { UNGROUPED } else { &name }, Map::new());
            }
            for child in group["children"].listed() {
                self.add_child(&name, &child.to_string())?;
            }
        }
        Ok(())
    }

    fn ask_plugin(&self, plugin: &str, path: &Path, surroundings: &Surroundings) -> Result<Value, bridge::Error> {
        let no_variables = Map::new();
        let search_path = [files::parent(path).to_owned()];
        let templar = Templar::new(&no_variables, surroundings, &search_path);
        let reader = Reader::new(&templar, None);
        let request = json!({
            "do": "inventory",
            "name": plugin,
            "path": path.to_string_lossy(),
            "search_path": reader.search_path(),
            "inventory": encode(&self.as_value())?,
        });
        let Crossed(added) =
            surroundings.bridge().request(request, &Reach { scopes: Some(&reader), ..Reach::default() })?;
        Ok(added)
    }

    fn as_value(&self) -> Value {
        let hosts: Map = self.hosts.iter().map(|(name, vars)| (name.into(), vars.clone().into())).collect();
        let mut groups = Map::new();
        for (name, group) in &self.groups {
            let hosts: Value = group.hosts.iter().collect();
            let children: Value = group.children.iter().collect();
            groups
                .set(name, map! { "vars" => Value::Map(group.vars.clone()), "hosts" => hosts, "children" => children });
        }
        map! { "hosts" => hosts, "groups" => groups }.into()
    }
}
