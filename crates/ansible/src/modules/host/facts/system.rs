//! The kernel, the init system, the user, the clock and Python.

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};
use rackwright_core::value::{Map, MapExt, Value, map, secret};

use super::survey::{Survey, last_part};

pub fn platform(survey: &Survey<'_>) -> Map {
    let node = survey.line("uname", 1);
    let machine = survey.line("uname", 3);
    let names: Vec<_> = survey.line("names", 0).split_whitespace().skip(1).collect();
    let fqdn = names.iter().find(|name| name.contains('.')).or(names.first()).unwrap_or(&node);
    let bits = survey.get("getconf LONG_BIT").unwrap_or(if machine.contains("64") { "64" } else { "32" });
    let is_old_intel = machine.starts_with('i') && machine.ends_with("86");
    let mut facts = map! {
        "system" => survey.line("uname", 0),
        "nodename" => node,
        "hostname" => node.split('.').next(),
        "fqdn" => *fqdn,
        "domain" => fqdn.split_once('.').map_or("", |(_, domain)| domain),
        "kernel" => survey.line("uname", 2),
        "kernel_version" => survey.line("uname", 4),
        "machine" => machine,
        "architecture" => if is_old_intel { "i386" } else { machine },
        "userspace_bits" => bits,
    };
    if is_old_intel || machine == "x86_64" {
        facts.set("userspace_architecture", if bits == "64" { "x86_64" } else { "i386" });
    }
    if let Some(id) = survey.get("/var/lib/dbus/machine-id").or(survey.get("/etc/machine-id")) {
        facts.set("machine_id", id);
    }
    facts
}

/// Nothing, on a host without Python.
pub fn python(survey: &Survey<'_>) -> Map {
    let lines: Vec<_> = survey.text("python").lines().collect();
    let [executable, implementation, major, minor, micro, level, serial, ..] = lines[..] else { return Map::new() };
    let number = |text: &str| text.parse::<i64>().ok();
    let version = map! {
        "major" => number(major),
        "minor" => number(minor),
        "micro" => number(micro),
        "releaselevel" => level,
        "serial" => number(serial),
    };
    let python = map! {
        "version_info" => version.values().collect::<Value>(),
        "version" => version,
        "executable" => executable,
        "has_sslcontext" => lines.last() == Some(&"ssl"),
        "type" => implementation,
    };
    map! { "python" => python, "python_version" => format!("{major}.{minor}.{micro}") }
}

/// Process 1 tells, unless it is a shell or just `init`.
pub fn service_manager(survey: &Survey<'_>) -> Map {
    let manager = match survey.text("/proc/1/comm") {
        "procd" => "openwrt_init",
        "runit-init" => "runit",
        "svscan" => "svc",
        "openrc-init" => "openrc",
        first if !["", "init"].contains(&first) && !first.ends_with("sh") => first,
        _ if survey.has("/run/systemd/system") => "systemd",
        _ if survey.has("/sbin/openrc") => "openrc",
        _ if last_part(survey.text("/sbin/init")) == "systemd" => "systemd",
        _ if survey.has("/etc/init.d") => "sysvinit",
        _ => "service",
    };
    map! { "service_mgr" => manager }
}

pub fn systemd(survey: &Survey<'_>) -> Map {
    const SECTION: &str = "systemctl --version";
    let Some(version) = survey.line(SECTION, 0).split(' ').nth(1) else { return Map::new() };
    map! { "systemd" => map! { "version" => version.parse::<i64>().ok(), "features" => survey.line(SECTION, 1) } }
}

pub fn user(survey: &Survey<'_>) -> Map {
    let id = |index| survey.line("ids", index).parse::<i64>().ok();
    let account: Vec<_> = survey.line("account", 1).split(':').collect();
    let field = |index: usize| account.get(index).copied().unwrap_or_default();
    map! {
        "user_id" => survey.line("account", 0),
        "user_uid" => field(2).parse().ok().or(id(1)),
        "user_gid" => field(3).parse().ok().or(id(3)),
        "user_gecos" => field(4),
        "user_dir" => field(5),
        "user_shell" => field(6),
        "real_user_id" => id(0),
        "effective_user_id" => id(1),
        "real_group_id" => id(2),
        "effective_group_id" => id(3),
    }
}

pub fn environment(survey: &Survey<'_>) -> Map {
    let entries = survey.text("environment").split('\0').filter_map(|entry| entry.split_once('='));
    let environment: Map = entries.map(|(name, value)| (name.into(), value.into())).collect();
    map! { "env" => secret::mark_by_name("", &environment.into()) }
}

/// `cmdline` has the last value of a name that is given twice, and `proc_cmdline` a list.
pub fn kernel_arguments(survey: &Survey<'_>) -> Map {
    let Some(line) = survey.get("/proc/cmdline") else { return Map::new() };
    let (mut last, mut all) = (Map::new(), Map::new());
    for word in line.split_whitespace() {
        let Some((name, value)) = word.split_once('=') else {
            last.set(word, true);
            all.set(word, true);
            continue;
        };
        last.set(name, value);
        let earlier = all.get(name).map(Value::listed);
        all.set(name, earlier.map_or(value.into(), |earlier| Value::from([earlier, vec![value.into()]].concat())));
    }
    map! { "cmdline" => last, "proc_cmdline" => all }
}

pub fn load(survey: &Survey<'_>) -> Map {
    let loads = survey.text("/proc/loadavg").split(' ').map(|load| load.parse::<f64>().ok().into());
    map! { "loadavg" => ["1m", "5m", "15m"].map(Value::from).into_iter().zip(loads).collect::<Map>() }
}

const LOCAL_TIME_FORMATS: [(&str, &str); 15] = [
    ("year", "%Y"),
    ("month", "%m"),
    ("weekday", "%A"),
    ("weekday_number", "%w"),
    ("weeknumber", "%W"),
    ("day", "%d"),
    ("hour", "%H"),
    ("minute", "%M"),
    ("second", "%S"),
    ("epoch", "%s"),
    ("epoch_int", "%s"),
    ("date", "%F"),
    ("time", "%T"),
    ("iso8601_basic", "%Y%m%dT%H%M%S%6f"),
    ("iso8601_basic_short", "%Y%m%dT%H%M%S"),
];

pub fn date_time(survey: &Survey<'_>) -> Map {
    let words: Vec<_> = survey.text("date").split(' ').collect();
    let [seconds, nanoseconds, offset, zone] = words[..] else { return Map::new() };
    let now = Timestamp::new(seconds.parse().unwrap_or(0), nanoseconds.parse().unwrap_or(0)).unwrap_or_default();
    let hours_and_minutes = |offset: &str| offset.parse::<i32>().unwrap_or(0);
    let ahead = hours_and_minutes(offset) / 100 * 3600 + hours_and_minutes(offset) % 100 * 60;
    let local = now.to_zoned(TimeZone::fixed(Offset::from_seconds(ahead).unwrap_or(Offset::UTC)));
    let summer = survey.pairs("zones", ' ').into_iter().max_by_key(|(offset, _)| hours_and_minutes(offset));
    let mut time = map! {
        "iso8601" => now.strftime("%FT%TZ").to_string(),
        "iso8601_micro" => now.strftime("%FT%T%.6fZ").to_string(),
        "tz" => zone,
        "tz_dst" => summer.map_or(zone, |(_, name)| name),
        "tz_offset" => offset,
    };
    for (name, format) in LOCAL_TIME_FORMATS {
        time.set(name, local.strftime(format).to_string());
    }
    map! { "date_time" => time }
}
