//! OSAC's domain: who owns what, the claims on addresses, and the modules that the built-in roles are made of.
//!
//! Start with `owner`, then `claims`. `request` turns a job's resource into typed fields, and `site` does the same for
//! the environment. `contract` reads the operator's tasks and answers them. `netris`, `nico`, `agentless` and `hub` are
//! the backends. `survey` reads a whole site for `audit` and `trace`.

mod agent_inventory;
mod agentless;
pub mod audit;
mod backend;
mod claims;
pub mod contract;
pub mod coverage;
mod dns_records;
mod filters;
pub mod hub;
mod keys;
mod names;
mod namesakes;
mod netris;
mod network;
mod nico;
mod owner;
mod request;
pub mod site;
pub mod standing;
mod survey;
pub mod trace;

use rackwright_ansible::Extension;

/// The name under which playbooks find the built-in roles and modules.
pub const COLLECTION: &str = "rackwright.osac";

pub static EXTENSION: Extension = Extension {
    modules: &[
        audit::MODULES,
        dns_records::MODULES,
        contract::MODULES,
        request::MODULES,
        netris::MODULES,
        nico::MODULES,
        hub::MODULES,
        agentless::MODULES,
        network::MODULES,
    ],
    filters: filters::FILTERS,
    lookups: site::LOOKUPS,
    host_kinds: &[agent_inventory::AGENTS],
    known_apis: &[netris::routes::API],
};
