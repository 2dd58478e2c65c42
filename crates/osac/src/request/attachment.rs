//! The two ends of an ExternalIPAttachment.

use rackwright_ansible::modules::kubernetes::ClusterAccess;
use rackwright_ansible::modules::{ModuleCall, Result};
use rackwright_clients::kubernetes::Cluster;
use rackwright_core::value::{Map, MapExt, Value, map};
use schemars::JsonSchema;
use serde::Deserialize;

use super::network_task;
use crate::contract::Task;
use crate::hub::{ExternalIp, by_uuid};
use crate::keys::{ALLOCATED_ADDRESS, NETWORK_NAME, OSAC_API};
use crate::owner::Owner;

const TARGET_ANNOTATION: &str = "osac.openshift.io/target-ip";

/// Gives an attachment's `external_ip`, its public `address`, its `target`, and as `network` the arguments with which
/// `netris_vpc_info` finds the target's VPC. That is empty for the management network.
#[derive(Deserialize, JsonSchema)]
pub struct Attachment {
    resource: Value,
    /// As for `request_info`.
    #[serde(default)]
    job: Value,
    /// Of the BareMetalInstances. Empty: any.
    instance_namespace: String,
}

pub fn attachment_info(call: &ModuleCall<'_>) -> Result<Map> {
    let Attachment { resource, job, instance_namespace } = call.parse()?;
    if let Some(task) = Task::of(&job)? {
        return network_task::ends_of_attachment(&task);
    }
    let hub = call.cluster()?;
    let ip = ExternalIp::of(&resource)?;
    let spec = &resource["spec"];

    let annotation = |key: &str| {
        let given = resource["metadata"]["annotations"][key].as_str();
        given.filter(|given| !given.trim().is_empty())
    };
    let mut target = annotation(TARGET_ANNOTATION).map(Value::from);
    let mut network = Map::new();
    if let Some(name) = annotation(NETWORK_NAME) {
        network = map! { "name" => name, "namespace" => &ip.namespace };
    } else if spec["targetEndpoint"].as_str().is_some_and(|endpoint| endpoint.eq_ignore_ascii_case("ingress"))
        && let Some(name) = find(&hub, "ClusterOrder", None, &spec["cluster"])?["metadata"].get("name")
    {
        network.set("server_cluster", name);
    }
    let is_all_annotated = target.is_some() && annotation(NETWORK_NAME).is_some();
    if !is_all_annotated {
        let instance = instance_of(&hub, &spec["baremetalInstance"], instance_namespace.trim())?;
        if let Some(port) = primary_port(&instance) {
            target.get_or_insert(port["ipAddress"].clone());
            if let Some(name) = subnet_of(&hub, &instance, &port, &ip.namespace)?["metadata"].get("name") {
                network.set("vnet", name);
            }
        }
    }
    let target = target.ok_or_else(|| {
        let name = &resource["metadata"]["name"];
        format!("{name} needs the annotation {TARGET_ANNOTATION}, or a BareMetalInstance that has an address")
    })?;

    let live = match ip.annotation("-name") {
        None if spec["externalIP"].truthy() => find(&hub, "ExternalIP", Some(&ip.namespace), &spec["externalIP"])?,
        _ => ip.live(&hub)?,
    };
    let address = address_of(&ip, &live)?;
    let external_ip = Owner::of_resource(ip.kind(), &live).to_string();
    Ok(map! { "external_ip" => external_ip, "address" => address, "target" => target, "network" => network })
}

/// Null if there is none.
fn find(hub: &Cluster, kind: &str, namespace: Option<&str>, uuid: &Value) -> Result<Value> {
    let Some(uuid) = uuid.as_str() else { return Ok(Value::Null) };
    Ok(by_uuid(hub, kind, namespace, uuid)?.into())
}

/// Without the instance that is named, or its Subnet, the rule would land in the management VPC and lead nowhere.
fn instance_of(hub: &Cluster, uuid: &Value, namespace: &str) -> Result<Value> {
    let namespace = Some(namespace).filter(|namespace| !namespace.is_empty());
    let instance = find(hub, "BareMetalInstance", namespace, uuid)?;
    if instance.is_null() && uuid.truthy() {
        let place = namespace.map(|namespace| format!(" in {namespace}")).unwrap_or_default();
        return Err(format!("no BareMetalInstance{place} has the UUID {uuid}").into());
    }
    Ok(instance)
}

pub fn primary_port(instance: &Value) -> Option<Value> {
    let mut ports = instance["status"]["networkAttachmentStatuses"].listed();
    ports.retain(|port| port["ipAddress"].truthy());
    ports.iter().find(|port| port["primary"].truthy()).or(ports.first()).cloned()
}

fn subnet_of(hub: &Cluster, instance: &Value, port: &Value, namespace: &str) -> Result<Value> {
    let reference = &port["subnetRef"];
    let mut subnet = find(hub, "Subnet", None, reference)?;
    if let Some(name) = reference.as_str().filter(|_| subnet.is_null()) {
        subnet = hub.collection(OSAC_API, "Subnet", Some(namespace))?.get(name)?.into();
    }
    if subnet.is_null() && reference.truthy() {
        let name = &instance["metadata"]["name"];
        return Err(format!("the Subnet {reference} of the BareMetalInstance {name} does not exist").into());
    }
    Ok(subnet)
}

fn address_of<'a>(ip: &ExternalIp, live: &'a Value) -> Result<&'a Value> {
    let described = format!("the ExternalIP {}/{}", ip.namespace, ip.name);
    if live.is_null() {
        return Err(format!("{described} does not exist").into());
    }
    let address = live["metadata"]["annotations"].get(ALLOCATED_ADDRESS);
    Ok(address.ok_or_else(|| format!("{described} has no annotation {ALLOCATED_ADDRESS} yet"))?)
}
