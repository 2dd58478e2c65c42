//! What dpkg has installed, and what apt-get says that it would do.

use super::transaction::Step;
use crate::modules::node::program::Program;
use crate::modules::{ModuleCall, Result};

pub struct Installed {
    /// With `:ARCHITECTURE` if that is not the host's own.
    pub name: String,
    pub architecture: String,
    pub version: String,
    pub section: String,
    /// Such as `installed`, `half-configured` or `config-files`.
    pub status: String,
}

impl Installed {
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name || name.split_once(':') == Some((&self.name, &self.architecture))
    }

    pub fn is_whole(&self) -> bool {
        self.status == "installed"
    }

    pub fn has_programs(&self) -> bool {
        !matches!(self.status.as_str(), "config-files" | "not-installed")
    }
}

pub fn installed(call: &ModuleCall<'_>) -> Result<Vec<Installed>> {
    const LIST: &str = r"dpkg --print-architecture &&
exec dpkg-query -W -f '${Package}\t${Architecture}\t${Version}\t${Section}\t${db:Status-Status}\n'";
    let listing = Program::script(LIST).text(call)?;
    let mut lines = listing.lines();
    let own_architectures = [lines.next().unwrap_or_default(), "all"];
    let packages = lines.filter_map(|line| {
        let [name, architecture, version, section, status] = line.split('\t').collect::<Vec<_>>()[..] else {
            return None;
        };
        let name =
            if own_architectures.contains(&architecture) { name.into() } else { format!("{name}:{architecture}") };
        Some(Installed {
            name,
            architecture: architecture.into(),
            version: version.into(),
            section: section.into(),
            status: status.into(),
        })
    });
    Ok(packages.collect())
}

pub fn is_at_least(call: &ModuleCall<'_>, version: &str, least: &str) -> Result<bool> {
    Program::new("dpkg").args(["--compare-versions", "--", version, "ge", least]).succeeds(call)
}

/// Reads the lines of `apt-get --simulate`, such as `Inst curl [7.1] (7.2 Debian:12 [amd64])`.
pub fn simulated_steps(output: &str) -> Vec<Step> {
    let mut steps: Vec<Step> = Vec::new();
    for line in output.lines() {
        let [verb, name, rest @ ..] = &line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        let old = rest.first().and_then(|word| word.strip_prefix('[')?.strip_suffix(']'));
        let new = rest.iter().find_map(|word| word.strip_prefix('('));
        let (before, after) = match *verb {
            "Inst" => (old, new),
            "Conf" => (Some("not configured"), new),
            "Remv" | "Purg" => (old.or(Some("configuration only")), None),
            _ => continue,
        };
        if !steps.iter().any(|step| step.name == *name) {
            steps.push(Step { name: (*name).into(), before: before.map(Into::into), after: after.map(Into::into) });
        }
    }
    steps
}
