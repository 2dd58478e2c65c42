//! Runs OSAC's bare-metal network provisioning, and Ansible playbooks, from one binary.
//!
//! This crate is the command line, which is the public interface: flags, exit codes and what is printed. Start with
//! `cli/mod.rs`. `docs/architecture.md` explains the crates below it.

mod built_in;
mod capture;
mod cli;
#[cfg(test)]
mod properties;
mod report;

pub use cli::main;
