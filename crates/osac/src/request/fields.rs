//! What a networking job asks for, whichever contract it came by.

use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use rackwright_core::value::{Map, Value, map};

use crate::owner::Owner;

pub struct Request {
    /// Its name is the one that new objects get.
    pub owner: Owner,
    /// What its objects are called if they were made before that name was.
    pub older_name: Option<String>,
    pub strategy: String,
    pub details: Details,
}

/// A text that is not given is empty.
pub enum Details {
    Network {
        cidrs: Cidrs,
        needs_vni: bool,
    },
    Subnet {
        network: Network,
        cidrs: Cidrs,
        vip_cidr: String,
        layout: Option<Layout>,
        needs_vni: bool,
    },
    SecurityGroup {
        network: Network,
        ingress: Vec<Value>,
        egress: Vec<Value>,
        /// The hub enforces the group, so it needs no ACLs but those that it has.
        is_enforced_elsewhere: bool,
    },
    Gateway {
        network: Network,
        source: String,
        external_ip: ExternalIp,
        rule: RuleNames,
    },
    Pool {
        cidrs: Value,
        needs_common_subnet: bool,
    },
    Address {
        /// Without them the resource on the hub names the pool, and is annotated with the address.
        pool_cidrs: Option<Vec<Ipv4Net>>,
    },
    /// `attachment_info` gives its two ends.
    Attachment {
        rule: RuleNames,
    },
    /// A kind whose fields another module reads.
    Other,
}

#[derive(Default)]
pub struct Cidrs {
    pub ipv4: String,
    pub ipv6: String,
}

/// The VirtualNetwork that a resource is in.
#[derive(Default)]
pub struct Network {
    pub uuid: String,
    /// Empty: the name of the resource on the hub.
    pub vpc: String,
    pub older_vpc: Option<String>,
    pub ipv4_cidr: String,
    /// The one that the operator has on record.
    pub vni: Option<i64>,
}

/// How a Subnet's addresses are shared out.
pub struct Layout {
    pub gateway: Ipv4Addr,
    pub dhcp_cidrs: Vec<Ipv4Net>,
}

/// The ExternalIP whose address a gateway uses.
#[derive(Default)]
pub struct ExternalIp {
    pub name: String,
    pub uuid: String,
    /// Without it, the resource on the hub tells.
    pub address: Option<Ipv4Addr>,
}

/// Each a `name` and a `comment`.
pub struct RuleNames {
    pub current: Map,
    pub older: Option<Map>,
}

/// The name and comment that OSAC's own role gives a NAT rule that is named after its resource.
pub fn rule_named_after(kind: &str, name: &str) -> Map {
    let (kind, ending) = if kind == "NATGateway" { (kind, "snat") } else { ("ExternalIPAttachment", "dnat") };
    map! { "name" => format!("{name}-{ending}"), "comment" => format!("OSAC {kind} {name}") }
}

pub fn as_texts(networks: &[Ipv4Net]) -> Value {
    networks.iter().map(Ipv4Net::to_string).collect()
}

impl Request {
    pub fn into_fields(self) -> Map {
        let mut fields = map! {
            "name" => &self.owner.name,
            "older_name" => self.older_name,
            "namespace" => self.owner.namespace.as_deref(),
            "owner" => self.owner.to_string(),
            "strategy" => self.strategy,
        };
        fields.extend(self.details.into_fields());
        fields
    }
}

impl Details {
    fn into_fields(self) -> Map {
        match self {
            Self::Network { cidrs, needs_vni } => {
                map! { "ipv4_cidr" => cidrs.ipv4, "ipv6_cidr" => cidrs.ipv6, "needs_vni" => needs_vni }
            }
            Self::Subnet { network, cidrs, vip_cidr, layout, needs_vni } => network.with(map! {
                "ipv4_cidr" => cidrs.ipv4,
                "ipv6_cidr" => cidrs.ipv6,
                "vip_cidr" => vip_cidr,
                "layout" => layout.map(Layout::into_fields),
                "needs_vni" => needs_vni,
            }),
            Self::SecurityGroup { network, ingress, egress, is_enforced_elsewhere } => network.with(map! {
                "ingress" => ingress,
                "egress" => egress,
                "is_enforced_elsewhere" => is_enforced_elsewhere,
            }),
            Self::Gateway { network, source, external_ip, rule } => network.with(map! {
                "source" => source,
                "external_ip_name" => external_ip.name,
                "external_ip_uuid" => external_ip.uuid,
                "external_ip_address" => external_ip.address.map(|address| address.to_string()),
                "rule" => rule.current,
                "older_rule" => rule.older,
            }),
            Self::Pool { cidrs, needs_common_subnet } => {
                map! { "cidrs" => cidrs, "needs_common_subnet" => needs_common_subnet }
            }
            Self::Address { pool_cidrs } => map! {
                "is_annotated" => pool_cidrs.is_none(),
                "pool_cidrs" => as_texts(&pool_cidrs.unwrap_or_default()),
            },
            Self::Attachment { rule } => map! { "rule" => rule.current, "older_rule" => rule.older },
            Self::Other => Map::new(),
        }
    }
}

impl Network {
    fn with(self, mut fields: Map) -> Map {
        fields.extend(map! {
            "network_uuid" => self.uuid,
            "vpc" => self.vpc,
            "older_vpc" => self.older_vpc,
            "network_cidr" => self.ipv4_cidr,
            "network_vni" => self.vni,
        });
        fields
    }
}

impl Layout {
    fn into_fields(self) -> Map {
        map! { "gateway" => self.gateway.to_string(), "dhcp_cidrs" => as_texts(&self.dhcp_cidrs) }
    }
}
