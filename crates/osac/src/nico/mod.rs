//! Modules for NVIDIA's NICo.

mod address;
mod bgp;
mod compatible;
mod instances;
mod network;
mod object;
mod record;

use compatible::{Endpoint, Goal, Instance, InstanceInfo, InstanceTypeInfo, Peering, Prefix, Vpc, describe, manage};
use rackwright_ansible::modules::Foresight::{Exact, ReadOnly};
use rackwright_ansible::modules::{Module, arguments};
use rackwright_clients::kubernetes::Credentials;
use rackwright_clients::nico::Kind;

use crate::hub::{Check, on_the_hub};

pub static MODULES: &[Module] = &[
    Module {
        names: &["rackwright.osac.nico_vpc", "nvidia.bare_metal.vpc"],
        arguments: &[arguments::<Vpc>(), arguments::<Goal>(), arguments::<Endpoint>()],
        foresight: Exact,
        run: |call| manage::<Vpc>(call, Kind::Vpc),
    },
    Module {
        names: &["rackwright.osac.nico_vpc_prefix", "nvidia.bare_metal.vpc_prefix"],
        arguments: &[arguments::<Prefix>(), arguments::<Goal>(), arguments::<Endpoint>()],
        foresight: Exact,
        run: |call| manage::<Prefix>(call, Kind::Prefix),
    },
    Module {
        names: &["rackwright.osac.nico_vpc_peering", "nvidia.bare_metal.vpc_peering"],
        arguments: &[arguments::<Peering>(), arguments::<Goal>(), arguments::<Endpoint>()],
        foresight: Exact,
        run: |call| manage::<Peering>(call, Kind::Peering),
    },
    Module {
        names: &["rackwright.osac.nico_instance", "nvidia.bare_metal.instance"],
        arguments: &[arguments::<Instance>(), arguments::<Goal>(), arguments::<Endpoint>()],
        foresight: Exact,
        run: |call| manage::<Instance>(call, Kind::Instance),
    },
    Module {
        names: &["rackwright.osac.nico_instance_info", "nvidia.bare_metal.instance_info"],
        arguments: &[arguments::<InstanceInfo>(), arguments::<Endpoint>()],
        foresight: ReadOnly,
        run: |call| describe::<InstanceInfo>(call, Kind::Instance),
    },
    Module {
        names: &["rackwright.osac.nico_instance_type_info", "nvidia.bare_metal.instance_type_info"],
        arguments: &[arguments::<InstanceTypeInfo>(), arguments::<Endpoint>()],
        foresight: ReadOnly,
        run: |call| describe::<InstanceTypeInfo>(call, Kind::InstanceType),
    },
    on_the_hub!("nico_cluster_network", [network::Network, record::OfCluster], Exact, network::nico_cluster_network),
    on_the_hub!(
        "nico_cluster_instances",
        [instances::Instances, record::OfCluster],
        Exact,
        instances::nico_cluster_instances
    ),
    on_the_hub!("nico_address", [address::Address], Exact, address::nico_address),
    on_the_hub!(
        "check_nico_network",
        [Check, network::Network, record::OfCluster],
        ReadOnly,
        network::check_nico_network
    ),
    on_the_hub!("check_nico_address", [Check, address::Address], ReadOnly, address::check_nico_address),
    on_the_hub!("check_bgp_peers", [Check, bgp::Peers], ReadOnly, bgp::check_bgp_peers),
    on_the_hub!("bgp_peers", [bgp::Peers], Exact, bgp::bgp_peers),
];
