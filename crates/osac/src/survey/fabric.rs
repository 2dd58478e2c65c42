//! All that Netris has, by name.

use std::collections::{BTreeMap, HashMap};
use std::net::IpAddr;

use ipnet::IpNet;
use rackwright_ansible::modules::Result;
use rackwright_clients::MOST_REQUESTS_AT_ONCE;
use rackwright_clients::netris::ipam::{ALLOCATIONS, SUBNETS, Subnet, VPCS};
use rackwright_clients::netris::nat::{RULES, Rule};
use rackwright_clients::netris::vnet::VNETS;
use rackwright_clients::netris::{ACLS, L4LB, Netris, SERVER_CLUSTERS, id_of};
use rackwright_core::runtime::in_parallel;
use rackwright_core::value::Value;

use super::settings::Settings;
use super::unread::Unreadable;
use crate::netris::ipam::prefix_of;
use crate::netris::vpc::is_of_site;

pub struct Fabric {
    /// For what only a trace reads.
    pub client: Netris,
    pub system_vpc: i64,
    pub management_vpc: Option<i64>,
    /// Of every site.
    pub rules: ByName<StoredRule>,
    pub balancers: Vec<Value>,
    pub vpcs: ByName<Value>,
    pub server_clusters: ByName<Value>,
    pub vnets: ByName<Value>,
    /// `None` if they could not be read.
    pub acls: Option<ByName<Value>>,
    /// Of the System VPC and the tenants', by the VPC's id.
    pub ipam: BTreeMap<i64, Ipam>,
    /// The subnets that clusters' public addresses come from.
    pub nat_pools: Vec<NatPool>,
}

pub struct StoredRule {
    pub id: i64,
    pub rule: Rule,
}

pub struct Ipam {
    pub allocations: ByName<Value>,
    pub subnets: ByName<Value>,
}

pub struct NatPool {
    pub subnet: Subnet,
    pub hosts: Vec<IpAddr>,
}

/// Netris may take a name twice. The oldest comes first.
pub struct ByName<T>(BTreeMap<String, Vec<T>>);

impl<T> ByName<T> {
    fn of(objects: impl IntoIterator<Item = T>, name_of: impl Fn(&T) -> String) -> Self {
        let mut by_name: BTreeMap<String, Vec<T>> = BTreeMap::new();
        for object in objects {
            by_name.entry(name_of(&object)).or_default().push(object);
        }
        Self(by_name)
    }

    pub fn named(&self, name: &str) -> &[T] {
        self.0.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn all(&self) -> impl Iterator<Item = &T> {
        self.0.values().flatten()
    }
}

fn by_name(mut objects: Vec<Value>) -> ByName<Value> {
    objects.sort_by_key(id_of);
    ByName::of(objects, |object| object["name"].to_string())
}

impl Fabric {
    pub fn read(netris: Netris, settings: &Settings, unread: &Unreadable) -> Result<Self> {
        // The client keeps each reply, so the lists below are not asked for again.
        let essential = [VPCS, RULES, SERVER_CLUSTERS, VNETS];
        for read in in_parallel(&essential, MOST_REQUESTS_AT_ONCE, |path| netris.read(path).map(drop)) {
            read?;
        }
        let system_vpc = netris.system_vpc()?;
        let vpcs = netris.list(VPCS)?;
        let server_clusters = netris.list(SERVER_CLUSTERS)?;
        let mut with_ipam = tenants_among(&vpcs, &server_clusters);
        with_ipam.push(system_vpc);
        let ipam = in_parallel(&with_ipam, MOST_REQUESTS_AT_ONCE, |vpc| Ok((*vpc, Ipam::read(&netris, *vpc)?)));
        let mut rules = netris.nat_rules()?;
        rules.sort_by_key(|(id, _)| *id);
        let rules = rules.into_iter().map(|(id, rule)| StoredRule { id, rule });
        Ok(Self {
            system_vpc,
            management_vpc: management_vpc_among(&vpcs, settings),
            rules: ByName::of(rules, |stored| stored.rule.name.clone()),
            balancers: unread.noting("Netris's load balancers", netris.list(L4LB)).unwrap_or_default(),
            vpcs: by_name(vpcs),
            server_clusters: by_name(server_clusters),
            vnets: by_name(netris.list(VNETS)?),
            acls: unread.noting("Netris's ACLs", acls_in(&netris, &with_ipam)),
            ipam: ipam.into_iter().collect::<Result<_>>()?,
            nat_pools: NatPool::read_all(&netris)?,
            client: netris,
        })
    }

