//! One task on one host: its loop, its condition, and what becomes of its result.

use std::sync::Arc;

use rackwright_core::runtime;
use rackwright_core::value::{Gap, Map, MapExt, Value, coerce, map};

use super::frame::Part;
use super::include::Include;
use super::play::Running;
use super::{Event, Frame, Note, Report, Status};
use crate::modules::{Failure, FailureKind, Mode};
use crate::playbook::{Action, Keyword, Loop, Task};
use crate::template::{Overlay, Templar};

pub struct Done {
    pub report: Report,
    pub includes: Vec<Include>,
}

/// A task as it stands on one host.
pub struct Occasion<'a> {
    pub running: &'a Running<'a>,
    pub task: &'a Task,
    pub frame: &'a Arc<Frame>,
    pub host: &'a str,
    /// The hosts that get the task's facts and result: all of them for `run_once`.
    pub sharing: &'a [String],
}

impl Running<'_> {
    pub fn blank_report(&self, task: &Task, frame: &Frame, name: &str, host: &str) -> Report {
        Report {
            host: host.to_owned(),
            delegate: None,
            task: name.to_owned(),
            module: crate::modules::short_name(&task.action_name).to_owned(),
            trail: frame.trail(&task.position),
            item: None,
            is_summary: false,
            status: Status::Ok,
            is_ignored: false,
            is_rescued: frame.is_in(Part::Rescuable) && !runtime::is_stopping(),
            no_log: false,
            show_diff: false,
            result: Map::new(),
            changes: Vec::new(),
            depends_on: frame.chain().find_map(|frame| frame.depends_on.clone()),
            notes: Vec::new(),
        }
    }

    pub fn perform(&self, task: &Task, frame: &Arc<Frame>, name: &str, host: &str, sharing: &[String]) -> Done {
        let occasion = Occasion { running: self, task, frame, host, sharing };
        let mut done = Done { report: self.blank_report(task, frame, name, host), includes: Vec::new() };
        self.templating(host, frame, &task.position, |templar| {
            match &task.repeat {
                Some(repeat) => occasion.repeat(repeat, templar, &mut done),
                None => occasion.once(templar, &Map::new(), &mut done),
            }
            occasion.register(&done.report);
        });
        if done.report.status == Status::Changed || done.report.depends_on.is_some() && !done.report.changes.is_empty()
        {
            self.notify(&occasion);
        }
        // An include counts once for each file that it brings in.
        if done.includes.is_empty() || done.report.status == Status::Failed {
            self.publish(&done.report);
        }
        done
    }

    pub fn publish(&self, report: &Report) {
        self.engine.with_host(&report.host, |host| host.tally.count(report));
        (self.engine.listener)(&Event::Finished(report));
    }
}

/// How a module's result becomes a task's report.
pub(super) trait Outcome {
    fn conclude(&mut self, result: Map);
    fn fail(&mut self, failure: Failure);
    /// What `register` stores.
    fn registered(&self) -> Value;
}

impl Outcome for Report {
    fn conclude(&mut self, result: Map) {
        let is = |key: &str| result.get(key).is_some_and(Value::truthy);
        let statuses = [
            ("unreachable", Status::Unreachable),
            ("failed", Status::Failed),
            ("skipped", Status::Skipped),
            ("changed", Status::Changed),
        ];
        self.status = statuses.iter().find(|(key, _)| is(key)).map_or(Status::Ok, |(_, status)| *status);
        self.result = result;
    }

    fn fail(&mut self, failure: Failure) {
        let mut result = *failure.result;
        if failure.kind == FailureKind::Unknown {
            self.notes.push(Note::Hole(format!("it waits on {}", failure.message)));
            return self.conclude(map! { UNKNOWN_RESULT => failure.message });
        }
        result.entry("msg".into()).or_insert(failure.message.into());
        result.entry("changed".into()).or_insert((!self.changes.is_empty()).into());
        result.set(if failure.kind == FailureKind::Unreachable { "unreachable" } else { "failed" }, true);
        self.conclude(result);
    }

    fn registered(&self) -> Value {
        let waits_on = self.depends_on.clone().or(self.result.get(UNKNOWN_RESULT).map(Value::to_string));
        let public = self
            .result
            .iter()
            .filter(|(key, _)| key.as_str() != Some("_quiet"))
            .map(|(key, value)| (key.clone(), value.clone()));
        waits_on.map_or_else(|| public.collect::<Map>().into(), Value::unknown)
    }
}

/// The key of a result of which a dry run can tell nothing.
pub const UNKNOWN_RESULT: &str = "known_after_apply";

