//! The filters, tests and lookups that cannot run here, found in the text of tasks, variables and templates.

use std::path::Path;
use std::sync::Arc;

use rackwright_core::files;
use rackwright_core::value::{Position, Source, Text, Value};

use super::frame::{Frame, Part};
use crate::modules::control::is_rendered_late;
use crate::modules::short_name;
use crate::playbook::{Block, Inherited, Problem, ProblemKind, Step, Task};
use crate::template::uses::{self, Unsupported};

const MOST_LINES_SEARCHED: usize = 50;

/// All that `steps` need and that is not supported, whatever their tags.
pub fn template_problems(steps: &[Step]) -> Vec<Problem> {
    selected_problems(steps, &Arc::default(), &|_, _| true)
}

/// As [`template_problems`], without the tasks that `is_selected` rules out.
pub fn selected_problems(steps: &[Step], outer: &Arc<Frame>, is_selected: Selection<'_>) -> Vec<Problem> {
    let of_step = |step: &Step| match step {
        Step::Block(block) => block_problems(block, &outer.of_block(block), is_selected),
        Step::Task(task) => {
            let problems = task_problems(task);
            if problems.is_empty() || is_selected(task, &outer.with_task(task)) { problems } else { Vec::new() }
        }
    };
    steps.iter().flat_map(of_step).collect()
}

type Selection<'a> = &'a dyn Fn(&Task, &Frame) -> bool;

fn block_problems(block: &Block, frame: &Arc<Frame>, is_selected: Selection<'_>) -> Vec<Problem> {
    let mut problems = inherited_problems(&block.inherited);
    if let Some(role) = &block.role {
        for variables in [&role.defaults, &role.vars, &role.given_vars, &role.params] {
            problems.extend(variables.values().flat_map(value_problems));
        }
        problems.extend(selected_problems(&block.handlers, &frame.of_part(Part::Handler), is_selected));
    }
    for part in block.parts() {
        problems.extend(selected_problems(part, frame, is_selected));
    }
    if !problems.is_empty() && !has_selected_task(block, frame, is_selected) {
        problems.clear();
    }
    problems
}

/// A role of handlers alone counts as selected, since any task may notify them.
fn has_selected_task(block: &Block, frame: &Arc<Frame>, is_selected: Selection<'_>) -> bool {
    let is_wanted = |step: &Step| match step {
        Step::Task(task) => is_selected(task, &frame.with_task(task)),
        Step::Block(inner) => has_selected_task(inner, &frame.of_block(inner), is_selected),
    };
    block.body.is_empty() || block.parts().into_iter().flatten().any(is_wanted)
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

    let mut problems = task.lacks.clone();
    problems.extend(inherited_problems(&task.inherited));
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
    let may_be_a_typo = ["filter", "test"].contains(&found.kind) && !found.name.contains('.');
    let kind = match found.kind {
        "syntax" => ProblemKind::FailsIfReached,
        // No plugin can have such a name.
        "lookup" if found.name.contains(['{', ' ']) => ProblemKind::FailsIfReached,
        what if may_be_a_typo => ProblemKind::UnknownName { what, name: found.name },
        what => ProblemKind::Unsupported { what, name: found.name },
    };
    Problem { kind, message: found.message, position: Some(position) }
}

/// Folded text has lost its line breaks, so the name is looked for in the file.
fn line_of(found: &Unsupported, start: &Position) -> Option<usize> {
    if ["syntax", "extension"].contains(&found.kind) {
        return None;
    }
    let last_word = found.name.rsplit(' ').next().unwrap_or_default();
    let lines = start.source.content.as_ref()?.lines().enumerate();
    let mut searched = lines.skip(start.line + found.line_offset - 1).take(MOST_LINES_SEARCHED);
    searched.find(|(_, line)| line.contains(last_word)).map(|(index, _)| index + 1)
}
