//! Carrying out a task on one host: its loop, its condition, and what becomes of its result.

use std::ops::ControlFlow;
use std::sync::Arc;

use rackwright_core::event::{Event, Note, Report, Status};
use rackwright_core::runtime;
use rackwright_core::value::{Gap, List, Map, MapExt, Text, Value, coerce, map};

use super::host_task::HostTask;
use super::keywords::{Keywords, converted};
use super::learnt::{Learnt, Settings};
use super::report::ReportExt;
use super::{attempts, loops};
use crate::engine::include::Include;
use crate::modules::{self, Failure, Mode};
use crate::playbook::{Action, Keyword, Loop, Task};
use crate::template::{Overlay, Templar};

/// What came of a task, or of one item of its loop.
pub struct Done {
    pub report: Report,
    /// Left to the caller, since hosts go through an include together.
    pub includes: Vec<Include>,
    /// What `notify` names, for each item that ran.
    pub topics: Vec<String>,
    learnt: Learnt,
    /// The module's, for one item of a registered loop.
    arguments: Option<Map>,
    /// Those of each item. They are no part of the report, which is printed and stored.
    arguments_of_items: Vec<Option<Map>>,
}

impl Done {
    fn starting_with(report: Report) -> Self {
        Self {
            report,
            includes: Vec::new(),
            topics: Vec::new(),
            learnt: Learnt::default(),
            arguments: None,
            arguments_of_items: Vec::new(),
        }
    }

    /// Whether the host has new facts or groups, on which a name in `vars_files` may depend.
    pub fn may_rename_vars_files(&self) -> bool {
        self.learnt.has_facts() || self.report.module == "group_by"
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
        let mut learnt = Learnt::default();
        self.host_task.templating(|templar| match &self.host_task.task.repeat {
            Some(repeat) => self.run_loop(repeat, templar, &mut done, &mut learnt),
            None => learnt.add(self.run_single(templar, &Map::new(), &mut done)),
        });
        if matches!(done.report.status, Status::Ok | Status::Changed) {
            done.learnt = learnt;
        }
        done
    }

    /// Gives the hosts what the task has set and registered. That waits until all of them are through the task, so that
    /// what one sees of another does not depend on which was quicker.
    pub fn hand_over(&self, done: &Done) {
        done.learnt.hand_over(&self.host_task, self.sharing);
        if let Some(name) = &self.host_task.task.register {
            let registered = loops::with_invocations(done.report.registered(), &done.arguments_of_items);
            for host in self.sharing {
                self.host_task.batch.run.hosts.with(host, |host| host.set.set(name, &registered));
            }
        }
    }

    /// A task without a loop, or one item.
    fn run_single(&self, templar: &Templar<'_>, loop_variables: &Map, done: &mut Done) -> Settings {
        let settings = self.act(templar, loop_variables, done).unwrap_or_else(|failure| {
            done.report.fail(failure);
            Settings::default()
        });
        self.judge(templar, &mut done.report);
        settings
    }

    fn act(&self, templar: &Templar<'_>, loop_variables: &Map, done: &mut Done) -> Result<Settings, Failure> {
        let Done { report, includes, topics, arguments, .. } = done;
        let task = self.host_task.task;
        let keywords = Keywords::new(&self.host_task, templar);
        let false_condition = keywords.false_condition(&mut report.depends_on);
        // As in Ansible, even a task that is skipped needs its delegate.
        report.delegate = match keywords.delegate() {
            Err(Gap::Unknown(_)) if matches!(false_condition, Ok(Some(_))) => None,
            delegate => delegate?,
        };
        if let Some(condition) = false_condition? {
            report.depends_on = None;
            report.delegate = None;
            report.conclude(map! {
                "changed" => false,
                "skipped" => true,
                "skip_reason" => "Conditional result was False",
                "false_condition" => condition,
            });
            return Ok(Settings::default());
        }
        keywords.check_all()?;
        topics.extend(keywords.value_if_known(Keyword::Notify)?.listed().iter().map(Value::to_string));
        match task.action {
            Action::Module(module) => attempts::run_module(&self.host_task, module, templar, report, arguments),
            Action::Unresolved => self.run_named_module(templar, report, arguments),
            _ => {
                let include = Include::render(task, templar, loop_variables, report.depends_on.clone())?;
                report.conclude(include.result());
                includes.push(include);
                Ok(Settings::default())
            }
        }
    }

