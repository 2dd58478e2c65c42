//! Carrying out a task on one host: its loop, its condition, and what becomes of its result.

use std::ops::ControlFlow;

use rackwright_core::event::{Event, Note, Report, Status};
use rackwright_core::runtime;
use rackwright_core::value::{Gap, Map, MapExt, Value, coerce, map};

use super::host_task::HostTask;
use super::keywords::Keywords;
use super::report::ReportExt;
use super::{attempts, loops};
use crate::engine::include::Include;
use crate::modules::{Failure, Mode};
use crate::playbook::{Action, Keyword, Loop};
use crate::template::{Overlay, Templar};

/// What came of a task, or of one item of its loop.
pub struct Done {
    pub report: Report,
    /// Left to the caller, since hosts go through an include together.
    pub includes: Vec<Include>,
}

impl Done {
    fn starting_with(report: Report) -> Self {
        Self { report, includes: Vec::new() }
    }

    /// Not if `ignore_errors` excuses it.
    pub fn has_failed(&self) -> bool {
        self.report.status == Status::Failed && !self.report.is_ignored
    }

    /// Not if `ignore_unreachable` excuses it.
    pub fn is_unreachable(&self) -> bool {
        self.report.status == Status::Unreachable && !self.report.is_ignored
    }
}

pub struct Execution<'a> {
    pub host_task: HostTask<'a>,
    /// The hosts that get the task's facts and result: all of them for `run_once`.
    pub sharing: &'a [String],
}