impl Occasion<'_> {
    pub fn setting(&self, templar: &Templar<'_>, keyword: Keyword) -> Result<Value, Gap> {
        self.frame.keyword(keyword).map_or(Ok(Value::Null), |value| templar.render_known(value))
    }

    pub fn flag(&self, templar: &Templar<'_>, keyword: Keyword) -> Result<Option<bool>, Gap> {
        let value = self.setting(templar, keyword)?;
        let wrong = || Gap::Error(format!("the keyword {keyword:?} must be true or false, not {value:?}"));
        (!value.is_null()).then(|| value.to_bool().ok_or_else(wrong)).transpose()
    }

    fn register(&self, report: &Report) {
        if let Some(name) = &self.task.register {
            self.sharing
                .iter()
                .for_each(|host| self.running.engine.with_host(host, |host| host.set.set(name, report.registered())));
        }
    }

    /// The first condition that is false. An unknown one is noted, and the later ones may still rule the task out.
    pub fn false_condition(
        &self,
        templar: &Templar<'_>,
        depends_on: &mut Option<String>,
    ) -> Result<Option<Value>, Gap> {
        for condition in self.frame.gathered(|inherited| &inherited.when) {
            match templar.condition(condition) {
                Ok(true) => {}
                Ok(false) => return Ok(Some(condition.clone())),
                Err(Gap::Unknown(why)) => drop(depends_on.get_or_insert(why)),
                Err(_) if depends_on.is_some() => {}
                Err(gap) => {
                    return Err(Gap::Error(format!("Error while evaluating the condition {condition:?}: {gap}")));
                }
            }
        }
        Ok(None)
    }

    fn once(&self, templar: &Templar<'_>, loop_variables: &Map, done: &mut Done) {
        let Done { report, includes } = done;
        let mut act = |report: &mut Report| -> Result<(), Failure> {
            if let Some(condition) = self.false_condition(templar, &mut report.depends_on)? {
                report.depends_on = None;
                report.conclude(map! { "changed" => false, "skipped" => true, "skip_reason" => "Conditional result was False", "false_condition" => condition });
            } else if let Action::Module(module) = self.task.action {
                self.run_module(module, templar, report)?;
            } else {
                includes.push(self.include(templar, loop_variables, report.depends_on.clone())?);
                report.conclude(map! { "changed" => false, "failed" => false });
            }
            Ok(())
        };
        if let Err(failure) = act(report) {
            report.fail(failure);
        }
        self.judge(templar, report);
    }

    /// Applies the keywords that say how a result is shown and whether a failure counts.
    fn judge(&self, templar: &Templar<'_>, report: &mut Report) {
        let engine = self.running.engine;
        if report.status == Status::Failed && report.depends_on.is_some() && engine.options.mode == Mode::Plan {
            let message = Value::from(report.result.get("msg"));
            report.notes.push(if report.module == "fail" || report.module == "assert" {
                Note::Deferred(format!("a check that can fail with: {message}"))
            } else {
                Note::Hole(message.to_string())
            });
            report.conclude(Map::new());
        }
        // If it cannot be told whether to hide the result, it is hidden.
        report.no_log = self
            .flag(templar, Keyword::NoLog)
            .unwrap_or(Some(true))
            .unwrap_or(engine.library.settings.get("DEFAULT_NO_LOG").truthy());
        report.show_diff = self.flag(templar, Keyword::Diff).ok().flatten().unwrap_or(engine.options.diff);
        let excuse = match report.status {
            Status::Failed => Keyword::IgnoreErrors,
            Status::Unreachable => Keyword::IgnoreUnreachable,
            _ => return,
        };
        report.is_ignored = self.flag(templar, excuse) == Ok(Some(true)) && !runtime::is_stopping();
    }

    pub fn items(&self, repeat: &Loop, templar: &Templar<'_>) -> Result<Vec<Value>, Gap> {
        let items = match &repeat.lookup {
            Some(lookup) => {
                let kind = [("template", "templates"), ("var", "vars")]
                    .iter()
                    .find(|(hint, _)| self.task.action_name.contains(hint))
                    .map_or("files", |(_, kind)| kind);
                templar.loop_items(lookup, &repeat.items, kind)?
            }
            None => templar.render(&repeat.items)?,
        };
        let wrong = || {
            items.as_gap().cloned().unwrap_or(Gap::Error(format!(
                "The `loop` value must resolve to a 'list', not '{}'.",
                items.type_name()
            )))
        };
        items.as_list().map(<[Value]>::to_vec).ok_or_else(wrong)
    }

    fn repeat(&self, repeat: &Loop, templar: &Templar<'_>, done: &mut Done) {
        let items = match self.items(repeat, templar) {
            Ok(items) => items,
            // A loop that cannot be evaluated is no fault of a task that is skipped anyway.
            Err(Gap::Undefined(_) | Gap::Unknown(_))
                if matches!(self.false_condition(templar, &mut None), Ok(Some(_))) =>
            {
                return self.once(templar, &Map::new(), done);
            }
            Err(gap) => {
                done.report.fail(gap.into());
                return self.judge(templar, &mut done.report);
            }
        };
        if items.is_empty() {
            return done.report.conclude(map! { "changed" => false, "skipped" => true, "skipped_reason" => "No items in the list", "results" => items });
        }
        let mut reports: Vec<Report> = Vec::new();
        for index in 0..items.len() {
            let mut pass = Done { report: done.report.clone(), includes: Vec::new() };
            let goes_on = self.pass(&repeat.control, &items, index, templar, &mut pass).unwrap_or_else(|gap| {
                pass.report.fail(gap.into());
                false
            });
            if pass.includes.is_empty() {
                (self.running.engine.listener)(&Event::Finished(&pass.report));
            }
            done.includes.extend(pass.includes);
            // Nothing can read them later, and a variable that grows with each item would be kept at each of its sizes.
            if self.task.register.is_none() && pass.report.status != Status::Failed {
                pass.report.result.shift_remove("ansible_facts");
            }
            reports.push(pass.report);
            if !goes_on || runtime::is_stopping() {
                break;
            }
        }
        let any = |status| reports.iter().any(|report| report.status == status);
        let all_skipped = reports.iter().all(|report| report.status == Status::Skipped);
        let message = if any(Status::Failed) {
            "One or more items failed"
        } else if all_skipped {
            "All items skipped"
        } else {
            "All items completed"
        };
        let changed = reports.iter().any(|report| report.result.get("changed").is_some_and(Value::truthy));
        let mut result = map! { "results" => reports.iter().map(Report::registered).collect::<Value>(), "skipped" => all_skipped, "msg" => message, "changed" => changed };
        result.extend(
            [("failed", Status::Failed), ("unreachable", Status::Unreachable)]
                .into_iter()
                .filter(|(_, status)| any(*status))
                .map(|(key, _)| (key.into(), true.into())),
        );
        let mut lost =
            reports.iter().filter(|report| matches!(report.status, Status::Failed | Status::Unreachable)).peekable();
        done.report.is_ignored = lost.peek().is_some() && lost.all(|report| report.is_ignored);
        (done.report.is_summary, done.report.no_log) = (true, reports.iter().any(|report| report.no_log));
        done.report.conclude(result);
    }

    /// One item of a loop. Says whether the loop goes on.
    fn pass(
        &self,
        control: &Value,
        items: &[Value],
        index: usize,
        templar: &Templar<'_>,
        pass: &mut Done,
    ) -> Result<bool, Gap> {
        let variables = loop_variables(control, items, index, templar)?;
        if let Some(pause) = coerce::to_float(&templar.render_known(&control["pause"])?)
            .filter(|_| index > 0 && self.running.engine.options.mode != Mode::Plan)
        {
            runtime::sleep(runtime::seconds(pause)).map_err(|interrupted| Gap::Error(interrupted.to_string()))?;
        }
        let overlay = Overlay(&variables, templar.variables);
        let templar = templar.with(&overlay);
        self.once(&templar, &variables, pass);
        let report = &mut pass.report;
        report.result.extend(variables.clone());
        report.item =
            Some(control.get("label").and_then(|label| templar.render(label).ok()).unwrap_or(items[index].clone()));
        // The next item's condition can look at this one's result.
        self.register(report);
        let breaks = control["break_when"]
            .listed()
            .iter()
            .map(|condition| templar.condition(condition))
            .collect::<Result<Vec<_>, _>>()?;
        Ok(report.status != Status::Unreachable && (breaks.is_empty() || breaks.contains(&false)))
    }
}

pub fn loop_variables(control: &Value, items: &[Value], index: usize, templar: &Templar<'_>) -> Result<Map, Gap> {
    let option = |name: &str| templar.render_known(&control[name]);
    let name = Some(option("loop_var")?).filter(Value::truthy).unwrap_or("item".into());
    let mut variables = map! { &name => &items[index], "ansible_loop_var" => &name };
    if let Some(name) = Some(option("index_var")?).filter(Value::truthy) {
        variables.extend(map! { &name => index, "ansible_index_var" => &name });
    }
    if option("extended")?.to_bool() == Some(true) {
        let left = items.len() - index;
        let mut extended = map! { "index" => index + 1, "index0" => index, "first" => index == 0, "last" => left == 1, "length" => items.len(), "revindex" => left, "revindex0" => left - 1 };
        let all = (option("extended_allitems")?.to_bool() != Some(false)).then(|| items.iter().collect::<Value>());
        let neighbours = [
            ("allitems", all),
            ("nextitem", items.get(index + 1).cloned()),
            ("previtem", items[..index].last().cloned()),
        ];
        extended.extend(neighbours.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
        variables.set("ansible_loop", extended);
    }
    Ok(variables)
}
