//! `include_vars`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use rackwright_core::context::RunContext;
use rackwright_core::files;
use rackwright_core::value::{Dict, Map, Value, map, merge_deep, yaml};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::modules::{Effect, Failure, ModuleCall, Result};
use crate::template::regex::Pattern;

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
    /// Regular expressions, as a list or apart by spaces.
    ignore_files: Option<Value>,
    /// Default: json, yaml, yml.
    extensions: Option<Vec<String>>,
    #[serde(default)]
    ignore_unknown_extensions: bool,
    /// `replace` or `merge`.
    hash_behaviour: Option<String>,
}

pub fn include_vars(call: &ModuleCall<'_>) -> Result<Map> {
    load(call).map_err(|failure| {
        let result = map! {
            "message" => &failure.message,
            "ansible_facts" => Map::new(),
            "ansible_included_var_files" => Vec::<Value>::new(),
        };
        Failure { result: Box::new(result), ..failure }
    })
}

fn load(call: &ModuleCall<'_>) -> Result<Map> {
    let include: IncludeVars = call.parse()?;
    let locate = |name: &str| files::find_or_explain(call.templar.search_path, "vars", name.trim());
    let paths = match (&include.file, &include.dir) {
        (Some(file), None) => vec![locate(file)?],
        (None, Some(dir)) => include.files_in(&folder_named(call, dir)?)?,
        (None, None) => return Err("Could not find file: neither `file` nor `dir` names one".into()),
        _ => return Err("give either `file` or `dir`".into()),
    };
    let mut variables = Arc::<Dict>::default();
    for path in &paths {
        let more = read(call, path)?;
        variables = if variables.is_empty() { more } else { Arc::new(Dict::updated(&variables, &more)) };
    }
    if let Some(name) = &include.name {
        variables = Arc::new(map! { name => Value::Map(variables) }.into());
    }
    if include.hash_behaviour.as_deref() == Some("merge") {
        let mut merged: Map = variables
            .keys()
            .filter_map(|name| Some((name.clone(), call.templar.variables.get(name.as_str()?)?)))
            .collect();
        merge_deep(&mut merged, &variables);
        variables = Arc::new(merged.into());
    }
    call.journal.report(Effect::IncludeVars(variables.clone()));
    let included: Value = paths.iter().map(PathBuf::as_path).collect();
    Ok(map! { "ansible_included_var_files" => included, "ansible_facts" => Value::Map(variables) })
}

/// A folder is not searched for: it is in the role's `vars`, or outside a role beside the task.
fn folder_named(call: &ModuleCall<'_>, name: &str) -> Result<PathBuf> {
    let base = match call.templar.variables.get("role_path").map(|role| PathBuf::from(role.to_string())) {
        Some(role) if name.split('/').next() == Some("vars") => role,
        Some(role) => role.join("vars"),
        None => call.templar.search_path.first().cloned().unwrap_or_default(),
    };
    let folder = base.join(name);
    if files::is_dir(&folder) {
        Ok(folder)
    } else {
        Err(format!("{} directory does not exist", folder.display()).into())
    }
}

/// Each file's text when it was last read, and its variables, which all hosts share.
#[derive(Default)]
struct Parsed(Mutex<HashMap<PathBuf, (String, Arc<Dict>)>>);

fn read(call: &ModuleCall<'_>, path: &Path) -> Result<Arc<Dict>> {
    let text = files::read_text(path)?;
    let parsed = RunContext::current().kept::<Parsed>();
    if let Some((known_text, variables)) = parsed.0.lock().get(path)
        && *known_text == text
    {
        return Ok(variables.clone());
    }
    let variables = match yaml::parse_authored(&text, path, &call.templar.surroundings.vault)? {
        Value::Map(variables) => variables,
        Value::Null => Arc::default(),
        _ => return Err(format!("{} must hold a map of variables", path.display()).into()),
    };
    parsed.0.lock().insert(path.to_owned(), (text, variables.clone()));
    Ok(variables)
}

impl IncludeVars {
    fn files_in(&self, dir: &Path) -> Result<Vec<PathBuf>> {
        let extensions = self.extensions.clone().unwrap_or(["json", "yaml", "yml"].map(String::from).into());
        let patterns: Vec<String> = match &self.ignore_files {
            Some(Value::Text(text)) => text.split_whitespace().map(str::to_owned).collect(),
            list => Value::from(list.clone()).listed().iter().map(Value::to_string).collect(),
        };
        let ignored = patterns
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
