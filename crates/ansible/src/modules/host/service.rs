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

pub fn service(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Service = call.parse()?;
    let systemctl = |arguments: &[&str]| -> Result<()> {
        call.journal.announce(Change::run(
            "command",
            &format!("systemctl {}", arguments.join(" ")),
            call.host.name,
            Value::Null,
        ))?;
        if call.mode == Mode::Apply {
            call.host.script(Command::script(r#"exec systemctl "$@""#, arguments)).map(drop)
        } else {
            Ok(())
        }
    };
    if wanted.daemon_reload {
        systemctl(&["daemon-reload"])?;
    }
    let Some(name) = &wanted.name else {
        return if wanted.daemon_reload && wanted.state.is_none() && wanted.enabled.is_none() {
            Ok(map! { "changed" => false })
        } else {
            Err("`name` is required".into())
        };
    };
    let (unit, changes_before) = (Unit { call, name, wanted: &wanted }, call.journal.change_count());
    let was_active = unit.observe()?["ActiveState"].as_str() == Some("active");
    let status = converge(call, &unit)?;
    if let Some(verb) = [(State::Restarted, "restart"), (State::Reloaded, "reload")]
        .iter()
        .find(|(state, _)| was_active && wanted.state == Some(*state))
    {
        systemctl(&[verb.1, "--", name])?;
    }
    let state = wanted.state.map(|state| if state == State::Stopped { "stopped" } else { "started" });
    Ok(
        map! { "name" => name, "state" => state, "enabled" => wanted.enabled, "status" => status, "changed" => call.journal.change_count() > changes_before },
    )
}

impl Resource for Unit<'_> {
    type State = Value;
    /// systemctl's verb, and the properties that it leaves.
    type Step = (&'static str, Map);

    fn observe(&self) -> Result<Value> {
        let show = || -> Result<Value> {
            let shown =
                self.call.host.script(Command::script(r#"exec systemctl show -- "$1""#, &[self.name]))?.stdout_text();
            Ok(shown
                .lines()
                .filter_map(|line| line.split_once('='))
                .map(|(name, value)| (name.into(), value.into()))
                .collect::<Map>()
                .into())
        };
        self.call.host.planned(&format!("unit {}", self.name)).map_or_else(show, Ok)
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
        let steps = [
            (self.wanted.masked == Some(false) && is_masked, "unmask", "LoadState", "loaded"),
            (self.wanted.enabled == Some(true) && !is_enabled, "enable", "UnitFileState", "enabled"),
            (
                self.wanted.enabled == Some(false) && is("UnitFileState", &["enabled"]),
                "disable",
                "UnitFileState",
                "disabled",
            ),
            (
                runs == Some(true) && !is("ActiveState", &["active", "activating", "reloading"]),
                "start",
                "ActiveState",
                "active",
            ),
            (runs == Some(false) && !is("ActiveState", &["inactive", "failed"]), "stop", "ActiveState", "inactive"),
            (self.wanted.masked == Some(true) && !is_masked, "mask", "LoadState", "masked"),
        ];
        let mut after = now.as_map().cloned().unwrap_or_default();
        let needed = steps.into_iter().filter(|(is_needed, ..)| *is_needed).filter_map(|(_, verb, property, value)| {
            after.set(property, value);
            Some((
                Change::between(
                    "unit",
                    self.name,
                    self.call.host.name,
                    map! { property => &now[property] }.into(),
                    map! { property => value }.into(),
                )?,
                (verb, after.clone()),
            ))
        });
        Ok(needed.collect())
    }

    fn apply(&self, _: &Permit, (verb, after): &Self::Step) -> Result<()> {
        if self.call.host.rehearses(&format!("unit {}", self.name), || after.clone().into()) {
            return Ok(());
        }
        self.call.host.script(Command::script(r#"exec systemctl "$1" -- "$2""#, &[verb, self.name])).map(drop)
    }

    /// systemctl waits for its job and fails if that does. A unit that runs once is inactive again by then.
    fn needs_reading_back(&self) -> bool {
        false
    }
}
