//! What a template's jobs run on, and what they lack. It is a preflight, and contacts nothing.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use rackwright_ansible::engine::preflight::Findings;
use rackwright_ansible::modules::Mode;
use rackwright_ansible::playbook::Problem;
use rackwright_clients::Gate;
use rackwright_core::Environment;
use rackwright_server::{Runner, Template};

use crate::cli::execution::Execution;
use crate::cli::inputs::Inputs;
use crate::cli::stopped::{Result, with_position};
use crate::cli::{preflight, run_flags, target};

/// Up to `CannotRun`, each needs more than those before it.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Way {
    #[default]
    BuiltIn,
    Native,
    Bridged,
    Ansible,
    CannotRun,
    NotServed,
    NotNeeded,
    Off,
}

#[derive(Clone, Default)]
pub struct Assessment {
    pub way: Way,
    /// The modules and plugins that run through Python.
    pub bridged: BTreeSet<String>,
    pub lacks: Vec<String>,
    pub unchecked: Vec<String>,
}

/// Many templates may share a playbook, which is read once.
#[derive(Default)]
pub struct Assessor(HashMap<(String, Vec<(String, String)>), Assessment>);

impl Way {
    pub fn words(self) -> &'static str {
        match self {
            Self::BuiltIn => "built in",
            Self::Native => "native",
            Self::Bridged => "bridged",
            Self::Ansible => "by ansible",
            Self::CannotRun => "cannot run",
            Self::NotServed => "not served",
            Self::NotNeeded => "not needed",
            Self::Off => "off",
        }
    }
}

impl Assessment {
    pub fn of(way: Way) -> Self {
        Self { way, ..Self::default() }
    }
}

impl Assessor {
    pub fn assess(&mut self, template: &Template) -> Assessment {
        let environment = template.environment();
        match template.runner {
            Runner::BuiltIn => Assessment::of(Way::BuiltIn),
            Runner::Ansible => of_ansible(&environment),
            Runner::Project => {
                let key = (template.target.clone(), environment.0.clone().into_iter().collect());
                self.0.entry(key).or_insert_with(|| of_playbook(template, environment)).clone()
            }
        }
    }
}

fn of_ansible(environment: &Environment) -> Assessment {
    let search_path = environment.first(&["PATH"]).unwrap_or_default();
    if std::env::split_paths(&search_path).any(|folder| folder.join("ansible-playbook").is_file()) {
        return Assessment::of(Way::Ansible);
    }
    Assessment { lacks: vec!["ansible-playbook is not on the PATH".into()], ..Assessment::of(Way::CannotRun) }
}

fn of_playbook(template: &Template, environment: Environment) -> Assessment {
    let project = template.directory.as_deref().unwrap_or(Path::new("."));
    judge(findings(&template.target, project, environment), project)
}

/// Every file of it: which ones a job enters, only its launch tells.
pub fn of_role(role: &Path, project: &Path) -> Assessment {
    let library = Inputs::default().library(Environment::of_process(), project, Gate::closed());
    judge(library.and_then(|library| Ok(preflight::folder::check(role, &library)?.0)), project)
}

fn judge(found: Result<Findings>, project: &Path) -> Assessment {
    let found = found.unwrap_or_else(|stopped| Findings { problems: stopped.0, ..Findings::default() });
    let bridged = found.through_python();
    let way = if !found.problems.iter().all(Problem::fails_only_if_reached) {
        Way::CannotRun
    } else if bridged.is_empty() {
        Way::Native
    } else {
        Way::Bridged
    };
    let in_project = |problem: &Problem| with_position(problem).replace(&format!("{}/", project.display()), "");
    Assessment {
        way,
        bridged,
        lacks: found.problems.iter().map(in_project).collect(),
        unchecked: found.unchecked.iter().map(in_project).collect(),
    }
}

fn findings(playbook: &str, project: &Path, environment: Environment) -> Result<Findings> {
    let inputs = Inputs::default();
    let mut library = inputs.library(environment, project, Gate::closed())?;
    let (plays, of_loading) = target::load(&[playbook.to_owned()], &mut library, false);
    let inventory = inputs.inventory(&library)?;
    let options = run_flags::Flags::default().options(&library.settings, Mode::Plan)?;
    let mut found = Execution { library, inventory, options, plays }.findings();
    found.problems.splice(0..0, of_loading);
    Ok(found)
}
