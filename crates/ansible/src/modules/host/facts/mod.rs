//! The facts about a Linux host, from one round trip: `survey.sh` prints, and the `collectors` read what it printed.

mod collectors;
mod disks;
mod distribution;
mod hardware;
mod local;
mod mounts;
mod network;
mod security;
mod survey;
mod system;
mod virtualization;

use rackwright_core::value::{Map, MapExt, map};
use schemars::JsonSchema;
use serde::Deserialize;
use survey::Survey;

use super::filesystem::Filesystem;
use super::find::glob_matches;
use crate::connection::Command;
use crate::modules::resource::number;
use crate::modules::ungathered::ungathered;
use crate::modules::{Effect, ModuleCall, Result, windows};

/// Gathers facts about the host.
#[derive(Deserialize, JsonSchema)]
pub struct Setup {
    /// Keep only the facts whose names match one of these globs.
    #[serde(default)]
    filter: Vec<String>,
    /// Such as `network` or `!hardware`. `min` is always gathered, unless it is left out with `!min`.
    #[serde(default = "all")]
    gather_subset: Vec<String>,
    /// Seconds to wait for the size of each mount.
    #[serde(default = "number::<10>")]
    gather_timeout: f64,
    /// The folder of the `*.fact` files that become `ansible_local`.
    #[serde(default = "usual_fact_path")]
    fact_path: String,
    /// For `gather_facts`. There is only one module to run, so either value gives the same.
    #[serde(rename = "parallel")]
    _parallel: Option<bool>,
}

fn all() -> Vec<String> {
    vec!["all".into()]
}

fn usual_fact_path() -> String {
    "/etc/ansible/facts.d".into()
}

pub fn setup(call: &ModuleCall<'_>) -> Result<Map> {
    let setup: Setup = call.parse()?;
    if (call.host.connect)()?.is_windows() {
        return windows::facts(call);
    }
    let subsets = if setup.gather_subset.is_empty() { all() } else { setup.gather_subset.clone() };
    let collectors = collectors::chosen(&subsets.iter().map(|subset| subset.trim()).collect::<Vec<_>>())?;
    let fact_path = if setup.fact_path.is_empty() { "/dev/null" } else { &setup.fact_path };
    let settings = [Filesystem::new(call).expand(fact_path)?, interpreter(call)?, setup.gather_timeout.to_string()];
    let arguments: Vec<_> = settings.iter().map(String::as_str).chain(collectors.iter().map(|it| it.name)).collect();
    let output = call.host.run(Command::script(survey::SCRIPT, &arguments))?;
    let printed = output.stdout_text();
    let survey = Survey::parse(&printed);
    let Some(system) = survey.get("system") else {
        return Err(format!("cannot gather facts: {}", output.stderr_text().trim()).into());
    };

    let mut facts = Map::new();
    let mut missing = Map::new();
    for collector in collectors {
        if system != "Linux" && ["hardware", "network", "virtual", "distribution"].contains(&collector.name) {
            missing.extend(ungathered(collector.aliases, system));
        } else {
            facts.extend(setup.filtered((collector.read)(&survey)));
        }
    }
    for warning in warnings(&survey) {
        call.journal.warn(warning);
    }
    if setup.filter.is_empty() {
        facts.extend(map! { "gather_subset" => subsets, "module_setup" => true });
    }
    missing.extend(facts.clone());
    call.journal.report(Effect::GatheredFacts(missing));
    Ok(map! { "ansible_facts" => facts })
}

/// The Python that `ansible_python` describes. Empty means the first that is found.
fn interpreter(call: &ModuleCall<'_>) -> Result<String> {
    let variable = call.templar.variables.get("ansible_python_interpreter");
    let given = variable.map(|variable| call.templar.render_known(&variable)).transpose()?.map(|it| it.to_string());
    let of_environment = || call.templar.surroundings.environment.0.get("ANSIBLE_PYTHON_INTERPRETER").cloned();
    Ok(given.or_else(of_environment).filter(|name| !name.starts_with("auto")).unwrap_or_default())
}

fn warnings(survey: &Survey<'_>) -> Vec<String> {
    let installed = collectors::FOREIGN.iter().filter(|program| survey.has(program));
    let mut warnings: Vec<_> =
        installed.map(|it| format!("the host has {it}, but no `{it}_*` fact is gathered")).collect();
    if survey.has("no-ip") {
        warnings.push("the host lacks `ip`, so its facts have no addresses".into());
    }
    warnings.extend(local::faults(survey));
    warnings
}

impl Setup {
    /// The facts that pass `filter`, under their full names.
    fn filtered(&self, gathered: Map) -> Map {
        let mut facts = Map::new();
        for (name, fact) in gathered {
            let full = format!("ansible_{name}");
            let passes = |glob: &String| {
                glob.is_empty() || glob_matches(glob, &full) || glob_matches(&format!("ansible_{glob}"), &full)
            };
            if self.filter.is_empty() || self.filter.iter().any(passes) {
                facts.set(&full, fact);
            }
        }
        facts
    }
}
