//! A client for the Netris controller.
//!
//! [`Netris`] reads and writes objects by their path, over a session. [`ipam`], [`nat`] and [`vnet`] add what is
//! particular to those kinds.

mod client;
mod controller;
mod ids;
pub mod ipam;
pub mod nat;
mod paths;
mod session;
pub mod vnet;

pub use client::Netris;
pub use controller::Controller;
pub use ids::{id_of, shown_id};
pub use paths::{ACLS, CLUSTER_TEMPLATES, L4LB, SERVER_CLUSTERS};
