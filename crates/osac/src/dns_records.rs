//! A cluster's address records, with any provider.

use std::net::IpAddr;

use indexmap::IndexMap;
use rackwright_ansible::modules::dns::{WantedSets, await_sync, shown};
use rackwright_ansible::modules::resource::{Resource, converge};
use rackwright_ansible::modules::{Change, Foresight, Module, ModuleCall, Result, arguments};
use rackwright_clients::dns::aws::Account;
use rackwright_clients::dns::query::{NameServer, parse_name};
use rackwright_clients::dns::rfc2136::{self, Rfc2136};
use rackwright_clients::dns::route53::{Route53, ZoneChoice};
use rackwright_clients::dns::{RecordSet, Zone, canonical};
use rackwright_clients::kubernetes::Waited;
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

pub static MODULES: &[Module] = &[Module {
    names: &["rackwright.osac.dns_records"],
    arguments: &[arguments::<Records>(), arguments::<Account>()],
    foresight: Foresight::Exact,
    run: dns_records,
}];

/// Points names at addresses, with A or AAAA records, and waits until a resolver gives exactly those addresses.
#[derive(Deserialize, JsonSchema)]
pub struct Records {
    #[serde(default)]
    state: State,
    /// `route53`, `rfc2136` or `none`; or as OSAC spells them, `dns.route53.dns` and `dns.noop.dns`.
    provider: String,
    zone: String,
    /// Each name with its address. A name with an empty address is left alone.
    #[serde(default)]
    records: IndexMap<String, Value>,
    /// The names, for `absent` and `reachable`.
    #[serde(default)]
    names: Vec<String>,
    /// Seconds. Default 1800.
    ttl: Option<u32>,
    rfc2136: Option<rfc2136::Settings>,
    /// The server whose answers count, as `host` or `host:port`. Default: the RFC 2136 server, else this machine's.
    resolver: Option<String>,
    /// Seconds to wait for the right answers. Default 1800.
    timeout: Option<f64>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum State {
    #[default]
    Present,
    Absent,
    /// Only read the names, to find a wrong setting before anything is changed.
    Reachable,
}

pub enum Provider {
    None,
    Route53,
    Rfc2136,
}

impl Provider {
    pub fn named(given: &str) -> Result<Self> {
        match given.trim().to_lowercase().trim_start_matches("dns.").trim_end_matches(".dns") {
            "none" | "noop" => Ok(Self::None),
            "route53" => Ok(Self::Route53),
            "rfc2136" => Ok(Self::Rfc2136),
            _ => {
                let advice = "set DNS_CLASS to dns.route53.dns, dns.rfc2136.dns or dns.noop.dns";
                Err(format!("the DNS provider {given:?} is not supported: {advice}").into())
            }
        }
    }
}

pub fn dns_records(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Records = call.parse()?;
    let zone_name = canonical(&wanted.zone);
    let settings = wanted.rfc2136.clone().unwrap_or_default();
    let mut usual_resolver = None;
    let zone: Box<dyn Zone> = match Provider::named(&wanted.provider)? {
        Provider::None => return Ok(map! { "msg" => "no DNS provider is set, so no record was touched" }),
        Provider::Route53 => {
            let choice = ZoneChoice::Named { name: &zone_name, private: false };
            Box::new(Route53::open(&call.parse()?, choice, &call.environment(), &call.gate)?)
        }
        Provider::Rfc2136 => {
            usual_resolver = Some(&settings.server);
            Box::new(Rfc2136::new(&zone_name, &settings, &call.gate)?)
        }
    };
    let sets = WantedSets { zone: &*zone, rehearsal: call.rehearsal.clone(), sets: wanted.sets(&zone_name)? };
    if wanted.state == State::Reachable {
        sets.observe()?;
        return Ok(Map::new());
    }
    wanted.foresee_unknown_addresses(call, &*zone)?;
    converge(call, &sets)?;
    let timeout = wanted.timeout.unwrap_or(1800.0);
    // A resolver that is asked too early would keep the old answer, or "no such name", for that answer's whole life.
    await_sync(call, &*zone, timeout)?;
    if wanted.state == State::Present {
        let given_resolver = wanted.resolver.as_ref().filter(|resolver| !resolver.trim().is_empty());
        let resolvers = match given_resolver.or(usual_resolver) {
            Some(server) => vec![NameServer::new(server, &call.gate)],
            None => NameServer::of_this_machine(&call.gate)?,
        };
        let look = || Ok(sets.sets.iter().try_for_each(|set| answers_rightly(&resolvers, set)));
        let outcome = call.waiter().poll(timeout, 2.0, look)?;
        call.waiter().waited("DNS to give the new addresses", timeout, outcome)?;
    }
    Ok(Map::new())
}

impl Records {
    fn ttl(&self) -> u32 {
        self.ttl.unwrap_or(1800)
    }

    /// In a dry run. Should the address turn out to be IPv6, a run that is held to the plan stops there.
    fn foresee_unknown_addresses(&self, call: &ModuleCall<'_>, zone: &dyn Zone) -> Result<()> {
        for (name, later) in self.records.iter().filter(|(_, address)| address.waits_on().is_some()) {
            let name = canonical(name);
            let before = shown(zone.read(&name, "A")?.as_ref());
            let after = map! { "values" => later, "ttl" => self.ttl() };
            if let Some(change) = Change::between("DNS A record", &name, &zone.describe(), before, after.into()) {
                call.journal.announce(change)?;
            }
        }
        Ok(())
    }

    fn sets(&self, zone: &str) -> Result<Vec<RecordSet>> {
        let set = |name: &str, kind: &str, values| RecordSet {
            name: canonical(name),
            kind: kind.to_owned(),
            ttl: self.ttl(),
            values,
        };
        let mut sets: Vec<_> =
            self.names.iter().flat_map(|name| ["A", "AAAA"].map(|kind| set(name, kind, Vec::new()))).collect();
        for (name, given) in &self.records {
            let address = given.to_string();
            if !given.truthy() || address.trim().is_empty() {
                continue;
            }
            let address: IpAddr =
                address.trim().parse().map_err(|_| format!("{address:?}, given for {name}, is not an IP address"))?;
            let values = if self.state == State::Present { vec![address.to_string()] } else { Vec::new() };
            sets.push(set(name, if address.is_ipv4() { "A" } else { "AAAA" }, values));
        }
        if self.state == State::Present && !self.names.is_empty() {
            return Err("`names` is for the states absent and reachable; give `records`".into());
        }
        for set in &sets {
            if !parse_name(zone)?.zone_of(&parse_name(&set.name)?) {
                return Err(format!("{} is not in the zone {zone}. Check DNS_ZONE", set.name).into());
            }
        }
        Ok(sets)
    }
}

/// Asks the first resolver that can be reached. A wildcard is tested with the name of OpenShift's default router.
fn answers_rightly(resolvers: &[NameServer], set: &RecordSet) -> Waited<()> {
    let name = set.name.replace('*', "default-router");
    let mut seen = "this machine has no resolver".to_owned();
    for resolver in resolvers {
        let records = match resolver.ask(&name, &set.kind) {
            Ok(records) => records,
            Err(error) => {
                seen = error.to_string();
                continue;
            }
        };
        let answers: Vec<_> = records.iter().map(|record| record.data.to_string()).collect();
        if answers == set.values {
            return Ok(());
        }
        let server = &resolver.address;
        if answers.is_empty() {
            return Err(format!("{server} has no {} record for {name}", set.kind));
        }
        return Err(format!("{server} answers {} for {name}, not {}", answers.join(", "), set.values.join(", ")));
    }
    Err(seen)
}
