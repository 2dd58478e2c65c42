//! An ExternalIP on MetalLB, where one of two Services holds the address: a parking one, or one that leads to a VM.
//!
//! A move makes the new Service share the address, and deletes the old one only once MetalLB has agreed. So the address
//! is never free for a Service that waits on a full pool, and any later run can finish the move.

mod address;
mod holders;
mod machines;
mod pool;
mod service;

pub use address::{Address, metallb_address};
pub use pool::{Pool, metallb_pool, noted_namespace};
pub use service::{METALLB_API, METALLB_NAMESPACE, assigned, held_by};
