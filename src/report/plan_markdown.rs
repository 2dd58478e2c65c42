//! A plan for a pull request. Whatever a user or a server wrote stands inside code, where it is only text.

use indexmap::IndexSet;
use rackwright_core::plan::Plan;

use super::plan_text::change_lines;

pub fn plan_as_markdown(plan: &Plan) -> String {
    let mut parts = vec![format!("### {}", plan.summary())];
    if !plan.paths.is_empty() {
        parts.push(fenced("mermaid", &flowchart(&plan.paths)));
    }
    if !plan.changes.is_empty() {
        // The first line is blank.
        let lines: Vec<_> = change_lines(plan).iter().skip(1).map(|line| as_diff_line(line)).collect();
        parts.push(fenced("diff", &lines));
    }
    for (heading, remarks) in plan.remarks() {
        let lines: Vec<_> = remarks
            .iter()
            .map(|remark| format!("{} [{}]: {}", remark.origin.task, remark.origin.host, remark.detail))
            .collect();
        parts.push(format!("**{heading}**"));
        parts.push(fenced("text", &lines));
    }
    parts.join("\n\n")
}

fn flowchart(paths: &[[String; 2]]) -> Vec<String> {
    let names: IndexSet<&String> = paths.iter().flatten().collect();
    let node = |name: &String| {
        let number = names.get_index_of(name).unwrap_or_default();
        let label: String = name.chars().map(escaped_for_mermaid).collect();
        format!("n{number}[\"{label}\"]")
    };
    let mut lines = vec!["flowchart LR".to_owned()];
    for [from, to] in paths {
        lines.push(format!("  {} --> {}", node(from), node(to)));
    }
    lines
}

fn escaped_for_mermaid(c: char) -> String {
    if c.is_ascii_alphanumeric() || ".-: ".contains(c) { c.to_string() } else { format!("#{};", u32::from(c)) }
}

/// `!` is how a diff marks a changed line.
fn as_diff_line(coloured: &str) -> String {
    let plain = anstream::adapter::strip_str(coloured).to_string();
    match plain.strip_prefix('~') {
        Some(rest) => format!("!{rest}"),
        None => plain,
    }
}

/// The fence is longer than any run of backticks inside it.
pub(super) fn fenced(language: &str, lines: &[String]) -> String {
    let body = lines.join("\n");
    let longest_run = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{body}\n{fence}")
}
