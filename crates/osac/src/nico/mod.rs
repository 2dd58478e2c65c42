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

use crate::hub::on_the_hub;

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
    Module {
        names: &["rackwright.osac.nico_cluster_network"],
        arguments: &[arguments::<network::Network>(), arguments::<record::OfCluster>(), arguments::<Credentials>()],
        foresight: Exact,
        run: network::nico_cluster_network,
    },
    Module {
        names: &["rackwright.osac.nico_cluster_instances"],
        arguments: &[arguments::<instances::Instances>(), arguments::<record::OfCluster>(), arguments::<Credentials>()],
        foresight: Exact,
        run: instances::nico_cluster_instances,
    },
    Module {
        names: &["rackwright.osac.nico_address"],
        arguments: &[arguments::<address::Address>(), arguments::<Credentials>()],
        foresight: Exact,
        run: address::nico_address,
    },
    Module {
        names: &["rackwright.osac.check_nico_network"],
        arguments: &[arguments::<network::Network>(), arguments::<record::OfCluster>(), arguments::<Credentials>()],
        foresight: ReadOnly,
        run: network::check_nico_network,
    },
    on_the_hub!("check_nico_address", address::Address, ReadOnly, address::check_nico_address),
    on_the_hub!("check_bgp_peers", bgp::Peers, ReadOnly, bgp::check_bgp_peers),
    Module {
        names: &["rackwright.osac.bgp_peers"],
        arguments: &[arguments::<bgp::Peers>(), arguments::<Credentials>()],
        foresight: Exact,
        run: bgp::bgp_peers,
    },
];
