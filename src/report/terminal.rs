//! `ansible-playbook`'s output.

use std::collections::BTreeMap;

use parking_lot::Mutex;
use rackwright_ansible::modules::Action;
use rackwright_core::event::{Event, Report, Status, Tally};
use rackwright_core::value::{Map, Value, json, secret};

use super::{CYAN, GREEN, MAGENTA, RED, YELLOW, err, explain, field_lines, out, paint, shown_result, warning_text};

const WIDTH: usize = 80;

pub struct Terminal {
    pub verbosity: u8,
    pub show_skipped: bool,
    /// A task's banner waits for its first line, so that a hidden task leaves none.
    pending_banner: Mutex<Option<String>>,
}

impl Terminal {
    pub fn new(verbosity: u8, show_skipped: bool) -> Self {
        Self { verbosity, show_skipped, pending_banner: Mutex::default() }
    }

    pub fn show(&self, event: &Event<'_>) {
        // Keeps a banner and the lines under it in order, when hosts run side by side.
        let _turn = std::io::stdout().lock();
        match (event, self.text(event)) {
            (Event::Warning(_), Some(text)) => err(&text),
            (_, Some(text)) => out(&text),
            (_, None) => {}
        }
    }

    /// Still with its secrets.
    pub fn text(&self, event: &Event<'_>) -> Option<String> {
        match event {
            Event::PlayStarted(name) => Some(banner(&format!("PLAY [{name}]"))),
            Event::NoHostsMatched => Some(paint(CYAN, "skipping: no hosts matched")),
            Event::TaskStarted { name, is_handler } => {
                *self.pending_banner.lock() =
                    Some(banner(&format!("{} [{name}]", if *is_handler { "RUNNING HANDLER" } else { "TASK" })));
                self.show_skipped.then(|| self.under_banner(Vec::new()))?
            }
            Event::Finished(report) if report.status == Status::Skipped && !self.show_skipped => None,
            Event::Finished(report) => self.under_banner(self.lines(report)),
            Event::Retrying { host, task, left } => {
                self.under_banner(vec![format!("FAILED - RETRYING: [{host}]: {task} ({left} retries left).")])
            }
            Event::Included { what, hosts } => {
                self.under_banner(vec![paint(CYAN, &format!("included: {what} for {}", hosts.join(", ")))])
            }
            Event::Warning(message) => Some(warning_text(message)),
            Event::Recap(tallies) => Some(recap(tallies)),
        }
    }

    fn under_banner(&self, lines: Vec<String>) -> Option<String> {
        let all: Vec<String> = self.pending_banner.lock().take().into_iter().chain(lines).collect();
        (!all.is_empty()).then(|| all.join("\n"))
    }

    fn lines(&self, report: &Report) -> Vec<String> {
        let is_quiet = report.result.contains_key("_quiet");
        let speaks = !is_quiet && !report.no_log && ["debug", "assert"].contains(&report.module.as_str());
        let has_detail = speaks || (self.verbosity > 0 && !is_quiet);
        let is_shown =
            !report.is_summary && (has_detail || matches!(report.status, Status::Failed | Status::Unreachable));
        let mut result = if is_shown { shown_result(report).as_map().cloned().unwrap_or_default() } else { Map::new() };
        let loop_variable = result.get("ansible_loop_var").cloned();
        result.retain(|key, _| match key.as_str().unwrap_or_default() {
            "failed" | "skipped" | "_quiet" => false,
            "changed" | "ansible_loop_var" | "ansible_loop" => report.module != "debug",
            _ => report.module != "debug" || Some(key) != loop_variable.as_ref(),
        });
        let style = if speaks || self.verbosity > 2 {
            json::Style::pretty()
        } else {
            json::Style { indent: None, ..json::Style::pretty() }
        };
        let dump = format!(" => {}", style.write(&result.clone().into()));
        let detail = if has_detail && is_shown { dump.as_str() } else { "" };
        let host = report
            .delegate
            .as_ref()
            .filter(|delegate| **delegate != report.host)
            .map_or(report.host.clone(), |delegate| format!("{} -> {delegate}", report.host));
        let item = report
            .item
            .as_ref()
            .map(|item| format!("(item={})", if report.no_log { Value::Null } else { secret::hide(item) }));
        let of_item = item.as_ref().map(|item| format!(" => {item}")).unwrap_or_default();

        let mut lines = change_lines(report);
        match report.status {
            Status::Skipped => lines.push(paint(
                CYAN,
                &format!("skipping: [{host}]{of_item}{}", if self.verbosity > 0 { detail } else { "" }),
            )),
            _ if report.is_summary => {}
            Status::Ok => lines.push(paint(GREEN, &format!("ok: [{host}]{of_item}{detail}"))),
            Status::Changed => lines.insert(0, paint(YELLOW, &format!("changed: [{host}]{of_item}{detail}"))),
            Status::Unreachable => lines.push(paint(RED, &format!("fatal: [{host}]: UNREACHABLE!{dump}"))),
            Status::Failed => {
                let message = result.get("msg").map_or("see the result below".into(), Value::to_string);
                lines.push(explain(&format!("Task failed on {host}: {message}"), &report.trail, !report.no_log));
                lines.push(paint(
                    RED,
                    &item.map_or_else(
                        || format!("fatal: [{host}]: FAILED!{dump}"),
                        |item| format!("failed: [{host}] {item}{dump}"),
                    ),
                ));
            }
        }
        lines.extend((report.is_ignored && report.item.is_none()).then(|| paint(CYAN, "...ignoring")));
        lines
    }
}

/// What changed on a controller is always named; `--diff` adds the fields, and files.
fn change_lines(report: &Report) -> Vec<String> {
    let shown = report
        .changes
        .iter()
        .filter(|change| !report.no_log && change.action != Action::Run && (report.show_diff || change.kind != "file"));
    let lines = shown.flat_map(|change| {
        let fields = if report.show_diff { change.hidden_fields() } else { Vec::new() };
        let details = fields
            .into_iter()
            .flat_map(|(path, before, after)| field_lines(&path, &before, &after))
            .map(|line| format!("      {line}"));
        [format!("  {} {} {}", change.action.sign(), change.kind, change.name)].into_iter().chain(details)
    });
    lines.collect()
}

fn banner(title: &str) -> String {
    format!("\n{title} {}", "*".repeat(WIDTH.saturating_sub(title.chars().count() + 1).max(3)))
}

fn recap(tallies: &BTreeMap<String, Tally>) -> String {
    let rows = tallies.iter().map(|(host, tally)| {
        let counters = [
            ("ok", tally.ok, GREEN),
            ("changed", tally.changed, YELLOW),
            ("unreachable", tally.unreachable, RED),
            ("failed", tally.failed, RED),
            ("skipped", tally.skipped, CYAN),
            ("rescued", tally.rescued, GREEN),
            ("ignored", tally.ignored, MAGENTA),
        ];
        let cells = counters.map(|(name, count, style)| {
            paint(if count > 0 { style } else { anstyle::Style::new() }, &format!("{name}={count:<4}"))
        });
        format!("{host:<26} : {}\n", cells.join(" "))
    });
    format!("{}\n{}", banner("PLAY RECAP"), rows.collect::<String>())
}
