//! A plan for a terminal.

use anstyle::Style;
use rackwright_core::change::Action;
use rackwright_core::plan::{Plan, Planned};
use rackwright_core::value::Value;

use super::{CYAN, GREEN, MAGENTA, RED, YELLOW, field_lines, paint};

pub fn plan_as_text(plan: &Plan) -> String {
    let mut lines = change_lines(plan);
    for (heading, remarks) in plan.remarks() {
        lines.push(format!("\n{}", paint(MAGENTA, &format!("{heading}:"))));
        lines.extend(remarks.iter().map(|remark| {
            format!(
                "  * {}\n    {} [{}] at {}",
                remark.detail, remark.origin.task, remark.origin.host, remark.origin.at
            )
        }));
    }
    lines.push(format!("\n{}", paint(Style::new().bold(), &plan.summary())));
    lines.join("\n").trim_start_matches('\n').to_owned()
}

/// The changes under the task that makes them.
pub(super) fn change_lines(plan: &Plan) -> Vec<String> {
    let of_task = |changes: &[Planned]| {
        let origin = &changes[0].origin;
        let heading = paint(Style::new().dimmed(), &format!("# {} [{}]", origin.task, origin.host));
        [String::new(), heading].into_iter().chain(changes.iter().flat_map(lines_of)).collect::<Vec<_>>()
    };
    plan.changes.chunk_by(|a, b| a.origin == b.origin).flat_map(of_task).collect()
}

fn lines_of(change: &Planned) -> Vec<String> {
    let style = match change.action {
        Action::Create => GREEN,
        Action::Update => YELLOW,
        Action::Delete => RED,
        Action::Run => CYAN,
    };
    let title = format!("{} {} {}", change.action.sign(), change.kind, change.name.replace('\n', "\n    "));
    let mut lines =
        vec![format!("{}  {}", paint(style, &title), paint(Style::new().dimmed(), &format!("on {}", change.place)))];
    lines.extend(change.may_run.iter().map(|why| format!("    (may run: that waits on {why})")));
    // The title names the object already.
    for field in change.fields.iter().filter(|field| !matches!(&field.path[..], [section, key] if section == "metadata" && ["name", "namespace"].contains(&key.as_str()))) {
            let (before, after) = (Value::from(field.before.clone()), Value::from(field.after.clone()));
            let shown = if change.action == Action::Delete { field_lines(&field.path, &Value::Null, &before) } else { field_lines(&field.path, &before, &after) };
            lines.extend(shown.iter().map(|line| format!("    {line}")));
            lines.extend(field.waits_on.iter().map(|why| format!("      (waits on {why})")));
        }
    lines
}
