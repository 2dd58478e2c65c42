//! The dry run.

mod captured_site;
mod output;
mod promise;
mod roles;
mod saved;

pub use promise::keeps_its_promise;
