//! DNS: two providers that change records, and plain queries.

pub mod aws;
pub mod query;
pub mod rfc2136;
pub mod route53;

use super::{Permit, Result};

#[derive(Clone, PartialEq)]
pub struct RecordSet {
    /// In lower case, without the final dot.
    pub name: String,
    pub kind: String,
    pub ttl: u32,
    /// Sorted.
    pub values: Vec<String>,
}

/// One step for one name and type: `after` replaces `before`.
#[derive(Clone)]
pub struct Edit {
    pub before: Option<RecordSet>,
    pub after: Option<RecordSet>,
}

pub trait Zone {
    /// The provider and the zone, for plans and messages.
    fn describe(&self) -> String;
    fn read(&self, name: &str, kind: &str) -> Result<Option<RecordSet>>;
    fn edit(&self, permit: &Permit, edit: &Edit) -> Result<()>;

    /// Describes one of our edits that has not reached all of the provider's servers yet.
    fn unsynced(&self) -> Result<Option<String>> {
        Ok(None)
    }
}

pub fn canonical(name: &str) -> String {
    name.trim().trim_end_matches('.').to_lowercase()
}
