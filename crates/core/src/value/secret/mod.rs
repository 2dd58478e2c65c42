//! The secret mark: how a value gets it, how it spreads, and how output hides it.
//!
//! A mark cannot follow a password into a command and back out of its error message, so the run also remembers
//! each secret's text, and [`redact`] removes it from whatever is printed. A number has no mark, and stays a number: it
//! is secret by being remembered.

mod marks;
mod memory;
mod signs;
mod spread;

use std::fmt;

pub use marks::{defies_redaction, hide, holds_secret, mark, mark_and_remember, mark_by_name};
pub use memory::{redact, remember};
use serde::Deserialize;
pub use signs::{HIDDEN, SHORTEST_REMEMBERED, SHORTEST_REMEMBERED_PART, is_secret, name_of_entry, without_secrets};
pub(super) use signs::{bears_on_others, has_entry_given_away, is_given_away_by_name};
pub use spread::derive;

pub use super::text::Secrecy;
use super::{Value, python};

/// A credential. It is never shown.
#[derive(Clone, PartialEq, Eq, Hash, Deserialize, schemars::JsonSchema)]
#[serde(from = "String")]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(secret: String) -> Self {
        remember(&secret);
        Self(secret)
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(HIDDEN)
    }
}

/// The form for messages, with secrets hidden.
impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&python::repr(&hide(self)))
    }
}