impl Execution<'_> {
    pub fn perform(&self, name: &str) -> Done {
        let mut done = Done::starting_with(self.host_task.blank_report(name));
        self.host_task.templating(|templar| {
            match &self.host_task.task.repeat {
                Some(repeat) => self.run_loop(repeat, templar, &mut done),
                None => self.run_single(templar, &Map::new(), &mut done),
            }
            self.register(&done.report);
        });
        done
    }

    fn register(&self, report: &Report) {
        let Some(name) = &self.host_task.task.register else { return };
        for host in self.sharing {
            self.host_task.batch.run.hosts.with(host, |host| host.set.set(name, report.registered()));
        }
    }

    /// A task without a loop, or one item.
    fn run_single(&self, templar: &Templar<'_>, loop_variables: &Map, done: &mut Done) {
        if let Err(failure) = self.act(templar, loop_variables, done) {
            done.report.fail(failure);
        }
        self.judge(templar, &mut done.report);
    }

    fn act(&self, templar: &Templar<'_>, loop_variables: &Map, done: &mut Done) -> Result<(), Failure> {
        let Done { report, includes } = done;
        let task = self.host_task.task;
        let keywords = Keywords::new(&self.host_task, templar);
        if let Some(condition) = keywords.false_condition(&mut report.depends_on)? {
            report.depends_on = None;
            report.conclude(map! {
                "changed" => false,
                "skipped" => true,
                "skip_reason" => "Conditional result was False",
                "false_condition" => condition,
            });
        } else if let Action::Module(module) = task.action {
            attempts::run_module(&self.host_task, self.sharing, module, templar, report)?;
        } else {
            includes.push(Include::render(task, templar, loop_variables, report.depends_on.clone())?);
            report.conclude(map! { "changed" => false, "failed" => false });
        }
        Ok(())
    }

    /// Applies the keywords that say how a result is shown and whether a failure counts.
    fn judge(&self, templar: &Templar<'_>, report: &mut Report) {
        let run = self.host_task.batch.run;
        let keywords = Keywords::new(&self.host_task, templar);
        if report.status == Status::Failed && report.depends_on.is_some() && run.options.mode == Mode::Plan {
            note_possible_failure(report);
        }
        report.no_log = match keywords.flag(Keyword::NoLog) {
            Ok(Some(no_log)) => no_log,
            Ok(None) => run.library.settings.get("DEFAULT_NO_LOG").truthy(),
            // If it cannot be told whether to hide the result, it is hidden.
            Err(_) => true,
        };
        report.show_diff = keywords.flag(Keyword::Diff).ok().flatten().unwrap_or(run.options.diff);
        let excuse = match report.status {
            Status::Failed => Keyword::IgnoreErrors,
            Status::Unreachable => Keyword::IgnoreUnreachable,
            _ => return,
        };
        report.is_ignored = keywords.flag(excuse) == Ok(Some(true)) && !runtime::is_stopping();
    }

    fn run_loop(&self, repeat: &Loop, templar: &Templar<'_>, done: &mut Done) {
        let is_ruled_out = || matches!(Keywords::new(&self.host_task, templar).false_condition(&mut None), Ok(Some(_)));
        match loops::items(self.host_task.task, repeat, templar) {
            Ok(items) if items.is_empty() => done.report.conclude(map! {
                "changed" => false,
                "skipped" => true,
                "skipped_reason" => "No items in the list",
                "results" => items,
            }),
            Ok(items) => self.run_items(&repeat.control, &items, templar, done),
            // A loop that cannot be evaluated is no fault of a task that is skipped anyway.
            Err(Gap::Undefined(_) | Gap::Unknown(_)) if is_ruled_out() => self.run_single(templar, &Map::new(), done),
            Err(gap) => {
                done.report.fail(gap.into());
                self.judge(templar, &mut done.report);
            }
        }
    }

    fn run_items(&self, control: &Value, items: &[Value], templar: &Templar<'_>, done: &mut Done) {
        let mut reports = Vec::new();
        for index in 0..items.len() {
            let mut item = Done::starting_with(done.report.clone());
            let flow = self.run_item(control, items, index, templar, &mut item).unwrap_or_else(|gap| {
                item.report.fail(gap.into());
                ControlFlow::Break(())
            });
            if item.includes.is_empty() {
                self.host_task.batch.run.tell(&Event::Finished(&item.report));
            }
            done.includes.extend(item.includes);
            // Nothing can read them later, and a variable that grows with each item would be kept at each of its sizes.
            if self.host_task.task.register.is_none() && item.report.status != Status::Failed {
                item.report.result.shift_remove("ansible_facts");
            }
            reports.push(item.report);
            if flow.is_break() || runtime::is_stopping() {
                break;
            }
        }
        loops::sum_up(&reports, &mut done.report);
    }

    /// Says whether the loop goes on.
    fn run_item(
        &self,
        control: &Value,
        items: &[Value],
        index: usize,
        templar: &Templar<'_>,
        done: &mut Done,
    ) -> Result<ControlFlow<()>, Gap> {
        let variables = loops::variables(control, items, index, templar)?;
        if let Some(pause) = coerce::to_float(&templar.render_known(&control["pause"])?)
            && index > 0
            && self.host_task.batch.run.options.mode != Mode::Plan
        {
            runtime::sleep(runtime::seconds(pause)).map_err(|interrupted| Gap::Error(interrupted.to_string()))?;
        }
        let overlay = Overlay(&variables, templar.variables);
        let templar = templar.with(&overlay);
        self.run_single(&templar, &variables, done);

        let report = &mut done.report;
        report.result.extend(variables.clone());
        let label = control.get("label").and_then(|label| templar.render(label).ok());
        report.item = Some(label.unwrap_or(items[index].clone()));
        // The next item's condition can look at this one's result.
        self.register(report);
        let is_last = meets_break_when(control, &templar)? || report.status == Status::Unreachable;
        Ok(if is_last { ControlFlow::Break(()) } else { ControlFlow::Continue(()) })
    }
}

fn meets_break_when(control: &Value, templar: &Templar<'_>) -> Result<bool, Gap> {
    let conditions = control["break_when"].listed();
    let mut all_hold = !conditions.is_empty();
    for condition in &conditions {
        all_hold &= templar.condition(condition)?;
    }
    Ok(all_hold)
}

/// A dry run does not fail on a task that the real run may skip.
fn note_possible_failure(report: &mut Report) {
    let message = Value::from(report.result.get("msg"));
    let is_check = report.module == "fail" || report.module == "assert";
    report.notes.push(if is_check {
        Note::Deferred(format!("a check that can fail with: {message}"))
    } else {
        Note::Hole(message.to_string())
    });
    report.conclude(Map::new());
}
