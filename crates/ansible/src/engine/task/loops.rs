//! A loop's items, the variables of each, and the result of them all.

use std::sync::Arc;

use rackwright_core::event::{Report, Status};
use rackwright_core::value::{Gap, List, Map, MapExt, Value, map};

use super::keywords::converted;
use super::report::ReportExt;
use crate::modules::control::variable_name;
use crate::playbook::{Loop, Task};
use crate::template::Templar;

pub fn items(task: &Task, repeat: &Loop, templar: &Templar<'_>) -> Result<Arc<List>, Gap> {
    let items = match &repeat.lookup {
        Some(lookup) => templar.loop_items(lookup, &repeat.items, searched_folder(task))?,
        None => templar.render(&repeat.items)?,
    };
    if let Some(gap) = items.as_gap() {
        return Err(gap.clone());
    }
    match items.as_list() {
        Some(items) => Ok(Arc::new(items.to_vec().into())),
        None => Err(Gap::Error(format!("The `loop` value must resolve to a 'list', not '{}'.", items.type_name()))),
    }
}

/// Where `with_first_found` looks, which Ansible guesses from the module's name.
fn searched_folder(task: &Task) -> &'static str {
    if task.action_name.contains("template") {
        "templates"
    } else if task.action_name.contains("var") {
        "vars"
    } else {
        "files"
    }
}

/// The variables of the item at `index`. `control` is the task's `loop_control`.
pub fn variables(control: &Value, items: &Arc<List>, index: usize, templar: &Templar<'_>) -> Result<Map, Gap> {
    let option = |name: &str| templar.render_known(&control[name]);
    let loop_var = option("loop_var")?;
    let loop_var = if loop_var.truthy() { loop_var } else { "item".into() };
    variable_name(&loop_var).map_err(Gap::Error)?;
    let flag = |name: &str| converted(name, &option(name)?, "bool", Value::to_bool);
    let mut variables = map! { &loop_var => &items[index], "ansible_loop_var" => &loop_var };
    let index_var = option("index_var")?;
    if index_var.truthy() {
        variables.extend(map! { &index_var => index, "ansible_index_var" => &index_var });
    }
    if flag("extended")? == Some(true) {
        let shows_all_items = flag("extended_allitems")? != Some(false);
        variables.set("ansible_loop", extended(items, index, shows_all_items));
    }
    Ok(variables)
}

fn extended(items: &Arc<List>, index: usize, shows_all_items: bool) -> Map {
    let left = items.len() - index;
    let mut extended = map! {
        "index" => index + 1,
        "index0" => index,
        "first" => index == 0,
        "last" => left == 1,
        "length" => items.len(),
        "revindex" => left,
        "revindex0" => left - 1,
    };
    if shows_all_items {
        extended.set("allitems", Value::List(items.clone()));
    }
    if let Some(next) = items.get(index + 1) {
        extended.set("nextitem", next.clone());
    }
    if let Some(previous) = items[..index].last() {
        extended.set("previtem", previous.clone());
    }
    extended
}

/// Concludes the task's report from those of its items.
pub fn sum_up(items: &[Report], summary: &mut Report) {
    let any = |status| items.iter().any(|item| item.status == status);
    let all_skipped = items.iter().all(|item| item.status == Status::Skipped);
    let message = if any(Status::Failed) {
        "One or more items failed"
    } else if all_skipped {
        "All items skipped"
    } else {
        "All items completed"
    };
    let mut result = map! {
        "results" => items.iter().map(Report::registered).collect::<Value>(),
        "skipped" => all_skipped,
        "msg" => message,
        "changed" => items.iter().any(|item| item.result.get("changed").is_some_and(Value::truthy)),
    };
    if any(Status::Failed) {
        result.set("failed", true);
    }
    if any(Status::Unreachable) {
        result.set("unreachable", true);
    }
    let lost = || items.iter().filter(|item| matches!(item.status, Status::Failed | Status::Unreachable));
    summary.is_ignored = lost().next().is_some() && lost().all(|item| item.is_ignored);
    summary.is_summary = true;
    summary.no_log = items.iter().any(|item| item.no_log);
    summary.conclude(result);
}

/// Adds `invocation.module_args` to each of the `results`, as Ansible does in a loop alone.
pub fn with_invocations(registered: Value, arguments_of_items: &[Option<Map>]) -> Value {
    let Some(summary) = registered.as_map().filter(|_| arguments_of_items.iter().any(Option::is_some)) else {
        return registered;
    };
    let mut results = registered["results"].listed();
    for (result, arguments) in results.iter_mut().zip(arguments_of_items) {
        if let (Some(known), Some(arguments)) = (result.as_map(), arguments) {
            let mut extended = known.clone();
            extended.set("invocation", map! { "module_args" => arguments.clone() });
            *result = extended.into();
        }
    }
    let mut summary = summary.clone();
    summary.set("results", results);
    summary.into()
}
