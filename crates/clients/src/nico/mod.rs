//! A client for NVIDIA's NICo.

mod api;
mod client;
mod connection;
mod objects;
mod pages;
mod token;

pub use api::Api;
pub use client::{Created, Nico};
pub use objects::{Kind, is_leaving, status_of};
