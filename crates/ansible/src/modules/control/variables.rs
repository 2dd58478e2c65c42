//! Modules that set variables or add to the inventory.

use std::path::{Path, PathBuf};

use rackwright_core::files;
use rackwright_core::value::{Map, MapExt, Value, map, merge_deep, secret, yaml};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::resource::yes;
use crate::modules::{Effect, ModuleCall, Result};
use crate::template::regex::Pattern;

pub fn is_variable_name(name: &str) -> bool {
    !name.is_empty()
        && !name.starts_with(|c: char| c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

/// The arguments other than `own`, under their rendered names.
fn other_arguments(call: &ModuleCall<'_>, own: &[&str]) -> Result<Map> {
    let mut others = Map::new();
    for (name, value) in &call.arguments {
        if !own.contains(&name.as_str().unwrap_or_default()) {
            others.insert(call.templar.render_known(name)?, secret::mark_by_name(&name.to_string(), value));
        }
    }
    Ok(others)
}

/// Sets variables for the host, for the rest of the run.
#[derive(Deserialize, JsonSchema)]
pub struct SetFact {
    /// Any other argument is a variable to set.
    #[serde(rename = "*")]
    _variables: Option<Value>,
    /// Also put them under `ansible_facts`.
    #[serde(default)]
    cacheable: bool,
}

pub fn set_fact(call: &ModuleCall<'_>) -> Result<Map> {
    let facts = other_arguments(call, &["cacheable"])?;
    if let Some(name) = facts.keys().find(|name| !is_variable_name(&name.to_string())) {
        return Err(format!("{name:?} is not a valid variable name").into());
    }
    if call.written.is_empty() {
        return Err("No key/value pairs provided, at least one is required for this action to succeed".into());
    }
    if call.parse::<SetFact>()?.cacheable {
        call.journal.report(Effect::GatheredFacts(facts.clone()));
    }
    call.journal.report(Effect::SetFacts(facts.clone()));
    Ok(map! { "ansible_facts" => facts })
}

/// Records data as the job's artifacts.
#[derive(Deserialize, JsonSchema)]
pub struct SetStats {
    data: Value,
    #[serde(default)]
    per_host: bool,
    #[serde(default = "yes")]
    aggregate: bool,
}

pub fn set_stats(call: &ModuleCall<'_>) -> Result<Map> {
    let stats: SetStats = call.parse()?;
    if stats.data.as_map().is_none() {
        return Err("`data` must be a map".into());
    }
    let recorded = map! { "data" => stats.data, "per_host" => stats.per_host, "aggregate" => stats.aggregate };
    Ok(map! { "ansible_stats" => recorded })
}

/// Loads variables from a file or from the files of a folder.
#[derive(Deserialize, JsonSchema)]
pub struct IncludeVars {
    #[serde(alias = "_raw_params")]
    file: Option<String>,
    dir: Option<String>,
    /// Put the variables under this name.
    name: Option<String>,
    /// How many levels of `dir` to read. 0 is all.
    #[serde(default)]
    depth: usize,
    files_matching: Option<String>,
    #[serde(default)]
    ignore_files: Vec<String>,
    /// Default: json, yaml, yml.
    extensions: Option<Vec<String>>,
    #[serde(default)]
    ignore_unknown_extensions: bool,
    /// `replace` or `merge`.
    hash_behaviour: Option<String>,
}

pub fn include_vars(call: &ModuleCall<'_>) -> Result<Map> {
    let include: IncludeVars = call.parse()?;
    let locate = |name: &str| files::find_or_explain(call.templar.search_path, "vars", name.trim());
    let paths = match (&include.file, &include.dir) {
        (Some(file), None) => vec![locate(file)?],
        (None, Some(dir)) => include.files_in(&locate(dir)?)?,
        _ => return Err("give either `file` or `dir`".into()),
    };
    let mut variables = Map::new();
    for path in &paths {
        match yaml::parse_authored(&files::read_text(path)?, path, &call.templar.surroundings.vault)? {
            Value::Map(more) => variables.extend((*more).clone()),
            Value::Null => {}
            _ => return Err(format!("{} must hold a map of variables", path.display()).into()),
        }
    }
    if let Some(name) = &include.name {
        variables = map! { name => variables };
    }
    if include.hash_behaviour.as_deref() == Some("merge") {
        let mut merged: Map = variables
            .keys()
            .filter_map(|name| Some((name.clone(), call.templar.variables.get(name.as_str()?)?)))
            .collect();
        merge_deep(&mut merged, &variables);
        variables = merged;
    }
    call.journal.report(Effect::IncludeVars(variables.clone()));
    let included: Value = paths.iter().map(PathBuf::as_path).collect();
    Ok(map! { "ansible_included_var_files" => included, "ansible_facts" => variables })
}

impl IncludeVars {
    fn files_in(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let extensions = self.extensions.clone().unwrap_or(["json", "yaml", "yml"].map(String::from).into());
        let ignored = self
            .ignore_files
            .iter()
            .map(|pattern| Pattern::new(&format!("{pattern}$")))
            .collect::<std::result::Result<Vec<_>, _>>()?;
        let wanted = Pattern::new(self.files_matching.as_deref().unwrap_or(""))?;
        let mut paths = files::walk(dir)?;
        paths.sort_by_key(|path| files::parent(path).to_owned());
        let mut kept = Vec::new();
        for path in paths {
            let is_too_deep = self.depth != 0 && path.components().count() - dir.components().count() > self.depth;
            if is_too_deep {
                continue;
            }
            let name = files::file_name(&path);
            if !wanted.is_found_in(name)? || ignored.iter().any(|pattern| pattern.is_found_in(name) == Ok(true)) {
                continue;
            }
            let own_extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
            if extensions.iter().any(|extension| extension == own_extension) {
                kept.push(path);
            } else if !self.ignore_unknown_extensions {
                let valid = extensions.join(", ");
                return Err(format!("{} does not have a valid extension: {valid}", path.display()).into());
            }
        }
        Ok(kept)
    }
}

/// Adds a host to the inventory for later plays.
#[derive(Deserialize, JsonSchema)]
pub struct AddHost {
    #[serde(alias = "host", alias = "hostname")]
    name: String,
    #[serde(default, alias = "group", alias = "groupname")]
    groups: Vec<String>,
    /// Any other argument is a variable of the host.
    #[serde(rename = "*")]
    _variables: Option<Value>,
}

pub fn add_host(call: &ModuleCall<'_>) -> Result<Map> {
    let AddHost { mut name, groups, .. } = call.parse()?;
    let mut variables = other_arguments(call, &["name", "host", "hostname", "groups", "group", "groupname"])?;
    if let Some((host, port)) = name.split_once(':')
        && let Ok(port) = port.parse::<u16>()
    {
        variables.set("ansible_ssh_port", port);
        name = host.to_owned();
    }
    let groups: Vec<String> = groups.iter().map(|group| group.trim().to_owned()).collect();
    let added = map! { "host_name" => &name, "groups" => groups.clone(), "host_vars" => variables.clone() };
    call.journal.report(Effect::AddHost { name, groups, variables });
    Ok(map! { "add_host" => added })
}

/// Puts the host in a group for later plays.
#[derive(Deserialize, JsonSchema)]
pub struct GroupBy {
    key: String,
    parents: Option<Vec<String>>,
}

pub fn group_by(call: &ModuleCall<'_>) -> Result<Map> {
    let GroupBy { key, parents } = call.parse()?;
    let group = key.replace(' ', "-");
    let parents = parents.unwrap_or(vec!["all".into()]);
    let result = map! { "add_group" => &group, "parent_groups" => parents.clone() };
    call.journal.report(Effect::JoinGroup { group, parents });
    Ok(result)
}
