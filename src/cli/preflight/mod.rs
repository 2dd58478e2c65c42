//! `preflight`.

mod folder;

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use rackwright_ansible::engine::preflight::{Findings, distinct};
use rackwright_ansible::modules::Mode;
use rackwright_ansible::playbook::{Problem, ProblemKind};
use rackwright_clients::Gate;
use rackwright_core::{Environment, files};

use super::inputs::Inputs;
use super::run::{self, Job};
use super::{Result, exit, target};
use crate::report::out;

#[derive(Args)]
pub struct Flags {
    /// Playbooks, built-in roles, or folders to search for playbooks, roles and templates
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<String>,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn preflight(flags: &Flags) -> Result {
    let mut problems = Vec::new();
    let mut unchecked = Vec::new();
    let mut file_count = 0;
    for target in &flags.targets {
        let (found, files) = check(target, &flags.inputs)?;
        problems.extend(found.problems);
        unchecked.extend(found.unchecked);
        unchecked.extend(found.folders.iter().flat_map(|folder| plugins_in(folder)));
        file_count += files;
    }
    let problems = distinct(problems);
    let unchecked = distinct(unchecked);
    list(&problems, "")?;
    list(&unchecked, "not checked: ")?;
    if !problems.is_empty() || !unchecked.is_empty() {
        out("");
    }
    let left_out = if unchecked.is_empty() { String::new() } else { format!("; {} not checked", unchecked.len()) };
    out(&format!("{} finding(s) in {file_count} file(s) or target(s){left_out}", problems.len()));
    let mut counts = BTreeMap::<String, usize>::new();
    problems.iter().for_each(|problem| *counts.entry(label_of(problem)).or_default() += 1);
    counts.iter().for_each(|(label, count)| out(&format!("{count:>6}  {label}")));
    Ok(if problems.is_empty() { exit::OK } else { exit::CANNOT_RUN })
}

/// Also gives how many files or targets were read.
fn check(target: &str, inputs: &Inputs) -> Result<(Findings, usize)> {
    let project = Some(files::absolute(target.as_ref())).filter(|path| path.is_dir());
    let settings_folder = project.clone().filter(|folder| folder.join("ansible.cfg").exists()).unwrap_or(".".into());
    let mut library = inputs.library(Environment::of_process(), &settings_folder, Gate::closed())?;
    if let Some(project) = project {
        return Ok(folder::check(&project, &library)?);
    }
    let (plays, of_loading) = target::load(&[target.to_owned()], &mut library, false);
    let inventory = inputs.inventory(&library)?;
    let options = run::Flags::default().options(&library, Mode::Plan)?;
    let job = Job { library, inventory, options, plays };
    let mut found = job.engine(&|_| {}).preflight(&job.plays);
    found.problems.splice(0..0, of_loading);
    Ok((found, 1))
}

/// Ansible would load these, and one may stand in for a filter or module that has the same name here.
fn plugins_in(folder: &Path) -> Vec<Problem> {
    let is_of_plugins = |path: &Path| {
        let name = files::file_name(path);
        path.is_dir() && (name == "library" || name.ends_with("_plugins"))
    };
    let found = files::list(folder).unwrap_or_default().into_iter().filter(|path| is_of_plugins(path));
    found.map(|path| Problem::missing(format!("{} holds plugins, which do not run", path.display()), None)).collect()
}

fn list(problems: &[Problem], prefix: &str) -> Result<()> {
    let here = format!("{}/", std::env::current_dir()?.display());
    let mut sorted: Vec<&Problem> = problems.iter().collect();
    sorted.sort_by_key(|problem| problem.position.as_ref().map(|position| (&position.source.path, position.line)));
    for problem in sorted {
        let place = problem.position.as_ref().map(|position| format!("{position}: ")).unwrap_or_default();
        out(&format!("{prefix}{}", format!("{place}{problem}").trim_start_matches(&here)));
    }
    Ok(())
}

fn label_of(problem: &Problem) -> String {
    match &problem.kind {
        ProblemKind::Unsupported { what, name } => format!("{what} {name}"),
        ProblemKind::Missing => "missing file or role".into(),
        ProblemKind::Invalid | ProblemKind::FailsIfReached | ProblemKind::UnknownName { .. } => "mistake".into(),
    }
}
