//! What a task can do. Each module is a function of typed arguments; those that change something go through
//! [`resource::converge`].
//!
//! A [`Module`] describes one, and a [`ModuleCall`] is what it is given. `host/sysctl.rs` is a short example.

pub mod bridged;
mod call;
mod command_outcome;
pub mod control;
mod definition;
pub mod dns;
mod failure;
mod file_source;
pub mod host;
pub mod job;
mod journal;
pub mod kubernetes;
mod mode;
pub mod node;
pub mod resource;
mod target;
mod ungathered;
mod waiter;
pub mod web;
pub mod windows;

use std::sync::OnceLock;

pub use call::ModuleCall;
pub use definition::{Arguments, FREE_FORM, Foresight, Module, arguments, short_name};
pub use failure::{Failure, FailureKind, Result};
pub use journal::{Effect, Journal};
pub use mode::Mode;
pub use rackwright_core::change::{Action, Change};
use rackwright_core::value::suggestion;
pub use target::TargetHost;

/// The program's own modules. They are constants of the program, and so belong to no run.
pub(crate) static ADDED: OnceLock<&[&[Module]]> = OnceLock::new();

pub fn all() -> impl Iterator<Item = &'static Module> {
    let general = [
        control::MODULES,
        host::MODULES,
        job::MODULES,
        node::MODULES,
        web::MODULES,
        kubernetes::MODULES,
        dns::MODULES,
        windows::MODULES,
    ];
    let added = ADDED.get().copied().unwrap_or_default();
    general.into_iter().chain(added.iter().copied()).flatten()
}

/// `collections` are searched for a name that has none of its own.
pub fn find(name: &str, collections: &[String]) -> std::result::Result<&'static Module, String> {
    let in_a_collection = collections.iter().find_map(|collection| named(&format!("{collection}.{name}")));
    in_a_collection.or_else(|| named(name)).ok_or_else(|| {
        let known = all().flat_map(|module| module.names).map(|name| short_name(name));
        format!("the module `{name}` is not supported{}", suggestion(short_name(name), known))
    })
}

fn named(name: &str) -> Option<&'static Module> {
    all().find(|module| module.names.iter().any(|own| short_name(own) == short_name(name)))
}