    pub fn site_id(&self) -> i64 {
        self.client.site_id()
    }

    /// One that names no site counts.
    pub fn is_on_site(&self, object: &Value) -> bool {
        let site = ["site", "siteId", "siteID"].iter().find_map(|key| id_of(&object[*key]));
        site.is_none_or(|site| site == self.site_id())
    }

    pub fn server_cluster(&self, name: &str) -> Option<&Value> {
        self.server_clusters.named(name).iter().find(|cluster| self.is_on_site(cluster))
    }

    /// A cluster's rules for HTTP and HTTPS.
    pub fn ingress_rules_of(&self, cluster: &str) -> impl Iterator<Item = &Rule> {
        let named = ["http", "https"].map(|protocol| self.rules.named(&format!("{cluster}-ingress-{protocol}-dnat")));
        named.into_iter().flatten().map(|stored| &stored.rule)
    }

    pub fn tenant_vpc(&self, name: &str) -> Option<i64> {
        self.vpcs.named(name).iter().find(|vpc| !is_of_site(vpc)).and_then(id_of)
    }

    pub fn public_ipam(&self) -> &Ipam {
        &self.ipam[&self.system_vpc]
    }

    pub fn public_networks(&self) -> Vec<IpNet> {
        self.nat_pools.iter().map(|pool| pool.subnet.prefix).collect()
    }
}

/// Each V-Net of a server cluster that has a gateway: its name, and that.
pub fn gateways_of(cluster: &Value) -> Vec<(String, IpNet)> {
    let mut gateways = Vec::new();
    for vnet in cluster["resources"]["vnets"].listed() {
        let own = vnet["ipv4Gateways"].listed();
        gateways.extend(own.iter().filter_map(prefix_of).map(|gateway| (vnet["name"].to_string(), gateway)));
    }
    gateways
}

/// IPAM and ACLs can only be listed VPC by VPC, so the clusters' own VPCs, where no job makes either, are left out.
fn tenants_among(vpcs: &[Value], server_clusters: &[Value]) -> Vec<i64> {
    let brought: HashMap<Option<i64>, String> =
        server_clusters.iter().map(|cluster| (id_of(&cluster["vpc"]), cluster["name"].to_string())).collect();
    let is_brought = |vpc: &Value| brought.get(&id_of(vpc)).is_some_and(|name| vpc["name"].to_string().contains(name));
    vpcs.iter().filter(|vpc| !is_of_site(vpc) && !is_brought(vpc)).filter_map(id_of).collect()
}

fn management_vpc_among(vpcs: &[Value], settings: &Settings) -> Option<i64> {
    let by_name = || {
        let name = settings.management_vpc_name.as_deref()?;
        vpcs.iter().find(|vpc| vpc["name"].as_str() == Some(name)).and_then(id_of)
    };
    settings.management_vpc_id.or_else(by_name)
}

/// No source says what an unfiltered list holds, so each VPC's is read too.
fn acls_in(netris: &Netris, vpcs: &[i64]) -> Result<ByName<Value>> {
    let filtered = vpcs.iter().filter(|vpc| **vpc > 0).map(|vpc| format!("{ACLS}?filterByVpc={vpc}"));
    let paths: Vec<String> = filtered.chain([ACLS.to_owned()]).collect();
    let mut by_id = HashMap::new();
    for listed in in_parallel(&paths, MOST_REQUESTS_AT_ONCE, |path| netris.list(path)) {
        by_id.extend(listed?.into_iter().map(|acl| (id_of(&acl), acl)));
    }
    Ok(by_name(by_id.into_values().collect()))
}

impl Ipam {
    fn read(netris: &Netris, vpc: i64) -> Result<Self> {
        let allocations = by_name(netris.ipam_nodes(ALLOCATIONS, vpc)?);
        Ok(Self { allocations, subnets: by_name(netris.ipam_nodes(SUBNETS, vpc)?) })
    }
}

impl NatPool {
    fn read_all(netris: &Netris) -> Result<Vec<Self>> {
        let mut subnets = netris.public_subnets()?;
        subnets.retain(|subnet| subnet.is_nat_pool() && subnet.sites.contains(&netris.site_id()));
        let hosts = in_parallel(&subnets, MOST_REQUESTS_AT_ONCE, |subnet| netris.hosts(subnet));
        subnets.into_iter().zip(hosts).map(|(subnet, hosts)| Ok(Self { subnet, hosts: hosts? })).collect()
    }
}
