//! Modules for OSAC's own objects and the clusters that it hosts.

pub mod agents;
mod cidrs;
mod external_ip;
mod guards;
mod guest;
mod hosted;
mod infraenv;
mod lookup;
pub mod metallb;
pub mod nmstate;
mod objects;
mod order;
mod request;
mod token;
mod vips;

pub use cidrs::ClusterCidrs;
pub use external_ip::{ALLOCATED_ADDRESS, ExternalIp};
pub use hosted::HYPERSHIFT_API;
pub use order::NodeRequest;
use rackwright_ansible::modules::Foresight::{self, Exact, ReadOnly};
use rackwright_ansible::modules::{Module, arguments};
use rackwright_clients::kubernetes::Credentials;
pub use request::strategy_of;

pub const OSAC_API: &str = "osac.openshift.io/v1alpha1";
pub const ORDER_LABEL: &str = "osac.openshift.io/clusterorder";

/// A module of the built-in collection that takes Kubernetes credentials.
macro_rules! on_the_hub {
    ($name:literal, $arguments:ty, $foresight:expr, $run:expr) => {
        Module {
            names: &[concat!("rackwright.osac.", $name)],
            arguments: &[arguments::<$arguments>(), arguments::<Credentials>()],
            foresight: $foresight,
            run: $run,
        }
    };
}

pub static MODULES: &[Module] = &[
    on_the_hub!("api_endpoint", hosted::ApiEndpoint, ReadOnly, hosted::api_endpoint),
    on_the_hub!("guest_cluster", guest::GuestCluster, ReadOnly, guest::guest_cluster),
    on_the_hub!("cluster_readiness", hosted::Readiness, ReadOnly, hosted::cluster_readiness),
    on_the_hub!("cluster_vips", vips::Vips, Exact, vips::cluster_vips),
    on_the_hub!("order_info", order::Order, ReadOnly, order::order_info),
    on_the_hub!("cluster_settings", order::Settings, ReadOnly, order::cluster_settings),
    on_the_hub!("resource_info", lookup::Reference, ReadOnly, lookup::resource_info),
    on_the_hub!("attachment_info", request::Attachment, ReadOnly, request::attachment_info),
    on_the_hub!("objects", objects::Objects, Exact, objects::objects),
    on_the_hub!("lease", guards::Lease, Exact, guards::lease),
    on_the_hub!("finalizer", guards::Finalizer, Exact, guards::finalizer),
    on_the_hub!("cluster_agents", agents::Agents, Exact, agents::cluster_agents),
    on_the_hub!("release_agents", agents::Release, Exact, agents::release_agents),
    on_the_hub!("nmstate_configs", nmstate::Configs, Exact, nmstate::nmstate_configs),
    on_the_hub!("metallb_address", metallb::Address, Exact, metallb::metallb_address),
    Module {
        names: &["rackwright.osac.request_info"],
        arguments: &[arguments::<request::Request>()],
        foresight: ReadOnly,
        run: request::request_info,
    },
    Module {
        names: &["osac.service.client_token"],
        arguments: &[arguments::<token::ClientToken>()],
        foresight: Foresight::None,
        run: token::client_token,
    },
];
