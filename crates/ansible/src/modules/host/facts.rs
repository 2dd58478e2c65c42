//! The common facts about a Linux host, from one round trip.

use std::collections::HashMap;

use ipnet::IpNet;
use rackwright_core::runtime;
use rackwright_core::value::address::parse_network;
use rackwright_core::value::words::unquote;
use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connection::Command;
use crate::modules::{Effect, ModuleCall, Result, windows};

/// Prints sections, each a name and its lines between two marker bytes.
const GATHER: &str = concat!(
    r#"PATH=$PATH:/sbin:/usr/sbin; exec 2>/dev/null; s() { printf '\036%s\037' "$1"; }
s uname; uname -s; uname -n; uname -r; uname -m; uname -v
s fqdn; hostname -f
s user; id -un; id -u; id -g; echo "$HOME"; echo "$SHELL"
s date; date '+%Y %m %d %H %M %S %s %A %w %W %Z %z'; date -u +%Y-%m-%dT%H:%M:%SZ
s release; cat /etc/os-release
s debian; cat /etc/debian_version
s memory; cat /proc/meminfo
s cpus; grep -c ^processor /proc/cpuinfo
s uptime; cat /proc/uptime
s init; cat /proc/1/comm
s machine; cat /etc/machine-id
s packages; for p in dnf apt yum zypper apk; do command -v $p >/dev/null && echo $p; done
s resolver; cat /etc/resolv.conf
s links; for d in /sys/class/net/*; do [ -d "$d" ] && "#,
    r#"echo "${d##*/} $(cat "$d/mtu") $(cat "$d/operstate") $(cat "$d/type") $(cat "$d/address")"; done
s addresses; ip -o addr show
s route4; ip -4 route show default
s route6; ip -6 route show default
s environment; cat /proc/self/environ"#
);

/// What the words of the section `date` are.
const DATE_FIELDS: [&str; 12] = [
    "year",
    "month",
    "day",
    "hour",
    "minute",
    "second",
    "epoch",
    "weekday",
    "weekday_number",
    "weeknumber",
    "tz",
    "tz_offset",
];

/// The kernel's number for this type of link.
const LOOPBACK: &str = "772";

/// Gathers the common facts: system, distribution, user, date, memory, processors, DNS and network interfaces.
#[derive(Deserialize, JsonSchema)]
pub struct Setup {
    /// Keep only the facts whose names match one of these globs.
    #[serde(default)]
    filter: Vec<String>,
    /// `!all`, `!network` and `!hardware` leave those facts out, unless they are also named.
    #[serde(default)]
    gather_subset: Vec<String>,
    /// Seconds.
    gather_timeout: Option<f64>,
}

pub fn setup(call: &ModuleCall<'_>) -> Result<Map> {
    let setup: Setup = call.parse()?;
    if (call.host.connect)()?.is_windows() {
        return windows::facts(call);
    }
    let gather = || call.host.run(Command::script(GATHER, &[]));
    let output = runtime::with_time_limit(setup.gather_timeout.map(runtime::seconds), gather)?;
    let text = output.stdout_text();
    let sections = Sections(text.split('\x1e').filter_map(|section| section.split_once('\x1f')).collect());
    if sections.line("uname", 0).is_empty() {
        return Err(format!("cannot gather facts: {}", output.stderr_text().trim()).into());
    }
    let mut gathered = sections.system();
    gathered.extend(sections.distribution());
    if setup.wants("hardware") {
        gathered.extend(sections.hardware());
    }
    if setup.wants("network") {
        gathered.extend(sections.network());
    }
    let facts = setup.filtered(gathered)?;
    call.journal.report(Effect::GatheredFacts(facts.clone()));
    Ok(map! { "ansible_facts" => facts })
}

impl Setup {
    fn wants(&self, subset: &str) -> bool {
        let is_named = |name: &str| self.gather_subset.iter().any(|given| given.trim() == name);
        let is_left_out = is_named(&format!("!{subset}")) || is_named("!all") || is_named("min");
        is_named(subset) || !is_left_out
    }

    /// The facts that pass `filter`, under their full names.
    fn filtered(&self, gathered: Map) -> Result<Map> {
        let mut globs = Vec::new();
        for glob in &self.filter {
            globs.push(glob::Pattern::new(glob).map_err(|error| error.to_string())?);
        }
        let mut facts = Map::new();
        for (name, fact) in gathered {
            let full = format!("ansible_{name}");
            if globs.is_empty() || globs.iter().any(|glob| glob.matches(&full) || glob.matches(&name.to_string())) {
                facts.set(&full, fact);
            }
        }
        Ok(facts)
    }
}

