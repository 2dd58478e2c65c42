//! The text of warnings and errors.

use rackwright_ansible::template::regex::Pattern;
use rackwright_core::value::{Position, secret};

use super::style::{MAGENTA, RED, paint};

/// The `^` under a source line goes no further than this.
const LAST_COLUMN: usize = 200;

pub fn warning_text(message: &str) -> String {
    paint(MAGENTA, &format!("[WARNING]: {message}"))
}

/// An error with so many lines of source, up to its own, and the includes that led there.
pub fn explain(message: &str, trail: &[Position], source_lines: usize) -> String {
    let mut text = paint(RED, &format!("[ERROR]: {message}"));
    let Some((position, includes)) = trail.split_first() else { return text };
    text += &format!("\nOrigin: {position}");
    if source_lines > 0 && position.source_line().is_some() {
        let width = position.line.to_string().len();
        for line in position.line.saturating_sub(source_lines) + 1..=position.line {
            let source = Position { line, ..position.clone() }.source_line().map(without_written_secret);
            text += &format!("\n  {line:>width$} | {}", source.unwrap_or_default());
        }
        let margin = " ".repeat(width);
        let indent = " ".repeat(position.column.clamp(1, LAST_COLUMN) - 1);
        text += &format!("\n  {margin} | {indent}^");
    }
    for include in includes {
        text += &format!("\n  included from {include}");
    }
    text
}

/// Cuts a source line off where it gives a password or the like in the clear.
fn without_written_secret(line: &str) -> String {
    let assignments = Pattern::new(r#"([\w.-]+)["']?\s*[:=]\s*(?!["']?\{\{)(?=\S)"#)
        .and_then(|pattern| pattern.find_all(line))
        .unwrap_or_default();
    let first = assignments.iter().find(|found| secret::is_secret(&found[1], "")).and_then(|found| found.get(0));
    match first {
        Some(found) => format!("{}{}", &line[..found.end()], secret::HIDDEN),
        None => line.to_owned(),
    }
}
