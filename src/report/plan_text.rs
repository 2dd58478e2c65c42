//! A plan for a terminal.

use anstyle::Style;
use rackwright_core::change::Action;
use rackwright_core::plan::{Field, Origin, Plan, Planned};
use rackwright_core::value::Value;

use super::fields::field_lines;
use super::style::{CYAN, GREEN, MAGENTA, RED, YELLOW, paint};

pub fn plan_as_text(plan: &Plan) -> String {
    let mut lines = change_lines(plan);
    for (heading, remarks) in plan.remarks() {
        lines.push(format!("\n{}", paint(MAGENTA, &format!("{heading}:"))));
        for remark in remarks {
            let Origin { task, host, at } = &remark.origin;
            lines.push(format!("  * {}\n    {task} [{host}] at {at}", remark.detail));
        }
    }
    lines.push(format!("\n{}", paint(Style::new().bold(), &plan.summary())));
    lines.join("\n").trim_start_matches('\n').to_owned()
}

/// The changes under the task that makes them.
pub(super) fn change_lines(plan: &Plan) -> Vec<String> {
    let mut lines = Vec::new();
    for of_task in plan.changes.chunk_by(|a, b| a.origin == b.origin) {
        let origin = &of_task[0].origin;
        lines.push(String::new());
        lines.push(paint(Style::new().dimmed(), &format!("# {} [{}]", origin.task, origin.host)));
        lines.extend(of_task.iter().flat_map(lines_of));
    }
    lines
}

fn lines_of(change: &Planned) -> Vec<String> {
    let style = match change.action {
        Action::Create => GREEN,
        Action::Update => YELLOW,
        Action::Delete => RED,
        Action::Run => CYAN,
    };
    let title = format!("{} {} {}", change.action.sign(), change.kind, change.name.replace('\n', "\n    "));
    let place = paint(Style::new().dimmed(), &format!("on {}", change.place));
    let mut lines = vec![format!("{}  {place}", paint(style, &title))];
    if let Some(why) = &change.may_run {
        lines.push(format!("    (may run: that waits on {why})"));
    }
    for field in change.fields.iter().filter(|field| !is_in_title(field)) {
        let before = Value::from(field.before.clone());
        let shown = match change.action {
            Action::Delete => field_lines(&field.path, &Value::Null, &before),
            _ => field_lines(&field.path, &before, &field.after.clone().into()),
        };
        lines.extend(shown.iter().map(|line| format!("    {line}")));
        if let Some(why) = &field.waits_on {
            lines.push(format!("      (waits on {why})"));
        }
    }
    lines
}

fn is_in_title(field: &Field) -> bool {
    field.path == ["metadata", "name"] || field.path == ["metadata", "namespace"]
}
