//! `preflight`.

pub(super) mod folder;
mod verdicts;

use std::collections::BTreeMap;
use std::path::Path;

use clap::Args;
use rackwright_ansible::engine::preflight::{Findings, Verdict, distinct};
use rackwright_ansible::modules::Mode;
use rackwright_ansible::playbook::{Problem, ProblemKind};
use rackwright_clients::Gate;
use rackwright_core::{Environment, files};

use super::execution::Execution;
use super::inputs::Inputs;
use super::stopped::{Result, with_position};
use super::{exit, run_flags, target};
use crate::report::out;

#[derive(Args)]
pub struct Flags {
    /// Playbooks, built-in roles, or folders to search for playbooks, roles and templates
    #[arg(required = true, value_name = "TARGET")]
    targets: Vec<String>,
    /// Leave out the tasks that are native
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    inputs: Inputs,
}

pub fn preflight(flags: &Flags) -> Result {
    let mut problems = Vec::new();
    let mut unchecked = Vec::new();
    let mut verdicts = Vec::new();
    let mut file_count = 0;
    for target in &flags.targets {
        let Checked { found, of_tasks, files } = check(target, &flags.inputs)?;
        verdicts.extend(of_tasks);
        problems.extend(found.problems);
        unchecked.extend(found.unchecked);
        unchecked.extend(found.folders.iter().flat_map(|folder| plugins_in(folder)));
        file_count += files;
    }
    let problems = distinct(problems);
    let unchecked = distinct(unchecked);
    let verdicts = verdicts::distinct(verdicts);
    verdicts::list(&verdicts, flags.quiet)?;
    list(&problems, "")?;
    list(&unchecked, "not checked: ")?;
    out("");
    out(&verdicts::summary(&verdicts));
    let left_out = if unchecked.is_empty() { String::new() } else { format!("; {} not checked", unchecked.len()) };
    out(&format!("{} finding(s) in {file_count} file(s) or target(s){left_out}", problems.len()));
    count_by_label(&problems);
    Ok(if problems.is_empty() { exit::OK } else { exit::CANNOT_RUN })
}

fn count_by_label(problems: &[Problem]) {
    let mut counts = BTreeMap::<String, usize>::new();
    for problem in problems {
        *counts.entry(label_of(problem)).or_default() += 1;
    }
    for (label, count) in counts {
        out(&format!("{count:>6}  {label}"));
    }
}

struct Checked {
    found: Findings,
    of_tasks: Vec<Verdict>,
    /// How many files or targets were read.
    files: usize,
}

fn check(target: &str, inputs: &Inputs) -> Result<Checked> {
    let path = files::absolute(target.as_ref());
    let settings_folder = if path.join("ansible.cfg").exists() { &path } else { Path::new(".") };
    let mut library = inputs.library(Environment::of_process(), settings_folder, Gate::closed())?;
    if path.is_dir() {
        let (found, files) = folder::check(&path, &library)?;
        return Ok(Checked { of_tasks: found.verdicts(library.surroundings.bridge()), found, files });
    }
    let (plays, of_loading) = target::load(&[target.to_owned()], &mut library, false);
    let inventory = inputs.inventory(&library)?;
    let options = run_flags::Flags::default().options(&library.settings, Mode::Plan)?;
    let execution = Execution { library, inventory, options, plays };
    let mut found = execution.findings();
    found.problems.splice(0..0, of_loading);
    Ok(Checked { of_tasks: found.verdicts(execution.library.surroundings.bridge()), found, files: 1 })
}

/// Ansible would load these, and one may stand in for a filter or module that has the same name here.
fn plugins_in(folder: &Path) -> Vec<Problem> {
    let is_of_plugins = |path: &Path| {
        let name = files::file_name(path);
        path.is_dir() && (name == "library" || name.ends_with("_plugins"))
    };
    let found = files::list(folder).unwrap_or_default().into_iter().filter(|path| is_of_plugins(path));
    found
        .map(|path| Problem::missing(format!("{} holds plugins, whose Python is not read", path.display()), None))
        .collect()
}

fn list(problems: &[Problem], prefix: &str) -> Result<()> {
    let here = format!("{}/", std::env::current_dir()?.display());
    let mut sorted: Vec<&Problem> = problems.iter().collect();
    sorted.sort_by_key(|problem| problem.position.as_ref().map(|position| (&position.source.path, position.line)));
    for problem in sorted {
        out(&format!("{prefix}{}", with_position(problem).trim_start_matches(&here)));
    }
    Ok(())
}

fn label_of(problem: &Problem) -> String {
    match &problem.kind {
        ProblemKind::Unsupported { what, name } => format!("{what} {name}"),
        ProblemKind::Missing | ProblemKind::MissingEntry => "missing file or role".into(),
        ProblemKind::Invalid | ProblemKind::FailsIfReached | ProblemKind::UnknownName { .. } => "mistake".into(),
    }
}
