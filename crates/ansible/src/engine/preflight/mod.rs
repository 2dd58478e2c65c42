//! Finds what cannot run, before anything runs.

mod findings;
mod forecast;
mod walk;
mod ways;

pub use findings::{Findings, distinct};
pub(super) use walk::check;
pub use ways::{Met, Verdict, Way};

pub use super::template_checks::{inherited_problems, template_file_problems, template_problems, value_problems};
