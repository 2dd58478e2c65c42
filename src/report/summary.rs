//! How a run ended, in a line or two, and what it left as its result.

use parking_lot::Mutex;
use rackwright_core::event::{Event, Status};
use rackwright_core::value::{Map, Value, secret};

use super::shown_result::shown_result;

const LONGEST_CAUSE: usize = 600;

#[derive(Default)]
pub struct Summary {
    cause: Mutex<Option<String>>,
    /// What `set_stats` recorded.
    artifacts: Mutex<Map>,
    /// The same with nothing hidden, for the next job of a workflow.
    artifacts_with_secrets: Mutex<Map>,
}

impl Summary {
    pub fn take_in(&self, event: &Event<'_>) {
        let Event::Finished(report) = event else { return };
        let has_failed = matches!(report.status, Status::Failed | Status::Unreachable);
        if has_failed && !report.is_ignored && !report.is_rescued {
            self.fail(&format!("{} [{}]: {}", report.task, report.host, what_it_says(&shown_result(report))));
        } else if report.module == "set_stats" {
            let whole = Value::from(report.result.clone());
            self.record(&shown_result(report)["ansible_stats"]["data"], &whole["ansible_stats"]["data"]);
        }
    }

    pub fn record(&self, shown: &Value, with_secrets: &Value) {
        self.artifacts.lock().extend(shown.as_map().cloned().unwrap_or_default());
        self.artifacts_with_secrets.lock().extend(with_secrets.as_map().cloned().unwrap_or_default());
    }

    pub fn artifacts_with_secrets(&self) -> Value {
        self.artifacts_with_secrets.lock().clone().into()
    }

    /// The first cause counts.
    pub fn fail(&self, cause: &str) {
        self.cause.lock().get_or_insert_with(|| in_one_line(&secret::redact(cause)));
    }

    pub fn cause(&self) -> Option<String> {
        self.cause.lock().clone()
    }

    pub fn artifacts(&self) -> Value {
        self.artifacts.lock().clone().into()
    }
}

/// A result's messages, or without any, all of it.
fn what_it_says(result: &Value) -> String {
    let mut messages: Vec<_> = ["msg", "stderr"].into_iter().filter_map(|key| result[key].as_str()).collect();
    messages.retain(|message| !message.is_empty());
    if messages.is_empty() { result.to_json().to_string() } else { messages.join(": ") }
}

fn in_one_line(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").chars().take(LONGEST_CAUSE).collect()
}
