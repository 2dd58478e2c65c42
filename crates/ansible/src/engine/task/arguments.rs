//! The arguments that a task gives its module.

use rackwright_core::value::{Gap, Map, Value, secret};

use super::bridged::takes_defaults_of;
use super::host_task::HostTask;
use crate::modules::bridged::is_bridged;
use crate::modules::control::is_rendered_late;
use crate::modules::{self, FREE_FORM, Failure, Module};
use crate::template::Templar;

/// `module_defaults`, then `args`, then the task's own, all with their templates still in them.
pub fn written(host_task: &HostTask<'_>, module: &Module, templar: &Templar<'_>) -> Result<Map, Failure> {
    let task = host_task.task;
    let mut written = defaults(host_task, module, templar)?;
    for template in &task.templated_arguments {
        written.extend(as_map(template, "Finalization of task args failed: they", templar)?);
    }
    written.extend(task.arguments.clone());
    for name in written.keys() {
        modules::bridged::check_argument(templar.surroundings.bridge(), module, &name.to_string())?;
    }
    Ok(written)
}

/// A fault in them counts only once that module is chosen.
pub fn defaults_of_choices(host_task: &HostTask<'_>, module: &Module, given: &Map, templar: &Templar<'_>) -> Map {
    let of_choice = |name: &str| -> Result<Map, Failure> {
        let choice = modules::find(name, &[])?;
        let mut written = defaults(host_task, choice, templar)?;
        written.retain(|name, _| !given.contains_key(name));
        for name in written.keys() {
            choice.check_argument(&name.to_string())?;
        }
        rendered(choice, &written, templar)
    };
    let as_value = |name| of_choice(name).map_or_else(|failure| Gap::Error(failure.message).into(), Value::from);
    module.choices().iter().map(|name| ((*name).into(), as_value(name))).collect()
}

/// The innermost defaults for the module, over the innermost for its group.
fn defaults(host_task: &HostTask<'_>, module: &Module, templar: &Templar<'_>) -> Result<Map, Failure> {
    let entries = |value: &Value| as_map(value, "module_defaults", templar);
    let is_this_module = |name: &str| modules::find(name, &[]).is_ok_and(|named| std::ptr::eq(named, module));
    let is_gathering = |name: &str| modules::short_name(name) == "gather_facts";
    let mut of_group = Map::new();
    let mut of_module = Map::new();
    // One module here, while Ansible's `gather_facts` hands its work on to `setup`.
    let mut of_gathering = Map::new();
    for written in host_task.frame.gathered(|inherited| &inherited.module_defaults) {
        for (name, arguments) in entries(written)? {
            let name = name.to_string();
            let is_for_python = || is_bridged(module) && takes_defaults_of(host_task, &name);
            match name.strip_prefix("group/") {
                Some(group) if module.is_in_group(group) || is_for_python() => of_group = entries(&arguments)?,
                None if is_gathering(&name) => of_gathering = entries(&arguments)?,
                None if is_this_module(&name) || is_for_python() => of_module = entries(&arguments)?,
                _ => {}
            }
        }
    }
    of_group.extend(of_module);
    if is_gathering(&host_task.task.action_name) {
        of_group.extend(of_gathering);
    }
    Ok(of_group)
}

/// A map, nothing, or a template that gives either.
fn as_map(value: &Value, what: &str, templar: &Templar<'_>) -> Result<Map, Failure> {
    let value = if value.as_str().is_some() { templar.render_known(value)? } else { value.clone() };
    match value.as_map() {
        Some(map) => Ok(map.clone()),
        None if value.is_null() => Ok(Map::new()),
        None => Err(format!("{what} must be a map, not {value:?}").into()),
    }
}

pub fn rendered(module: &Module, written: &Map, templar: &Templar<'_>) -> Result<Map, Failure> {
    let mut arguments = Map::new();
    for (name, value) in written {
        let key = name.to_string();
        let label = if key == FREE_FORM { module.name() } else { &key };
        let value = if is_rendered_late(module.name(), &key) {
            value.clone()
        } else {
            templar
                .render(value)
                .map_err(|gap| format!("Task failed: Error while resolving value for '{label}': {gap}"))?
        };
        if !value.is_omit() {
            arguments.insert(name.clone(), secret::mark_by_name(&key, &value));
        }
    }
    Ok(arguments)
}
