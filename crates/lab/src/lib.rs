//! A simulated site on loopback: Netris, NICo, a hub cluster, its guests and a DNS server, each speaking its wire
//! protocol. It imports none of the product's crates, so that it cannot share the product's mistakes.
//!
//! Start with [`site`], the file that describes a site, and then [`Lab::start`], which serves one. Each service has a
//! module of its name, and lists what it answers in its `routes.rs`. Every request passes `tap`, which logs it and
//! injects faults. `controllers` stands in for what runs on a hub, and `world` is the thread that drives it.

#![allow(clippy::disallowed_methods, reason = "the lab's threads belong to no run of the product")]

mod control;
mod controllers;
mod dns;
mod exports;
mod http;
mod json;
mod kubernetes;
mod netris;
mod nico;
mod runtime;
pub mod site;
mod start;
mod tap;
mod world;

pub use runtime::Stop;
pub use start::Lab;
pub use tap::Log;
