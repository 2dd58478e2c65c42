//! OSAC's domain: who owns what, the claims on addresses, and the modules that the built-in roles are made of.
//!
//! Start with [`claims`], then `netris`.

mod agent_inventory;
mod agentless;
pub mod audit;
pub mod claims;
pub mod coverage;
mod dns_records;
mod filters;
pub mod hub;
mod netris;
mod network;
mod nico;

use rackwright_ansible::Extension;

/// The name under which playbooks find the built-in roles and modules.
pub const COLLECTION: &str = "rackwright.osac";

pub static EXTENSION: Extension = Extension {
    modules: &[
        dns_records::MODULES,
        netris::MODULES,
        nico::MODULES,
        hub::MODULES,
        agentless::MODULES,
        network::MODULES,
    ],
    filters: filters::FILTERS,
    lookups: &[],
    host_kinds: &[agent_inventory::AGENTS],
    known_apis: &[netris::routes::API],
};
