//! `timezone`.

use rackwright_core::value::{Map, map};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::files::Files;
use super::object::{HostObject, look, reach, to_value};
use super::program::Program;
use crate::modules::host::Kind;
use crate::modules::{ModuleCall, Result};

const ZONES: &str = "/usr/share/zoneinfo";

/// Sets the host's time zone: with `timedatectl` where that works, else in /etc/localtime.
#[derive(Deserialize, JsonSchema)]
pub struct Timezone {
    /// Such as `Europe/Paris`.
    name: Option<String>,
    /// The time that the hardware clock keeps.
    #[serde(alias = "rtc")]
    hwclock: Option<HardwareClock>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
enum HardwareClock {
    #[serde(rename = "local")]
    Local,
    #[serde(rename = "UTC")]
    Utc,
}

#[derive(Clone, Serialize, Deserialize)]
struct Settings {
    name: String,
    hwclock: HardwareClock,
}

struct Clock<'a> {
    wanted: &'a Timezone,
    has_systemd: bool,
}

pub fn timezone(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Timezone = call.parse()?;
    match &wanted.name {
        Some(name) if !is_a_zone(call, name)? => return Err(format!("given timezone {name:?} is not available").into()),
        None if wanted.hwclock.is_none() => return Err("one of the following is required: hwclock, name".into()),
        _ => {}
    }
    let clock = Clock { wanted: &wanted, has_systemd: Program::new("timedatectl").succeeds(call)? };
    let before = look(call, &clock)?;
    let after = reach(call, &clock)?;
    let asked_for = |settings: Option<Settings>| {
        let mut fields = to_value(&settings).as_map().cloned().unwrap_or_default();
        fields
            .retain(|field, _| if *field == "name".into() { wanted.name.is_some() } else { wanted.hwclock.is_some() });
        fields
    };
    Ok(map! { "diff" => map! { "before" => asked_for(before), "after" => asked_for(after) } })
}

fn is_a_zone(call: &ModuleCall<'_>, name: &str) -> Result<bool> {
    let is_below_zones = !name.starts_with(['/', '-']) && !name.contains("..");
    Ok(is_below_zones && Program::new("test").args(["-f", &format!("{ZONES}/{name}")]).succeeds(call)?)
}

fn read_from_systemd(call: &ModuleCall<'_>) -> Result<Settings> {
    let status = Program::new("timedatectl").arg("status").text(call)?;
    let field = |label: &str| {
        let rest = status.lines().find_map(|line| line.trim_start().strip_prefix(label));
        rest.and_then(|rest| rest.split_whitespace().next()).ok_or_else(|| format!("timedatectl gives no `{label}`"))
    };
    let hwclock = if field("RTC in local TZ:")? == "yes" { HardwareClock::Local } else { HardwareClock::Utc };
    Ok(Settings { name: field("Time zone:")?.into(), hwclock })
}

/// Where /etc/localtime is no link to a zone, or /etc/timezone disagrees with it, the name is `n/a`.
fn read_from_files(call: &ModuleCall<'_>) -> Result<Settings> {
    let files = Files::new(call);
    let link = files.filesystem.look("/etc/localtime")?.filter(|entry| entry.kind == Kind::Link);
    let linked = link.as_ref().and_then(|link| link.link_target.split_once("zoneinfo/")).map(|(_, zone)| zone);
    let written = files.read("/etc/timezone")?;
    let name = linked.filter(|linked| written.is_none_or(|written| written.trim() == *linked));
    let is_local = files.read("/etc/adjtime")?.is_some_and(|text| text.lines().any(|line| line == "LOCAL"));
    let hwclock = if is_local { HardwareClock::Local } else { HardwareClock::Utc };
    Ok(Settings { name: name.unwrap_or("n/a").into(), hwclock })
}

impl HostObject for Clock<'_> {
    type State = Settings;
    const KIND: &'static str = "time zone";

    fn name(&self) -> String {
        "of the host".into()
    }

    fn read(&self, call: &ModuleCall<'_>) -> Result<Option<Settings>> {
        if self.has_systemd { read_from_systemd(call) } else { read_from_files(call) }.map(Some)
    }

    fn wanted(&self, now: Option<&Settings>) -> Option<Settings> {
        let now = now?;
        let name = self.wanted.name.as_ref().unwrap_or(&now.name);
        Some(Settings { name: name.clone(), hwclock: self.wanted.hwclock.unwrap_or(now.hwclock) })
    }

    fn change(&self, call: &ModuleCall<'_>, now: Option<&Settings>, wanted: Option<&Settings>) -> Result<()> {
        const LINK: &str = r#"set -e; ln -sfn -- "$1/$2" /etc/localtime
[ ! -e /etc/timezone ] || printf '%s\n' "$2" > /etc/timezone"#;
        let (Some(now), Some(wanted)) = (now, wanted) else { return Ok(()) };
        if now.name != wanted.name {
            let set = if self.has_systemd {
                Program::new("timedatectl").arg("set-timezone")
            } else {
                Program::script(LINK).arg(ZONES)
            };
            set.arg(&wanted.name).run(call)?;
        }
        if now.hwclock != wanted.hwclock {
            let is_local = wanted.hwclock == HardwareClock::Local;
            let set = if self.has_systemd {
                Program::new("timedatectl").arg("set-local-rtc").arg(is_local)
            } else {
                Program::new("hwclock").args(["--systohc", if is_local { "--localtime" } else { "--utc" }])
            };
            set.run(call)?;
        }
        Ok(())
    }
}
