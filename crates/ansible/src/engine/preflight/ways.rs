//! How each task will run: natively, through Python, or not at all.

use std::path::PathBuf;
use std::sync::Arc;

use rackwright_core::value::Position;

use crate::bridge::{Bridge, Kind};
use crate::engine::python_checks::{Judged, judge};
use crate::engine::template_checks::{template_file_problems, template_problems};
use crate::modules::bridged::is_bridged;
use crate::playbook::{Action, Problem, Step, Task};
use crate::template::has_lookup;

/// From the best to the worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    Native,
    Bridged,
    Missing,
}

impl Way {
    pub fn name(self) -> &'static str {
        match self {
            Self::Native => "native",
            Self::Bridged => "bridged",
            Self::Missing => "missing",
        }
    }
}

/// A task that a run may get to.
pub struct Met {
    task: Arc<Task>,
    /// Its native module would do on this machine only.
    pub(super) is_on_remote_host: bool,
    /// The file that it renders.
    pub(super) template: Option<PathBuf>,
}

pub struct Verdict {
    pub position: Position,
    /// As it was written. A template outside any task has none.
    pub action: Option<String>,
    pub way: Way,
    /// What needs Python besides the module, such as "filter to_toml".
    pub reasons: Vec<String>,
    /// Where those stand.
    pub(super) places: Vec<Position>,
}

impl Met {
    pub fn new(task: &Arc<Task>) -> Self {
        Self { task: task.clone(), is_on_remote_host: false, template: None }
    }

    /// If it needs Python for its remote host, and there is none.
    pub(super) fn remote_problem(&self, bridge: Bridge<'_>) -> Option<Problem> {
        let Action::Module(module) = self.task.action else { return None };
        let lack = self.is_on_remote_host.then(|| bridge.find(Kind::Module, module.names[0], &[]))?.err()?;
        let name = module.name();
        let message = format!("the native `{name}` cannot run on a remote host: add `delegate_to: localhost`. {lack}");
        Some(Problem::unsupported("module", format!("{name} on a remote host"), message, Some(&self.task.position)))
    }

    /// `folders` are those of the playbooks and the roles.
    pub(super) fn verdict(&self, bridge: Bridge<'_>, folders: &[PathBuf]) -> Verdict {
        let task = &self.task;
        let mut problems = template_problems(&[Step::Task(task.clone())]);
        problems.extend(self.template.iter().flat_map(|path| template_file_problems(path)));
        let mut is_missing = self.remote_problem(bridge).is_some();
        let mut reasons = self.reasons_of_its_own();
        let mut places = Vec::new();
        for problem in problems {
            places.extend(problem.position.clone());
            match judge(problem, bridge, folders) {
                Judged::Bridged(what) if reasons.contains(&what) => {}
                Judged::Bridged(what) => reasons.push(what),
                Judged::Enabled => {}
                Judged::Stands(_) => is_missing = true,
            }
        }
        let way = if is_missing {
            reasons.clear();
            Way::Missing
        } else if !reasons.is_empty() || self.has_bridged_module() {
            Way::Bridged
        } else {
            Way::Native
        };
        Verdict { position: task.position.clone(), action: Some(task.action_name.to_string()), way, reasons, places }
    }

    /// Apart from what is in its templates.
    pub(super) fn through_python(&self) -> Vec<String> {
        let action = &*self.task.action_name;
        if !self.task.lacks.is_empty() {
            return Vec::new();
        }
        let of_module = self.has_bridged_module().then(|| format!("module {action}"));
        let others = self.reasons_of_its_own().into_iter().map(|reason| format!("{action} ({reason})"));
        of_module.into_iter().chain(others).collect()
    }

    fn has_bridged_module(&self) -> bool {
        matches!(self.task.action, Action::Module(module) if is_bridged(module))
    }

    /// Those that are in no template.
    fn reasons_of_its_own(&self) -> Vec<String> {
        let mut reasons = Vec::from_iter(self.is_on_remote_host.then(|| "on a remote host".to_owned()));
        if let Action::Module(module) = self.task.action {
            let lacking = self.task.arguments.keys().filter(|name| module.check_argument(&name.to_string()).is_err());
            reasons.extend(lacking.map(|name| format!("argument {name}")));
        }
        let lookup = self.task.repeat.as_ref().and_then(|repeat| repeat.lookup.as_ref());
        reasons.extend(lookup.filter(|name| has_lookup(name).is_err()).map(|name| format!("lookup {name}")));
        reasons
    }
}
