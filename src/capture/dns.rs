//! The clusters' names in a live DNS zone, as a site file has them.

use rackwright_clients::dns::RecordSet;
use rackwright_clients::dns::query::NameServer;
use rackwright_clients::{Error, Gate, Result};
use rackwright_core::Environment;
use rackwright_lab::site;
use rackwright_osac::audit::listed_cluster_records;

/// `None` for a site that manages no names. Where the zone cannot be listed, each cluster's names are asked for.
pub fn capture(environment: &Environment, clusters: &[String], gate: &Gate) -> Result<Option<site::Dns>> {
    let Some(zone) = environment.first(&["EXTERNAL_ACCESS_BASE_DOMAIN"]) else { return Ok(None) };
    // As in `dns.noop.dns`.
    if environment.first(&["DNS_CLASS"]).is_some_and(|class| class.contains("no")) {
        return Ok(None);
    }
    if let Some(sets) = listed_cluster_records(environment, gate) {
        return Ok(Some(site::Dns { zone, records: sets.iter().flat_map(records_of).collect() }));
    }
    let server = name_server(environment, gate)?;
    let mut records = Vec::new();
    for cluster in clusters {
        for label in ["api", "api-int", "*.apps"] {
            let name = format!("{label}.{cluster}.{zone}");
            for answer in [server.ask(&name, "A")?, server.ask(&name, "AAAA")?].concat() {
                if let Some(address) = answer.data.ip_addr() {
                    records.push(site::DnsRecord { name: name.clone(), address, ttl: answer.ttl });
                }
            }
        }
    }
    Ok(Some(site::Dns { zone, records }))
}

fn records_of(set: &RecordSet) -> impl Iterator<Item = site::DnsRecord> {
    let addresses = set.values.iter().filter_map(|value| value.parse().ok());
    addresses.map(|address| site::DnsRecord { name: set.name.clone(), address, ttl: set.ttl })
}

fn name_server(environment: &Environment, gate: &Gate) -> Result<NameServer> {
    if let Some(server) = environment.first(&["DNS_SERVER", "DNS_RESOLVER"]) {
        return Ok(NameServer::new(&server, gate));
    }
    let first = NameServer::of_this_machine(gate)?.into_iter().next();
    first.ok_or_else(|| Error::permanent("this machine has no resolver: set DNS_RESOLVER"))
}
