//! Trying a module until its result will do: `changed_when`, `failed_when`, `until`, `retries` and `delay`.

use std::time::Duration;

use rackwright_clients::cache;
use rackwright_core::event::{Event, Note, Report, Status};
use rackwright_core::runtime;
use rackwright_core::value::{Gap, Map, MapExt, Value, coerce, map};

use super::host_task::HostTask;
use super::invocation::Invocation;
use super::keywords::Keywords;
use super::report::{ReportExt, UNKNOWN_RESULT};
use crate::modules::{Effect, Failure, Mode, Module};
use crate::playbook::{Keyword, Task};
use crate::template::{Overlay, Templar};

const DEFAULT_RETRIES: i128 = 3;
const DEFAULT_DELAY: f64 = 5.0;

/// `sharing` are the hosts that get the facts which the module sets.
pub fn run_module(
    host_task: &HostTask<'_>,
    sharing: &[String],
    module: &Module,
    templar: &Templar<'_>,
    report: &mut Report,
) -> Result<(), Failure> {
    let HostTask { batch, task, host, .. } = *host_task;
    let delegate = Keywords::new(host_task, templar).value(Keyword::DelegateTo)?;
    report.delegate = delegate.truthy().then(|| delegate.to_string());
    let Patience { retries, delay } = Patience::of(task, templar)?;
    let invocation = Invocation::prepare(host_task, module, templar)?;
    let verdicts = Verdicts { task, templar };

    for attempt in 1.. {
        let effects = invocation.invoke(report)?;
        if report.status == Status::Unreachable || report.result.contains_key(UNKNOWN_RESULT) {
            break;
        }
        if retries > 0 {
            report.result.set("attempts", attempt);
        }
        verdicts.apply(report)?;
        if report.status != Status::Failed {
            take_effects(host_task, sharing, templar, effects, report)?;
        }
        if retries == 0 || report.status == Status::Skipped {
            break;
        }
        match verdicts.is_until_met(report) {
            Ok(true) => break,
            Ok(false) | Err(Gap::Unknown(_)) if batch.run.options.mode == Mode::Plan => {
                defer_wait(task, report);
                break;
            }
            Err(gap) => return Err(format!("Error while evaluating `until`: {gap}").into()),
            Ok(false) if attempt > retries => {
                give_up(retries, report);
                break;
            }
            Ok(false) => {
                let left = (retries - attempt + 1) as u64;
                batch.run.tell(&Event::Retrying { host, task: &report.task, left });
                runtime::sleep(delay)?;
                cache::outdate_reads();
            }
        }
    }
    Ok(())
}

struct Patience {
    /// Not counting the first attempt.
    retries: i128,
    delay: Duration,
}

impl Patience {
    fn of(task: &Task, templar: &Templar<'_>) -> Result<Self, Failure> {
        let retries = match number("retries", &task.retries, templar)? {
            Some(retries) => retries.max(0.0) as i128,
            None if task.until.is_empty() => 0,
            None => DEFAULT_RETRIES,
        };
        let delay = number("delay", &task.delay, templar)?.unwrap_or(DEFAULT_DELAY);
        Ok(Self { retries, delay: runtime::seconds(delay) })
    }
}

fn number(keyword: &str, written: &Option<Value>, templar: &Templar<'_>) -> Result<Option<f64>, Failure> {
    let value = templar.render_known(&written.clone().into())?;
    if value.is_null() {
        return Ok(None);
    }
    match coerce::to_float(&value) {
        Some(number) => Ok(Some(number)),
        None => Err(format!("`{keyword}` must be a number, not {value:?}").into()),
    }
}

/// The conditions by which a task judges its own result.
struct Verdicts<'a> {
    task: &'a Task,
    templar: &'a Templar<'a>,
}

impl Verdicts<'_> {
    /// `changed_when` and `failed_when`.
    fn apply(&self, report: &mut Report) -> Result<(), Failure> {
        if report.status == Status::Skipped {
            return Ok(());
        }
        for (key, conditions) in [("changed", &self.task.changed_when), ("failed", &self.task.failed_when)] {
            if conditions.is_empty() {
                continue;
            }
            let verdict = match self.all_hold(conditions, report) {
                Ok(verdict) => verdict,
                Err(Gap::Unknown(_)) => continue,
                Err(gap) => {
                    let mut result = report.result.clone();
                    result.set("msg", format!("Error while evaluating `{key}_when`: {gap}"));
                    return Err(Failure::with("", result));
                }
            };
            let mut result = std::mem::take(&mut report.result);
            result.set(key, verdict);
            if key == "failed" {
                result.set("failed_when_result", verdict);
            }
            report.conclude(result);
        }
        Ok(())
    }

    /// With `retries` alone, it is enough not to fail.
    fn is_until_met(&self, report: &Report) -> Result<bool, Gap> {
        if self.task.until.is_empty() {
            return Ok(report.status != Status::Failed);
        }
        self.all_hold(&self.task.until, report)
    }

    /// The conditions see the result so far under the task's `register` name.
    fn all_hold(&self, conditions: &[Value], report: &Report) -> Result<bool, Gap> {
        let mut registered = Map::new();
        if let Some(name) = &self.task.register {
            registered.set(name, report.result.clone());
        }
        let overlay = Overlay(&registered, self.templar.variables);
        let templar = self.templar.with(&overlay);
        for condition in conditions {
            if !templar.condition(condition)? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

/// A dry run does not wait. A failure that would be tried again is not final, so that is left open too.
fn defer_wait(task: &Task, report: &mut Report) {
    let note = match report.result.get("msg") {
        Some(message) if report.status == Status::Failed => {
            Note::Hole(format!("it fails now, and would be tried again: {message}"))
        }
        _ => {
            let on_one_line =
                |condition: &Value| condition.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
            let conditions: Vec<_> = task.until.iter().map(on_one_line).collect();
            Note::Deferred(format!("the wait until `{}`", conditions.join(" and ")))
        }
    };
    report.notes.push(note);
    report.conclude(map! {
        "changed" => !report.changes.is_empty(),
        UNKNOWN_RESULT => format!("the wait in \"{}\"", report.task),
    });
}

fn give_up(retries: i128, report: &mut Report) {
    report.result.extend(map! { "attempts" => retries, "failed" => true });
    // As in Ansible, `failed_when` has the last word on the host, though not on the result.
    if report.result.get("failed_when_result") != Some(&false.into()) {
        report.status = Status::Failed;
    }
}

fn take_effects(
    host_task: &HostTask<'_>,
    sharing: &[String],
    templar: &Templar<'_>,
    effects: Vec<Effect>,
    report: &mut Report,
) -> Result<(), Failure> {
    let delegates_facts = || Keywords::new(host_task, templar).flag(Keyword::DelegateFacts) == Ok(Some(true));
    let hosts = match &report.delegate {
        Some(delegate) if delegates_facts() => std::slice::from_ref(delegate),
        _ => sharing,
    };
    for mut effect in effects {
        // A task that may or may not run leaves its variables unknown.
        if let Some(why) = &report.depends_on
            && let Effect::SetFacts(variables) | Effect::IncludeVars(variables) = &mut effect
        {
            for value in variables.values_mut() {
                *value = Value::unknown(why);
            }
        }
        for host in hosts {
            let has_changed_inventory = host_task.batch.run.take_effect(host, &effect)?;
            if has_changed_inventory && host_task.task.changed_when.is_empty() {
                report.result.set("changed", true);
                report.status = Status::Changed;
            }
        }
    }
    Ok(())
}
