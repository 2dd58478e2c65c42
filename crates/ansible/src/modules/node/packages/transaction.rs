//! One run of a package manager, and the packages that it changes.

use std::cell::RefCell;

use rackwright_clients::Permit;
use rackwright_core::value::{Value, map};

use crate::connection::Output;
use crate::modules::node::object::{planned, rehearse};
use crate::modules::node::program::Program;
use crate::modules::resource::{Resource, converge};
use crate::modules::{Change, Effect, FailureKind, Mode, ModuleCall, Result};

const PACKAGE: &str = "package";
const SOURCES: &str = "package sources";

/// A package's version before and after. `None` is not installed.
#[derive(Clone)]
pub struct Step {
    pub name: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// In a dry run, notes that the manager will have other packages to choose from than it has now.
pub fn note_new_sources(call: &ModuleCall<'_>) {
    call.host.rehearses(SOURCES, || true.into());
}

pub fn expects_new_sources(call: &ModuleCall<'_>) -> bool {
    call.mode == Mode::Plan && call.host.planned(SOURCES).is_some()
}

/// Whether an earlier step of the plan leaves the package installed, if one touches it.
pub fn is_planned(call: &ModuleCall<'_>, name: &str) -> Result<Option<bool>> {
    Ok(planned::<Option<String>>(call, PACKAGE, name)?.map(|version| version.is_some()))
}

/// What the manager's dry run says. In a plan it may fail for want of sources that an earlier step brings, which leaves
/// the plan incomplete.
pub fn foresee(call: &ModuleCall<'_>, simulated: Result<Vec<Step>>) -> Result<Vec<Step>> {
    match simulated {
        Err(failure) if failure.kind == FailureKind::Failed && expects_new_sources(call) => {
            let reason = failure.message.lines().last().unwrap_or_default();
            call.journal
                .report(Effect::Hole(format!("the packages depend on sources that are not read yet: {reason}")));
            Ok(Vec::new())
        }
        other => other,
    }
}

/// The manager cannot know what earlier steps of a plan would have done, so this adds the steps that undo theirs.
pub fn add_reversals(call: &ModuleCall<'_>, names: &[String], installs: bool, steps: &mut Vec<Step>) -> Result<()> {
    for name in names {
        if is_planned(call, name)? == Some(!installs) && !steps.iter().any(|step| step.name == *name) {
            let version = Some(String::new());
            let (before, after) = if installs { (None, version) } else { (version, None) };
            steps.push(Step { name: name.clone(), before, after });
        }
    }
    Ok(())
}

/// Runs `program` if there are steps. Gives its output if it ran.
pub fn commit(call: &ModuleCall<'_>, steps: Vec<Step>, program: Program) -> Result<Option<Output>> {
    let transaction = Transaction { call, steps, program, output: RefCell::default() };
    converge(call, &transaction)?;
    Ok(transaction.output.take())
}

struct Transaction<'a> {
    call: &'a ModuleCall<'a>,
    steps: Vec<Step>,
    program: Program,
    output: RefCell<Option<Output>>,
}

impl Transaction<'_> {
    fn shown(&self, version: Option<&String>, may_differ: bool) -> Value {
        let Some(version) = version else { return Value::Null };
        let is_open = version.is_empty() || (may_differ && expects_new_sources(self.call));
        map! { "version" => if is_open { Value::unknown("the package sources") } else { version.into() } }.into()
    }
}

impl Resource for Transaction<'_> {
    type State = Vec<Step>;
    type Step = Step;

    /// Without what the plan has done already.
    fn observe(&self) -> Result<Vec<Step>> {
        let mut steps = Vec::new();
        for step in &self.steps {
            match planned::<Option<String>>(self.call, PACKAGE, &step.name)? {
                Some(version) if version == step.after => {}
                Some(version) => steps.push(Step { before: version, ..step.clone() }),
                None => steps.push(step.clone()),
            }
        }
        Ok(steps)
    }

    fn diff(&self, steps: &Vec<Step>) -> Result<Vec<(Change, Step)>> {
        let described = steps.iter().map(|step| {
            let place = self.call.host.name;
            let before = self.shown(step.before.as_ref(), false);
            let after = self.shown(step.after.as_ref(), true);
            let change = Change::between(PACKAGE, &step.name, place, before, after);
            // The same version may be installed again.
            (change.unwrap_or_else(|| Change::run(PACKAGE, &step.name, place, Value::Null)), step.clone())
        });
        Ok(described.collect())
    }

    /// The first step's turn makes them all.
    fn apply(&self, _: &Permit, step: &Step) -> Result<()> {
        if rehearse(self.call, PACKAGE, &step.name, &step.after) || self.output.borrow().is_some() {
            return Ok(());
        }
        self.output.replace(Some(self.program.clone().run(self.call)?));
        Ok(())
    }

    /// The manager checks its own work, and fails if any of it does.
    fn needs_reading_back(&self) -> bool {
        false
    }
}
