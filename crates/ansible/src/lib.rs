//! Runs Ansible content: playbooks, inventories, templates, connections and the general modules.
//!
//! Data goes one way: [`playbook`] and [`inventory`] read files into a typed tree, [`engine`] walks it and calls
//! [`modules`], and what happens comes back as events. Start with [`engine::Engine::run`]. A program adds its own
//! modules and filters through an [`Extension`].

pub mod bridge;
pub mod connection;
pub mod engine;
mod extension;
pub mod inventory;
mod layers;
pub mod modules;
pub mod playbook;
mod python_literal;
pub mod template;
mod text_encoding;

pub use extension::Extension;
