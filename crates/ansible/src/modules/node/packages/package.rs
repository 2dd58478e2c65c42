//! `package`.

use rackwright_core::value::{Map, Value, coerce};
use schemars::JsonSchema;
use serde::Deserialize;

use super::apt::{Apt, apt};
use super::dnf::{Dnf, dnf};
use crate::modules::node::program::Program;
use crate::modules::{ModuleCall, Result, short_name};

/// Debian can have dnf too, and Fedora apt.
const DETECT: &str = r#"has() { command -v "$1" > /dev/null; }
if [ -e /etc/debian_version ] && has apt-get; then echo apt; exit; fi
for manager in dnf yum zypper apk pacman; do if has "$manager"; then echo "$manager"; exit; fi; done
if has apt-get; then echo apt; else echo "Could not detect a package manager" >&2; exit 1; fi"#;

/// Runs `apt` or `dnf`, whichever the host has, with that module's arguments.
#[derive(Deserialize, JsonSchema)]
pub struct Package {
    /// `apt`, `dnf` or `auto`. Default: the variable `ansible_package_use`, else `auto`.
    r#use: Option<String>,
}

pub fn package(call: &ModuleCall<'_>) -> Result<Map> {
    let is_named = |name: &String| !name.is_empty() && name != "auto";
    let mut manager = call.parse::<Package>()?.r#use.filter(is_named);
    if manager.is_none() {
        manager = call.templar.variable("ansible_package_use")?.as_ref().map(Value::to_string).filter(is_named);
    }
    let manager = manager.map_or_else(|| Program::script(DETECT).text(call), Ok)?;
    let check_arguments = |known: &[&str]| {
        let mut given = call.arguments.keys().map(Value::to_string);
        match given.find(|name| name != "use" && !known.contains(&name.as_str())) {
            Some(name) => Err(format!("the host's package manager is {manager}, which has no argument `{name}`")),
            None => Ok(()),
        }
    };
    match short_name(&manager) {
        "apt" => {
            check_arguments(coerce::field_names::<Apt>())?;
            apt(&call.handed_on_to("apt")?)
        }
        "dnf" | "dnf4" | "dnf5" | "yum" => {
            check_arguments(coerce::field_names::<Dnf>())?;
            dnf(&call.handed_on_to("dnf")?)
        }
        other => Err(format!("`package` knows apt and dnf: for {other}, use that manager's own module").into()),
    }
}
