//! Interfaces, addresses, default routes and the resolver.

use indexmap::{IndexMap, IndexSet};
use ipnet::IpNet;
use rackwright_core::value::{Map, MapExt, Value, map};

use super::survey::{Survey, last_part, word_after};

const PROMISCUOUS: u32 = 0x100;

pub fn network(survey: &Survey<'_>) -> Map {
    let names = survey.under("/sys/class/net/").into_iter().filter_map(|(path, _)| path.strip_suffix("/mtu"));
    let mut interfaces: IndexMap<_, _> = names.map(|name| (name.to_owned(), Link { survey, name }.facts())).collect();
    let mut addresses: Vec<_> = survey.text("ip -o addr show").lines().filter_map(Address::read).collect();
    addresses.sort_by_key(|address| address.is_secondary);
    for address in &addresses {
        address.add_to(&mut interfaces);
    }

    let mut facts = map! { "interfaces" => Value::from_iter(interfaces.keys()) };
    let mut reachable = Map::new();
    for version in [4, 6] {
        let own = addresses.iter().filter(|it| it.version() == version && !it.network.addr().is_loopback());
        facts.set(&format!("all_ipv{version}_addresses"), Value::from_iter(own.map(Address::text)));
        let route = survey.line(&format!("route{version}"), 0).split_whitespace().collect::<Vec<_>>();
        facts.set(&format!("default_ipv{version}"), default_route(&route, &addresses, &interfaces));
        let routes = survey.rows(&format!("ip -{version} route show table local"));
        let local: IndexSet<_> = routes.iter().filter_map(|route| word_after(route.get(..2)?, "local")).collect();
        reachable.set(&format!("ipv{version}"), Value::from_iter(local));
    }
    facts.set("locally_reachable_ips", reachable);
    for (name, interface) in interfaces {
        facts.set(&name.replace('-', "_"), interface);
    }
    facts
}

fn default_route(route: &[&str], addresses: &[Address<'_>], interfaces: &IndexMap<String, Map>) -> Map {
    let mut facts = Map::new();
    for (name, word) in [("interface", "dev"), ("address", "src"), ("gateway", "via")] {
        facts.extend(word_after(route, word).map(|value| (name.into(), value.into())));
    }
    let Some(source) = addresses.iter().find(|it| Some(it.text().as_str()) == word_after(route, "src")) else {
        return facts;
    };
    facts.extend(source.facts());
    let link = Value::from(interfaces.get(source.device).cloned());
    facts.extend(map! { "mtu" => &link["mtu"], "type" => &link["type"] });
    facts.set("macaddress", link["macaddress"].as_str().unwrap_or_default());
    if source.version() == 4 {
        facts.set("alias", source.label);
    }
    facts
}

struct Link<'a> {
    survey: &'a Survey<'a>,
    name: &'a str,
}

impl Link<'_> {
    fn field(&self, path: &str) -> Option<&str> {
        self.survey.get(&format!("/sys/class/net/{}/{path}", self.name))
    }

    fn facts(&self) -> Map {
        let number = |path| self.field(path)?.parse::<i64>().ok();
        let first_word = |path| self.field(path)?.split(' ').next();
        let flags = self.field("flags").and_then(|flags| u32::from_str_radix(flags.trim_start_matches("0x"), 16).ok());
        let kind = self.kind();
        let ports = self.survey.under(&format!("/sys/class/net/{}/brif/", self.name));
        let members = self.field("bonding/slaves").unwrap_or_default().split_whitespace();
        let mut facts = map! {
            "device" => self.name,
            "type" => kind,
            "macaddress" => self.field("address").filter(|address| *address != "00:00:00:00:00:00"),
            "mtu" => number("mtu"),
            "active" => self.field("operstate") != Some("down"),
            "promisc" => flags.map(|flags| flags & PROMISCUOUS != 0),
            "speed" => number("speed"),
            "pciid" => self.field("device").map(last_part),
            "module" => self.field("device/driver/module").map(last_part),
            "interfaces" => (kind == "bridge").then(|| Value::from_iter(ports.iter().map(|(port, _)| *port))),
            "id" => self.field("bridge/bridge_id"),
            "stp" => self.field("bridge/stp_state").map(|state| state == "1"),
            "slaves" => (kind == "bonding").then(|| Value::from_iter(members)),
            "mode" => first_word("bonding/mode"),
            "miimon" => first_word("bonding/miimon"),
            "lacp_rate" => first_word("bonding/lacp_rate"),
            "primary" => self.field("bonding/primary"),
            "perm_macaddress" => self.field("bonding_slave/perm_hwaddr"),
        };
        facts.extend(self.offloads());
        facts.retain(|_, fact| !fact.is_null());
        facts
    }

    fn kind(&self) -> &'static str {
        match self.field("type") {
            _ if self.field("bridge/bridge_id").is_some() => "bridge",
            _ if self.field("bonding/mode").is_some() => "bonding",
            Some("1") => "ether",
            Some("32") => "infiniband",
            Some("512") => "ppp",
            Some("772") => "loopback",
            Some("65534") => "tunnel",
            _ => "unknown",
        }
    }

    /// What ethtool tells, if the host has it.
    fn offloads(&self) -> Map {
        let [features, clocks] = ["-k", "-T"].map(|option| format!("ethtool {option} {}", self.name));
        if !self.survey.has(&features) {
            return Map::new();
        }
        let features = self.survey.pairs(&features, ':').into_iter().filter(|(_, state)| !state.is_empty());
        let named = |prefix: &str| {
            let words = self.survey.text(&clocks).split(['(', ')']);
            Value::from_iter(words.filter_map(|word| word.strip_prefix(prefix)).map(str::to_lowercase))
        };
        let clock = self.survey.pairs(&clocks, ':').into_iter().find(|(name, _)| *name == "PTP Hardware Clock");
        map! {
            "features" => features.map(|(name, state)| (name.replace('-', "_").into(), state.into())).collect::<Map>(),
            "timestamping" => named("SOF_TIMESTAMPING_"),
            "hw_timestamp_filters" => named("HWTSTAMP_FILTER_"),
            "phc_index" => clock.and_then(|(_, index)| index.parse::<i64>().ok()),
        }
    }
}

