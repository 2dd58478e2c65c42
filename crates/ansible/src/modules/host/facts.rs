//! The common facts about a Linux host, from one round trip.

use std::collections::HashMap;

use ipnet::IpNet;
use rackwright_core::value::words::unquote;
use rackwright_core::value::{Map, MapExt, Value, map, secret};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::connection::Command;
use crate::modules::{Effect, ModuleCall, Result};

/// Prints sections, each a name and its lines between two marker bytes.
const GATHER: &str = r#"PATH=$PATH:/sbin:/usr/sbin; exec 2>/dev/null; s() { printf '\036%s\037' "$1"; }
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
s links; for d in /sys/class/net/*; do [ -d "$d" ] && echo "${d##*/} $(cat "$d/mtu") $(cat "$d/operstate") $(cat "$d/type") $(cat "$d/address")"; done
s addresses; ip -o addr show
s route4; ip -4 route show default
s route6; ip -6 route show default
s environment; cat /proc/self/environ"#;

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
        return crate::modules::windows::facts(call);
    }
    let gather = || call.host.run(Command::script(GATHER, &[]));
    let output = setup.gather_timeout.map_or_else(gather, |limit| {
        rackwright_core::runtime::with_time_limit(Some(rackwright_core::runtime::seconds(limit)), gather)
    })?;
    let text = output.stdout_text();
    let sections = Sections(text.split('\x1e').filter_map(|section| section.split_once('\x1f')).collect());
    if sections.line("uname", 0).is_empty() {
        return Err(format!("cannot gather facts: {}", output.stderr_text().trim()).into());
    }
    let is_named = |name: &str| setup.gather_subset.iter().any(|given| given.trim() == name);
    let is_wanted =
        |subset: &str| is_named(subset) || !(is_named(&format!("!{subset}")) || is_named("!all") || is_named("min"));
    let parts = [
        (true, sections.system()),
        (true, sections.distribution()),
        (is_wanted("hardware"), sections.hardware()),
        (is_wanted("network"), sections.network()),
    ];
    let globs = setup
        .filter
        .iter()
        .map(|glob| glob::Pattern::new(glob).map_err(|error| error.to_string()))
        .collect::<std::result::Result<Vec<_>, _>>()?;
    let facts = parts
        .into_iter()
        .filter(|(is_wanted, _)| *is_wanted)
        .flat_map(|(_, facts)| facts)
        .map(|(name, fact)| (format!("ansible_{name}"), name, fact));
    let kept = facts.filter(|(full, short, _)| {
        globs.is_empty() || globs.iter().any(|glob| glob.matches(full) || glob.matches(&short.to_string()))
    });
    let facts: Map = kept.map(|(full, _, fact)| (full.into(), fact)).collect();
    call.journal.report(Effect::GatheredFacts(facts.clone()));
    Ok(map! { "ansible_facts" => facts })
}

struct Sections<'a>(HashMap<&'a str, &'a str>);

