//! A plan for a pull request. Whatever a user or a server wrote stands inside code, where it is only text.

use indexmap::IndexSet;
use rackwright_core::plan::Plan;

use super::plan_text::change_lines;

pub fn plan_as_markdown(plan: &Plan) -> String {
    let mut parts = vec![format!("### {}", plan.summary())];
    if !plan.paths.is_empty() {
        let nodes: IndexSet<&String> = plan.paths.iter().flatten().collect();
        let node = |name: &String| {
            let label: String = name
                .chars()
                .map(|c| {
                    if c.is_ascii_alphanumeric() || ".-: ".contains(c) {
                        c.to_string()
                    } else {
                        format!("#{};", u32::from(c))
                    }
                })
                .collect();
            format!("n{}[\"{label}\"]", nodes.get_index_of(name).unwrap_or_default())
        };
        let edges = plan.paths.iter().map(|[from, to]| format!("  {} --> {}", node(from), node(to)));
        parts.push(fenced("mermaid", ["flowchart LR".to_owned()].into_iter().chain(edges).collect()));
    }
    if !plan.changes.is_empty() {
        // `!` is how a diff marks a changed line.
        let lines = change_lines(plan).into_iter().skip(1).map(|line| anstream::adapter::strip_str(&line).to_string());
        parts.push(fenced(
            "diff",
            lines.map(|line| line.strip_prefix('~').map_or(line.clone(), |rest| format!("!{rest}"))).collect(),
        ));
    }
    for (heading, remarks) in plan.remarks() {
        parts.push(format!("**{heading}**"));
        parts.push(fenced(
            "text",
            remarks
                .iter()
                .map(|remark| format!("{} [{}]: {}", remark.origin.task, remark.origin.host, remark.detail))
                .collect(),
        ));
    }
    parts.join("\n\n")
}

fn fenced(language: &str, lines: Vec<String>) -> String {
    let body = lines.join("\n");
    let fence = "`".repeat(body.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}{language}\n{body}\n{fence}")
}