/// A line of `ip -o addr show`.
struct Address<'a> {
    device: &'a str,
    /// The device, or an alias such as `eth0:1`.
    label: &'a str,
    network: IpNet,
    broadcast: &'a str,
    scope: &'a str,
    is_secondary: bool,
}

impl<'a> Address<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let row: Vec<_> = line.split('\\').next()?.split_whitespace().collect();
        let [_, device, family, address, ..] = row[..] else { return None };
        // On a link to one peer, the length stands with the peer's address.
        let of_peer = word_after(&row, "peer").and_then(|peer| peer.split_once('/')).filter(|_| family == "inet6");
        let (address, length) = address.split_once('/').unwrap_or((address, of_peer.map_or("32", |peer| peer.1)));
        Some(Self {
            device,
            label: if family == "inet" { row.last()? } else { device },
            network: IpNet::new(address.parse().ok()?, length.parse().ok()?).ok()?,
            broadcast: word_after(&row, "brd").unwrap_or_default(),
            scope: word_after(&row, "scope").unwrap_or_default(),
            is_secondary: row.contains(&"secondary"),
        })
    }

    fn version(&self) -> u8 {
        if self.network.addr().is_ipv4() { 4 } else { 6 }
    }

    fn text(&self) -> String {
        self.network.addr().to_string()
    }

    fn facts(&self) -> Map {
        let mut facts = map! { "address" => self.text(), "prefix" => self.network.prefix_len().to_string() };
        facts.extend(match self.network {
            IpNet::V4(v4) => map! {
                "broadcast" => self.broadcast,
                "netmask" => v4.netmask().to_string(),
                "network" => v4.network().to_string(),
            },
            IpNet::V6(_) => map! { "scope" => self.scope },
        });
        facts
    }

    /// An alias counts as an interface of its own.
    fn add_to(&self, interfaces: &mut IndexMap<String, Map>) {
        let append = |interface: &mut Map, key: &str| {
            let earlier = interface.get(key).map(Value::listed).unwrap_or_default();
            interface.set(key, [earlier, vec![self.facts().into()]].concat());
        };
        let interface = interfaces.entry(self.label.replace(':', "_")).or_default();
        if self.version() == 6 {
            append(interface, "ipv6");
        } else if self.is_secondary || interface.contains_key("ipv4") {
            append(interface, "ipv4_secondaries");
        } else {
            interface.set("ipv4", self.facts());
        }
        if self.is_secondary && self.label != self.device {
            append(interfaces.entry(self.device.to_owned()).or_default(), "ipv4_secondaries");
        }
    }
}

pub fn resolver(survey: &Survey<'_>) -> Map {
    let mut dns = Map::new();
    for row in survey.rows("/etc/resolv.conf") {
        let option = |word: &&str| match word.split_once(':') {
            Some((name, value)) => (name.into(), value.into()),
            None => ((*word).into(), true.into()),
        };
        match &row[..] {
            ["nameserver", servers @ ..] => {
                let earlier = dns.get("nameservers").map(Value::listed).unwrap_or_default();
                let all = earlier.into_iter().chain(servers.iter().copied().map(Value::from));
                dns.set("nameservers", Value::from_iter(all));
            }
            ["domain", domain, ..] => dns.set("domain", *domain),
            [key @ ("search" | "sortlist"), words @ ..] => dns.set(key, words.to_vec()),
            ["options", words @ ..] => dns.set("options", words.iter().map(option).collect::<Map>()),
            _ => {}
        }
    }
    map! { "dns" => dns }
}
