//! The file that describes a simulated site.

use std::net::IpAddr;

use indexmap::IndexMap;
use ipnet::{IpNet, Ipv4Net};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Map;

pub const VERSION: u32 = 1;

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Site {
    pub version: u32,
    pub netris: Option<Netris>,
    pub nico: Option<Nico>,
    pub dns: Option<Dns>,
    #[serde(default)]
    pub hub: Vec<Value>,
    #[serde(default)]
    pub guests: Vec<Guest>,
    /// Stand in for HyperShift, the Agents, MetalLB and the guests' kubelets.
    #[serde(default)]
    pub controllers: bool,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Netris {
    pub username: String,
    pub password: String,
    pub site_id: i64,
    #[serde(default = "first_tenant")]
    pub tenant_id: i64,
    pub management_vpc_id: i64,
    /// The site's ACL Default Policy. Netris's own default is `permit`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub acl_policy: Option<String>,
    pub vpcs: Vec<Vpc>,
    #[serde(default)]
    pub allocations: Vec<Subnet>,
    #[serde(default)]
    pub subnets: Vec<Subnet>,
    #[serde(default)]
    pub server_clusters: Vec<ServerCluster>,
    /// For `NETRIS_RESOURCE_CLASS_MAP`.
    #[serde(default)]
    pub resource_classes: Map,
    /// As they are read.
    #[serde(default)]
    pub cluster_templates: Vec<Value>,
    /// As they are read.
    #[serde(default)]
    pub acls: Vec<Value>,
    /// As the bodies that would create them.
    #[serde(default)]
    pub nat_rules: Vec<Value>,
    #[serde(default)]
    pub load_balancers: Vec<Value>,
    #[serde(default)]
    pub servers: Vec<Server>,
    #[serde(default)]
    pub vnets: Vec<Vnet>,
    /// For `NETRIS_BM_PROVISIONING_VNET`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provisioning_vnet: Option<String>,
    #[serde(default)]
    pub behaviour: Behaviour,
}

fn first_tenant() -> i64 {
    1
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Vpc {
    pub id: i64,
    pub name: String,
    #[serde(default)]
    pub system: bool,
    #[serde(default)]
    pub default: bool,
    /// Default: the site's tenant.
    pub tenant_id: Option<i64>,
    /// 0 is one that is not assigned yet. Default: 10000 more than the id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vni: Option<i64>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Subnet {
    pub name: String,
    pub prefix: IpNet,
    /// An allocation has none.
    #[serde(default)]
    pub purpose: String,
    #[serde(default)]
    pub description: String,
    /// Default: the System VPC.
    pub vpc_id: Option<i64>,
    /// Default: the site.
    pub site_ids: Option<Vec<i64>>,
    #[serde(default)]
    pub hosts: Vec<IpAddr>,
    /// Any other fields, such as `tags`, as they are written.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub settings: Map,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct ServerCluster {
    pub name: String,
    pub vpc_id: i64,
    pub template_id: Option<i64>,
    #[serde(default)]
    pub servers: Vec<String>,
    #[serde(default)]
    pub tags: Vec<String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Server {
    pub name: String,
    pub ports: Vec<String>,
    /// By port. One that has a MAC address asks for a lease.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub macs: IndexMap<String, String>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Vnet {
    pub name: String,
    /// Default: the Default VPC.
    pub vpc_id: Option<i64>,
    /// Each as `port@server`.
    #[serde(default)]
    pub ports: Vec<String>,
    /// Each as `address/length`.
    #[serde(default)]
    pub gateways: Vec<IpNet>,
    /// Any other fields, as they are written. Its `gateways` and `ports` give the details of those above.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub settings: Map,
}

/// Where no source says what a real controller does, the simulator can do either.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields, default)]
pub struct Behaviour {
    /// Refuse a second DNAT rule on the same address, protocol and port.
    pub refuse_competing_rules: bool,
    /// Take two rules of one name.
    pub allow_duplicate_names: bool,
    /// Report a failure as `isSuccess: false` inside a 200.
    pub failures_inside_200: bool,
    /// A rule makes no host entry for its address.
    pub rules_make_no_hosts: bool,
    /// A host entry stays when its last rule goes.
    pub hosts_outlive_rules: bool,
    /// List a subnet under `children` of the one that holds it.
    pub nest_subnets: bool,
    /// Take `portGroup: ""` and `pool`, which OSAC's own roles send and the vendor's client does not.
    pub tolerate_osac_bodies: bool,
    /// A session ends after this many requests.
    pub session_requests: Option<u32>,
    /// A server cluster is Provisioning, and later Deleting, for this many reads.
    pub slow_cluster_reads: u32,
    /// After each write, a V-Net is Provisioning for this many reads of it.
    pub slow_vnet_reads: u32,
    /// Deleting a server cluster also deletes the VPC that it brought.
    pub clusters_take_their_vpc: bool,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Nico {
    pub org: String,
    /// The one of `nico`, `carbide` and `forge` that it answers on.
    pub path_prefix: String,
    pub client_id: String,
    pub client_secret: String,
    pub site_id: String,
    pub tenant_id: String,
    pub management_vpc_id: Option<String>,
    pub ingress_cidr: IpNet,
    pub ip_block: IpBlock,
    /// Each type's name, and how many machines it has.
    pub machines: IndexMap<String, usize>,
    /// By route (`vpc`, `instance`, ...), as they are read.
    #[serde(default)]
    pub objects: IndexMap<String, Vec<Value>>,
    /// Simulated seconds in each real one. With 0, time passes only on request.
    pub clock_speed: f64,
    #[serde(default)]
    pub behaviour: NicoBehaviour,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct IpBlock {
    pub id: String,
    pub prefix: Ipv4Net,
}

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields, default)]
pub struct NicoBehaviour {
    /// A token's life in real seconds. Default 3600.
    pub token_seconds: Option<f64>,
    /// The issuer takes the client's secret in the form only, not as HTTP Basic.
    pub secret_in_form_only: bool,
    /// Any query gives 400, as a `forge` proxy is said to.
    pub refuse_queries: bool,
    /// This many instances end in Error.
    pub failing_instances: usize,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Dns {
    pub zone: String,
    #[serde(default)]
    pub records: Vec<DnsRecord>,
}

#[derive(Clone, Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct DnsRecord {
    pub name: String,
    pub address: IpAddr,
    pub ttl: u32,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Guest {
    /// `namespace/name`.
    pub kubeconfig_secret: String,
    #[serde(default)]
    pub objects: Vec<Value>,
}

impl Site {
    pub fn parse(text: &str) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let text = text.trim_start_matches('\u{feff}');
        match serde_yaml::from_str::<Versioned>(text).map_err(|error| error.to_string())?.version {
            VERSION => serde_yaml::from_str(text).map_err(|error| error.to_string()),
            other => Err(format!("the file has version {other}, and this release reads version {VERSION}")),
        }
    }
}
