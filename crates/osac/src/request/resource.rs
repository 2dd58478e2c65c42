//! What a networking job's resource asks for.

use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, Value};
use schemars::JsonSchema;
use serde::Deserialize;

use super::fields::{Cidrs, Details, ExternalIp, Network, Request, RuleNames, rule_named_after};
use super::network_task;
use crate::contract::Task;
use crate::keys::NETWORK_NAME;
use crate::owner::Owner;

const STRATEGY: &str = "osac.openshift.io/implementation-strategy";

/// Checks a resource's kind and strategy. Gives `name`, `namespace`, `owner`, `strategy` and the fields of its kind.
#[derive(Deserialize, JsonSchema)]
pub struct Expected {
    pub(super) resource: Value,
    /// The job's `osac_job_vars`. If it names a task, the request is read from there.
    #[serde(default)]
    pub(super) job: Value,
    /// The first is for a resource that names none.
    kinds: Vec<String>,
    /// The first is for a resource that names none.
    strategies: Vec<String>,
    /// Outranks the resource's.
    strategy: Option<String>,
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
    if let Some(task) = Task::of(&expected.job)? {
        return Ok(network_task::request_in(&task, expected.usual_kind())?.into_fields());
    }
    let resource = &expected.resource;
    let kind = expected.kind()?;
    if resource["metadata"]["name"].as_str().is_none_or(|name| name.trim().is_empty()) {
        return Err(format!("give the {kind}, as --resource or as osac_job_vars.resource").into());
    }
    let owner = Owner::of_resource(kind, resource);
    let details = details_of(expected.usual_kind(), &owner, resource);
    Ok(Request { owner, older_name: None, strategy: expected.strategy()?, details }.into_fields())
}

impl Expected {
    fn usual_kind(&self) -> &str {
        self.kinds.first().map_or("resource", String::as_str)
    }

    fn kind(&self) -> Result<&str> {
        let usual = self.usual_kind();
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

/// `kind` is the role's own, also where the resource is of an older one.
fn details_of(kind: &str, owner: &Owner, resource: &Value) -> Details {
    let spec = &resource["spec"];
    let annotations = &resource["metadata"]["annotations"];
    let annotation = |key: &str| text(&annotations[&format!("osac.openshift.io/{key}")]);
    let cidrs = Cidrs { ipv4: text(&spec["ipv4Cidr"]), ipv6: text(&spec["ipv6Cidr"]) };
    let network = Network { uuid: text(&spec["virtualNetwork"]), ..Network::default() };
    let rule = RuleNames { current: rule_named_after(kind, &owner.name), older: None };
    match kind {
        "VirtualNetwork" => Details::Network { cidrs, needs_vni: false },
        "Subnet" => {
            Details::Subnet { network, cidrs, vip_cidr: annotation("vip-cidr"), layout: None, needs_vni: false }
        }
        "SecurityGroup" => Details::SecurityGroup {
            network,
            ingress: spec["ingressRules"].listed(),
            egress: spec["egressRules"].listed(),
            is_enforced_elsewhere: false,
        },
        "NATGateway" => Details::Gateway {
            network: Network { vpc: text(&annotations[NETWORK_NAME]).trim().to_owned(), ..network },
            source: annotation("vn-ipv4-cidr"),
            external_ip: ExternalIp {
                name: annotation("externalip-name"),
                uuid: text(&spec["externalIP"]),
                address: None,
            },
            rule,
        },
        "ExternalIPPool" => {
            let cidrs = spec.get("cidrs").cloned().unwrap_or(Vec::<Value>::new().into());
            Details::Pool { cidrs, needs_common_subnet: false }
        }
        "ExternalIP" => Details::Address { pool_cidrs: None },
        "ExternalIPAttachment" => Details::Attachment { rule },
        _ => Details::Other,
    }
}