/// What [`GATHER`] printed, by section.
struct Sections<'a>(HashMap<&'a str, &'a str>);

impl Sections<'_> {
    fn text(&self, section: &str) -> &str {
        self.0.get(section).copied().unwrap_or_default()
    }

    /// The words of each line.
    fn rows(&self, section: &str) -> impl Iterator<Item = Vec<&str>> {
        self.text(section).lines().map(|line| line.split_whitespace().collect())
    }

    fn line(&self, section: &str, index: usize) -> &str {
        self.text(section).lines().nth(index).unwrap_or_default()
    }

    fn system(&self) -> Map {
        let number = |section, index| self.line(section, index).parse::<i64>().ok();
        let node = self.line("uname", 1);
        let fqdn = or_if_empty(self.line("fqdn", 0), node);
        let entries = self.text("environment").split('\0').filter_map(|entry| entry.split_once('='));
        let environment: Map = entries.map(|(name, value)| (name.into(), value.into())).collect();
        let resolver = |key: &'static str| {
            self.rows("resolver")
                .filter(move |row| row.first() == Some(&key))
                .flat_map(|row| row.into_iter().skip(1))
                .collect::<Value>()
        };
        map! {
            "system" => self.line("uname", 0),
            "nodename" => node,
            "hostname" => node.split('.').next(),
            "fqdn" => fqdn,
            "domain" => fqdn.split_once('.').map_or("", |(_, domain)| domain),
            "kernel" => self.line("uname", 2),
            "kernel_version" => self.line("uname", 4),
            "architecture" => self.line("uname", 3),
            "machine" => self.line("uname", 3),
            "machine_id" => self.line("machine", 0),
            "user_id" => self.line("user", 0),
            "user_uid" => number("user", 1),
            "user_gid" => number("user", 2),
            "user_dir" => self.line("user", 3),
            "user_shell" => self.line("user", 4),
            "service_mgr" => if self.line("init", 0) == "systemd" { "systemd" } else { "service" },
            "pkg_mgr" => or_if_empty(self.line("packages", 0), "unknown"),
            "date_time" => self.date_time(),
            "env" => secret::mark_by_name("", &environment.into()),
            "dns" => map! { "nameservers" => resolver("nameserver"), "search" => resolver("search") },
        }
    }

    fn date_time(&self) -> Map {
        let parts = self.rows("date").next().unwrap_or_default();
        let mut time: Map =
            DATE_FIELDS.into_iter().zip(&parts).map(|(name, part)| (name.into(), (*part).into())).collect();
        let joined = |range: std::ops::Range<usize>, by| parts.get(range).unwrap_or_default().join(by);
        time.extend(map! {
            "date" => joined(0..3, "-"),
            "time" => joined(3..6, ":"),
            "epoch_int" => joined(6..7, ""),
            "iso8601" => self.line("date", 1),
            "iso8601_basic_short" => format!("{}T{}", joined(0..3, ""), joined(3..6, "")),
        });
        time
    }

    fn distribution(&self) -> Map {
        let fields: HashMap<_, _> = self.text("release").lines().filter_map(|line| line.split_once('=')).collect();
        let field = |name: &str| fields.get(name).map_or("", |value| unquote(value));
        let name = match field("ID") {
            "rhel" | "rhcos" => "RedHat".to_owned(),
            "centos" => "CentOS".into(),
            "almalinux" => "AlmaLinux".into(),
            "cumulus-linux" => "Cumulus Linux".into(),
            id => id.chars().enumerate().map(|(at, c)| if at == 0 { c.to_ascii_uppercase() } else { c }).collect(),
        };
        let families =
            [("debian", "Debian"), ("ubuntu", "Debian"), ("rhel", "RedHat"), ("fedora", "RedHat"), ("suse", "Suse")];
        let family = families
            .iter()
            .find(|(id, _)| field("ID") == *id || field("ID_LIKE").contains(id))
            .map_or(name.as_str(), |(_, family)| family);
        let debian_version = self.line("debian", 0);
        let has_debian_version = name == "Debian" && debian_version.starts_with(char::is_numeric);
        let version = if has_debian_version { debian_version } else { field("VERSION_ID") };
        map! {
            "distribution" => &name,
            "os_family" => family,
            "distribution_version" => version,
            "distribution_major_version" => version.split('.').next(),
            "distribution_release" => field("VERSION_CODENAME"),
        }
    }

    fn hardware(&self) -> Map {
        let megabytes = |key| {
            let row = self.rows("memory").find(|row| row.first() == Some(&key))?;
            let kilobytes: u64 = row.get(1)?.parse().ok()?;
            Some(kilobytes / 1024)
        };
        let cpus = self.line("cpus", 0).parse::<u64>().ok();
        let uptime = self.line("uptime", 0).split('.').next().and_then(|seconds| seconds.parse::<u64>().ok());
        map! {
            "memtotal_mb" => megabytes("MemTotal:"),
            "memfree_mb" => megabytes("MemFree:"),
            "swaptotal_mb" => megabytes("SwapTotal:"),
            "processor_vcpus" => cpus,
            "processor_nproc" => cpus,
            "uptime_seconds" => uptime,
        }
    }

    fn network(&self) -> Map {
        let addresses: Vec<_> = self.rows("addresses").filter_map(|row| Address::read(&row)).collect();
        let addresses_of = |device: &str, version: u8| -> Vec<Map> {
            let own = addresses.iter().filter(|address| address.device == device && address.version() == version);
            own.map(Address::facts).collect()
        };
        let devices: Value = self.rows("links").filter_map(|row| row.first().copied()).collect();
        let mut facts = map! { "interfaces" => devices };
        for row in self.rows("links") {
            let [device, mtu, state, kind, ..] = row[..] else { continue };
            let is_loopback = kind == LOOPBACK;
            let mut interface = map! {
                "device" => device,
                "mtu" => mtu.parse::<u64>().ok(),
                "active" => state != "down",
                "type" => if is_loopback { "loopback" } else { "ether" },
            };
            let ipv4 = addresses_of(device, 4);
            let optional = map! {
                "macaddress" => row.get(4).copied().filter(|_| !is_loopback),
                "ipv4" => ipv4.first().cloned(),
                "ipv4_secondaries" => ipv4.get(1..).map(<[Map]>::to_vec),
                "ipv6" => addresses_of(device, 6),
            };
            interface.extend(optional.into_iter().filter(|(_, value)| value.truthy()));
            facts.set(&fact_name(device), interface);
        }
        for version in [4, 6] {
            let route = self.rows(&format!("route{version}")).next().unwrap_or_default();
            let mut default = Map::new();
            if let Some(device) = word_after(&route, "dev") {
                let link = Value::from(facts.get(fact_name(device).as_str()));
                default = addresses_of(device, version).into_iter().next().unwrap_or_default();
                default.extend(map! {
                    "interface" => device,
                    "gateway" => word_after(&route, "via"),
                    "macaddress" => &link["macaddress"],
                    "mtu" => &link["mtu"],
                    "type" => &link["type"],
                });
            }
            facts.set(&format!("default_ipv{version}"), default);
            let all: Value = addresses
                .iter()
                .filter(|address| address.version() == version && !address.network.addr().is_loopback())
                .map(|address| address.network.addr().to_string())
                .collect();
            facts.set(&format!("all_ipv{version}_addresses"), all);
        }
        facts
    }
}

