//! systemd's units.

use rackwright_clients::Permit;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::connection::{Command, Output};
use crate::modules::resource::{Resource, converge};
use crate::modules::{Change, Mode, ModuleCall, Result, short_name};

/// Starts, stops, enables or masks a systemd unit.
#[derive(Deserialize, JsonSchema)]
pub struct Systemd {
    #[serde(alias = "service", alias = "unit")]
    name: Option<String>,
    state: Option<State>,
    enabled: Option<bool>,
    masked: Option<bool>,
    #[serde(default, alias = "daemon-reload")]
    daemon_reload: bool,
    #[serde(default, alias = "daemon-reexec")]
    daemon_reexec: bool,
    /// Replace links that are in the way.
    force: Option<bool>,
    /// Queue the job without waiting for it.
    #[serde(default)]
    no_block: bool,
    #[serde(default)]
    scope: Scope,
}

/// Starts, stops or enables a service. The host must have systemd, and the arguments of `systemd` work too.
#[derive(Deserialize, JsonSchema)]
pub struct Service {
    /// `auto` or `systemd`.
    #[serde(default = "auto", rename = "use")]
    manager: String,
    /// For other init systems, as are the next three. With systemd, Ansible too only warns of them.
    #[serde(alias = "args")]
    arguments: Option<String>,
    pattern: Option<String>,
    /// Those init systems take `default` if there is none.
    runlevel: Option<String>,
    sleep: Option<u32>,
}

fn auto() -> String {
    "auto".into()
}

#[derive(Debug, Default, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Scope {
    #[default]
    System,
    User,
    Global,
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
    wanted: &'a Systemd,
}

struct Step {
    /// systemctl's.
    verb: &'static str,
    /// The properties that it leaves.
    after: Map,
}

pub fn service(call: &ModuleCall<'_>) -> Result<Map> {
    let Service { manager, arguments, pattern, runlevel, sleep } = call.parse()?;
    if !["auto", "systemd", "systemd_service"].contains(&short_name(&manager.to_lowercase())) {
        return Err(format!("`use: {manager}` is not supported; systemd is").into());
    }
    let sleep = sleep.map(|seconds| seconds.to_string());
    for (name, given) in [("arguments", arguments), ("pattern", pattern), ("runlevel", runlevel), ("sleep", sleep)] {
        if given.is_some() {
            call.journal.warn(format!("Ignoring \"{name}\" as it is not used in \"systemd\""));
        }
    }
    systemd(&call.handed_on_to("systemd")?)
}

pub fn systemd(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Systemd = call.parse()?;
    wanted.check()?;
    for (is_asked, verb) in [(wanted.daemon_reload, "daemon-reload"), (wanted.daemon_reexec, "daemon-reexec")] {
        if is_asked {
            wanted.announce_and_run(call, &[verb])?;
        }
    }
    let mut result = map! { "name" => wanted.name.as_ref(), "status" => Map::new(), "changed" => false };
    let Some(name) = &wanted.name else { return Ok(result) };
    let unit = Unit { call, name, wanted: &wanted };
    let changes_before = call.journal.change_count();
    let status = converge(call, &unit)?;
    let was_running = matches!(status["ActiveState"].as_str(), Some("active" | "activating" | "reloading"));
    match wanted.state {
        Some(State::Restarted) if was_running => wanted.announce_and_run(call, &["restart", "--", name])?,
        Some(State::Reloaded) if was_running => wanted.announce_and_run(call, &["reload", "--", name])?,
        _ => {}
    }
    if let Some(state) = wanted.state {
        result.set("state", if state == State::Stopped { "stopped" } else { "started" });
    }
    if let Some(enabled) = wanted.enabled {
        result.set("enabled", enabled);
    }
    result.extend(map! { "status" => status, "changed" => call.journal.change_count() > changes_before });
    Ok(result)
}

