//! A cluster's address records, with any provider.

use std::net::IpAddr;

use indexmap::IndexMap;
use rackwright_ansible::modules::dns::{WantedSets, await_sync};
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

pub fn dns_records(call: &ModuleCall<'_>) -> Result<Map> {
    let wanted: Records = call.parse()?;
    let (zone_name, settings) = (canonical(&wanted.zone), wanted.rfc2136.clone().unwrap_or_default());
    let (zone, usual_resolver): (Box<dyn Zone>, _) = match wanted
        .provider
        .trim()
        .to_lowercase()
        .trim_start_matches("dns.")
        .trim_end_matches(".dns")
    {
        "none" | "noop" => return Ok(map! { "msg" => "no DNS provider is set, so no record was touched" }),
        "route53" => (
            Box::new(Route53::open(
                &call.parse()?,
                ZoneChoice::Named { name: &zone_name, private: false },
                &call.environment(),
                &call.gate,
            )?),
            None,
        ),
        "rfc2136" => (Box::new(Rfc2136::new(&zone_name, &settings, &call.gate)?), Some(&settings.server)),
        _ => return Err(format!(
            "the DNS provider {:?} is not supported: set DNS_CLASS to dns.route53.dns, dns.rfc2136.dns or dns.noop.dns",
            wanted.provider
        )
        .into()),
    };
    let sets = WantedSets { zone: &*zone, rehearsal: call.rehearsal.clone(), sets: wanted.sets(&zone_name)? };
    if wanted.state == State::Reachable {
        return sets.observe().map(|_| Map::new());
    }
    // In a dry run. Should the address turn out to be IPv6, a run that is held to the plan stops there.
    for (name, later) in wanted.records.iter().filter(|(_, address)| address.waits_on().is_some()) {
        let (name, after) = (canonical(name), map! { "values" => later, "ttl" => wanted.ttl.unwrap_or(1800) });
        let change = Change::between(
            "DNS A record",
            &name,
            &zone.describe(),
            rackwright_ansible::modules::dns::shown(zone.read(&name, "A")?.as_ref()),
            after.into(),
        );
        change.map_or(Ok(()), |change| call.journal.announce(change))?;
    }
    converge(call, &sets)?;
    let timeout = wanted.timeout.unwrap_or(1800.0);
    // A resolver that is asked too early would keep the old answer, or "no such name", for that answer's whole life.
    await_sync(call, &*zone, timeout)?;
    if wanted.state == State::Present {
        let resolver = wanted.resolver.as_ref().filter(|resolver| !resolver.trim().is_empty()).or(usual_resolver);
        let resolvers = resolver.map_or_else(
            || NameServer::of_this_machine(&call.gate),
            |server| Ok(vec![NameServer::new(server, &call.gate)]),
        )?;
        let outcome = call
            .waiter()
            .poll(timeout, 2.0, || Ok(sets.sets.iter().try_for_each(|set| answers_rightly(&resolvers, set))))?;
        call.waiter().waited("DNS to give the new addresses", timeout, outcome)?;
    }
    Ok(Map::new())
}

impl Records {
    fn sets(&self, zone: &str) -> Result<Vec<RecordSet>> {
        let set = |name: &str, kind: &str, values| RecordSet {
            name: canonical(name),
            kind: kind.to_owned(),
            ttl: self.ttl.unwrap_or(1800),
            values,
        };
        let mut sets: Vec<_> =
            self.names.iter().flat_map(|name| ["A", "AAAA"].map(|kind| set(name, kind, Vec::new()))).collect();
        let known = self
            .records
            .iter()
            .filter(|(_, address)| address.truthy())
            .map(|(name, address)| (name, address.to_string()));
        for (name, address) in known.filter(|(_, address)| !address.trim().is_empty()) {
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
        match resolver
            .ask(&name, &set.kind)
            .map(|records| records.iter().map(|record| record.data.to_string()).collect::<Vec<_>>())
        {
            Ok(answers) if answers == set.values => return Ok(()),
            Ok(answers) if answers.is_empty() => {
                return Err(format!("{} has no {} record for {name}", resolver.address, set.kind));
            }
            Ok(answers) => {
                return Err(format!(
                    "{} answers {} for {name}, not {}",
                    resolver.address,
                    answers.join(", "),
                    set.values.join(", ")
                ));
            }
            Err(error) => seen = error.to_string(),
        }
    }
    Err(seen)
}
