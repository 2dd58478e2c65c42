//! Calling a module: in which mode, with what in its reach, and what it has to tell.

use std::time::Duration;

use rackwright_clients::Rehearsal;
use rackwright_core::event::{Note, Report, Turn};
use rackwright_core::runtime;
use rackwright_core::value::{Gap, Map, Value, coerce};

use super::connection::connect;
use super::host_task::HostTask;
use super::keywords::Keywords;
use super::report::ReportExt;
use super::{arguments, bridged};
use crate::modules::job::Job;
use crate::modules::{Change, Effect, Failure, FailureKind, Foresight, Journal, Mode, Module, ModuleCall, TargetHost};
use crate::playbook::Keyword;
use crate::template::Templar;

/// A module with its arguments, ready to be called once for each attempt.
pub struct Invocation<'a> {
    host_task: HostTask<'a>,
    module: &'a Module,
    templar: &'a Templar<'a>,
    written: Map,
    pub rendered: Map,
    defaults_of_choices: Map,
    turn: Turn,
}

/// What one call left behind.
struct Called {
    outcome: Result<Map, Failure>,
    effects: Vec<Effect>,
}

impl<'a> Invocation<'a> {
    pub fn prepare(host_task: &HostTask<'a>, module: &'a Module, templar: &'a Templar<'a>) -> Result<Self, Failure> {
        let written = arguments::written(host_task, module, templar)?;
        // A plugin may hang while the arguments are rendered. A bad `timeout` is told of when the module is called.
        let limit = time_limit(host_task, templar).unwrap_or_default();
        let rendered = runtime::with_time_limit(limit, || arguments::rendered(module, &written, templar))?;
        let defaults_of_choices = arguments::defaults_of_choices(host_task, module, &rendered, templar);
        Ok(Self { host_task: *host_task, module, templar, written, rendered, defaults_of_choices, turn: Turn::next() })
    }

    /// Concludes `report` with the module's result. Gives the effects that count only if the task does not fail.
    pub fn invoke(&self, report: &mut Report) -> Result<Vec<Effect>, Failure> {
        let mode = self.mode(report)?;
        let Called { outcome, effects } = self.call(mode, report)?;
        let has_changed = effects.iter().any(|effect| matches!(effect, Effect::Changed(_)));
        let warnings: Value = effects.iter().filter_map(Effect::warning).collect();
        let pending = self.record(effects, mode, report);
        match outcome {
            Ok(mut result) => {
                result.entry("changed".into()).or_insert(has_changed.into());
                result.entry("failed".into()).or_insert(false.into());
                if warnings.truthy() {
                    result.entry("warnings".into()).or_insert(warnings);
                }
                report.conclude(result);
            }
            Err(failure) if failure.kind == FailureKind::Aborted => return Err(failure),
            Err(failure) => report.fail(failure),
        }
        Ok(pending)
    }

