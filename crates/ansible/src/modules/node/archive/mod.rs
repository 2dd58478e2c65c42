//! Unpacking archives with the host's GNU tar and unzip.

mod attributes;
mod tools;
mod unarchive;

pub use unarchive::{Unarchive, unarchive};
