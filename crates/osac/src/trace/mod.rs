//! Why something cannot be reached: each link from a DNS name to the hosts, with the first broken one marked.
//!
//! `start` finds what a word names, `paths` follows each way in, `fabric` has the links in Netris, and `acls` those
//! that filter.

mod acls;
mod fabric;
mod link;
mod paths;
mod start;

use serde::Serialize;

pub use self::link::{Link, Path, State};
use self::paths::Tracer;
use crate::survey::{Reach, Survey};

pub const FORMAT_VERSION: u32 = 1;

#[derive(Serialize)]
pub struct Trace {
    pub format_version: u32,
    pub query: String,
    /// Empty if nothing on the site has that name or address.
    pub paths: Vec<Path>,
    /// What could not be read, and why.
    pub unread: Vec<String>,
}

/// `query` is an address, a DNS name, a resource or a host.
pub fn trace(reach: &Reach<'_>, query: &str) -> Trace {
    let survey = Survey::read(reach);
    let holdings = survey.holdings();
    let tracer = Tracer::new(reach, &survey, &holdings);
    let paths = start::paths_for(&tracer, query.trim());
    let failures = survey.unread.all().into_iter().filter(|unread| unread.is_failure);
    let unread = failures.map(|unread| format!("{} could not be read: {}", unread.what, unread.why)).collect();
    Trace { format_version: FORMAT_VERSION, query: query.trim().to_owned(), paths, unread }
}
