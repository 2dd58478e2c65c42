//! The address records of the clusters' zone.

use std::collections::BTreeMap;

use rackwright_ansible::modules::Result;
use rackwright_clients::Gate;
use rackwright_clients::dns::query::NameServer;
use rackwright_clients::dns::rfc2136::{self, Rfc2136};
use rackwright_clients::dns::route53::{Route53, ZoneChoice};
use rackwright_clients::dns::{RecordSet, Zone, canonical};
use rackwright_core::Environment;
use rackwright_core::runtime::in_parallel;
use rackwright_core::value::{Map, coerce};

use super::hub::Hub;
use super::reach::Reach;
use super::settings::Settings;
use super::unread::Unreadable;
use crate::dns_records::Provider;
use crate::site::Site;

const LABELS: [&str; 3] = ["api", "api-int", "*.apps"];
/// A query is small, and a large site has thousands of names.
const MOST_QUERIES_AT_ONCE: usize = 32;

pub struct Records {
    base_domain: String,
    /// By name. `None` while they cannot be told.
    sets: Option<BTreeMap<String, Vec<RecordSet>>>,
    /// Set if the zone could not be listed, so that each name has to be asked for.
    to_ask: Option<NameServer>,
}

/// A cluster's names: two for its API, and one for its ingress.
pub fn cluster_names(cluster: &str, base_domain: &str) -> [String; 3] {
    LABELS.map(|label| format!("{label}.{cluster}.{base_domain}"))
}

fn zone_name(site: &Site, base_domain: &str) -> String {
    canonical(&site.text("DNS_ZONE").unwrap_or(base_domain.to_owned()))
}

fn update_settings(site: &Site) -> rfc2136::Settings {
    rfc2136::Settings {
        server: site.text("DNS_SERVER").unwrap_or_default(),
        key_name: site.text("DNS_TSIG_KEY_NAME").unwrap_or_default(),
        key_secret: site.text("DNS_TSIG_SECRET").map(Into::into),
        key_algorithm: site.text("DNS_TSIG_ALGORITHM").unwrap_or_default(),
    }
}

fn provider_of(site: &Site) -> Result<Provider> {
    Provider::named(&site.text("DNS_CLASS").unwrap_or_default())
}

fn open_route53(reach: &Reach<'_>, name: &str) -> Result<Route53> {
    let account = coerce::from_value(&Map::new().into())?;
    Ok(Route53::open(&account, ZoneChoice::Named { name, private: false }, reach.environment, reach.gate)?)
}

/// The zone, to change it. `None` for a site whose jobs set no records.
pub fn open_zone(reach: &Reach<'_>, settings: &Settings) -> Result<Option<Box<dyn Zone>>> {
    let Some(base_domain) = &settings.base_domain else { return Ok(None) };
    let site = Site::of(reach.environment);
    let name = zone_name(&site, base_domain);
    Ok(match provider_of(&site)? {
        Provider::None => None,
        Provider::Route53 => Some(Box::new(open_route53(reach, &name)?)),
        Provider::Rfc2136 => Some(Box::new(Rfc2136::new(&name, &update_settings(&site), reach.gate)?)),
    })
}

/// The records that are named as a cluster's are, whether or not it exists. `None` if the zone cannot be listed.
pub fn listed_cluster_records(environment: &Environment, gate: &Gate) -> Option<Vec<RecordSet>> {
    let reach = Reach { environment, gate: &gate.impatient(), rehearsal: None, namespace: None };
    let records = Records::read(&reach, &Settings::of(environment), &Unreadable::default()).ok()??;
    let of_clusters = records.all().filter(|set| records.cluster_in(&set.name).is_some());
    records.sets.is_some().then(|| of_clusters.cloned().collect())
}

fn by_name(sets: impl IntoIterator<Item = RecordSet>) -> BTreeMap<String, Vec<RecordSet>> {
    let mut by_name: BTreeMap<String, Vec<RecordSet>> = BTreeMap::new();
    for set in sets {
        by_name.entry(set.name.clone()).or_default().push(set);
    }
    by_name
}

impl Records {
    /// `None` for a site whose jobs set no records.
    pub fn read(reach: &Reach<'_>, settings: &Settings, unread: &Unreadable) -> Result<Option<Self>> {
        let Some(base_domain) = &settings.base_domain else { return Ok(None) };
        let site = Site::of(reach.environment);
        let name = zone_name(&site, base_domain);
        let listed = |sets| Self { base_domain: base_domain.clone(), sets: Some(by_name(sets)), to_ask: None };
        match provider_of(&site)? {
            Provider::None => Ok(None),
            Provider::Route53 => Ok(Some(listed(open_route53(reach, &name)?.address_sets()?))),
            Provider::Rfc2136 => {
                let access = update_settings(&site);
                if let Some(sets) = rfc2136::transfer(&name, &access, reach.gate)? {
                    return Ok(Some(listed(sets)));
                }
                let why = "the server refuses a zone transfer. Allow one, to this machine or to DNS_TSIG_KEY_NAME";
                unread.limit("the records of clusters that are gone", why.to_owned());
                let server = NameServer::new(&access.server, reach.gate);
                Ok(Some(Self { base_domain: base_domain.clone(), sets: None, to_ask: Some(server) }))
            }
        }
    }

    /// Asks for each cluster's names, if the zone could not be listed.
    pub fn complete(&mut self, hub: &Hub, unread: &Unreadable) {
        let Some(server) = &self.to_ask else { return };
        let orders = hub.all("ClusterOrder").iter();
        let names: Vec<String> = orders.flat_map(|order| cluster_names(order.name(), &self.base_domain)).collect();
        let answers = in_parallel(&names, MOST_QUERIES_AT_ONCE, |name| server.address_set(name));
        let answers = unread
            .noting("the clusters' DNS names", answers.into_iter().collect::<rackwright_clients::Result<Vec<_>>>());
        self.sets = answers.map(|sets| by_name(sets.into_iter().flatten()));
    }

    /// `None` if the records are not known.
    pub fn addresses_of(&self, name: &str) -> Option<Vec<String>> {
        let sets = self.sets.as_ref()?.get(name).into_iter().flatten();
        Some(sets.flat_map(|set| set.values.clone()).collect())
    }

    pub fn all(&self) -> impl Iterator<Item = &RecordSet> {
        self.sets.iter().flat_map(BTreeMap::values).flatten()
    }

    pub fn base_domain(&self) -> &str {
        &self.base_domain
    }

    /// The cluster whose name this would be.
    pub fn cluster_in<'n>(&self, name: &'n str) -> Option<&'n str> {
        let within = name.strip_suffix(&self.base_domain)?.strip_suffix('.')?;
        LABELS.iter().find_map(|label| within.strip_prefix(label)?.strip_prefix('.'))
    }
}
