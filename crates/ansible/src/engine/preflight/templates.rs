//! The filters, tests and lookups that cannot run here, found in the text of tasks, variables and templates.

use std::path::Path;
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Map, Position, Value};

use crate::modules::control::is_rendered_late;
use crate::playbook::{Inherited, Problem, ProblemKind, Step};
use crate::template::uses::{self, Unsupported};

/// The filters, tests and lookups in `steps` that are not supported.
pub fn template_problems(steps: &[Step]) -> Vec<Problem> {
    let of_step = |step: &Step| match step {
        Step::Block(block) => {
            let of_role = block
                .role
                .iter()
                .flat_map(|role| [&role.defaults, &role.vars, &role.params])
                .flat_map(Map::values)
                .flat_map(value_problems);
            let inside =
                [&block.body, &block.rescue, &block.always].into_iter().flat_map(|steps| template_problems(steps));
            inherited_problems(&block.inherited).into_iter().chain(of_role).chain(inside).collect::<Vec<_>>()
        }
        Step::Task(task) => {
            let is_condition = |name: &Value| {
                name.as_str() == Some("that") && is_rendered_late(crate::modules::short_name(&task.action_name), "that")
            };
            let (conditions, arguments): (Vec<_>, Vec<_>) =
                task.arguments.iter().partition(|(name, _)| is_condition(name));
            let looping = task.repeat.iter().map(|repeat| &repeat.items);
            let values = arguments
                .into_iter()
                .map(|(_, value)| value)
                .chain(&task.templated_arguments)
                .chain(&task.retries)
                .chain(looping)
                .flat_map(value_problems);
            let conditions = conditions
                .into_iter()
                .map(|(_, value)| value)
                .chain(&task.until)
                .chain(&task.changed_when)
                .chain(&task.failed_when);
            inherited_problems(&task.inherited)
                .into_iter()
                .chain(values)
                .chain(conditions.flat_map(condition_problems))
                .collect()
        }
    };
    steps.iter().flat_map(of_step).collect()
}

pub fn inherited_problems(inherited: &Inherited) -> Vec<Problem> {
    let values = inherited
        .vars
        .values()
        .chain(&inherited.environment)
        .chain(&inherited.module_defaults)
        .chain(inherited.keywords.values());
    values.flat_map(value_problems).chain(inherited.when.iter().flat_map(condition_problems)).collect()
}

pub fn value_problems(value: &Value) -> Vec<Problem> {
    scan(value, |text| if text.is_template() { uses::in_text(text) } else { Vec::new() })
}

fn condition_problems(conditions: &Value) -> Vec<Problem> {
    scan(conditions, |text| uses::in_condition(text))
}

fn scan(value: &Value, find: fn(&rackwright_core::value::Text) -> Vec<Unsupported>) -> Vec<Problem> {
    let mut problems = Vec::new();
    value.each_leaf(|leaf| {
        if let (Value::Text(text), Some(position)) = (leaf, leaf.position()) {
            problems.extend(find(text).into_iter().map(|found| problem(found, position)));
        }
    });
    problems
}

pub fn template_file_problems(path: &Path) -> Vec<Problem> {
    let content = files::read_text(path).unwrap_or_default();
    let found = uses::in_file(&content);
    let start = Position {
        source: Arc::new(rackwright_core::value::Source { path: path.to_owned(), content: Some(content) }),
        line: 1,
        column: 1,
    };
    found.into_iter().map(|found| problem(found, &start)).collect()
}

fn problem(found: Unsupported, start: &Position) -> Problem {
    // Folded text has lost its line breaks, so the name is looked for in the file.
    let lines = start
        .source
        .content
        .iter()
        .flat_map(|content| content.lines())
        .enumerate()
        .skip(start.line + found.line_offset - 1);
    let line = lines
        .take(50)
        .find(|(_, line)| line.contains(found.name.rsplit(' ').next().unwrap_or_default()) && found.kind != "syntax")
        .map_or(start.line, |(index, _)| index + 1);
    let position = Position { line, column: if line == start.line { start.column } else { 1 }, ..start.clone() };
    // All of ansible-core's filters and tests are here. Any other short name is a plugin of the project, or a typo.
    let may_be_a_typo =
        ["filter", "test"].contains(&found.kind) && !found.name.contains('.') && found.name != "escaped";
    let kind = match found.kind {
        "syntax" => ProblemKind::FailsIfReached,
        what if may_be_a_typo => ProblemKind::UnknownName { what, name: found.name },
        what => ProblemKind::Unsupported { what, name: found.name },
    };
    // Up to the folder that holds the role's `roles`, where its playbook usually is.
    let around = start.source.path.ancestors().take(5);
    Problem { kind, message: found.message, position: Some(position) }.given_plugins_in(around)
}
