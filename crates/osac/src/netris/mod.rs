//! Modules for the Netris controller.

pub mod acls;
mod addresses;
mod choice;
mod cluster_network;
pub mod description;
mod external_ip;
mod fabric_domain;
mod forward;
mod host_ports;
mod ingress_address;
pub mod ipam;
mod layout;
mod lease;
mod legacy;
mod log_in;
mod named;
mod named_cluster;
mod nat;
mod network;
mod older_names;
pub mod ownership;
mod pending;
mod placement;
mod pool;
mod port;
pub mod routes;
pub mod security_group;
mod segment;
mod server_cluster;
mod snapshot;
mod subnet;
mod subnet_vnet;
mod translation;
mod vnet;
mod vni;
pub mod vpc;

use rackwright_ansible::modules::Foresight::{Exact, ReadOnly};
use rackwright_ansible::modules::resource::Presence;
use rackwright_ansible::modules::{Module, ModuleCall, Result, arguments};
use rackwright_clients::kubernetes::Credentials;
use rackwright_clients::netris::{Controller, Netris};
use rackwright_core::value::coerce;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::hub::Check;

/// A module of the built-in collection that takes `controller`.
macro_rules! at_the_controller {
    ($name:literal, [$($arguments:ty),+], $foresight:expr, $run:expr) => {
        Module {
            names: &[concat!("rackwright.osac.", $name)],
            arguments: &[$(arguments::<$arguments>(),)+ arguments::<AtController>()],
            foresight: $foresight,
            run: $run,
        }
    };
}

pub static MODULES: &[Module] = &[
    at_the_controller!("netris_addresses", [addresses::Addresses, Credentials], Exact, addresses::netris_addresses),
    at_the_controller!(
        "check_addresses",
        [Check, addresses::Addresses, Credentials],
        ReadOnly,
        addresses::check_addresses
    ),
    at_the_controller!("netris_forward", [forward::Forward, Credentials], Exact, forward::netris_forward),
    at_the_controller!(
        "netris_external_ip_rule",
        [forward::ExternalIpRule, Credentials],
        Exact,
        forward::netris_external_ip_rule
    ),
    at_the_controller!("netris_log_in", [log_in::LogIn], ReadOnly, log_in::netris_log_in),
    at_the_controller!(
        "check_server_cluster",
        [Check, server_cluster::ServerCluster, Credentials],
        ReadOnly,
        server_cluster::check_server_cluster
    ),
    at_the_controller!("netris_nat", [nat::Nat, Credentials], Exact, nat::netris_nat),
    at_the_controller!("netris_legacy_access", [legacy::Legacy], Exact, legacy::netris_legacy_access),
    at_the_controller!("netris_vpc_info", [vpc::VpcInfo], ReadOnly, vpc::netris_vpc_info),
    at_the_controller!("netris_port", [port::Port, Credentials], Exact, port::netris_port),
    at_the_controller!("netris_host_ports", [host_ports::HostPorts, Credentials], Exact, host_ports::netris_host_ports),
    at_the_controller!("netris_leases", [lease::Leases], ReadOnly, lease::netris_leases),
    at_the_controller!(
        "netris_fabric_domain",
        [fabric_domain::FabricDomain],
        Exact,
        fabric_domain::netris_fabric_domain
    ),
    at_the_controller!(
        "netris_ingress_address",
        [ingress_address::IngressAddress],
        Exact,
        ingress_address::netris_ingress_address
    ),
    at_the_controller!("netris_pool", [pool::Pool], Exact, pool::netris_pool),
    at_the_controller!(
        "netris_external_ip",
        [external_ip::Address, Credentials],
        Exact,
        external_ip::netris_external_ip
    ),
    at_the_controller!(
        "netris_virtual_network",
        [network::VirtualNetwork, network::Addressed],
        Exact,
        network::netris_virtual_network
    ),
    at_the_controller!(
        "netris_subnet",
        [subnet::Subnet, network::Addressed, Credentials],
        Exact,
        subnet::netris_subnet
    ),
    at_the_controller!(
        "netris_cluster_network",
        [cluster_network::ClusterNetwork],
        ReadOnly,
        cluster_network::netris_cluster_network
    ),
    at_the_controller!(
        "netris_security_group",
        [security_group::SecurityGroup],
        Exact,
        security_group::netris_security_group
    ),
    at_the_controller!(
        "netris_server_cluster",
        [server_cluster::ServerCluster, Credentials],
        Exact,
        server_cluster::netris_server_cluster
    ),
];

#[derive(Deserialize, JsonSchema)]
struct AtController {
    /// `url`, `username`, `password`, `site_id`, and optionally `tenant_id`, `timeout`, `validate_certs` and
    /// `ca_path`.
    controller: Controller,
}

/// In a removal each read guards a deletion or a release, so none is answered from an earlier task's.
fn connect(call: &ModuleCall<'_>) -> Result<Netris> {
    let netris = Netris::connect(&call.parse::<AtController>()?.controller, &call.gate, call.rehearsal.clone())?;
    let state: Option<Presence> = coerce::from_value(&call.arguments.get("state").into())?;
    Ok(if state == Some(Presence::Absent) { netris.always_fresh() } else { netris })
}