    /// For `action: "{{ name }}"`.
    fn run_named_module(
        &self,
        templar: &Templar<'_>,
        report: &mut Report,
        arguments: &mut Option<Map>,
    ) -> Result<Settings, Failure> {
        let HostTask { task, frame, .. } = self.host_task;
        let name = templar.render_known(&task.action_name.clone().into())?.to_string();
        let collections = frame.collections();
        let native = modules::find(&name, &collections);
        let module = modules::bridged::choose(templar.surroundings.bridge(), &name, &collections, native)?;
        report.module = modules::short_name(&name).to_owned();
        let task = Task { action_name: Text::new(name), action: Action::Module(module), ..task.clone() };
        attempts::run_module(&HostTask { task: &task, ..self.host_task }, module, templar, report, arguments)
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

    fn run_loop(&self, repeat: &Loop, templar: &Templar<'_>, done: &mut Done, learnt: &mut Learnt) {
        let is_ruled_out = || matches!(Keywords::new(&self.host_task, templar).false_condition(&mut None), Ok(Some(_)));
        match loops::items(self.host_task.task, repeat, templar) {
            Ok(items) if items.is_empty() => done.report.conclude(map! {
                "changed" => false,
                "skipped" => true,
                "skipped_reason" => "No items in the list",
                "results" => Value::List(items),
            }),
            Ok(items) => self.run_items(&repeat.control, &items, templar, done, learnt),
            // A loop that cannot be evaluated is no fault of a task that is skipped anyway.
            Err(Gap::Undefined(_) | Gap::Unknown(_)) if is_ruled_out() => {
                self.run_single(templar, &Map::new(), done);
            }
            Err(gap) => {
                done.report.fail(gap.into());
                self.judge(templar, &mut done.report);
            }
        }
    }

    fn run_items(
        &self,
        control: &Value,
        items: &Arc<List>,
        templar: &Templar<'_>,
        done: &mut Done,
        learnt: &mut Learnt,
    ) {
        let mut reports = Vec::new();
        // What the items so far have set and registered.
        let mut carried = Map::new();
        for index in 0..items.len() {
            let mut item = Done::starting_with(done.report.clone());
            let outcome = loops::variables(control, items, index, templar).and_then(|variables| {
                self.pause_before(index, control, templar)?;
                carried.extend(variables.clone());
                learnt.add(self.run_item(&variables, &mut carried, templar, &mut item));
                let overlay = Overlay(&carried, templar.variables);
                let templar = templar.with(&overlay);
                let flow = finish_item(control, &items[index], &templar, &mut item.report)?;
                self.judge(&templar, &mut item.report);
                Ok(flow)
            });
            let flow = outcome.unwrap_or_else(|gap| {
                item.report.fail(gap.into());
                self.judge(templar, &mut item.report);
                ControlFlow::Break(())
            });
            if item.includes.is_empty() {
                self.host_task.batch.run.tell(&Event::Finished(&item.report));
            }
            done.includes.extend(item.includes);
            done.topics.extend(item.topics);
            done.arguments_of_items.push(item.arguments);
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

    fn pause_before(&self, index: usize, control: &Value, templar: &Templar<'_>) -> Result<(), Gap> {
        let pause = converted("pause", &templar.render_known(&control["pause"])?, "float", coerce::to_float)?;
        match pause {
            Some(seconds) if index > 0 && self.host_task.batch.run.options.mode != Mode::Plan => {
                runtime::sleep(runtime::seconds(seconds)).map_err(|interrupted| Gap::Error(interrupted.to_string()))
            }
            _ => Ok(()),
        }
    }

    /// Adds to `carried` what the item sets and registers.
    fn run_item(&self, variables: &Map, carried: &mut Map, outer: &Templar<'_>, done: &mut Done) -> Settings {
        let overlay = Overlay(carried, outer.variables);
        let templar = outer.with(&overlay);
        let settings = self.run_single(&templar, variables, done);
        let visible = settings.visible(&self.host_task, &templar);

        carried.extend(visible);
        done.report.result.extend(variables.clone());
        if let Some(name) = &self.host_task.task.register {
            carried.set(name, done.report.registered());
        }
        settings
    }
}

/// Labels the item's report, and says whether the loop goes on.
fn finish_item(
    control: &Value,
    item: &Value,
    templar: &Templar<'_>,
    report: &mut Report,
) -> Result<ControlFlow<()>, Gap> {
    report.item = Some(item.clone());
    match control.get("label").filter(|label| label.truthy()).map(|label| templar.render(label)) {
        Some(Ok(label)) => report.item = Some(label),
        Some(Err(Gap::Unknown(_))) | None => {}
        Some(Err(gap)) => {
            let mut result = std::mem::take(&mut report.result);
            result.extend(map! { "failed" => true, "msg" => format!("Failed to template loop_control.label: {gap}") });
            report.conclude(result);
        }
    }
    let conditions = control["break_when"].listed();
    for condition in &conditions {
        if !templar.condition(condition)? {
            return Ok(ControlFlow::Continue(()));
        }
    }
    Ok(if conditions.is_empty() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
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
