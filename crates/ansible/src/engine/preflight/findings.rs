//! What a preflight has found.

use std::collections::HashSet;
use std::path::PathBuf;

use rackwright_core::value::Position;

use crate::bridge::Bridge;
use crate::engine::python_checks::{Judged, judge};
use crate::playbook::Problem;

/// A task's module, or a plugin in a template.
#[derive(Clone)]
pub struct Use {
    /// Such as "module copy".
    pub what: String,
    pub position: Position,
}

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    /// What runs through Python.
    pub bridged: Vec<Use>,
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
                Judged::Bridged(what) => self.bridged.extend(position.map(|position| Use { what, position })),
            }
        }
        Self { unchecked: distinct(self.unchecked), ..self }
    }
}

pub fn distinct(mut problems: Vec<Problem>) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems.retain(|problem| seen.insert(format!("{:?} {}", problem.position, problem.message)));
    problems
}
