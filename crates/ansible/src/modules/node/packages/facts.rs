//! `package_facts`.

use std::collections::{BTreeMap, HashMap};

use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::dpkg;
use crate::modules::node::program::Program;
use crate::modules::{Effect, ModuleCall, Result};

/// Reads the installed packages into the fact `packages`.
#[derive(Deserialize, JsonSchema)]
pub struct PackageFacts {
    /// `auto` (the default), `apt` or `rpm`. `dnf`, `dnf5`, `yum` and `zypper` stand for `rpm`.
    manager: Option<Vec<String>>,
    /// Whether to stop at the first manager that has packages.
    #[serde(default)]
    strategy: Strategy,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Strategy {
    #[default]
    First,
    All,
}

pub fn package_facts(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: PackageFacts = call.parse()?;
    let mut managers = indexmap::IndexSet::new();
    for name in wanted.manager.unwrap_or(vec!["auto".into()]) {
        match name.trim().to_lowercase().as_str() {
            "auto" => managers.extend(["apt", "rpm"]),
            "apt" => managers.extend(["apt"]),
            "rpm" | "dnf" | "dnf5" | "yum" | "zypper" => managers.extend(["rpm"]),
            other => return Err(format!("Unsupported package managers requested: {other}").into()),
        }
    }
    let mut by_name: BTreeMap<String, Vec<Map>> = BTreeMap::new();
    for manager in managers {
        let has_program = Program::script(r#"command -v "$1""#).arg(manager).succeeds(call)?;
        if has_program && (by_name.is_empty() || wanted.strategy == Strategy::All) {
            for package in if manager == "apt" { of_apt(call)? } else { of_rpm(call)? } {
                by_name.entry(Value::from(package.get("name")).to_string()).or_default().push(package);
            }
        }
    }
    if by_name.is_empty() {
        return Err("Could not detect a supported package manager that has packages: apt and rpm are supported".into());
    }
    let packages: Map = by_name.into_iter().map(|(name, versions)| (name.into(), versions.into())).collect();
    let facts = map! { "packages" => packages };
    call.journal.report(Effect::GatheredFacts(facts.clone()));
    Ok(map! { "ansible_facts" => facts })
}

fn of_rpm(call: &ModuleCall<'_>) -> Result<Vec<Map>> {
    let format = "%{NAME} %{VERSION} %{RELEASE} %{EPOCH} %{ARCH}\n";
    let listing = Program::new("rpm").args(["-qa", "--qf", format]).text(call)?;
    let packages = listing.lines().filter_map(|line| {
        let [name, version, release, epoch, arch] = line.split(' ').collect::<Vec<_>>()[..] else { return None };
        // Ansible gives Python's text for what a package lacks.
        let or_none = |field| if field == "(none)" { "None" } else { field };
        Some(map! {
            "name" => name,
            "version" => version,
            "release" => release,
            "epoch" => or_none(epoch),
            "arch" => or_none(arch),
            "source" => "rpm",
        })
    });
    Ok(packages.collect())
}

fn of_apt(call: &ModuleCall<'_>) -> Result<Vec<Map>> {
    let mut installed = dpkg::installed(call)?;
    installed.retain(dpkg::Installed::has_programs);
    let names: Vec<_> = installed.iter().map(|package| package.name.as_str()).collect();
    let sources = Program::new("apt-cache").arg("policy").text(call)?;
    let versions = Program::new("xargs").args(["-r", "apt-cache", "policy"]).input(names.join("\n")).text(call)?;
    let origins = origins_of_sources(&sources);
    let sources = sources_of_installed(&versions);
    let packages = installed.iter().map(|package| {
        let origin = sources.get(package.name.as_str()).and_then(|source| origins.get(source));
        map! {
            "name" => &package.name,
            "version" => &package.version,
            "arch" => &package.architecture,
            "category" => &package.section,
            "origin" => origin.copied().unwrap_or_default(),
            "source" => "apt",
        }
    });
    Ok(packages.collect())
}

fn with_next_line(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.lines().zip(text.lines().skip(1))
}

/// From a line such as `500 http://deb.debian.org/debian bookworm/main amd64 Packages`.
fn without_priority(line: &str) -> &str {
    line.trim().split_once(' ').unwrap_or_default().1
}

/// In `apt-cache policy`, a source is followed by `release v=12,o=Debian,...`.
fn origins_of_sources(policy: &str) -> HashMap<&str, &str> {
    let origins = with_next_line(policy).filter_map(|(source, release)| {
        let origin = release.trim().strip_prefix("release ")?.split(',').find_map(|field| field.strip_prefix("o="))?;
        Some((without_priority(source), origin))
    });
    origins.collect()
}

/// In `apt-cache policy NAME...`, the installed version has stars, and is followed by its source.
fn sources_of_installed(policy: &str) -> HashMap<&str, &str> {
    let mut sources = HashMap::new();
    let mut package = "";
    for (line, next) in with_next_line(policy) {
        if !line.starts_with(' ') {
            package = line.trim_end_matches(':');
        } else if line.starts_with(" *** ") {
            sources.insert(package, without_priority(next));
        }
    }
    sources
}
