//! Holding what a template needs, and is not always there, against what Python has and the settings allow.

use std::path::PathBuf;

use crate::bridge::{Bridge, Kind, Lack};
use crate::playbook::{Problem, ProblemKind};
use crate::template::check_extension;

/// From a role's file up to the folder that holds `roles`, where its playbook usually is.
const FOLDERS_UP_TO_PLAYBOOK: usize = 5;
const KINDS: [Kind; 3] = [Kind::Filter, Kind::Test, Kind::Lookup];

pub enum Judged {
    /// Python has what was lacking. Holds what that is, as in "filter to_toml".
    Bridged(String),
    /// A setting switches on what was lacking.
    Enabled,
    Stands(Problem),
}

/// `folders` are those of the playbooks and the roles.
pub fn judge(problem: Problem, bridge: Bridge<'_>, folders: &[PathBuf]) -> Judged {
    let (ProblemKind::Unsupported { what, name } | ProblemKind::UnknownName { what, name }) = &problem.kind else {
        return Judged::Stands(problem);
    };
    if *what == "extension" {
        let Err(fault) = check_extension(name, bridge.settings) else { return Judged::Enabled };
        return Judged::Stands(Problem { kind: ProblemKind::FailsIfReached, message: fault.to_string(), ..problem });
    }
    if *what == "argument" {
        return judge_argument(name, &problem.message, bridge).unwrap_or(Judged::Stands(problem));
    }
    let Some(kind) = KINDS.into_iter().find(|kind| kind.name() == *what) else { return Judged::Stands(problem) };
    let Err(lack) = bridge.find(kind, name, &[]) else { return Judged::Bridged(format!("{what} {name}")) };
    // A short name that Ansible lacks too is a typing mistake, and Ansible fails on it only if it gets there.
    let may_be_a_typo = problem.fails_only_if_reached()
        && match lack {
            Lack::Plugin => true,
            Lack::Python { .. } => !has_plugins_nearby(&problem, what, folders),
            Lack::Collection(_) | Lack::Loading(_) => false,
        };
    if may_be_a_typo || problem.message.ends_with(&lack.to_string()) {
        return Judged::Stands(problem);
    }
    Judged::Stands(Problem::unsupported(what, name, lack.after(&problem), problem.position.as_ref()))
}

/// `name` is like `regex_replace: count`, and only the message tells the function's kind.
fn judge_argument(name: &str, message: &str, bridge: Bridge<'_>) -> Option<Judged> {
    let (function, argument) = name.split_once(": ")?;
    let kind = KINDS.into_iter().find(|kind| message.contains(&format!("the {} `{function}`", kind.name())))?;
    let plugin = bridge.find(kind, function, &[]).ok()?;
    plugin.takes(argument).then(|| Judged::Bridged(format!("{} {function}, for its `{argument}`", kind.name())))
}

fn has_plugins_nearby(problem: &Problem, what: &str, folders: &[PathBuf]) -> bool {
    let files = problem.position.iter().map(|position| &position.source.path);
    let around = files.flat_map(|file| file.ancestors().take(FOLDERS_UP_TO_PLAYBOOK));
    let mut nearby = around.chain(folders.iter().map(PathBuf::as_path));
    nearby.any(|folder| folder.join(format!("{what}_plugins")).is_dir())
}