impl Sections<'_> {
    fn rows(&self, section: &str) -> impl Iterator<Item = Vec<&str>> {
        self.0.get(section).into_iter().flat_map(|text| text.lines()).map(|line| line.split_whitespace().collect())
    }

    fn line(&self, section: &str, index: usize) -> &str {
        self.0.get(section).and_then(|text| text.lines().nth(index)).unwrap_or_default()
    }

    fn system(&self) -> Map {
        let number = |section, index| self.line(section, index).parse::<i64>().ok();
        let (node, fqdn) = (
            self.line("uname", 1),
            Some(self.line("fqdn", 0)).filter(|name| !name.is_empty()).unwrap_or(self.line("uname", 1)),
        );
        let names = [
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
        let parts = self.rows("date").next().unwrap_or_default();
        let mut time: Map = names.into_iter().zip(&parts).map(|(name, part)| (name.into(), (*part).into())).collect();
        let joined = |range: std::ops::Range<usize>, by| parts.get(range).unwrap_or_default().join(by);
        time.extend(map! { "date" => joined(0..3, "-"), "time" => joined(3..6, ":"), "epoch_int" => joined(6..7, ""), "iso8601" => self.line("date", 1), "iso8601_basic_short" => format!("{}T{}", joined(0..3, ""), joined(3..6, "")) });
        let entries = self
            .0
            .get("environment")
            .into_iter()
            .flat_map(|text| text.split('\0'))
            .filter_map(|entry| entry.split_once('='));
        let environment: Map = entries.map(|(name, value)| (name.into(), value.into())).collect();
        let resolver = |key: &'static str| {
            self.rows("resolver")
                .filter(move |row| row.first() == Some(&key))
                .flat_map(|row| row.into_iter().skip(1))
                .collect::<Value>()
        };
        map! {
            "system" => self.line("uname", 0), "nodename" => node, "hostname" => node.split('.').next(), "fqdn" => fqdn,
            "domain" => fqdn.split_once('.').map_or("", |(_, domain)| domain), "kernel" => self.line("uname", 2), "kernel_version" => self.line("uname", 4),
            "architecture" => self.line("uname", 3), "machine" => self.line("uname", 3), "machine_id" => self.line("machine", 0),
            "user_id" => self.line("user", 0), "user_uid" => number("user", 1), "user_gid" => number("user", 2), "user_dir" => self.line("user", 3), "user_shell" => self.line("user", 4),
            "service_mgr" => if self.line("init", 0) == "systemd" { "systemd" } else { "service" }, "pkg_mgr" => Some(self.line("packages", 0)).filter(|name| !name.is_empty()).unwrap_or("unknown"),
            "date_time" => time, "env" => secret::mark_by_name("", &environment.into()), "dns" => map! { "nameservers" => resolver("nameserver"), "search" => resolver("search") },
        }
    }

    fn distribution(&self) -> Map {
        let fields: HashMap<_, _> = self
            .0
            .get("release")
            .into_iter()
            .flat_map(|text| text.lines())
            .filter_map(|line| line.split_once('='))
            .collect();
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
        let version = Some(self.line("debian", 0))
            .filter(|version| name == "Debian" && version.starts_with(char::is_numeric))
            .unwrap_or(field("VERSION_ID"));
        map! { "distribution" => &name, "os_family" => family, "distribution_version" => version, "distribution_major_version" => version.split('.').next(), "distribution_release" => field("VERSION_CODENAME") }
    }

    fn hardware(&self) -> Map {
        let megabytes = |key| {
            self.rows("memory")
                .find(|row| row.first() == Some(&key))
                .and_then(|row| Some(row.get(1)?.parse::<u64>().ok()? / 1024))
        };
        let (cpus, uptime) = (
            self.line("cpus", 0).parse::<u64>().ok(),
            self.line("uptime", 0).split('.').next().and_then(|seconds| seconds.parse::<u64>().ok()),
        );
        map! { "memtotal_mb" => megabytes("MemTotal:"), "memfree_mb" => megabytes("MemFree:"), "swaptotal_mb" => megabytes("SwapTotal:"), "processor_vcpus" => cpus, "processor_nproc" => cpus, "uptime_seconds" => uptime }
    }

    fn network(&self) -> Map {
        let addresses: Vec<(&str, IpNet, &str)> = self
            .rows("addresses")
            .filter_map(|row| {
                Some((
                    *row.get(1)?,
                    rackwright_core::value::address::parse_network(row.get(3)?)?,
                    after(&row, "scope").unwrap_or_default(),
                ))
            })
            .collect();
        let describe = |(_, network, scope): &(&str, IpNet, &str)| match network {
            IpNet::V4(v4) => {
                map! { "address" => v4.addr().to_string(), "netmask" => v4.netmask().to_string(), "network" => v4.network().to_string(), "broadcast" => v4.broadcast().to_string(), "prefix" => v4.prefix_len().to_string() }
            }
            IpNet::V6(v6) => {
                map! { "address" => v6.addr().to_string(), "prefix" => v6.prefix_len().to_string(), "scope" => *scope }
            }
        };
        let of = |device: &str, v4: bool| {
            addresses
                .iter()
                .filter(|(own, network, _)| *own == device && network.addr().is_ipv4() == v4)
                .map(describe)
                .collect::<Vec<_>>()
        };
        let mut facts =
            map! { "interfaces" => self.rows("links").filter_map(|row| row.first().copied()).collect::<Value>() };
        for row in self.rows("links") {
            let [device, mtu, state, kind, ..] = row[..] else { continue };
            let mut interface = map! { "device" => device, "mtu" => mtu.parse::<u64>().ok(), "active" => state != "down", "type" => if kind == "772" { "loopback" } else { "ether" } };
            let v4 = of(device, true);
            let optional = map! { "macaddress" => row.get(4).copied().filter(|_| kind != "772"), "ipv4" => v4.first().cloned(), "ipv4_secondaries" => v4.get(1..).map(<[Map]>::to_vec), "ipv6" => of(device, false) };
            interface.extend(optional.into_iter().filter(|(_, value)| value.truthy()));
            facts.set(&device.replace(['-', ':'], "_"), interface);
        }
        for (version, v4) in [(4, true), (6, false)] {
            let route = self.rows(&format!("route{version}")).next().unwrap_or_default();
            let default = after(&route, "dev").map(|device| {
                let link = Value::from(facts.get(device.replace(['-', ':'], "_").as_str()));
                let mut default = of(device, v4).into_iter().next().unwrap_or_default();
                default.extend(map! { "interface" => device, "gateway" => after(&route, "via"), "macaddress" => &link["macaddress"], "mtu" => &link["mtu"], "type" => &link["type"] });
                default
            });
            facts.set(&format!("default_ipv{version}"), default.unwrap_or_default());
            let all = addresses
                .iter()
                .map(|(_, network, _)| network.addr())
                .filter(|address| address.is_ipv4() == v4 && !address.is_loopback());
            facts
                .set(&format!("all_ipv{version}_addresses"), all.map(|address| address.to_string()).collect::<Value>());
        }
        facts
    }
}

fn after<'a>(row: &[&'a str], word: &str) -> Option<&'a str> {
    row.iter().skip_while(|own| **own != word).nth(1).copied()
}
