//! `ansible-playbook`'s output.

use std::collections::BTreeMap;

use anstyle::Style;
use parking_lot::Mutex;
use rackwright_core::event::{Event, Status, Tally};
use rackwright_core::status_line;

use super::complaints::warning_text;
use super::print::{err, out};
use super::style::{CYAN, GREEN, MAGENTA, RED, YELLOW, paint};
use super::task_lines::task_lines;

const WIDTH: usize = 80;

pub struct Terminal {
    verbosity: u8,
    show_skipped: bool,
    /// A task's banner waits for its first line, so that a hidden task leaves none.
    pending_banner: Mutex<Option<String>>,
}

impl Terminal {
    pub fn new(verbosity: u8, show_skipped: bool) -> Self {
        Self { verbosity, show_skipped, pending_banner: Mutex::default() }
    }

    pub fn show(&self, event: &Event<'_>) {
        // Keeps a banner and the lines under it in order, when hosts run side by side.
        let _turn = status_line::clear();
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
            Event::TaskStarted { name, is_handler, .. } => {
                let kind = if *is_handler { "RUNNING HANDLER" } else { "TASK" };
                *self.pending_banner.lock() = Some(banner(&format!("{kind} [{name}]")));
                if self.show_skipped { self.under_banner(Vec::new()) } else { None }
            }
            Event::Finished(report) if report.status == Status::Skipped && !self.show_skipped => None,
            Event::Finished(report) => self.under_banner(task_lines(report, self.verbosity)),
            Event::Retrying { host, task, left } => {
                self.under_banner(vec![format!("FAILED - RETRYING: [{host}]: {task} ({left} retries left).")])
            }
            Event::Included { what, hosts } => {
                self.under_banner(vec![paint(CYAN, &format!("included: {what} for {}", hosts.join(", ")))])
            }
            Event::Warning(message) => Some(warning_text(message)),
            Event::Remark(text) => self.under_banner(vec![(*text).to_owned()]),
            Event::Recap(tallies) => Some(recap(tallies)),
        }
    }

    fn under_banner(&self, mut lines: Vec<String>) -> Option<String> {
        if let Some(banner) = self.pending_banner.lock().take() {
            lines.insert(0, banner);
        }
        (!lines.is_empty()).then(|| lines.join("\n"))
    }
}

fn banner(title: &str) -> String {
    let stars = WIDTH.saturating_sub(title.chars().count() + 1).max(3);
    format!("\n{title} {}", "*".repeat(stars))
}

fn recap(tallies: &BTreeMap<String, Tally>) -> String {
    let rows: String = tallies.iter().map(|(host, tally)| recap_row(host, tally)).collect();
    format!("{}\n{rows}", banner("PLAY RECAP"))
}

fn recap_row(host: &str, tally: &Tally) -> String {
    let counters = [
        ("ok", tally.ok, GREEN),
        ("changed", tally.changed, YELLOW),
        ("unreachable", tally.unreachable, RED),
        ("failed", tally.failed, RED),
        ("skipped", tally.skipped, CYAN),
        ("rescued", tally.rescued, GREEN),
        ("ignored", tally.ignored, MAGENTA),
    ];
    let cells = counters.map(|(name, count, colour)| {
        let style = if count > 0 { colour } else { Style::new() };
        paint(style, &format!("{name}={count:<4}"))
    });
    format!("{host:<26} : {}\n", cells.join(" "))
}
