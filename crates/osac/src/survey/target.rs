//! Where an attachment leads.

use std::net::IpAddr;

use rackwright_clients::netris::id_of;
use rackwright_core::value::Value;

use super::fabric::Fabric;
use super::holdings::Holdings;
use super::hub::Hub;
use super::resource::Resource;
use crate::request::primary_port;

/// What is `None` cannot be told.
pub struct Target<'s> {
    pub address: Option<IpAddr>,
    pub vpc: Option<i64>,
    pub cluster: Option<&'s Resource>,
    /// A bare-metal instance, and the Subnet that it is in.
    pub instance: Option<(&'s Resource, Option<&'s Resource>)>,
}

impl<'s> Target<'s> {
    /// As the role `attach` finds it.
    pub fn of(attachment: &Resource, hub: &'s Hub, fabric: &Fabric, holdings: &Holdings<'_>) -> Self {
        if let Some(destination) = attachment.task_input().get("destination") {
            return Self::of_task(attachment, destination, hub, fabric, holdings);
        }
        let spec = attachment.spec();
        let by_uuid = |kind, field: &str| {
            hub.referred(kind, attachment, &spec[field]).filter(|found| found.uuid() == spec[field].as_str())
        };
        let mut target = Self {
            address: attachment.address_in("osac.openshift.io/target-ip"),
            vpc: fabric.management_vpc,
            cluster: by_uuid("ClusterOrder", "cluster"),
            instance: None,
        };
        let is_ingress = spec["targetEndpoint"].as_str().is_some_and(|end| end.eq_ignore_ascii_case("ingress"));
        if let Some(cluster) = target.cluster.filter(|_| is_ingress) {
            target.vpc = fabric.server_cluster(cluster.name()).and_then(|listed| id_of(&listed["vpc"]));
        }
        if let Some(instance) = by_uuid("BareMetalInstance", "baremetalInstance") {
            let port = primary_port(&instance.object).unwrap_or_default();
            let subnet = hub.referred("Subnet", attachment, &port["subnetRef"]);
            let vnet = subnet.and_then(|subnet| fabric.vnets.named(&holdings.name_for(subnet)).first());
            target.address = target.address.or(port["ipAddress"].as_str().and_then(|text| text.parse().ok()));
            target.vpc = vnet.and_then(|vnet| id_of(&vnet["vpc"]));
            target.instance = Some((instance, subnet));
        }
        target
    }

    /// Under the newest contract, the operator has worked it out.
    fn of_task(
        attachment: &Resource,
        destination: &Value,
        hub: &'s Hub,
        fabric: &Fabric,
        holdings: &Holdings<'_>,
    ) -> Self {
        let domain = &destination["routing_domain"];
        let network = hub.referred("VirtualNetwork", attachment, &domain["virtual_network_id"]);
        let vpc = match domain["type"].as_str() {
            Some("provider_management") => fabric.management_vpc,
            _ => network.and_then(|network| fabric.tenant_vpc(&holdings.name_for(network))),
        };
        let instance = hub.referred("BareMetalInstance", attachment, &attachment.spec()["baremetalInstance"]);
        Self {
            address: destination["address"].as_str().and_then(|text| text.parse().ok()),
            vpc,
            cluster: hub.referred("ClusterOrder", attachment, &attachment.spec()["cluster"]),
            instance: instance.map(|instance| (instance, hub.referred("Subnet", attachment, &domain["subnet_id"]))),
        }
    }
}
