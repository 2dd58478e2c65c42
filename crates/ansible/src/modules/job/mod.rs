//! `async`, `poll` and `async_status`.
//!
//! A job is known by its `record`, a JSON file on the host in Ansible's format. A command is `detached` there, and
//! needs nothing more from this run. Any other native module decides here what to do next, so it runs in the
//! `background` of this process, and the run does not end before it.

mod background;
mod detached;
mod record;
mod start;
mod status;

pub use background::Background;
pub use start::Job;

use super::{Foresight, Module, arguments};

pub static MODULES: &[Module] = &[Module {
    names: &["ansible.builtin.async_status"],
    arguments: &[arguments::<status::AsyncStatus>()],
    foresight: Foresight::ReadOnly,
    run: status::async_status,
}];
