//! A user, and their rights.

use serde::Deserialize;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Right {
    View,
    /// And cancel.
    Launch,
    /// And deny.
    Approve,
}

impl Right {
    pub fn word(self) -> &'static str {
        match self {
            Self::View => "view",
            Self::Launch => "launch",
            Self::Approve => "approve",
        }
    }
}

#[derive(Clone)]
pub struct User {
    pub name: String,
    pub rights: Vec<Right>,
}

impl User {
    /// Whoever may do anything may look.
    pub fn may(&self, right: Right) -> bool {
        self.rights.contains(&right) || (right == Right::View && !self.rights.is_empty())
    }
}

/// In hex. Digests are what is compared, so that not even a token's length shows in the time taken.
pub fn digest_of(text: &str) -> String {
    Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect()
}

pub fn is_same(digest: &str, other: &str) -> bool {
    digest.as_bytes().ct_eq(other.as_bytes()).into()
}
