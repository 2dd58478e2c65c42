//! What `ansible-playbook` prints when a task, or an item of its loop, has finished on a host.

use rackwright_core::change::Action;
use rackwright_core::event::{Report, Status};
use rackwright_core::value::{Map, Value, json, secret};

use super::complaints::explain;
use super::fields::field_lines;
use super::shown_result::shown_result;
use super::style::{CYAN, GREEN, RED, YELLOW, paint};

pub fn task_lines(report: &Report, verbosity: u8) -> Vec<String> {
    let is_quiet = report.result.contains_key("_quiet");
    let speaks = !is_quiet && !report.no_log && ["debug", "assert"].contains(&report.module.as_str());
    let has_detail = !report.is_summary && (speaks || (verbosity > 0 && !is_quiet));
    let has_failed = !report.is_summary && matches!(report.status, Status::Failed | Status::Unreachable);
    let result = if has_detail || has_failed { printed_result(report) } else { Map::new() };
    let dump = dump(&result, speaks || verbosity > 2);
    let detail = if has_detail { dump.as_str() } else { "" };
    let host = host_label(report);
    let item = item_label(report);
    let of_item = item.as_ref().map(|item| format!(" => {item}")).unwrap_or_default();

    let mut lines = change_lines(report);
    match report.status {
        Status::Skipped => {
            let detail = if verbosity > 0 { detail } else { "" };
            lines.push(paint(CYAN, &format!("skipping: [{host}]{of_item}{detail}")));
        }
        _ if report.is_summary => {}
        Status::Ok => lines.push(paint(GREEN, &format!("ok: [{host}]{of_item}{detail}"))),
        Status::Changed => lines.insert(0, paint(YELLOW, &format!("changed: [{host}]{of_item}{detail}"))),
        Status::Unreachable => lines.push(paint(RED, &format!("fatal: [{host}]: UNREACHABLE!{dump}"))),
        Status::Failed => {
            let message = result.get("msg").map_or("see the result below".into(), Value::to_string);
            let message = message.trim_start_matches("Task failed: ");
            let source_lines = match verbosity {
                _ if report.no_log => 0,
                0 | 1 => 1,
                _ => 3,
            };
            lines.push(explain(&format!("Task failed on {host}: {message}"), &report.trail, source_lines));
            let verdict = match item {
                Some(item) => format!("failed: [{host}] {item}{dump}"),
                None => format!("fatal: [{host}]: FAILED!{dump}"),
            };
            lines.push(paint(RED, &verdict));
        }
    }
    if report.is_ignored && report.item.is_none() {
        lines.push(paint(CYAN, "...ignoring"));
    }
    lines
}

/// Without the keys that Ansible leaves out.
pub fn printed_result(report: &Report) -> Map {
    let mut result = shown_result(report).as_map().cloned().unwrap_or_default();
    result
        .retain(|key, _| !matches!(key.as_str(), Some("failed" | "skipped" | "_quiet" | "warnings" | "deprecations")));
    if report.module == "debug" {
        let has_message = result.contains_key("msg");
        result.retain(|key, _| if has_message { key.as_str() == Some("msg") } else { key.as_str() != Some("changed") });
    }
    result
}

fn dump(result: &Map, is_indented: bool) -> String {
    let mut style = json::Style::pretty();
    if !is_indented {
        style.indent = None;
    }
    format!(" => {}", style.write(&result.clone().into()))
}

fn host_label(report: &Report) -> String {
    match &report.delegate {
        Some(delegate) if *delegate != report.host => format!("{} -> {delegate}", report.host),
        _ => report.host.clone(),
    }
}

fn item_label(report: &Report) -> Option<String> {
    let item = report.item.as_ref()?;
    let shown = if report.no_log { "(censored due to no_log)".into() } else { secret::hide(item) };
    Some(format!("(item={shown})"))
}

/// What changed on a controller is always named; `--diff` adds the fields, and files.
pub fn change_lines(report: &Report) -> Vec<String> {
    let mut lines = Vec::new();
    if report.no_log {
        return lines;
    }
    for change in &report.changes {
        if change.action == Action::Run || (change.kind == "file" && !report.show_diff) {
            continue;
        }
        lines.push(format!("  {} {} {}", change.action.sign(), change.kind, change.name));
        if report.show_diff {
            for (path, before, after) in change.hidden_fields() {
                lines.extend(field_lines(&path, &before, &after).iter().map(|line| format!("      {line}")));
            }
        }
    }
    lines
}
