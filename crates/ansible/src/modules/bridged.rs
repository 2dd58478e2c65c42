//! Modules and action plugins that run through Python.
//!
//! We cannot see what one does. So a dry run asks its check mode, and lists it as a whole if it would change something.

use rackwright_clients::cache;
use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Change;
use super::call::ModuleCall;
use super::definition::{FREE_FORM, Foresight, Module, arguments};
use super::failure::{Failure, FailureKind, Result};
use super::job::Job;
use super::journal::Effect;
use super::mode::Mode;
use crate::bridge::{self, Bridge, Crossed, Kind, Reach, describe_host, encode};
use crate::template::{Reader, Variables};

/// The key of a result of which a dry run can tell nothing.
const UNKNOWN_RESULT: &str = "known_after_apply";
/// The engine reads these, and a failure's cause must stay readable. Known secrets are still removed from them.
const NEVER_DERIVED: [&str; 3] = ["msg", "exception", "module_stderr"];

/// Stands for each module that is not native. The engine gives its tasks to [`run`].
pub static MODULE: Module = Module {
    names: &["bridged"],
    arguments: &[arguments::<AnyArguments>()],
    foresight: Foresight::None,
    run: |_| Err("this module can only be called by a task".into()),
};

#[derive(Deserialize, JsonSchema)]
struct AnyArguments {
    #[serde(rename = "*")]
    _named: Option<Value>,
    _raw_params: Option<Value>,
}

pub fn is_bridged(module: &Module) -> bool {
    std::ptr::eq(module, &MODULE)
}

/// The native module, unless there is none or the project has its own of that name.
pub fn choose(
    bridge: Bridge<'_>,
    name: &str,
    collections: &[String],
    native: std::result::Result<&'static Module, String>,
) -> std::result::Result<&'static Module, String> {
    match native {
        Ok(module) if !bridge.overrides(Kind::Module, name) => Ok(module),
        Ok(_) => Ok(&MODULE),
        Err(lack) => match bridge.find(Kind::Module, name, collections) {
            Ok(_) => Ok(&MODULE),
            Err(why) => Err(why.after(lack)),
        },
    }
}

/// As [`Module::check_argument`], but an argument will do that Ansible's module of that name has.
pub fn check_argument(bridge: Bridge<'_>, module: &Module, name: &str) -> std::result::Result<(), String> {
    let Err(lack) = module.check_argument(name) else { return Ok(()) };
    // The program's own modules have no counterpart.
    let is_added =
        super::ADDED.get().into_iter().copied().flatten().any(|own| own.as_ptr_range().contains(&(module as _)));
    if is_added {
        return Err(lack);
    }
    match bridge.find_with_options(Kind::Module, module.names[0]) {
        Ok(plugin) if plugin.takes(if name == FREE_FORM { "free_form" } else { name }) => Ok(()),
        Ok(_) => Err(lack),
        Err(why) => Err(why.after(lack)),
    }
}

/// Whether the native module sends its requests from this machine, where Ansible's sends them from the host.
pub fn works_only_locally(module: &Module) -> bool {
    module.name() == "uri" || ["kubernetes.core.", "amazon.aws."].iter().any(|owner| module.name().starts_with(owner))
}

/// What Python has to know of a task, besides the [`ModuleCall`].
pub struct Task<'a> {
    pub name: &'a str,
    pub title: &'a str,
    pub collections: Vec<String>,
    pub role_path: Option<String>,
    /// The task's variables on the host that it is delegated to.
    pub of_delegate: Option<&'a dyn Variables>,
    pub is_implicit_localhost: bool,
    pub shows_diff: bool,
    pub no_log: bool,
    /// Ansible's own wrapper runs it on the host, and leaves the record that `async_status` reads.
    pub job: Option<Job<'a>>,
    /// In a dry run: the host is not as this task will find it.
    pub follows_changes: bool,
}

impl Task<'_> {
    fn is_left_running(&self) -> bool {
        self.job.as_ref().is_some_and(|job| job.poll == 0)
    }
}

#[derive(Deserialize)]
struct Answer {
    result: Crossed,
    facts: Crossed,
    /// The values and the names of the arguments that the module calls secret.
    secrets: Crossed,
    secret_options: Vec<String>,
    is_confined: bool,
}

struct Outcome {
    result: Map,
    facts: Value,
    /// With their secrets marked.
    arguments: Map,
    /// It has reached the world only through our connection.
    is_confined: bool,
}

impl Outcome {
    fn says(&self, key: &str) -> bool {
        self.result.get(key).is_some_and(Value::truthy)
    }

