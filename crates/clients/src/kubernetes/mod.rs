//! A client for any Kubernetes kind. kube supplies the connection and its credentials; objects stay plain values, so
//! that nothing in them is dropped.
//!
//! A [`Cluster`] is one API server. Discovery finds a [`Collection`] in it, which is read and written.

mod cluster;
mod collection;
mod credentials;
mod discovery;
mod kind;
mod lock;
mod log;
pub mod objects;
mod transport;
mod wait;
mod watch;
mod writes;

pub use cluster::Cluster;
pub use collection::Collection;
pub use credentials::Credentials;
pub use kind::{Kind, LEASE};
pub use lock::{Lock, Terms, is_abandoned};
pub use objects::Selector;
pub use wait::Waited;
pub use writes::Patch;
