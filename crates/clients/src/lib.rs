//! Everything that talks to a service: Kubernetes, Netris, NICo, DNS and plain HTTP.
//!
//! Start with `gate.rs`. Each request passes the [`Gate`], and each write needs a [`Permit`] from it. An [`Error`] says
//! by its [`Fault`] whether another try makes sense, and `retry.rs` says when. In a dry run a client puts its writes
//! into a [`Rehearsal`], where later reads see them. [`nico`] is the smallest whole client.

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
mod retry;

pub use error::{Error, Fault, Result};
pub use gate::{Access, Gate, Permit, Review};
pub use rehearsal::Rehearsal;

pub const MOST_REQUESTS_AT_ONCE: usize = 8;
