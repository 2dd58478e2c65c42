//! What can be wrong with a user's files.

use std::path::Path;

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

    /// Where one of these folders holds plugins of the kind, an unknown name is no typing mistake but Python.
    pub fn given_plugins_in<'a>(self, folders: impl IntoIterator<Item = &'a Path>) -> Self {
        let ProblemKind::UnknownName { what, name } = &self.kind else { return self };
        let mut plugins = folders.into_iter().map(|folder| folder.join(format!("{what}_plugins")));
        let Some(found) = plugins.find(|folder| folder.is_dir()) else { return self };
        let message =
            format!("the {what} `{name}` is not supported: the Python plugins in {} do not run", found.display());
        Self::unsupported(what, name, message, self.position.as_ref())
    }
}

impl From<yaml::SyntaxError> for Problem {
    fn from(error: yaml::SyntaxError) -> Self {
        Self::invalid(error.message, Some(&error.position))
    }
}
