//! What runs a job that was launched for a built-in role: that role, or another manager's.

use rackwright_ansible::modules::Result;
use rackwright_core::value::{Map, Value, map};

use super::INPUT;
use super::field::Field;
use super::task::{OF_NO_MANAGER, Task, is_a_task, tasks_of};

/// The manager that the built-in roles stand in for.
pub const NETRIS: &str = "osac.templates.netris";

pub enum Route {
    /// The built-in role, with these variables.
    BuiltIn(Map),
    /// The file of the task's name, in a role of the project's collections.
    Manager { role: String, task: &'static str },
}

/// Fails for a task that is not the one that the job was launched for.
pub fn route(role: &str, variables: &Map) -> Result<Route> {
    let input = Value::from(variables.get(INPUT));
    let own_tasks = tasks_of(role);
    if own_tasks.is_empty() {
        return Ok(Route::BuiltIn(Map::new()));
    }
    let Some(task) = Task::of(&input)? else { return Ok(Route::BuiltIn(Map::new())) };
    if task.role != role {
        return Err(task.field("task").wrong(&own_tasks.join(" or ")));
    }
    let state_variable = format!("{role}_state");
    if let Some(given) = variables.get(state_variable.as_str())
        && task.state.is_some_and(|own| !given.to_string().trim().eq_ignore_ascii_case(own))
    {
        return Err(task.field("task").wrong(&format!("the one for {state_variable}={given}")));
    }
    if role != OF_NO_MANAGER
        && let Some(role) = other_manager(&task.field("manager"))?
    {
        return Ok(Route::Manager { role: role.to_owned(), task: task.name });
    }
    Ok(Route::BuiltIn(task.state.map(|state| map! { state_variable => state }).unwrap_or_default()))
}

pub fn names_another_manager(variables: &Value) -> bool {
    let input = &variables[INPUT];
    is_a_task(input) && matches!(other_manager(&Field::root(input).at("manager")), Ok(Some(_)))
}

fn other_manager<'a>(manager: &Field<'a>) -> Result<Option<&'a str>> {
    let expected = "a role's full name, such as acme.network.fabric";
    let role = manager.at("ansible_role").parsed(expected, |role| is_full_name(role).then_some(role))?;
    let types: &[&str] = if role == NETRIS { &["fabric"] } else { &["fabric", "kubernetes"] };
    manager.at("type").one_of(types)?;
    Ok((role != NETRIS).then_some(role))
}

/// So it can be neither a path nor a template.
fn is_full_name(role: &str) -> bool {
    let is_word = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    role.split('.').count() >= 3 && role.split('.').all(is_word)
}
