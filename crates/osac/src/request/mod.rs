//! The edge. Each job's resource is checked and turned into typed fields here, and the roles work from those.

mod access;
mod attachment;
mod cluster_name;
mod cluster_settings;
mod endpoint;
mod fabric_domain;
mod fields;
mod ingress;
mod instance;
mod network_attachment;
mod network_task;
mod order;
mod resource;
mod segment;
mod workers;

pub use attachment::primary_port;
use rackwright_ansible::modules::Foresight::ReadOnly;
use rackwright_ansible::modules::{Module, arguments};
use rackwright_clients::kubernetes::Credentials;
pub use resource::strategy_of;

use crate::hub::on_the_hub;

/// A module that reads nothing but its arguments.
macro_rules! of_the_input {
    ($name:literal, $arguments:ty, $run:expr) => {
        Module {
            names: &[concat!("rackwright.osac.", $name)],
            arguments: &[arguments::<$arguments>()],
            foresight: ReadOnly,
            run: $run,
        }
    };
}

pub static MODULES: &[Module] = &[
    on_the_hub!("order_info", [order::Order], ReadOnly, order::order_info),
    on_the_hub!("cluster_settings", [cluster_settings::Settings], ReadOnly, cluster_settings::cluster_settings),
    on_the_hub!("access_info", [access::Access], ReadOnly, access::access_info),
    on_the_hub!("attachment_info", [attachment::Attachment], ReadOnly, attachment::attachment_info),
    on_the_hub!("instance_info", [instance::Instance, resource::Expected], ReadOnly, instance::instance_info),
    of_the_input!("request_info", resource::Expected, resource::request_info),
    of_the_input!("fabric_domain_info", fabric_domain::Domain, fabric_domain::fabric_domain_info),
    of_the_input!("ingress_info", ingress::Ingress, ingress::ingress_info),
    of_the_input!("endpoint_info", endpoint::Endpoint, endpoint::endpoint_info),
];
