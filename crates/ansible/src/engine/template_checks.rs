//! The filters, tests and lookups that cannot run here, found in the text of tasks, variables and templates.

use std::path::Path;
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Position, Source, Text, Value};

use crate::modules::control::is_rendered_late;
use crate::modules::short_name;
use crate::playbook::{Block, Inherited, Problem, ProblemKind, Step, Task};
use crate::template::uses::{self, Unsupported};

const MOST_LINES_SEARCHED: usize = 50;

/// The filters, tests and lookups in `steps` that are not supported.
pub fn template_problems(steps: &[Step]) -> Vec<Problem> {
    let of_step = |step: &Step| match step {
        Step::Block(block) => block_problems(block),
        Step::Task(task) => task_problems(task),
    };
    steps.iter().flat_map(of_step).collect()
}

fn block_problems(block: &Block) -> Vec<Problem> {
    let mut problems = inherited_problems(&block.inherited);
    if let Some(role) = &block.role {
        for variables in [&role.defaults, &role.vars, &role.params] {
            problems.extend(variables.values().flat_map(value_problems));
        }
    }
    for part in [&block.body, &block.rescue, &block.always] {
        problems.extend(template_problems(part));
    }
    problems
}

fn task_problems(task: &Task) -> Vec<Problem> {
    let mut values = Vec::new();
    let mut conditions = Vec::new();
    for (name, value) in &task.arguments {
        if name.as_str() == Some("that") && is_rendered_late(short_name(&task.action_name), "that") {
            conditions.push(value);
        } else {
            values.push(value);
        }
    }
    values.extend(&task.templated_arguments);
    values.extend(&task.retries);
    values.extend(task.repeat.iter().map(|repeat| &repeat.items));
    conditions.extend(&task.until);
    conditions.extend(&task.changed_when);
    conditions.extend(&task.failed_when);

    let mut problems = inherited_problems(&task.inherited);
    problems.extend(values.into_iter().flat_map(value_problems));
    problems.extend(conditions.into_iter().flat_map(condition_problems));
    problems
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

fn scan(value: &Value, find: fn(&Text) -> Vec<Unsupported>) -> Vec<Problem> {
    let mut problems = Vec::new();
    value.each_leaf(|leaf| {
        if let Value::Text(text) = leaf
            && let Some(position) = leaf.position()
        {
            problems.extend(find(text).into_iter().map(|found| problem(found, position)));
        }
    });
    problems
}

pub fn template_file_problems(path: &Path) -> Vec<Problem> {
    let content = files::read_text(path).unwrap_or_default();
    let found = uses::in_file(&content);
    let source = Arc::new(Source { path: path.to_owned(), content: Some(content) });
    let start = Position { source, line: 1, column: 1 };
    found.into_iter().map(|found| problem(found, &start)).collect()
}

/// `start` is where the text begins in which it was found.
fn problem(found: Unsupported, start: &Position) -> Problem {
    let position = match line_of(&found, start) {
        Some(line) if line != start.line => Position { line, column: 1, ..start.clone() },
        _ => start.clone(),
    };
    // All of ansible-core's filters and tests are here. Any other short name is a plugin of the project, or a typo.
    let may_be_a_typo =
        ["filter", "test"].contains(&found.kind) && !found.name.contains('.') && found.name != "escaped";
    let kind = match found.kind {
        "syntax" => ProblemKind::FailsIfReached,
        what if may_be_a_typo => ProblemKind::UnknownName { what, name: found.name },
        what => ProblemKind::Unsupported { what, name: found.name },
    };
    Problem { kind, message: found.message, position: Some(position) }
}

/// Folded text has lost its line breaks, so the name is looked for in the file.
fn line_of(found: &Unsupported, start: &Position) -> Option<usize> {
    if found.kind == "syntax" {
        return None;
    }
    let last_word = found.name.rsplit(' ').next().unwrap_or_default();
    let lines = start.source.content.as_ref()?.lines().enumerate();
    let mut searched = lines.skip(start.line + found.line_offset - 1).take(MOST_LINES_SEARCHED);
    searched.find(|(_, line)| line.contains(last_word)).map(|(index, _)| index + 1)
}