impl Systemd {
    fn check(&self) -> Result<()> {
        let needs_a_unit = self.state.is_some() || self.enabled.is_some() || self.masked.is_some();
        match &self.name {
            None if needs_a_unit => Err("`state`, `enabled` and `masked` need a `name`".into()),
            Some(name) if name.contains(['*', '?', '[']) => Err(format!("{name} is a glob, not a unit's name").into()),
            None if !self.daemon_reload && !self.daemon_reexec => {
                Err("give a `name`, `daemon_reload` or `daemon_reexec`".into())
            }
            _ => Ok(()),
        }
    }

    fn systemctl(&self, call: &ModuleCall<'_>, arguments: &[&str]) -> Result<Output> {
        const RUN: &str = r#"export XDG_RUNTIME_DIR="${XDG_RUNTIME_DIR:-/run/user/$(id -u)}"; exec systemctl "$@""#;
        call.host.script(Command::script(RUN, &[&self.options(), arguments].concat()))
    }

    fn options(&self) -> Vec<&str> {
        let scope = match self.scope {
            Scope::System => None,
            Scope::User => Some("--user"),
            Scope::Global => Some("--global"),
        };
        let force = self.force.is_some_and(|force| force).then_some("--force");
        [scope, force, self.no_block.then_some("--no-block")].into_iter().flatten().collect()
    }

    /// For what leaves no state to compare.
    fn announce_and_run(&self, call: &ModuleCall<'_>, arguments: &[&str]) -> Result<()> {
        let line = format!("systemctl {}", [&self.options(), arguments].concat().join(" "));
        call.journal.announce(Change::run("command", &line, call.host.name, Value::Null))?;
        if call.mode == Mode::Apply {
            self.systemctl(call, arguments)?;
        }
        Ok(())
    }
}

impl Unit<'_> {
    fn key(&self) -> String {
        format!("unit {:?} {}", self.wanted.scope, self.name)
    }

    /// No manager runs for `global`, so only the state of the unit's file can be told.
    fn observe_file(&self) -> Result<Value> {
        let asked = Command::script(r#"exec systemctl --global is-enabled -- "$1""#, &[self.name]);
        let state = self.call.host.run(asked)?.stdout_text().trim().to_owned();
        let load_state = match state.as_str() {
            "" | "not-found" => "not-found",
            "masked" => "masked",
            _ => "loaded",
        };
        Ok(map! { "LoadState" => load_state, "UnitFileState" => state }.into())
    }
}

impl Resource for Unit<'_> {
    type State = Value;
    type Step = Step;

    fn observe(&self) -> Result<Value> {
        if let Some(planned) = self.call.host.planned(&self.key()) {
            return Ok(planned);
        }
        if self.wanted.scope == Scope::Global {
            return self.observe_file();
        }
        let shown = self.wanted.systemctl(self.call, &["show", "--", self.name])?.stdout_text();
        let properties = shown.lines().filter_map(|line| line.split_once('='));
        Ok(properties.map(|(name, value)| (name.into(), value.into())).collect::<Map>().into())
    }

    fn diff(&self, now: &Value) -> Result<Vec<(Change, Self::Step)>> {
        let is = |property: &str, values: &[&str]| now[property].as_str().is_some_and(|value| values.contains(&value));
        // An earlier step of a plan may bring the unit's file.
        let needs_the_unit = self.wanted.state.is_some() || self.wanted.enabled.is_some();
        if is("LoadState", &["not-found"]) && needs_the_unit && self.call.mode != Mode::Plan {
            return Err(format!("Could not find the requested service {}: host", self.name).into());
        }
        let is_masked = is("LoadState", &["masked"]);
        let is_enabled = is("UnitFileState", &["enabled", "static", "generated", "transient"]);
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
        self.wanted.systemctl(self.call, &[verb, "--", self.name]).map(drop)
    }

    /// systemctl waits for its job and fails if that does. A unit that runs once is inactive again by then.
    fn needs_reading_back(&self) -> bool {
        false
    }
}
