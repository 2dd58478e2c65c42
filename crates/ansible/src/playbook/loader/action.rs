//! Which of a task's entries is its action, in all the ways that it can be written.

use rackwright_core::value::{Map, Position, Text, Value};

use super::arguments::Arguments;
use crate::modules::{self, short_name};
use crate::playbook::problem::Problem;

pub struct WrittenAction {
    pub name: Text,
    pub arguments: Arguments,
    /// It was written as `local_action`.
    pub is_local: bool,
}

impl WrittenAction {
    /// Takes the action out of `entries`, which hold no keyword any more. `args` is the keyword of that name.
    pub fn take(entries: &mut Map, args: Option<Value>, position: &Position) -> Result<Self, Problem> {
        let index = if entries.len() > 1 { entries.keys().position(looks_like_action).unwrap_or(0) } else { 0 };
        let Some((Value::Text(key), given)) = entries.shift_remove_index(index) else {
            return Err(Problem::invalid("the task names no module", Some(position)));
        };
        let is_local = &*key == "local_action";
        let (name, arguments) = if is_local || &*key == "action" {
            named_in_value(given, args, position)?
        } else {
            let arguments = Arguments::read(short_name(&key), &given, args)?;
            (key, arguments)
        };
        Ok(Self { name, arguments, is_local })
    }
}

/// Tells the action from a misspelt keyword beside it.
fn looks_like_action(key: &Value) -> bool {
    let name = key.to_string();
    name.contains('.')
        || name.ends_with("action")
        || name.starts_with("include_")
        || name.starts_with("import_")
        || modules::find(&name, &[]).is_ok()
}

/// `action: copy src=a`, `action: {module: copy, src: a}` or `action: {module: copy, args: {src: a}}`.
fn named_in_value(given: Value, args: Option<Value>, position: &Position) -> Result<(Text, Arguments), Problem> {
    let mut beside = given.as_map().cloned().unwrap_or_default();
    let Value::Text(line) = beside.shift_remove("module").unwrap_or(given) else {
        return Err(Problem::invalid("`action` names no module", Some(position)));
    };
    let (name, rest) = split_off_name(line.trim());
    let mut arguments = Arguments::read(short_name(name), &line.part(rest).into(), args)?;
    if let Some(inner) = beside.shift_remove("args") {
        beside.extend(Arguments::read("", &inner, None)?.named);
    }
    arguments.named.extend(beside);
    Ok((line.part(name), arguments))
}

/// At the first space outside a template.
fn split_off_name(line: &str) -> (&str, &str) {
    let is_outside = |before: &str| before.matches("{{").count() <= before.matches("}}").count();
    let mut spaces = line.match_indices(char::is_whitespace).map(|(at, _)| at);
    let (name, rest) = line.split_at(spaces.find(|at| is_outside(&line[..*at])).unwrap_or(line.len()));
    (name, rest.trim_start())
}
