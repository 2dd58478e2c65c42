//! `hostname`.

use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::{Files, lines_of, text_of};
use super::object::{HostObject, reach};
use super::program::Program;
use crate::modules::{Effect, Mode, ModuleCall, Result};

/// The kernel's limit.
const LONGEST_NAME: usize = 64;

/// Sets the host's name. It does not edit /etc/hosts.
#[derive(Deserialize, JsonSchema)]
pub struct Hostname {
    name: String,
    /// Default: `hostnamectl` where systemd runs, else only /etc/hostname.
    r#use: Option<Way>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Way {
    Systemd,
    Debian,
    Redhat,
}

pub fn hostname(call: &ModuleCall<'_>) -> Result<Map> {
    let Hostname { name, r#use: way } = call.parse()?;
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-._".contains(c);
    if name.is_empty() || name.len() > LONGEST_NAME || name.starts_with(['-', '.']) || !name.chars().all(is_allowed) {
        return Err(format!("{name:?} is no host name: use up to {LONGEST_NAME} letters, digits, `-` and `.`").into());
    }
    let files = Files::new(call);
    match way {
        Some(Way::Systemd | Way::Debian) => drop(reach(call, &SystemdNames(&name))?),
        None if files.exists("/run/systemd/system")? => drop(reach(call, &SystemdNames(&name))?),
        None => set_in_own_file(&files, &name)?,
        Some(Way::Redhat) => set_in_sysconfig(&files, &name)?,
    }
    let (full_name, domain) = if call.mode == Mode::Plan && call.journal.change_count() > 0 {
        let later = Value::unknown("the host's new name");
        (later.clone(), later)
    } else {
        let full_name = full_name(call)?;
        (Value::from(&full_name), full_name.split_once('.').unwrap_or_default().1.into())
    };
    let facts = map! {
        "ansible_hostname" => name.split('.').next(),
        "ansible_nodename" => &name,
        "ansible_fqdn" => full_name,
        "ansible_domain" => domain,
    };
    call.journal.report(Effect::GatheredFacts(facts.clone()));
    Ok(map! { "name" => name, "ansible_facts" => facts })
}

/// The first name with a dot that the host's own address has.
fn full_name(call: &ModuleCall<'_>) -> Result<String> {
    const NAMES: &str = r#"name=$(uname -n); getent hosts -- "$name" || echo "- $name""#;
    let listing = Program::script(NAMES).text(call)?;
    let names: Vec<_> = listing.lines().next().unwrap_or_default().split_whitespace().skip(1).collect();
    let best = names.iter().find(|name| name.contains('.')).or(names.first());
    Ok(best.copied().unwrap_or_default().to_owned())
}

fn set_in_own_file(files: &Files<'_>, name: &str) -> Result<()> {
    let path = files.locate("/etc/hostname")?;
    if files.read(&path)?.is_some_and(|now| now.trim() == name) {
        return Ok(());
    }
    files.write(&path, format!("{name}\n"))
}

fn set_in_sysconfig(files: &Files<'_>, name: &str) -> Result<()> {
    let path = files.locate("/etc/sysconfig/network")?;
    let mut lines = lines_of(&files.read(&path)?.unwrap_or_default());
    let line = lines.iter_mut().find(|line| line.trim_start().starts_with("HOSTNAME="));
    *line.ok_or_else(|| format!("Unable to locate HOSTNAME entry in {path}"))? = format!("HOSTNAME={name}");
    files.write(&path, text_of(&lines))
}

struct SystemdNames<'a>(&'a str);

#[derive(Clone, Serialize, Deserialize)]
struct Names {
    permanent: String,
    current: String,
}

impl HostObject for SystemdNames<'_> {
    type State = Names;
    const KIND: &'static str = "host name";

    fn name(&self) -> String {
        "of systemd".into()
    }

    fn read(&self, call: &ModuleCall<'_>) -> Result<Option<Names>> {
        let ask = |which: &str| Program::new("hostnamectl").args([which, "status"]).text(call);
        Ok(Some(Names { permanent: ask("--static")?, current: ask("--transient")? }))
    }

    fn wanted(&self, _: Option<&Names>) -> Option<Names> {
        Some(Names { permanent: self.0.into(), current: self.0.into() })
    }

    fn change(&self, call: &ModuleCall<'_>, now: Option<&Names>, _: Option<&Names>) -> Result<()> {
        let set = |which: &[&str]| Program::new("hostnamectl").args(which).args(["set-hostname", self.0]).run(call);
        if now.is_none_or(|now| now.permanent != self.0) {
            set(&["--pretty", "--static"])?;
        }
        set(&["--transient"]).map(drop)
    }
}
