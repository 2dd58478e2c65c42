//! A job template's definition.

use std::path::{Path, PathBuf};

use rackwright_core::value::{Map, Value};

use super::entry::{Entry, entries};
use super::instance_groups;
use crate::selection::Selection;
use crate::settings::Group;

const KEYS: [&str; 22] = [
    "playbook",
    "job_type",
    "inventory",
    "instance_groups",
    "extra_vars",
    "allow_simultaneous",
    "timeout",
    "limit",
    "job_tags",
    "skip_tags",
    "verbosity",
    "forks",
    "diff_mode",
    "become_enabled",
    "force_handlers",
    "start_at_task",
    "job_slice_count",
    "survey_spec",
    // A server has one project, and its settings name the image.
    "project",
    "execution_environment",
    "prevent_instance_group_fallback",
    "allow_override",
];

/// The default is that of a template which the project does not define.
#[derive(Clone, Default)]
pub struct Definition {
    /// `None` if the project lacks it.
    pub playbook: Option<PathBuf>,
    pub inventories: Vec<PathBuf>,
    pub group: Option<Group>,
    pub extra_vars: Map,
    pub ignores_variables: bool,
    pub is_check: bool,
    pub simultaneous: Option<bool>,
    pub timeout: Option<u32>,
    pub selection: Selection,
    /// The fields of `selection` that a launch may not replace.
    pub fixed_fields: Vec<&'static str>,
    /// More for its command line.
    pub flags: Vec<String>,
}

pub fn read(entry: &Entry, variables: &Value, folder: &Path, prefix: &str) -> Result<Definition, String> {
    entry.check_keys(&KEYS)?;
    if entry.number("job_slice_count")?.is_some_and(|count| count > 1) {
        return Err("sets `job_slice_count`, which is not supported".into());
    }
    let selection = entry.selection();
    let mut fixed_fields = Vec::new();
    for (field, _) in selection.fields() {
        if !entry.is_on(&format!("ask_{}_on_launch", field.trim_start_matches("job_")))? {
            fixed_fields.push(field);
        }
    }
    let groups = entry.names("instance_groups");
    Ok(Definition {
        playbook: in_project(&entry.text("playbook"), folder).filter(|path| path.is_file()),
        inventories: inventories(&entry.text("inventory"), variables, folder)?,
        group: instance_groups::first_of(&groups, variables, prefix)?,
        extra_vars: entry.map("extra_vars")?,
        ignores_variables: !entry.is_on("ask_variables_on_launch")?,
        is_check: match &*entry.text("job_type") {
            "" | "run" => false,
            "check" => true,
            other => return Err(format!("has the job_type {other}, which is neither run nor check")),
        },
        simultaneous: Some(
            entry.is_on("allow_simultaneous")? && !instance_groups::limits_its_jobs(&groups, variables)?,
        ),
        timeout: entry.number("timeout")?,
        selection,
        fixed_fields,
        flags: flags(entry)?,
    })
}

/// AAP's paths start at the repository's root, and `folder` may be its `osac-aap`.
fn in_project(path: &str, folder: &Path) -> Option<PathBuf> {
    let candidates = [Some(path), path.strip_prefix("osac-aap/")];
    candidates.into_iter().flatten().map(|path| folder.join(path)).find(|path| path.exists())
}

fn inventories(name: &str, variables: &Value, folder: &Path) -> Result<Vec<PathBuf>, String> {
    let unsupported = |what: &str| format!("uses the inventory {name}, which {what}");
    let of_inventory = |list: &str| entries(variables, list).into_iter().filter(|own| own.text("inventory") == name);
    if of_inventory("controller_hosts").next().is_some() {
        return Err(unsupported("has `controller_hosts`: only files of the project are supported"));
    }
    for inventory in entries(variables, "controller_inventories").iter().filter(|own| own.name() == name) {
        inventory.check_keys(&[]).map_err(|why| unsupported(&why))?;
    }
    let file_of = |source: Entry| {
        if source.text("source") != "scm" {
            return Err(unsupported("has a source other than `scm`"));
        }
        let path = source.text("source_path");
        in_project(&path, folder).ok_or_else(|| unsupported(&format!("needs {path}, and the project lacks that")))
    };
    of_inventory("controller_inventory_sources").map(file_of).collect()
}

fn flags(entry: &Entry) -> Result<Vec<String>, String> {
    let mut flags = Vec::new();
    for (key, flag) in [("diff_mode", "--diff"), ("become_enabled", "--become"), ("force_handlers", "--force-handlers")]
    {
        if entry.is_on(key)? {
            flags.push(flag.to_owned());
        }
    }
    if let Some(level) = entry.number("verbosity")? {
        flags.push(format!("-{}", "v".repeat(level.min(5) as usize)));
    }
    if let Some(forks) = entry.number("forks")? {
        flags.push(format!("--forks={forks}"));
    }
    let first_task = entry.text("start_at_task");
    if !first_task.is_empty() {
        flags.push(format!("--start-at-task={first_task}"));
    }
    Ok(flags)
}
