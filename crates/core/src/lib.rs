//! What every other crate shares: values and their marks, YAML, vault, changes, events, plans as data, and waiting.
//!
//! Start with [`value::Value`]. [`context::RunContext`] holds what belongs to one run.

pub mod change;
pub mod context;
mod environment;
pub mod event;
pub mod files;
mod helpers;
mod known_secrets;
pub mod plan;
pub mod runtime;
pub mod status_line;
pub mod value;

pub use environment::Environment;
