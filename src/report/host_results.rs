//! The output of `ansible`: each host's result, with no banners and no recap.

use std::path::Path;

use rackwright_core::event::{Event, Report, Status};
use rackwright_core::value::{Map, MapExt, Value, json, secret};

use super::print::{out, warning};
use super::style::{CYAN, GREEN, RED, YELLOW, paint};
use super::task_lines::{change_lines, printed_result};

/// Their output is shown as text.
const COMMANDS: [&str; 5] = ["command", "shell", "raw", "win_command", "win_shell"];

pub struct HostResults<'a> {
    pub is_one_line: bool,
    /// A folder that gets a file for each host.
    pub tree: Option<&'a Path>,
}

impl HostResults<'_> {
    pub fn show(&self, event: &Event<'_>) {
        match event {
            Event::Finished(report) if report.item.is_none() => self.show_result(report),
            Event::NoHostsMatched => warning("No hosts matched, nothing to do"),
            Event::Warning(message) => warning(message),
            _ => {}
        }
    }

    fn show_result(&self, report: &Report) {
        let mut result = printed_result(report);
        if self.is_one_line && !result.contains_key("changed") {
            result.set("changed", report.status == Status::Changed);
        }
        let (verdict, colour) = match report.status {
            Status::Ok => ("SUCCESS", GREEN),
            Status::Changed => ("CHANGED", YELLOW),
            Status::Skipped => ("SKIPPED", CYAN),
            Status::Failed => ("FAILED!", RED),
            Status::Unreachable => ("UNREACHABLE!", RED),
        };
        let module = report.module.rsplit('.').next().unwrap_or_default();
        let text = match report.status {
            Status::Skipped => verdict.to_owned(),
            _ if COMMANDS.contains(&module) && result.contains_key("rc") => self.as_text(verdict, &result),
            _ => format!("{verdict} => {}", self.as_json(&result)),
        };
        let mut lines = change_lines(report);
        lines.push(paint(colour, &format!("{} | {text}", report.host)));
        out(&lines.join("\n"));
        self.save(&report.host, result);
    }

    fn as_text(&self, verdict: &str, result: &Map) -> String {
        let verdict = verdict.trim_end_matches('!');
        let field = |name: &str| result.get(name).map(Value::to_string).unwrap_or_default();
        if !self.is_one_line {
            return format!(
                "{verdict} | rc={} >>\n{}{}{}",
                field("rc"),
                field("stdout"),
                field("stderr"),
                field("msg")
            );
        }
        let mut line = format!("{verdict} | rc={} | (stdout) {}", field("rc"), field("stdout"));
        if !field("stderr").is_empty() {
            line.push_str(&format!(" (stderr) {}", field("stderr")));
        }
        line.replace('\n', "\\n").replace('\r', "\\r")
    }

    fn as_json(&self, result: &Map) -> String {
        let text = json::Style::pretty().write(&result.clone().into());
        if self.is_one_line { text.replace('\n', "") } else { text }
    }

    fn save(&self, host: &str, result: Map) {
        let Some(folder) = self.tree else { return };
        let path = folder.join(host.replace('/', "_"));
        let text = json::Style { indent: None, ..json::Style::pretty() }.write(&result.into());
        if let Err(error) = std::fs::write(&path, secret::redact(&text).as_bytes()) {
            warning(&format!("cannot write {}: {error}", path.display()));
        }
    }
}
