//! Trying a module until its result will do: `changed_when`, `failed_when`, `until`, `retries` and `delay`.

use std::time::Duration;

use rackwright_clients::cache;
use rackwright_core::event::{Event, Note, Report, Status};
use rackwright_core::runtime;
use rackwright_core::value::{Gap, Map, MapExt, Value, coerce, map};

use super::host_task::HostTask;
use super::invocation::Invocation;
use super::keywords::{Keywords, converted};
use super::learnt::Settings;
use super::report::{NO_TRACEBACK, ReportExt, UNKNOWN_RESULT};
use crate::engine::facts;
use crate::engine::live_inventory::Addition;
use crate::modules::{Effect, Failure, Mode, Module, control, short_name};
use crate::playbook::{Keyword, Task};
use crate::template::{Overlay, Templar};

const DEFAULT_RETRIES: i128 = 3;
const DEFAULT_DELAY: f64 = 5.0;

/// Gives what the last attempt has set. Leaves the module's arguments in `arguments`, if Ansible would tell of them.
pub fn run_module(
    host_task: &HostTask<'_>,
    module: &Module,
    templar: &Templar<'_>,
    report: &mut Report,
    arguments: &mut Option<Map>,
) -> Result<Settings, Failure> {
    let HostTask { batch, task, host, .. } = *host_task;
    let delegates_facts = Keywords::new(host_task, templar).flag(Keyword::DelegateFacts)? == Some(true);
    let for_delegate = report.delegate.clone().filter(|_| delegates_facts);
    let Patience { retries, delay } = Patience::of(task, templar)?;
    let invocation = Invocation::prepare(host_task, module, templar)?;
    if task.register.is_some() && task.repeat.is_some() && !control::has(module) {
        *arguments = Some(invocation.rendered.clone());
    }

    let mut settings = Settings::default();
    for attempt in 1.. {
        let mut effects = invocation.invoke(report)?;
        if report.status == Status::Unreachable || report.result.contains_key(UNKNOWN_RESULT) {
            break;
        }
        if retries > 0 {
            report.result.set("attempts", attempt);
        }
        if short_name(&task.action_name) == "gather_facts" {
            effects.push(Effect::GatheredFacts(map! { facts::GATHERED => true }));
        }
        settings = Settings::take_from(&mut effects, report.depends_on.as_ref());
        let has_conditions = [&task.changed_when, &task.failed_when, &task.until].iter().any(|own| !own.is_empty());
        let is_seen = has_conditions && for_delegate.is_none();
        let just_set = if is_seen { settings.visible(host_task, templar) } else { Map::new() };
        let verdicts = Verdicts { task, templar, just_set };
        verdicts.apply(report);
        if report.status != Status::Failed && add_to_inventory(host_task, effects)? {
            report.result.set("changed", true);
            report.status = Status::Changed;
            verdicts.apply(report);
        }
        if retries == 0 {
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
    settings.for_delegate = for_delegate;
    Ok(settings)
}

struct Patience {
    /// Not counting the first attempt.
    retries: i128,
    delay: Duration,
}

impl Patience {
    fn of(task: &Task, templar: &Templar<'_>) -> Result<Self, Failure> {
        let render = |written: &Option<Value>| templar.render_known(&written.clone().into());
        let retries = match converted("retries", &render(&task.retries)?, "int", coerce::to_int)? {
            Some(retries) => retries.max(0),
            None if task.until.is_empty() => 0,
            None => DEFAULT_RETRIES,
        };
        let delay = converted("delay", &render(&task.delay)?, "float", coerce::to_float)?.unwrap_or(DEFAULT_DELAY);
        Ok(Self { retries, delay: runtime::seconds(delay) })
    }
}

/// The conditions by which a task judges its own result.
struct Verdicts<'a> {
    task: &'a Task,
    templar: &'a Templar<'a>,
    /// The variables that the task itself has set.
    just_set: Map,
}

impl Verdicts<'_> {
    /// `changed_when` and `failed_when`.
    fn apply(&self, report: &mut Report) {
        if report.status == Status::Skipped {
            return;
        }
        for (key, conditions) in [("changed", &self.task.changed_when), ("failed", &self.task.failed_when)] {
            if conditions.is_empty() {
                continue;
            }
            let mut result = report.result.clone();
            match self.all_hold(conditions, report) {
                Ok(verdict) if key == "changed" => result.set(key, verdict),
                Ok(verdict) => {
                    if report.status == Status::Failed && !verdict {
                        result.shift_remove("exception");
                        result.set("failed_when_suppressed_exception", NO_TRACEBACK);
                    }
                    result.extend(map! { "failed" => verdict, "failed_when_result" => verdict });
                }
                Err(Gap::Unknown(_)) => continue,
                Err(gap) => {
                    let why = format!("Error while evaluating `{key}_when`: {gap}");
                    result.extend(map! { "failed" => true, format!("{key}_when_result") => &why, "msg" => &why });
                    return report.conclude(result);
                }
            }
            report.conclude(result);
        }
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
        let mut registered = self.just_set.clone();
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

/// Carries out `add_host` and `group_by`, and says whether the inventory changed.
fn add_to_inventory(host_task: &HostTask<'_>, effects: Vec<Effect>) -> Result<bool, String> {
    let HostTask { batch, host, .. } = *host_task;
    let mut has_changed = false;
    for effect in effects {
        let addition = match effect {
            Effect::AddHost { name, groups, variables } => {
                Addition { host: name, groups, parents: Vec::new(), variables, makes_host: true }
            }
            Effect::JoinGroup { group, parents } => {
                Addition { host: host.into(), groups: vec![group], parents, variables: Map::new(), makes_host: false }
            }
            _ => continue,
        };
        let added_host = addition.host.clone();
        if batch.run.inventory.add(addition)? {
            has_changed = true;
            batch.hosts.add(&added_host);
        }
    }
    Ok(has_changed)
}
