//! How a run ended, in a line or two, and what it left as its result.

use parking_lot::Mutex;
use rackwright_core::event::{Event, Status};
use rackwright_core::value::{Map, Value, secret};

use super::shown_result;

const LONGEST_CAUSE: usize = 600;

#[derive(Default)]
pub struct Summary {
    cause: Mutex<Option<String>>,
    /// What `set_stats` recorded.
    artifacts: Mutex<Map>,
}

impl Summary {
    pub fn take_in(&self, event: &Event<'_>) {
        let Event::Finished(report) = event else { return };
        match report.status {
            Status::Failed | Status::Unreachable if !report.is_ignored && !report.is_rescued => {
                let result = shown_result(report);
                let said: Vec<_> = ["msg", "stderr"]
                    .iter()
                    .filter_map(|key| result[*key].as_str())
                    .filter(|said| !said.is_empty())
                    .collect();
                let said = if said.is_empty() { result.to_json().to_string() } else { said.join(": ") };
                self.fail(&format!("{} [{}]: {said}", report.task, report.host));
            }
            _ if report.module == "set_stats" => {
                self.artifacts
                    .lock()
                    .extend(shown_result(report)["ansible_stats"]["data"].as_map().cloned().unwrap_or_default());
            }
            _ => {}
        }
    }

    /// The first cause counts.
    pub fn fail(&self, cause: &str) {
        let one_line = || {
            secret::redact(cause).split_whitespace().collect::<Vec<_>>().join(" ").chars().take(LONGEST_CAUSE).collect()
        };
        self.cause.lock().get_or_insert_with(one_line);
    }

    pub fn cause(&self) -> Option<String> {
        self.cause.lock().clone()
    }

    pub fn artifacts(&self) -> Value {
        self.artifacts.lock().clone().into()
    }
}
