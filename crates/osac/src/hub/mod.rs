//! Modules for OSAC's own objects and the clusters that it hosts.

mod address_status;
pub mod agents;
mod cidrs;
mod external_ip;
mod guards;
pub(crate) mod guest;
mod guest_ingress;
mod hosted;
mod infraenv;
mod lookup;
pub(crate) mod metallb;
pub mod nmstate;
mod node_request;
mod objects;
mod supplied_workers;
mod table;
mod token;
pub(crate) mod vips;

pub(crate) use address_status::AddressInStatus;
pub use cidrs::ClusterCidrs;
pub(crate) use external_ip::ExternalIp;
pub use hosted::HYPERSHIFT_API;
pub(crate) use lookup::by_uuid;
pub use node_request::NodeRequest;
use rackwright_ansible::modules::Foresight::{self, Exact, ReadOnly};
use rackwright_ansible::modules::{Module, arguments};
use rackwright_clients::kubernetes::Credentials;
use schemars::JsonSchema;
use serde::Deserialize;
pub(crate) use table::{Check, on_the_hub};

pub use crate::keys::{ORDER_LABEL, OSAC_API};

/// Starts one look at a hosted cluster in the background. If it is ready, `guest_cluster` need not look again.
#[derive(Deserialize, JsonSchema)]
struct ReadAhead {}

pub(crate) static MODULES: &[Module] = &[
    on_the_hub!("api_endpoint", [vips::ApiEndpoint], ReadOnly, vips::api_endpoint),
    on_the_hub!("guest_cluster", [guest::GuestCluster], ReadOnly, guest::guest_cluster),
    on_the_hub!("cluster_readiness", [hosted::Readiness], ReadOnly, hosted::cluster_readiness),
    on_the_hub!("cluster_vips", [vips::Vips], Exact, vips::cluster_vips),
    on_the_hub!("resource_info", [lookup::Reference], ReadOnly, lookup::resource_info),
    on_the_hub!("objects", [objects::Objects], Exact, objects::objects),
    on_the_hub!("lease", [guards::Lease], Exact, guards::lease),
    on_the_hub!("finalizer", [guards::Finalizer], Exact, guards::finalizer),
    on_the_hub!("cluster_agents", [agents::Agents], Exact, agents::cluster_agents),
    on_the_hub!("release_agents", [agents::Release], Exact, agents::release_agents),
    on_the_hub!("nmstate_configs", [nmstate::Configs], Exact, nmstate::nmstate_configs),
    on_the_hub!("supplied_workers", [supplied_workers::SuppliedWorkers], Exact, supplied_workers::supplied_workers),
    on_the_hub!("guest_ingress", [guest_ingress::GuestIngress], Exact, guest_ingress::guest_ingress),
    on_the_hub!("metallb_address", [metallb::Address], Exact, metallb::metallb_address),
    on_the_hub!("metallb_pool", [metallb::Pool], Exact, metallb::metallb_pool),
    on_the_hub!("read_guest_ahead", [ReadAhead, guest::GuestCluster], ReadOnly, guest::read_guest_ahead),
    on_the_hub!("check_agents", [Check, agents::Agents], ReadOnly, agents::check_agents),
    on_the_hub!("check_nmstate_configs", [Check, nmstate::Configs], ReadOnly, nmstate::check_nmstate_configs),
    Module {
        names: &["osac.service.client_token"],
        arguments: &[arguments::<token::ClientToken>()],
        foresight: Foresight::None,
        run: token::client_token,
    },
];
