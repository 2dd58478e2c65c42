//! How a run ended, in a line or two, and what it left as its result.

use std::sync::atomic::{AtomicBool, Ordering};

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
    has_left_its_plan: AtomicBool,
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
            let told = format!("{} [{}]: {}", report.task, report.host, what_it_says(&shown_result(report)));
            let place = report.trail.first().map(|position| format!(" (at {position})")).unwrap_or_default();
            let text = in_one_line(&secret::redact(&told)) + &place;
            self.cause.lock().get_or_insert(Cause { text, is_worth_retrying: report.is_worth_retrying });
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

    /// The site is no longer as the reviewed plan had it.
    pub fn note_departure(&self) {
        self.has_left_its_plan.store(true, Ordering::Relaxed);
    }

    pub fn has_left_its_plan(&self) -> bool {
        self.has_left_its_plan.load(Ordering::Relaxed)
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

/// A result's messages. Of a command, also which it was and how it ended.
fn what_it_says(result: &Value) -> String {
    let said = |key: &str| result[key].as_str().map(str::trim).filter(|text| !text.is_empty());
    let mut messages: Vec<String> = ["msg", "stderr"].into_iter().filter_map(said).map(str::to_owned).collect();
    if let Some(code) = result["rc"].as_int().filter(|_| said("stderr").is_none()) {
        let words: Vec<String> = result["cmd"].listed().iter().map(Value::to_string).collect();
        let command = if words.is_empty() { "the command".to_owned() } else { format!("`{}`", words.join(" ")) };
        let output = match said("stdout").and_then(|text| text.lines().last()) {
            Some(last_line) => format!(", after printing: {last_line}"),
            None if said("censored").is_some() => String::new(),
            None => ", and printed nothing".to_owned(),
        };
        messages.push(format!("{command} exited with {code}{output}"));
    }
    if result["failed_when_result"].truthy() {
        messages.push("its failed_when holds".into());
    }
    if messages.is_empty() {
        said("censored").unwrap_or("it failed, and gave no message").to_owned()
    } else {
        messages.join(": ")
    }
}

fn in_one_line(text: &str) -> String {
    let words: Vec<_> = text.split_whitespace().collect();
    words.join(" ").chars().take(LONGEST_CAUSE).collect()
}
