//! How a run ended, in a line or two, and what it left as its result.

use parking_lot::Mutex;
use rackwright_core::event::{Event, Status};
use rackwright_core::value::{Map, Value, secret};

use super::artifacts::Artifacts;
use super::shown_result::shown_result;

const LONGEST_CAUSE: usize = 600;

#[derive(Default)]
pub struct Summary {
    cause: Mutex<Option<Cause>>,
    artifacts: Mutex<Artifacts>,
}

/// Why a run failed.
#[derive(Clone)]
pub struct Cause {
    pub text: String,
    pub is_worth_retrying: bool,
}

impl Summary {
    pub fn take_in(&self, event: &Event<'_>) {
        let Event::Finished(report) = event else { return };
        let has_failed = matches!(report.status, Status::Failed | Status::Unreachable);
        if has_failed && !report.is_ignored && !report.is_rescued {
            let text = format!("{} [{}]: {}", report.task, report.host, what_it_says(&shown_result(report)));
            self.fail(&text, report.is_worth_retrying);
        }
        self.artifacts.lock().take_in(report);
    }

    pub fn artifacts_with_secrets(&self) -> Value {
        self.artifacts.lock().with_secrets.clone().into()
    }

    /// The first cause counts.
    pub fn fail(&self, text: &str, is_worth_retrying: bool) {
        self.cause.lock().get_or_insert_with(|| Cause { text: in_one_line(&secret::redact(text)), is_worth_retrying });
    }

    pub fn cause(&self) -> Option<Cause> {
        self.cause.lock().clone()
    }

    /// Those that the run has recorded already stay as they are.
    pub fn add_artifacts(&self, more: Map) {
        let mut artifacts = self.artifacts.lock();
        for (key, value) in more {
            artifacts.shown.entry(key.clone()).or_insert(secret::hide(&value));
            artifacts.with_secrets.entry(key).or_insert(value);
        }
    }

    pub fn custom_stats(&self) -> Option<String> {
        self.artifacts.lock().as_custom_stats()
    }

    pub fn artifacts(&self) -> Value {
        self.artifacts.lock().shown.clone().into()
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