    fn keywords(&self) -> Keywords<'_> {
        Keywords::new(&self.host_task, self.templar)
    }

    /// The run's mode, unless the task's `check_mode` says otherwise.
    fn mode(&self, report: &Report) -> Result<Mode, Gap> {
        let of_run = self.host_task.batch.run.options.mode;
        let may_be_skipped = report.depends_on.is_some();
        let only_reads = self.module.foresight == Foresight::ReadOnly;
        Ok(match self.keywords().flag(Keyword::CheckMode)? {
            None => of_run,
            Some(true) => Mode::Check,
            Some(false) if of_run == Mode::Plan && (may_be_skipped || only_reads) => Mode::Plan,
            Some(false) => Mode::Apply,
        })
    }

    fn really_runs_in_dry_run(&self, mode: Mode) -> bool {
        mode == Mode::Apply && self.host_task.batch.run.options.mode == Mode::Plan
    }

    /// Later tasks see only the writes that the real run is sure to make.
    fn rehearsal(&self, mode: Mode, report: &Report) -> Option<Rehearsal> {
        let of_run = &self.host_task.batch.run.rehearsal;
        match mode {
            Mode::Apply => None,
            Mode::Plan if report.depends_on.is_none() => Some(of_run.clone()),
            Mode::Plan | Mode::Check => Some(of_run.fork()),
        }
    }

    /// `None` unless the task has `async`.
    fn job(&self) -> Result<Option<Job<'_>>, Failure> {
        let HostTask { task, batch, .. } = self.host_task;
        let whole_seconds = |keyword: &str, written: &Value| -> Result<u64, Failure> {
            let value = self.templar.render_known(written)?;
            let seconds = if value.is_null() { Some(0) } else { coerce::to_int(&value) };
            let seconds = seconds.ok_or_else(|| format!("`{keyword}` must be a whole number, not {value:?}"))?;
            Ok(seconds.try_into().unwrap_or(0))
        };
        let Some(limit) = &task.job_limit else { return Ok(None) };
        let seconds = whole_seconds("async", limit)?;
        let default_poll = batch.run.library.settings.get("DEFAULT_POLL_INTERVAL");
        let poll = whole_seconds("poll", task.poll.as_ref().unwrap_or(default_poll))?;
        let is_planned =
            batch.run.options.mode == Mode::Plan && self.keywords().flag(Keyword::CheckMode)? != Some(false);
        Ok((seconds > 0).then_some(Job { seconds, poll, is_planned, background: &batch.run.jobs }))
    }

    fn call(&self, mode: Mode, report: &Report) -> Result<Called, Failure> {
        let run = self.host_task.batch.run;
        // With `check_mode: false` the author has allowed the task in any run, and a plan does not list its changes.
        let is_always_allowed = self.keywords().flag(Keyword::CheckMode)? == Some(false);
        let review = |change: &Change| match run.approve {
            Some(approve) if mode == Mode::Apply && !is_always_allowed => approve(change, report, self.turn),
            _ => Ok(()),
        };
        let journal = Journal { review: &review, is_reviewed: run.approve.is_some(), effects: Default::default() };
        let rehearsal = self.rehearsal(mode, report);
        let target = report.delegate.as_deref().unwrap_or(self.host_task.host);
        let gate = &run.library.surroundings.gate;
        let call = ModuleCall {
            arguments: self.rendered.clone(),
            written: &self.written,
            defaults_of_choices: &self.defaults_of_choices,
            templar: self.templar,
            mode,
            verbosity: run.options.verbosity,
            wants_diff: self.keywords().flag(Keyword::Diff)?.unwrap_or(run.options.diff),
            host: TargetHost {
                name: target,
                environment: self.keywords().environment()?,
                connect: &|| connect(&self.host_task, self.templar, target),
                rehearsal: rehearsal.clone(),
            },
            gate: if self.really_runs_in_dry_run(mode) { gate.opened() } else { gate.clone() },
            rehearsal,
            journal: &journal,
        };
        let outcome = runtime::with_time_limit(time_limit(&self.host_task, self.templar)?, || {
            // A run that was stopped starts no module, not even one that never waits.
            runtime::wait(async {})?;
            bridged::run(&self.host_task, self.module, &call, self.job()?, report)
        });
        Ok(Called { outcome, effects: journal.effects.take() })
    }

    /// Puts changes and notes into the report, and gives the other effects back.
    fn record(&self, effects: Vec<Effect>, mode: Mode, report: &mut Report) -> Vec<Effect> {
        let run = self.host_task.batch.run;
        // What a task only checks, or has really done already, is no part of a plan.
        let lists_changes = run.options.mode != Mode::Plan || mode == Mode::Plan;
        let mut others = Vec::new();
        for effect in effects {
            match effect {
                Effect::Changed(change) if lists_changes => report.changes.push(change),
                Effect::Changed(_) => {}
                Effect::Deferred(what) => report.notes.push(Note::Deferred(what)),
                Effect::Hole(why) => report.notes.push(Note::Hole(why)),
                Effect::Unverified(what) => report.notes.push(Note::Unverified(what)),
                Effect::NestedPlan(plan) => report.notes.push(Note::Nested(plan)),
                Effect::Warning(message) => run.warn(&message),
                other => others.push(other),
            }
        }
        for lookup in &run.library.surroundings.take_held_lookups() {
            report.changes.push(Change::run("lookup", lookup, "localhost", Value::Null));
        }
        report.notes.extend(run.library.surroundings.held_plugins.lock().drain(..).map(Note::Hole));
        if self.really_runs_in_dry_run(mode) {
            report.notes.push(Note::Ran);
        }
        others
    }
}

fn time_limit(host_task: &HostTask<'_>, templar: &Templar<'_>) -> Result<Option<Duration>, Gap> {
    let default = host_task.batch.run.library.settings.get("TASK_TIMEOUT").as_float();
    let seconds = coerce::to_float(&Keywords::new(host_task, templar).value(Keyword::Timeout)?).or(default);
    Ok(seconds.filter(|seconds| *seconds > 0.0).map(runtime::seconds))
}
