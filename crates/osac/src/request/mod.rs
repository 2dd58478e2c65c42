//! The edge. Each job's resource is checked and turned into typed fields here, and the roles work from those.

mod access;
mod attachment;
mod cluster_name;
mod cluster_settings;
mod fields;
mod instance;
mod network_task;
mod order;
mod resource;
mod workers;

pub use attachment::primary_port;
use rackwright_ansible::modules::Foresight::ReadOnly;
use rackwright_ansible::modules::{Module, arguments};
use rackwright_clients::kubernetes::Credentials;
pub use resource::strategy_of;

use crate::hub::on_the_hub;

pub static MODULES: &[Module] = &[
    on_the_hub!("order_info", [order::Order], ReadOnly, order::order_info),
    on_the_hub!("cluster_settings", [cluster_settings::Settings], ReadOnly, cluster_settings::cluster_settings),
    on_the_hub!("access_info", [access::Access], ReadOnly, access::access_info),
    on_the_hub!("attachment_info", [attachment::Attachment], ReadOnly, attachment::attachment_info),
    on_the_hub!("instance_info", [instance::Instance], ReadOnly, instance::instance_info),
    Module {
        names: &["rackwright.osac.request_info"],
        arguments: &[arguments::<resource::Expected>()],
        foresight: ReadOnly,
        run: resource::request_info,
    },
];
