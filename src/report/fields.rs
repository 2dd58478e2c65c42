//! A changed field, before and after.

use anstyle::Style;
use rackwright_core::value::Value;
use similar::TextDiff;

use super::style::{GREEN, RED, paint};

/// One line for a field; for text of several lines, a unified diff.
pub fn field_lines(path: &[String], before: &Value, after: &Value) -> Vec<String> {
    let name = path.join(".");
    let has_lines = |side: &Value| side.as_str().is_some_and(|text| text.contains('\n'));
    if (has_lines(before) || has_lines(after)) && after.as_gap().is_none() {
        return diff_lines(&name, before.as_str().unwrap_or_default(), after.as_str().unwrap_or_default());
    }
    let line = match (before, after) {
        (Value::Null, _) => format!("{name}: {}", shown(after)),
        (_, Value::Null) => format!("{name}: {} -> (none)", shown(before)),
        _ => format!("{name}: {} -> {}", shown(before), shown(after)),
    };
    vec![line]
}

fn diff_lines(name: &str, before: &str, after: &str) -> Vec<String> {
    let diff = TextDiff::from_lines(before, after).unified_diff().to_string();
    let mut lines = vec![format!("{name}:")];
    for line in diff.lines() {
        let style = match line.chars().next() {
            Some('+') => GREEN,
            Some('-') => RED,
            _ => Style::new(),
        };
        lines.push(paint(style, &format!("  {line}")));
    }
    lines
}

/// Text has no quotes, unless it is empty.
fn shown(value: &Value) -> String {
    let is_bare = value.as_str().is_some_and(|text| !text.is_empty()) || value.as_gap().is_some();
    if is_bare { value.to_string() } else { value.to_json().to_string() }
}
