//! What a networking job's resource asks for.

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::owner::Owner;

const STRATEGY: &str = "osac.openshift.io/implementation-strategy";

/// Checks a resource's kind and strategy. Gives `name`, `namespace`, `owner`, `strategy` and the fields of its kind.
#[derive(Deserialize, JsonSchema)]
pub struct Expected {
    resource: Value,
    /// The first is for a resource that names none.
    kinds: Vec<String>,
    /// The first is for a resource that names none.
    strategies: Vec<String>,
    /// Outranks the resource's.
    strategy: Option<String>,
}

/// A text that is not given is empty.
enum Request {
    Network(Cidrs),
    Subnet {
        network_uuid: String,
        cidrs: Cidrs,
        vip_cidr: String,
    },
    SecurityGroup {
        network_uuid: String,
        ingress: Vec<Value>,
        egress: Vec<Value>,
    },
    Gateway {
        network_uuid: String,
        source: String,
        external_ip_name: String,
        external_ip_uuid: String,
    },
    Pool {
        cidrs: Value,
    },
    /// An ExternalIP or an attachment, whose fields `ExternalIp` reads.
    Address,
}

struct Cidrs {
    ipv4: String,
    ipv6: String,
}

/// The strategy that a resource names, unless `given` outranks it, in one spelling.
pub fn strategy_of(resource: &Value, given: Option<&str>) -> Option<String> {
    let of_annotation = resource["metadata"]["annotations"][STRATEGY].as_str();
    let names = [given, of_annotation, resource["spec"]["implementationStrategy"].as_str()];
    let named = names.into_iter().flatten().map(str::trim).find(|named| !named.is_empty())?;
    Some(named.to_lowercase().trim_start_matches("osac.templates.").replace('_', "-"))
}

pub fn request_info(call: &ModuleCall<'_>) -> Result<Map> {
    let expected: Expected = call.parse()?;
    let resource = &expected.resource;
    let kind = expected.kind()?;
    if resource["metadata"]["name"].as_str().is_none_or(|name| name.trim().is_empty()) {
        return Err(format!("give the {kind}, as --resource or as osac_job_vars.resource").into());
    }
    let owner = Owner::of_resource(kind, resource);
    let mut result = map! {
        "name" => &owner.name,
        "namespace" => &resource["metadata"]["namespace"],
        "owner" => owner.to_string(),
        "strategy" => expected.strategy()?,
    };
    result.extend(Request::of(kind, resource).into_fields());
    Ok(result)
}

impl Expected {
    fn kind(&self) -> Result<&str> {
        let usual = self.kinds.first().map_or("resource", String::as_str);
        let Some(given) = self.resource["kind"].as_str() else { return Ok(usual) };
        let known = self.kinds.iter().find(|own| own.eq_ignore_ascii_case(given.trim()));
        Ok(known.ok_or_else(|| format!("this role needs the kind {usual}, not {given}"))?)
    }

    fn strategy(&self) -> Result<String> {
        let named = strategy_of(&self.resource, self.strategy.as_deref());
        let strategy = named.or(self.strategies.first().cloned()).unwrap_or_default();
        if !self.strategies.contains(&strategy) {
            let advice = format!("the annotation {STRATEGY} must be {}", self.strategies.join(" or "));
            return Err(format!("the strategy '{strategy}' is not supported: {advice}").into());
        }
        Ok(strategy)
    }
}

fn text(value: &Value) -> String {
    if value.is_null() { String::new() } else { value.to_string() }
}

impl Request {
    fn of(kind: &str, resource: &Value) -> Self {
        let spec = &resource["spec"];
        let annotation = |key: &str| text(&resource["metadata"]["annotations"][&format!("osac.openshift.io/{key}")]);
        let cidrs = Cidrs { ipv4: text(&spec["ipv4Cidr"]), ipv6: text(&spec["ipv6Cidr"]) };
        let network_uuid = text(&spec["virtualNetwork"]);
        match kind {
            "VirtualNetwork" => Self::Network(cidrs),
            "Subnet" => Self::Subnet { network_uuid, cidrs, vip_cidr: annotation("vip-cidr") },
            "SecurityGroup" => Self::SecurityGroup {
                network_uuid,
                ingress: spec["ingressRules"].listed(),
                egress: spec["egressRules"].listed(),
            },
            "NATGateway" => Self::Gateway {
                network_uuid,
                source: annotation("vn-ipv4-cidr"),
                external_ip_name: annotation("externalip-name"),
                external_ip_uuid: text(&spec["externalIP"]),
            },
            "ExternalIPPool" | "PublicIPPool" => {
                Self::Pool { cidrs: spec.get("cidrs").cloned().unwrap_or(Vec::<Value>::new().into()) }
            }
            _ => Self::Address,
        }
    }

    fn into_fields(self) -> Map {
        match self {
            Self::Network(cidrs) => map! { "ipv4_cidr" => cidrs.ipv4, "ipv6_cidr" => cidrs.ipv6 },
            Self::Subnet { network_uuid, cidrs, vip_cidr } => map! {
                "network_uuid" => network_uuid,
                "ipv4_cidr" => cidrs.ipv4,
                "ipv6_cidr" => cidrs.ipv6,
                "vip_cidr" => vip_cidr,
            },
            Self::SecurityGroup { network_uuid, ingress, egress } => {
                map! { "network_uuid" => network_uuid, "ingress" => ingress, "egress" => egress }
            }
            Self::Gateway { network_uuid, source, external_ip_name, external_ip_uuid } => map! {
                "network_uuid" => network_uuid,
                "source" => source,
                "external_ip_name" => external_ip_name,
                "external_ip_uuid" => external_ip_uuid,
            },
            Self::Pool { cidrs } => map! { "cidrs" => cidrs },
            Self::Address => Map::new(),
        }
    }
}
