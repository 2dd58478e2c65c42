//! Reading the table in which dnf announces a transaction.

/// What a section of the table does to its packages.
#[derive(Clone, Copy, PartialEq)]
pub enum Act {
    /// The package was asked for.
    Install,
    InstallDependency,
    Upgrade,
    Downgrade,
    Remove,
}

pub struct Row {
    pub act: Act,
    pub name: String,
    pub architecture: String,
    /// With its epoch, unless that is 0, and its release.
    pub version: String,
}

/// `None` for a section of groups or module streams.
fn act_of(heading: &str) -> Option<Act> {
    let heading = heading.to_lowercase();
    if ["groups", "module profiles", "module streams", "modules"].iter().any(|words| heading.contains(words)) {
        return None;
    }
    match heading.split([' ', ':']).next()? {
        "installing" if heading.contains("dependencies") => Some(Act::InstallDependency),
        "installing" | "reinstalling" => Some(Act::Install),
        "upgrading" => Some(Act::Upgrade),
        "downgrading" => Some(Act::Downgrade),
        "removing" => Some(Act::Remove),
        _ => None,
    }
}

/// `None` if there is no table.
pub fn rows(output: &str) -> Option<Vec<Row>> {
    let (table, _) = output.split_once("\nTransaction Summary")?;
    let mut rows = Vec::new();
    let mut section = None;
    let mut words = Vec::new();
    for line in table.lines() {
        if !line.starts_with(' ') {
            section = act_of(line).filter(|_| line.ends_with(':'));
            words.clear();
            continue;
        }
        let Some(act) = section else { continue };
        words.extend(line.split_whitespace());
        let (act, name, architecture, version) = match words[..] {
            ["replacing", package, version] => {
                let (name, architecture) = package.rsplit_once('.')?;
                (Act::Remove, name, architecture, version)
            }
            ["replacing", name, architecture, version, ..] => (Act::Remove, name, architecture, version),
            [name, architecture, version, _repository, _size, ..] => (act, name, architecture, version),
            // A long name has a line to itself.
            _ => continue,
        };
        let version = version.strip_prefix("0:").unwrap_or(version);
        rows.push(Row { act, name: name.into(), architecture: architecture.into(), version: version.into() });
        words.clear();
    }
    Some(rows)
}