    /// Of a check: whether the real run may change something.
    fn may_change(&self) -> bool {
        ["changed", "skipped", "failed"].iter().any(|key| self.says(key))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Manner {
    Real,
    /// As Ansible's `--check`, which trusts a plugin that says nothing about check mode.
    Check,
    /// In check mode if the plugin says that it has one, and else not at all.
    Rehearsal,
    /// Nothing runs. It only tells which arguments are secret.
    Inquiry,
}

pub fn run(call: &ModuleCall<'_>, task: &Task<'_>) -> Result<Map> {
    let bridged = Bridged { call, task };
    let outcome = match call.mode {
        Mode::Plan => bridged.plan()?,
        Mode::Check if call.gate.is_dry_run() => bridged.act(Manner::Rehearsal)?,
        Mode::Check => bridged.act(Manner::Check)?,
        Mode::Apply if call.journal.is_reviewed => bridged.apply_as_reviewed()?,
        Mode::Apply => bridged.act(Manner::Real)?,
    };
    if !outcome.is_confined && call.gate.is_dry_run() {
        let why = format!("the action plugin of `{}` runs on this machine, and may write anywhere", task.name);
        call.journal.report(Effect::Hole(why));
    }
    bridged.tell_effects(&outcome);
    Ok(outcome.result)
}

struct Bridged<'a> {
    call: &'a ModuleCall<'a>,
    task: &'a Task<'a>,
}

impl Bridged<'_> {
    fn plan(&self) -> Result<Outcome> {
        let Self { call, task } = self;
        let mut checked = match self.act(Manner::Rehearsal) {
            Err(failure) if failure.kind == FailureKind::Unknown => {
                call.journal.announce(self.change(&self.act(Manner::Inquiry)?.arguments))?;
                return Err(failure);
            }
            other => other?,
        };
        if checked.says("unreachable") || (checked.says("failed") && !task.follows_changes) {
            return Ok(checked);
        }
        if checked.may_change() {
            call.journal.announce(self.change(&checked.arguments))?;
        }
        let hole = if checked.says("skipped") {
            format!("`{}` is Python that has no check mode, so it was not run", task.name)
        } else if checked.says("failed") {
            let message = secret::hide(&checked.result.get("msg").into());
            format!("the check mode of `{}` fails without the changes before it: {message}", task.name)
        } else {
            let verdict = if checked.says("changed") { "a change" } else { "no change" };
            call.journal.report(Effect::Unverified(format!("`{}` predicts {verdict} in its check mode", task.name)));
            if task.is_left_running() {
                checked.result.set("ansible_job_id", Value::unknown(format!("the job that runs `{}`", task.name)));
            }
            return Ok(checked);
        };
        call.journal.report(Effect::Hole(hole));
        checked.result = map! { "changed" => true, UNKNOWN_RESULT => format!("the module `{}`", task.name) };
        Ok(checked)
    }

    /// A check comes first, to tell whether the plan must hold the task.
    fn apply_as_reviewed(&self) -> Result<Outcome> {
        let checked = self.act(Manner::Rehearsal)?;
        let change = self.change(&checked.arguments);
        if checked.says("unreachable") {
            return Ok(checked);
        }
        if checked.may_change() {
            (self.call.journal.review)(&change)?;
        }
        let done = self.act(Manner::Real)?;
        if done.says("changed")
            && !checked.may_change()
            && !self.task.is_left_running()
            && let Err(refusal) = (self.call.journal.review)(&change)
        {
            let message = format!("`{}` has made a change that its check mode did not predict", self.task.name);
            return Err(Failure::with(format!("{message}. It would have been {refusal}"), map! { "changed" => true }));
        }
        Ok(done)
    }

    fn change(&self, arguments: &Map) -> Change {
        Change::run("module", self.task.name, self.call.host.name, arguments.clone().into())
    }

