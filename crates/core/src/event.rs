//! What the engine tells. Values in events still carry their secrets: whoever prints one hides them.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::change::Change;
use crate::value::{Map, Position, Value};

pub enum Event<'a> {
    PlayStarted(&'a str),
    NoHostsMatched,
    TaskStarted {
        name: &'a str,
        is_handler: bool,
        host_count: usize,
    },
    /// One item of a loop, or a whole task, on one host.
    Finished(&'a Report),
    Retrying {
        host: &'a str,
        task: &'a str,
        left: u64,
    },
    Included {
        what: &'a str,
        hosts: &'a [String],
    },
    Warning(&'a str),
    /// A line that only a verbose run has.
    Remark(&'a str),
    Recap(&'a BTreeMap<String, Tally>),
}

#[derive(Clone, Copy, PartialEq, Debug, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Changed,
    Skipped,
    Failed,
    Unreachable,
}

#[derive(Clone)]
pub struct Report {
    pub host: String,
    pub delegate: Option<String>,
    pub task: String,
    pub module: String,
    /// Where the task is, then each include or role that led to it.
    pub trail: Vec<Position>,
    /// The label of a loop's item.
    pub item: Option<Value>,
    /// This sums up a loop whose items were reported already.
    pub is_summary: bool,
    pub status: Status,
    pub is_ignored: bool,
    pub is_rescued: bool,
    /// It failed, and a later run may succeed with the same input.
    pub is_worth_retrying: bool,
    pub no_log: bool,
    pub show_diff: bool,
    pub result: Map,
    pub changes: Vec<Change>,
    /// In a dry run: what it waits on whether the task runs at all.
    pub depends_on: Option<String>,
    pub notes: Vec<Note>,
}

/// What a dry run has to say about a task besides its changes.
#[derive(Clone)]
pub enum Note {
    /// A wait or check that the real run will make.
    Deferred(String),
    /// What the task would do cannot be told, and why.
    Hole(String),
    /// A Python module has predicted for itself.
    Unverified(String),
    /// The task has `check_mode: false`, and really ran.
    Ran,
    /// What planning a nested `ansible-playbook` printed.
    Nested(String),
}

#[derive(Clone, Copy, Default, PartialEq, Debug, serde::Serialize)]
pub struct Tally {
    pub ok: u64,
    pub changed: u64,
    pub unreachable: u64,
    pub failed: u64,
    pub skipped: u64,
    pub rescued: u64,
    pub ignored: u64,
}

impl Tally {
    pub fn count(&mut self, report: &Report) {
        match report.status {
            Status::Skipped => self.skipped += 1,
            Status::Failed | Status::Unreachable if report.is_ignored => {
                self.ok += 1;
                self.ignored += 1;
            }
            Status::Failed if report.is_rescued => self.rescued += 1,
            Status::Failed => self.failed += 1,
            Status::Unreachable => self.unreachable += 1,
            Status::Ok | Status::Changed => self.ok += 1,
        }
        let changed = report.result.get("changed").is_some_and(Value::truthy);
        if report.status == Status::Changed || (report.is_ignored && changed) {
            self.changed += 1;
        }
    }
}

/// One task, or one item of its loop, on one host, with all its retries.
#[derive(Clone, Copy, PartialEq)]
pub struct Turn(u64);

impl Turn {
    pub fn next() -> Self {
        static TAKEN: AtomicU64 = AtomicU64::new(0);
        Self(TAKEN.fetch_add(1, Ordering::Relaxed))
    }
}
