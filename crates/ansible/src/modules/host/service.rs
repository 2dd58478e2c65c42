//! systemd's units.

use rackwright_clients::Permit;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connection::Command;
use crate::modules::resource::{Resource, converge};
use crate::modules::{Change, Mode, ModuleCall, Result};

/// Starts, stops, enables or masks a systemd unit. `service` is the same: other init systems are not supported.
#[derive(Deserialize, JsonSchema)]
pub struct Service {
    #[serde(alias = "service", alias = "unit")]
    name: Option<String>,
    state: Option<State>,
    enabled: Option<bool>,
    masked: Option<bool>,
    #[serde(default, alias = "daemon-reload")]
    daemon_reload: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    Started,
    Stopped,
    Restarted,
    Reloaded,
}

struct Unit<'a> {
    call: &'a ModuleCall<'a>,
    name: &'a str,
    wanted: &'a Service,
}

struct Step {
    /// systemctl's.
    verb: &'static str,
    /// The properties that it leaves.
    after: Map,
}

pub fn service(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Service = call.parse()?;
    if wanted.daemon_reload {
        run_systemctl(call, &["daemon-reload"])?;
    }
    let Some(name) = &wanted.name else {
        if wanted.daemon_reload && wanted.state.is_none() && wanted.enabled.is_none() {
            return Ok(map! { "changed" => false });
        }
        return Err("`name` is required".into());
    };
    let unit = Unit { call, name, wanted: &wanted };
    let changes_before = call.journal.change_count();
    let was_active = unit.observe()?["ActiveState"].as_str() == Some("active");
    let status = converge(call, &unit)?;
    match wanted.state {
        Some(State::Restarted) if was_active => run_systemctl(call, &["restart", "--", name])?,
        Some(State::Reloaded) if was_active => run_systemctl(call, &["reload", "--", name])?,
        _ => {}
    }
    let state = wanted.state.map(|state| if state == State::Stopped { "stopped" } else { "started" });
    Ok(map! {
        "name" => name,
        "state" => state,
        "enabled" => wanted.enabled,
        "status" => status,
        "changed" => call.journal.change_count() > changes_before,
    })
}

/// For what leaves no state to compare.
fn run_systemctl(call: &ModuleCall<'_>, arguments: &[&str]) -> Result<()> {
    let line = format!("systemctl {}", arguments.join(" "));
    call.journal.announce(Change::run("command", &line, call.host.name, Value::Null))?;
    if call.mode == Mode::Apply {
        call.host.script(Command::script(r#"exec systemctl "$@""#, arguments))?;
    }
    Ok(())
}

impl Unit<'_> {
    fn key(&self) -> String {
        format!("unit {}", self.name)
    }
}

impl Resource for Unit<'_> {
    type State = Value;
    type Step = Step;

    fn observe(&self) -> Result<Value> {
        if let Some(planned) = self.call.host.planned(&self.key()) {
            return Ok(planned);
        }
        let shown =
            self.call.host.script(Command::script(r#"exec systemctl show -- "$1""#, &[self.name]))?.stdout_text();
        let properties = shown.lines().filter_map(|line| line.split_once('='));
        Ok(properties.map(|(name, value)| (name.into(), value.into())).collect::<Map>().into())
    }

    fn diff(&self, now: &Value) -> Result<Vec<(Change, Self::Step)>> {
        let is = |property: &str, values: &[&str]| now[property].as_str().is_some_and(|value| values.contains(&value));
        // An earlier step of a plan may bring the unit's file.
        if is("LoadState", &["not-found"]) && self.wanted.masked != Some(true) && self.call.mode != Mode::Plan {
            return Err(format!("Could not find the requested service {}", self.name).into());
        }
        let is_masked = is("LoadState", &["masked"]);
        let is_enabled = is("UnitFileState", &["enabled", "static", "generated"]);
        let runs = self.wanted.state.map(|state| state != State::Stopped);
        let mut steps = Vec::new();
        let mut after = now.as_map().cloned().unwrap_or_default();
        let mut add_step = |verb: &'static str, property: &str, value: &str| {
            after.set(property, value);
            let old = map! { property => &now[property] };
            let new = map! { property => value };
            if let Some(change) = Change::between("unit", self.name, self.call.host.name, old.into(), new.into()) {
                steps.push((change, Step { verb, after: after.clone() }));
            }
        };
        if self.wanted.masked == Some(false) && is_masked {
            add_step("unmask", "LoadState", "loaded");
        }
        if self.wanted.enabled == Some(true) && !is_enabled {
            add_step("enable", "UnitFileState", "enabled");
        }
        if self.wanted.enabled == Some(false) && is("UnitFileState", &["enabled"]) {
            add_step("disable", "UnitFileState", "disabled");
        }
        if runs == Some(true) && !is("ActiveState", &["active", "activating", "reloading"]) {
            add_step("start", "ActiveState", "active");
        }
        if runs == Some(false) && !is("ActiveState", &["inactive", "failed"]) {
            add_step("stop", "ActiveState", "inactive");
        }
        if self.wanted.masked == Some(true) && !is_masked {
            add_step("mask", "LoadState", "masked");
        }
        Ok(steps)
    }

    fn apply(&self, _: &Permit, Step { verb, after }: &Step) -> Result<()> {
        if self.call.host.rehearses(&self.key(), || after.clone().into()) {
            return Ok(());
        }
        self.call.host.script(Command::script(r#"exec systemctl "$1" -- "$2""#, &[verb, self.name])).map(drop)
    }

    /// systemctl waits for its job and fails if that does. A unit that runs once is inactive again by then.
    fn needs_reading_back(&self) -> bool {
        false
    }
}
