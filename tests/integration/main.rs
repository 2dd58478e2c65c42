//! Tests of the real binary. `scripts/test` installs the servers that they start.

#![expect(clippy::disallowed_methods, reason = "the tests are no run of the product")]

mod adhoc;
mod agentless;
mod attach;
mod audit;
mod bare_metal;
mod claims;
mod cluster;
mod cluster_network;
mod cluster_tasks;
mod command_line;
mod conformance;
mod crashes;
mod deploy;
mod dns;
mod external_access;
mod external_ips;
mod faults;
mod hand_edits;
mod host_attachment;
mod host_tasks;
mod input;
mod kubernetes_inventory;
mod kubernetes_modules;
mod nico;
mod node_sets;
mod nodes;
mod owners;
mod plan;
mod preflight;
mod races;
mod released;
mod route53;
mod secrets;
mod serve;
mod shape;
mod ssh;
mod ssh_certificates;
mod support;
mod tasks;
mod tenant_networks;
mod vault;
mod windows;
