//! Everything that talks to a service. Each request passes the [`Gate`].

pub mod cache;
pub mod dns;
mod error;
mod gate;
pub mod held_locks;
pub mod http;
pub mod kubernetes;
pub mod netris;
pub mod nico;
mod rehearsal;

pub use error::{Error, Fault, Result};
pub use gate::{Access, Gate, Permit, Review};
pub use rehearsal::Rehearsal;

pub const MOST_REQUESTS_AT_ONCE: usize = 8;
