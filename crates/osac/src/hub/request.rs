//! What a networking job's resource asks for.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_core::value::{Map, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::lookup::by_uuid;
use super::{ALLOCATED_ADDRESS, ExternalIp, OSAC_API};

const STRATEGY: &str = "osac.openshift.io/implementation-strategy";

/// Checks a resource's kind and strategy. Gives `name`, `namespace` and `strategy`.
#[derive(Deserialize, JsonSchema)]
pub struct Request {
    resource: Value,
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
    let Request { resource, kinds, strategies, strategy } = call.parse()?;
    let (metadata, expected) = (&resource["metadata"], kinds.first().map_or("resource", String::as_str));
    if let Some(kind) =
        resource["kind"].as_str().filter(|kind| !kinds.iter().any(|own| own.eq_ignore_ascii_case(kind.trim())))
    {
        return Err(format!("this role needs the kind {expected}, not {kind}").into());
    }
    let name = metadata["name"]
        .as_str()
        .filter(|name| !name.trim().is_empty())
        .ok_or_else(|| format!("give the {expected}, as --resource or as osac_job_vars.resource"))?;
    let strategy = strategy_of(&resource, strategy.as_deref()).or(strategies.first().cloned()).unwrap_or_default();
    if !strategies.contains(&strategy) {
        return Err(format!(
            "the strategy '{strategy}' is not supported: the annotation {STRATEGY} must be {}",
            strategies.join(" or ")
        )
        .into());
    }
    Ok(map! { "name" => name.trim(), "namespace" => &metadata["namespace"], "strategy" => strategy })
}

/// Gives an attachment's public `address`, its `target`, and as `network` the `server_cluster` or `vnet` that the target
/// is in. That is empty for the management network.
#[derive(Deserialize, JsonSchema)]
pub struct Attachment {
    resource: Value,
    /// Of the BareMetalInstances. Empty: any.
    instance_namespace: String,
}

pub fn attachment_info(call: &ModuleCall<'_>) -> Result<Map> {
    let (Attachment { resource, instance_namespace }, hub) = (call.parse()?, call.cluster()?);
    let (ip, spec) = (ExternalIp::of(&resource)?, &resource["spec"]);
    let find = |kind: &str, namespace: Option<&str>, uuid: &Value| {
        Ok::<_, rackwright_ansible::modules::Failure>(Value::from(
            uuid.as_str().map(|uuid| by_uuid(&hub, kind, namespace, uuid)).transpose()?.flatten(),
        ))
    };
    let mut target = resource["metadata"]["annotations"]["osac.openshift.io/target-ip"]
        .as_str()
        .filter(|given| !given.trim().is_empty())
        .map(Value::from);
    let mut network = Map::new();
    if spec["targetEndpoint"].as_str().is_some_and(|endpoint| endpoint.eq_ignore_ascii_case("ingress")) {
        network.extend(
            find("ClusterOrder", None, &spec["cluster"])?["metadata"]
                .get("name")
                .map(|name| ("server_cluster".into(), name.clone())),
        );
    }
    let instance_namespace = Some(instance_namespace.trim()).filter(|namespace| !namespace.is_empty());
    let instance = find("BareMetalInstance", instance_namespace, &spec["baremetalInstance"])?;
    // Without it, or its Subnet, the rule would land in the management VPC and lead nowhere.
    if instance.is_null() && spec["baremetalInstance"].truthy() {
        let place = instance_namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        return Err(format!("no BareMetalInstance{place} has the UUID {}", spec["baremetalInstance"]).into());
    }
    let ports = instance["status"]["networkAttachmentStatuses"].listed();
    let addressed = || ports.iter().filter(|port| port["ipAddress"].truthy());
    if let Some(port) = addressed().find(|port| port["primary"].truthy()).or(addressed().next()) {
        target.get_or_insert(port["ipAddress"].clone());
        let mut subnet = find("Subnet", None, &port["subnetRef"])?;
        if let Some(name) = port["subnetRef"].as_str().filter(|_| subnet.is_null()) {
            subnet = hub.collection(OSAC_API, "Subnet", Some(&ip.namespace))?.get(name)?.into();
        }
        if subnet.is_null() && port["subnetRef"].truthy() {
            let name = &instance["metadata"]["name"];
            return Err(
                format!("the Subnet {} of the BareMetalInstance {name} does not exist", port["subnetRef"]).into()
            );
        }
        network.extend(subnet["metadata"].get("name").map(|name| ("vnet".into(), name.clone())));
    }
    let target = target.ok_or_else(|| {
        format!(
            "{} needs the annotation osac.openshift.io/target-ip, or a BareMetalInstance that has an address",
            resource["metadata"]["name"]
        )
    })?;
    let live = match ip.annotation("-name") {
        None if spec["externalIP"].truthy() => find("ExternalIP", Some(&ip.namespace), &spec["externalIP"])?,
        _ => ip.live(&hub)?,
    };
    let lack =
        if live.is_null() { "does not exist".to_owned() } else { format!("has no annotation {ALLOCATED_ADDRESS} yet") };
    let address = live["metadata"]["annotations"]
        .get(ALLOCATED_ADDRESS)
        .ok_or_else(|| format!("the ExternalIP {}/{} {lack}", ip.namespace, ip.name))?;
    Ok(map! { "address" => address, "target" => target, "network" => network })
}
