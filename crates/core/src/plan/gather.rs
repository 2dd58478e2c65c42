//! Gathers a dry run's events into a plan.

use super::model::{Origin, Plan, Planned, Remark, RemarkKind};
use super::paths::paths_of;
use crate::event::{Event, Note, Report, Status};
use crate::value::secret;

impl Plan {
    pub fn take_in(&mut self, event: &Event<'_>) {
        let Event::Finished(report) = event else { return };
        let origin = Origin::of(report);
        for change in &report.changes {
            self.changes.push(Planned::of(change, origin.clone(), report.depends_on.as_ref()));
            for path in paths_of(change) {
                if !self.paths.contains(&path) {
                    self.paths.push(path);
                }
            }
        }
        for note in &report.notes {
            match note {
                Note::Deferred(what) => self.remark(RemarkKind::Deferred, what, &origin),
                Note::Hole(why) => self.remark(RemarkKind::Hole, why, &origin),
                Note::Unverified(what) => self.remark(RemarkKind::Unverified, what, &origin),
                Note::Ran => self.remark(RemarkKind::Ran, "it has `check_mode: false`", &origin),
                Note::Nested(plan) => self.take_in_nested(plan, report, &origin),
            }
        }
        let is_lost = report.status == Status::Unreachable || (report.status == Status::Failed && !report.is_rescued);
        if is_lost && !report.is_ignored && !report.is_summary {
            let message = secret::hide(&report.result.get("msg").into());
            self.remark(RemarkKind::Failure, &message.to_string(), &origin);
        }
    }

    fn take_in_nested(&mut self, text: &str, report: &Report, origin: &Origin) {
        let Ok(nested) = Self::parse(&secret::redact(text)) else {
            self.remark(RemarkKind::Hole, &format!("its playbook cannot be planned: {}", text.trim()), origin);
            return;
        };
        for change in nested.changes {
            let may_run = change.may_run.or_else(|| report.depends_on.clone());
            self.changes.push(Planned { may_run, ..change });
        }
        for note in &nested.notes {
            self.remark(note.kind, &note.detail, &note.origin);
        }
        self.paths.extend(nested.paths);
    }

    fn remark(&mut self, kind: RemarkKind, detail: &str, origin: &Origin) {
        if matches!(kind, RemarkKind::Failure | RemarkKind::Hole) {
            self.complete = false;
        }
        let remark = Remark { kind, detail: secret::redact(detail), origin: origin.clone() };
        if !self.notes.contains(&remark) {
            self.notes.push(remark);
        }
    }
}
