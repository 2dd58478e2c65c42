//! How a module's result becomes a task's report.

use rackwright_core::event::{Note, Report, Status};
use rackwright_core::value::{Map, MapExt, Value, map};

use crate::modules::{Failure, FailureKind};

/// The key of a result of which a dry run can tell nothing.
pub const UNKNOWN_RESULT: &str = "known_after_apply";

/// What Ansible puts where a failure's traceback would be.
pub const NO_TRACEBACK: &str = "(traceback unavailable)";

/// The first of these keys that is true in a result gives its status.
const STATUS_KEYS: [(&str, Status); 4] = [
    ("unreachable", Status::Unreachable),
    ("failed", Status::Failed),
    ("skipped", Status::Skipped),
    ("changed", Status::Changed),
];

pub trait ReportExt {
    /// Takes the result, and the status that it tells.
    fn conclude(&mut self, result: Map);
    fn fail(&mut self, failure: Failure);
    /// What `register` stores.
    fn registered(&self) -> Value;
}

impl ReportExt for Report {
    fn conclude(&mut self, result: Map) {
        let told = STATUS_KEYS.into_iter().find(|(key, _)| result.get(*key).is_some_and(Value::truthy));
        self.status = told.map_or(Status::Ok, |(_, status)| status);
        self.result = result;
    }

    fn fail(&mut self, failure: Failure) {
        if failure.kind == FailureKind::Unknown {
            self.notes.push(Note::Hole(format!("it waits on {}", failure.message)));
            self.conclude(map! { UNKNOWN_RESULT => failure.message });
            return;
        }
        self.is_worth_retrying = failure.is_worth_retrying();
        let mut result = *failure.result;
        result.entry("msg".into()).or_insert(failure.message.into());
        let is_unreachable = failure.kind == FailureKind::Unreachable;
        result.entry("changed".into()).or_insert((!self.changes.is_empty() && !is_unreachable).into());
        let status_key = if is_unreachable { "unreachable" } else { "failed" };
        result.set(status_key, true);
        self.conclude(result);
    }

    fn registered(&self) -> Value {
        let waits_on = self.depends_on.clone().or(self.result.get(UNKNOWN_RESULT).map(Value::to_string));
        if let Some(why) = waits_on {
            return Value::unknown(why);
        }
        let mut public = self.result.clone();
        public.shift_remove("_quiet");
        if matches!(self.status, Status::Failed | Status::Unreachable) && !self.is_summary {
            public.entry("exception".into()).or_insert(NO_TRACEBACK.into());
        }
        public.into()
    }
}
