//! Calling a module: its arguments, its mode, and `until`, `changed_when` and `failed_when`.

use rackwright_clients::{Rehearsal, cache};
use rackwright_core::runtime;
use rackwright_core::value::{Gap, Map, MapExt, Value, coerce, map, secret};

use super::task::{Occasion, Outcome, UNKNOWN_RESULT};
use super::{Event, Note, Report, Status, Turn};
use crate::modules::control::is_rendered_late;
use crate::modules::{
    self, Change, Effect, Failure, FailureKind, Foresight, Journal, Mode, Module, ModuleCall, TargetHost,
};
use crate::playbook::Keyword;
use crate::template::{Overlay, Templar};

const DEFAULT_RETRIES: i128 = 3;
const DEFAULT_DELAY: f64 = 5.0;

impl Occasion<'_> {
    pub fn run_module(
        &self,
        module: &'static Module,
        templar: &Templar<'_>,
        report: &mut Report,
    ) -> Result<(), Failure> {
        let engine = self.running.engine;
        report.delegate =
            Some(self.setting(templar, Keyword::DelegateTo)?).filter(Value::truthy).map(|host| host.to_string());
        let number = |given: &Option<Value>, name: &str| -> Result<Option<f64>, Failure> {
            let value = templar.render_known(&given.clone().into())?;
            Ok((!value.is_null())
                .then(|| coerce::to_float(&value).ok_or_else(|| format!("`{name}` must be a number, not {value:?}")))
                .transpose()?)
        };
        let retries = number(&self.task.retries, "retries")?
            .map_or(if self.task.until.is_empty() { 0 } else { DEFAULT_RETRIES }, |retries| retries.max(0.0) as i128);
        let delay = runtime::seconds(number(&self.task.delay, "delay")?.unwrap_or(DEFAULT_DELAY));
        let written = self.written_arguments(module, templar)?;
        let arguments = rendered_arguments(module, &written, templar)?;
        let turn = Turn::next();
        for attempt in 1.. {
            let effects = self.call(module, &written, arguments.clone(), templar, report, turn)?;
            if report.status == Status::Unreachable || report.result.contains_key(UNKNOWN_RESULT) {
                return Ok(());
            }
            if retries > 0 {
                report.result.set("attempts", attempt);
            }
            self.apply_verdicts(templar, report)?;
            if report.status != Status::Failed {
                self.take_effects(templar, effects, report)?;
            }
            let is_met = match retries > 0 && report.status != Status::Skipped {
                true if self.task.until.is_empty() => Ok(report.status != Status::Failed),
                true => self.all_hold(&self.task.until, templar, report),
                false => Ok(true),
            };
            match is_met {
                Ok(true) => break,
                // A failure that would be tried again is not final, so a dry run can only defer it too.
                Ok(false) | Err(Gap::Unknown(_)) if engine.options.mode == Mode::Plan => {
                    let wait = self
                        .task
                        .until
                        .iter()
                        .map(|condition| condition.to_string().split_whitespace().collect::<Vec<_>>().join(" "))
                        .collect::<Vec<_>>()
                        .join(" and ");
                    report.notes.push(match report.result.get("msg").filter(|_| report.status == Status::Failed) {
                        Some(message) => Note::Hole(format!("it fails now, and would be tried again: {message}")),
                        None => Note::Deferred(format!("the wait until `{wait}`")),
                    });
                    report.conclude(map! { "changed" => !report.changes.is_empty(), UNKNOWN_RESULT => format!("the wait in \"{}\"", report.task) });
                    break;
                }
                Err(gap) => return Err(format!("Error while evaluating `until`: {gap}").into()),
                Ok(false) if attempt > retries => {
                    report.result.extend(map! { "attempts" => retries, "failed" => true });
                    // As in Ansible, `failed_when` has the last word on the host, though not on the result.
                    if report.result.get("failed_when_result") != Some(&false.into()) {
                        report.status = Status::Failed;
                    }
                    break;
                }
                Ok(false) => {
                    (engine.listener)(&Event::Retrying {
                        host: self.host,
                        task: &report.task,
                        left: (retries - attempt + 1) as u64,
                    });
                    runtime::sleep(delay)?;
                    cache::outdate_reads();
                }
            }
        }
        Ok(())
    }

    /// `module_defaults`, then `args`, then the task's own.
    fn written_arguments(&self, module: &'static Module, templar: &Templar<'_>) -> Result<Map, Failure> {
        let as_map = |value: &Value, what: &str| -> Result<Map, Failure> {
            let value = if value.as_str().is_some() { templar.render_known(value)? } else { value.clone() };
            Ok(value
                .as_map()
                .cloned()
                .or(value.is_null().then(Map::new))
                .ok_or_else(|| format!("{what} must be a map, not {value:?}"))?)
        };
        let (mut of_group, mut own) = (Map::new(), Map::new());
        for defaults in self.frame.gathered(|inherited| &inherited.module_defaults) {
            for (name, arguments) in as_map(defaults, "module_defaults")? {
                match name.to_string().strip_prefix("group/") {
                    Some(group) if module.is_in_group(group) => of_group = as_map(&arguments, "module_defaults")?,
                    None if modules::find(&name.to_string(), &[]).is_ok_and(|named| std::ptr::eq(named, module)) => {
                        own = as_map(&arguments, "module_defaults")?
                    }
                    _ => {}
                }
            }
        }
        let mut written = of_group;
        written.extend(own);
        written.extend(as_map(&self.task.templated_arguments.clone().into(), "the arguments")?);
        written.keys().try_for_each(|name| module.check_argument(&name.to_string()))?;
        written.extend(self.task.arguments.clone());
        Ok(written)
    }

    fn call(
        &self,
        module: &'static Module,
        written: &Map,
        arguments: Map,
        templar: &Templar<'_>,
        report: &mut Report,
        turn: Turn,
    ) -> Result<Vec<Effect>, Failure> {
        let engine = self.running.engine;
        let mode = match (self.flag(templar, Keyword::CheckMode)?, engine.options.mode) {
            (Some(true), _) => Mode::Check,
            (Some(false), Mode::Plan) if report.depends_on.is_some() || module.foresight == Foresight::ReadOnly => {
                Mode::Plan
            }
            (Some(false), _) => Mode::Apply,
            (None, mode) => mode,
        };
        let is_authors_word = self.flag(templar, Keyword::CheckMode)? == Some(false);
        let is_forced = mode == Mode::Apply && engine.options.mode == Mode::Plan;
        let rehearsal: Option<Rehearsal> = match mode {
            Mode::Apply => None,
            Mode::Plan if report.depends_on.is_none() => Some(engine.rehearsal.clone()),
            _ => Some(engine.rehearsal.fork()),
        };
        let gate = &engine.library.surroundings.gate;
        let mut task_environment = Vec::new();
        for variables in self.frame.gathered(|inherited| &inherited.environment) {
            let variables = secret::mark_by_name("", &templar.render(variables)?);
            let variables = variables.as_map().ok_or_else(|| {
                variables
                    .as_gap()
                    .cloned()
                    .map_or_else(|| format!("`environment` must be a map, not {variables:?}").into(), Failure::from)
            })?;
            task_environment.extend(variables.iter().map(|(name, value)| (name.to_string(), value.to_string())));
        }
        let target = report.delegate.clone().unwrap_or(self.host.to_owned());
        let journal = Journal {
            review: &|change| {
                engine
                    .approve
                    .filter(|_| mode == Mode::Apply && !is_authors_word)
                    .map_or(Ok(()), |approve| approve(change, report, turn))
            },
            is_reviewed: engine.approve.is_some(),
            effects: Default::default(),
        };
        let call = ModuleCall {
            arguments,
            written,
            templar,
            mode,
            verbosity: engine.options.verbosity,
            host: TargetHost {
                name: &target,
                environment: task_environment,
                connect: &|| self.connect(templar, &target),
                rehearsal: rehearsal.clone(),
            },
            gate: if is_forced { gate.opened() } else { gate.clone() },
            rehearsal,
            journal: &journal,
        };
        let limit = coerce::to_float(&self.setting(templar, Keyword::Timeout)?).or(engine
            .library
            .settings
            .get("TASK_TIMEOUT")
            .as_float());
        let outcome = runtime::with_time_limit(limit.filter(|seconds| *seconds > 0.0).map(runtime::seconds), || {
            runtime::wait(async {})?;
            (module.run)(&call)
        });

        let (mut changed, mut effects) = (false, Vec::new());
        // What a task only checks, or has really done already, is no part of a plan.
        let is_planned = engine.options.mode != Mode::Plan || mode == Mode::Plan;
        for effect in journal.effects.take() {
            match effect {
                Effect::Changed(change) => {
                    changed = true;
                    report.changes.extend(is_planned.then_some(change));
                }
                Effect::Deferred(what) => report.notes.push(Note::Deferred(what)),
                Effect::Hole(why) => report.notes.push(Note::Hole(why)),
                Effect::NestedPlan(plan) => report.notes.push(Note::Nested(plan)),
                Effect::Warning(message) => engine.warn(&message),
                other => effects.push(other),
            }
        }
        report.changes.extend(
            engine
                .library
                .surroundings
                .take_held_lookups()
                .iter()
                .map(|what| Change::run("lookup", what, "localhost", Value::Null)),
        );
        report.notes.extend(is_forced.then_some(Note::Ran));
        match outcome {
            Ok(mut result) => {
                result.entry("changed".into()).or_insert(changed.into());
                result.entry("failed".into()).or_insert(false.into());
                report.conclude(result);
            }
            Err(failure) if failure.kind == FailureKind::Aborted => return Err(failure),
            Err(failure) => report.fail(failure),
        }
        Ok(effects)
    }

    /// Whether all `conditions` hold, with the result so far under the task's `register` name.
    fn all_hold(&self, conditions: &[Value], templar: &Templar<'_>, report: &Report) -> Result<bool, Gap> {
        let registered: Map =
            self.task.register.iter().map(|name| (name.into(), report.result.clone().into())).collect();
        let overlay = Overlay(&registered, templar.variables);
        conditions
            .iter()
            .map(|condition| templar.with(&overlay).condition(condition))
            .find(|holds| *holds != Ok(true))
            .unwrap_or(Ok(true))
    }

    fn apply_verdicts(&self, templar: &Templar<'_>, report: &mut Report) -> Result<(), Failure> {
        let is_skipped = report.status == Status::Skipped;
        for (keyword, conditions) in [("changed", &self.task.changed_when), ("failed", &self.task.failed_when)] {
            let verdict =
                match (!conditions.is_empty() && !is_skipped).then(|| self.all_hold(conditions, templar, report)) {
                    None | Some(Err(Gap::Unknown(_))) => continue,
                    Some(verdict) => verdict.map_err(|gap| {
                        Failure::with(
                            "",
                            report
                                .result
                                .clone()
                                .into_iter()
                                .chain(map! { "msg" => format!("Error while evaluating `{keyword}_when`: {gap}") })
                                .collect(),
                        )
                    })?,
                };
            let mut result = std::mem::take(&mut report.result);
            result.set(keyword, verdict);
            result.extend((keyword == "failed").then(|| ("failed_when_result".into(), verdict.into())));
            report.conclude(result);
        }
        Ok(())
    }

    fn take_effects(&self, templar: &Templar<'_>, effects: Vec<Effect>, report: &mut Report) -> Result<(), Failure> {
        let delegate = report.delegate.clone().filter(|_| self.flag(templar, Keyword::DelegateFacts) == Ok(Some(true)));
        for mut effect in effects {
            // A task that may or may not run leaves its variables unknown.
            if let (Some(why), Effect::SetFacts(variables) | Effect::IncludeVars(variables)) =
                (&report.depends_on, &mut effect)
            {
                variables.values_mut().for_each(|value| *value = Value::unknown(why));
            }
            for host in delegate.as_ref().map_or(self.sharing, std::slice::from_ref) {
                if self.running.engine.take_effect(host, &effect)? && self.task.changed_when.is_empty() {
                    report.result.set("changed", true);
                    report.status = Status::Changed;
                }
            }
        }
        Ok(())
    }
}

fn rendered_arguments(module: &Module, written: &Map, templar: &Templar<'_>) -> Result<Map, Failure> {
    let mut arguments = Map::new();
    for (name, value) in written {
        let key = name.to_string();
        let label = if key == modules::FREE_FORM { module.name() } else { &key };
        let value = if is_rendered_late(module.name(), &key) {
            value.clone()
        } else {
            templar.render(value).map_err(|gap| format!("Error while resolving value for '{label}': {gap}"))?
        };
        if value.as_gap() != Some(&Gap::Omit) {
            arguments.insert(name.clone(), secret::mark_by_name(&key, &value));
        }
    }
    Ok(arguments)
}
