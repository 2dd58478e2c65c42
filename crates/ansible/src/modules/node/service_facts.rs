//! `service_facts`.

use std::collections::BTreeMap;

use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::object::to_value;
use super::program::Program;
use crate::modules::{Effect, ModuleCall, Result};

/// A unit with one of these keeps it as its status, whatever its file says.
const TROUBLES: [&str; 3] = ["not-found", "masked", "failed"];

/// Reads systemd's services, and those of `service --status-all`, into the fact `services`.
#[derive(Deserialize, JsonSchema)]
pub struct ServiceFacts {}

#[derive(Serialize)]
struct Service {
    name: String,
    state: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
    source: &'static str,
}

type Services = BTreeMap<String, Service>;

pub fn service_facts(call: &ModuleCall<'_>) -> Result<Map> {
    let mut services = init_scripts(call)?;
    if Program::new("test").args(["-d", "/run/systemd/system"]).succeeds(call)? {
        let mut units = loaded_units(call)?;
        add_unit_files(call, &mut units)?;
        services.extend(units);
    }
    if services.is_empty() {
        let message = "Failed to find any services. This can be due to privileges or some other configuration issue.";
        return Ok(map! { "skipped" => true, "msg" => message });
    }
    let facts = map! { "services" => to_value(&services) };
    call.journal.report(Effect::GatheredFacts(facts.clone()));
    Ok(map! { "ansible_facts" => facts })
}

fn init_scripts(call: &ModuleCall<'_>) -> Result<Services> {
    // Where there is chkconfig, `service` prints free text.
    const LIST: &str = "command -v chkconfig > /dev/null || service --status-all";
    let mut services = Services::new();
    for line in Program::script(LIST).output(call)?.stdout_text().lines() {
        let (state, name) = match line.trim().split_once(']') {
            Some(("[ + ", name)) => ("running", name.trim()),
            Some(("[ - ", name)) => ("stopped", name.trim()),
            _ => continue,
        };
        services.insert(name.into(), Service { name: name.into(), state: state.into(), status: None, source: "sysv" });
    }
    Ok(services)
}

fn listing(call: &ModuleCall<'_>, verb: &str) -> Result<String> {
    Program::new("systemctl").args([verb, "--type=service", "--all", "--plain", "--no-legend", "--no-pager"]).text(call)
}

fn unit(name: &str, state: &str, status: &str) -> Service {
    Service { name: name.into(), state: state.into(), status: Some(status.into()), source: "systemd" }
}

fn loaded_units(call: &ModuleCall<'_>) -> Result<Services> {
    let mut units = Services::new();
    for line in listing(call, "list-units")?.lines() {
        let [name, load, active, detail, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        let status = if TROUBLES.contains(&load) { load } else { active };
        let state = if detail == "running" { "running" } else { "stopped" };
        units.insert(name.into(), unit(name, state, status));
    }
    Ok(units)
}

fn add_unit_files(call: &ModuleCall<'_>, units: &mut Services) -> Result<()> {
    let mut unloaded = Vec::new();
    for line in listing(call, "list-unit-files")?.lines() {
        let [name, status, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { continue };
        match units.get_mut(name) {
            Some(known) if known.status.as_deref().is_some_and(|status| TROUBLES.contains(&status)) => {}
            Some(known) => known.status = Some(status.into()),
            None => {
                units.insert(name.into(), unit(name, "unknown", status));
                // A template has no state.
                if !name.ends_with("@.service") {
                    unloaded.push(name.to_owned());
                }
            }
        }
    }
    if unloaded.is_empty() {
        return Ok(());
    }
    // Some of them are other names of a unit that runs.
    let states = Program::new("systemctl").args(["is-active", "--"]).args(&unloaded).output(call)?.stdout_text();
    for (name, state) in unloaded.into_iter().zip(states.lines()) {
        units.entry(name).and_modify(|unit| unit.state = state.into());
    }
    Ok(())
}