/// A line of `ip -o addr show`.
struct Address<'a> {
    device: &'a str,
    network: IpNet,
    scope: &'a str,
}

impl<'a> Address<'a> {
    fn read(row: &[&'a str]) -> Option<Self> {
        Some(Self {
            device: row.get(1)?,
            network: parse_network(row.get(3)?)?,
            scope: word_after(row, "scope").unwrap_or_default(),
        })
    }

    fn version(&self) -> u8 {
        if self.network.addr().is_ipv4() { 4 } else { 6 }
    }

    fn facts(&self) -> Map {
        match self.network {
            IpNet::V4(v4) => map! {
                "address" => v4.addr().to_string(),
                "netmask" => v4.netmask().to_string(),
                "network" => v4.network().to_string(),
                "broadcast" => v4.broadcast().to_string(),
                "prefix" => v4.prefix_len().to_string(),
            },
            IpNet::V6(v6) => map! {
                "address" => v6.addr().to_string(),
                "prefix" => v6.prefix_len().to_string(),
                "scope" => self.scope,
            },
        }
    }
}

fn fact_name(device: &str) -> String {
    device.replace(['-', ':'], "_")
}

fn or_if_empty<'a>(text: &'a str, fallback: &'a str) -> &'a str {
    if text.is_empty() { fallback } else { text }
}

fn word_after<'a>(row: &[&'a str], word: &str) -> Option<&'a str> {
    row.iter().skip_while(|own| **own != word).nth(1).copied()
}
