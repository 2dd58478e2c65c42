//! Finds what cannot run, before anything runs.

mod findings;
mod forecast;
mod walk;

pub use findings::{Findings, Use, distinct};
pub(super) use walk::check;

pub use super::template_checks::{inherited_problems, template_file_problems, template_problems, value_problems};
