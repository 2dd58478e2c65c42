//! What a preflight has found.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use rackwright_core::value::Position;

use super::ways::{Met, Verdict, Way};
use crate::bridge::Bridge;
use crate::engine::python_checks::{Judged, judge};
use crate::playbook::Problem;

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    pub tasks: Vec<Met>,
    /// The plugins in templates that Python has, such as "filter to_toml".
    pub bridged: Vec<(String, Position)>,
    /// What could not be looked into, and why.
    pub unchecked: Vec<Problem>,
    /// Those of the playbooks and the roles, beside which Ansible looks for plugins.
    pub folders: Vec<PathBuf>,
}

impl Findings {
    /// Without repetitions, and without the problems that Python solves.
    pub fn finished(mut self, bridge: Bridge<'_>) -> Self {
        self.folders.sort();
        self.folders.dedup();
        for problem in distinct(std::mem::take(&mut self.problems)) {
            let position = problem.position.clone();
            match judge(problem, bridge, &self.folders) {
                Judged::Stands(problem) => self.problems.push(problem),
                Judged::Enabled => {}
                Judged::Bridged(what) => self.bridged.extend(position.map(|position| (what, position))),
            }
        }
        Self { unchecked: distinct(self.unchecked), ..self }
    }

    /// One for each task, and one for each bridged plugin that stands outside a task, as in a role's defaults.
    pub fn verdicts(&self, bridge: Bridge<'_>) -> Vec<Verdict> {
        let mut verdicts: Vec<_> = self.tasks.iter().map(|met| met.verdict(bridge, &self.folders)).collect();
        let told: HashSet<_> = verdicts.iter().flat_map(|verdict| &verdict.places).map(Position::to_string).collect();
        for (what, position) in self.bridged.iter().filter(|(_, position)| !told.contains(&position.to_string())) {
            let (reasons, places) = (vec![what.clone()], Vec::new());
            verdicts.push(Verdict { position: position.clone(), action: None, way: Way::Bridged, reasons, places });
        }
        verdicts
    }

    /// All that a run would need Python for, such as "module nmcli" and "filter to_toml".
    pub fn through_python(&self) -> BTreeSet<String> {
        let in_templates = self.bridged.iter().map(|(what, _)| what.clone());
        in_templates.chain(self.tasks.iter().flat_map(Met::through_python)).collect()
    }
}

pub fn distinct(mut problems: Vec<Problem>) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems.retain(|problem| seen.insert(format!("{:?} {}", problem.position, problem.message)));
    problems
}
