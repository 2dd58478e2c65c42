//! What a preflight has found.

use std::collections::HashSet;
use std::path::PathBuf;

use crate::playbook::Problem;

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Problem>,
    /// What could not be looked into, and why.
    pub unchecked: Vec<Problem>,
    /// Those of the playbooks and the roles, beside which Ansible looks for plugins.
    pub folders: Vec<PathBuf>,
}

impl Findings {
    /// Without repetitions, and with each unknown name held against the plugins of all folders.
    pub(super) fn finished(self) -> Self {
        let Self { problems, unchecked, mut folders } = self;
        folders.sort();
        folders.dedup();
        let judged = problems.into_iter().map(|problem| problem.given_plugins_in(folders.iter().map(PathBuf::as_path)));
        Self { problems: distinct(judged.collect()), unchecked: distinct(unchecked), folders }
    }
}

pub fn distinct(mut problems: Vec<Problem>) -> Vec<Problem> {
    let mut seen = HashSet::new();
    problems.retain(|problem| seen.insert(format!("{:?} {}", problem.position, problem.message)));
    problems
}