    fn act(&self, manner: Manner) -> Result<Outcome> {
        let Self { call, task } = self;
        let connection = (call.host.connect)()?;
        let reader = Reader::new(call.templar, task.of_delegate);
        let given = Value::from(if manner == Manner::Inquiry { Map::new() } else { call.arguments.clone() });
        let job = task.job.as_ref().filter(|_| matches!(manner, Manner::Real | Manner::Check));
        let request = json!({
            "do": "act",
            "name": task.name,
            "title": task.title,
            "collections": task.collections,
            "role_path": task.role_path,
            "search_path": reader.search_path(),
            "arguments": encode(&given)?,
            "environment": call.host.environment,
            "host": describe_host(&*connection),
            "delegate": task.of_delegate.map(|_| call.host.name),
            "is_implicit_localhost": task.is_implicit_localhost,
            "manner": manner,
            "job": job.map(|job| json!({ "seconds": job.seconds, "poll": job.poll })),
            "diff": task.shows_diff,
            // This also keeps the arguments out of the host's syslog.
            "no_log": task.no_log || secret::holds_secret(&given),
            "verbosity": call.verbosity,
        });
        let warn = |text| call.journal.warn(text);
        let reach = Reach { scopes: Some(&reader), connection: Some(&*connection), warn: Some(&warn) };
        let answer = call.templar.surroundings.bridge().request(request, &reach);
        cache::outdate_reads();
        Ok(self.outcome_of(answer?, &reader))
    }

    fn outcome_of(&self, answer: Answer, reader: &Reader<'_>) -> Outcome {
        let arguments = self.arguments_with_secrets(&answer);
        let inputs = [Value::from(arguments.clone())];
        let mut result = answer.result.0.as_map().cloned().unwrap_or_default();
        result.shift_remove(UNKNOWN_RESULT);
        let is_lost = ["failed", "unreachable"].iter().any(|key| result.get(*key).is_some_and(Value::truthy));
        let is_cause = |key: &Value| is_lost && key.as_str().is_some_and(|key| NEVER_DERIVED.contains(&key));
        let derived: Map =
            result.iter().filter(|(key, _)| !is_cause(key)).map(|(k, v)| (k.clone(), v.clone())).collect();
        result.extend(reader.derive(derived.into(), &inputs).as_map().cloned().unwrap_or_default());
        let facts = reader.derive(answer.facts.0, &inputs);
        Outcome { result, facts, arguments, is_confined: answer.is_confined }
    }

    fn arguments_with_secrets(&self, answer: &Answer) -> Map {
        let secrets = answer.secrets.0.listed();
        let mut arguments = Map::new();
        for (name, value) in &self.call.arguments {
            let marked = if answer.secret_options.contains(&name.to_string()) || secrets.contains(value) {
                secret::mark(value)
            } else {
                value.map_leaves(&mut |leaf| if secrets.contains(leaf) { secret::mark(leaf) } else { leaf.clone() })
            };
            arguments.insert(name.clone(), marked);
        }
        arguments
    }

    fn tell_effects(&self, outcome: &Outcome) {
        let Self { call, task } = self;
        let result = Value::from(outcome.result.clone());
        if let Some(facts) = outcome.facts.as_map().filter(|facts| !facts.is_empty()) {
            call.journal.report(Effect::GatheredFacts(facts.clone()));
        }
        if let Some(added) = result.get("add_host") {
            let variables = added["host_vars"].as_map().cloned().unwrap_or_default();
            let name = added["host_name"].to_string();
            call.journal.report(Effect::AddHost { name, groups: texts(&added["groups"]), variables });
        }
        if let Some(group) = result.get("add_group") {
            call.journal
                .report(Effect::JoinGroup { group: group.to_string(), parents: texts(&result["parent_groups"]) });
        }
        if task.shows_diff && !task.no_log && outcome.says("changed") {
            for change in result["diff"].listed().iter().filter_map(|diff| self.change_in(diff)) {
                call.journal.report(Effect::Changed(change));
            }
        }
    }

    /// `diff` has `before` and `after`, or text that is `prepared`.
    fn change_in(&self, diff: &Value) -> Option<Change> {
        let side = |value: &Value| {
            let mut fields = value.as_map().cloned().unwrap_or_default();
            if value.as_map().is_none() && !value.is_null() {
                fields.set("content", value);
            }
            Value::from(fields)
        };
        let after = side(diff.get("after").unwrap_or(&diff["prepared"]));
        let name = diff.get("before_header").map_or(self.task.name.to_owned(), Value::to_string);
        Change::between("diff", &name, self.call.host.name, side(&diff["before"]), after)
    }
}

fn texts(list: &Value) -> Vec<String> {
    list.listed().iter().map(Value::to_string).collect()
}

impl From<bridge::Error> for Failure {
    fn from(error: bridge::Error) -> Self {
        match error {
            bridge::Error::Unknown(why) => rackwright_core::value::Gap::Unknown(why).into(),
            bridge::Error::Connection(error) => error.into(),
            bridge::Error::Interrupted(interrupted) => interrupted.into(),
            other => other.to_string().into(),
        }
    }
}
