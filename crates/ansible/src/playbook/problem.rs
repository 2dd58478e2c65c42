//! What can be wrong with a user's files.

use rackwright_core::value::{Position, yaml};

/// Something in the user's files that keeps them from running.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    pub position: Option<Position>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ProblemKind {
    /// A file or role that is not there.
    Missing,
    /// A file that a role is asked to start from. As in Ansible, no `rescue` catches its absence.
    MissingEntry,
    Invalid,
    Unsupported {
        what: &'static str,
        name: String,
    },
    /// A template that Ansible would fail on too, when it got there.
    FailsIfReached,
    /// The same, for a filter or test of a name that Ansible lacks too, unless the project has a plugin for it.
    UnknownName {
        what: &'static str,
        name: String,
    },
}

impl Problem {
    pub fn invalid(message: impl ToString, position: Option<&Position>) -> Self {
        Self { kind: ProblemKind::Invalid, message: message.to_string(), position: position.cloned() }
    }

    pub fn missing(message: impl ToString, position: Option<&Position>) -> Self {
        Self { kind: ProblemKind::Missing, ..Self::invalid(message, position) }
    }

    pub fn unsupported(
        what: &'static str,
        name: impl ToString,
        message: impl ToString,
        position: Option<&Position>,
    ) -> Self {
        Self { kind: ProblemKind::Unsupported { what, name: name.to_string() }, ..Self::invalid(message, position) }
    }

    pub fn fails_only_if_reached(&self) -> bool {
        matches!(self.kind, ProblemKind::FailsIfReached | ProblemKind::UnknownName { .. })
    }
}

impl From<yaml::SyntaxError> for Problem {
    fn from(error: yaml::SyntaxError) -> Self {
        Self::invalid(error.message, Some(&error.position))
    }
}
