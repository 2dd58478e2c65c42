//! What can go wrong with a request, and what to do about it.

use std::time::Duration;

use rackwright_core::runtime::Interrupted;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// The request never reached the server, so sending it again is safe.
    NotDelivered,
    /// The server may or may not have acted. Look before sending again.
    ReplyLost,
    /// No reply came in time. The server may have acted, or may yet.
    TimedOut,
    /// A 429, with how long the server asks us to wait.
    Throttled(Duration),
    Status(u16),
    /// A setting is missing or wrong, a reply makes no sense, or the gate refused.
    Permanent,
    Interrupted,
}

#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    pub fault: Fault,
    pub message: String,
}

impl Error {
    pub fn permanent(message: impl ToString) -> Self {
        Self { fault: Fault::Permanent, message: message.to_string() }
    }

    /// Joins the messages of an error and its causes.
    pub fn caused_by(fault: Fault, error: &dyn std::error::Error) -> Self {
        let mut causes: Vec<String> =
            std::iter::successors(Some(error), |error| error.source()).map(ToString::to_string).collect();
        causes.dedup_by(|cause, outer| outer.contains(&*cause));
        Self { fault, message: causes.join(": ") }
    }

    pub fn with_hint(self, hint: &str) -> Self {
        Self { message: format!("{}. {hint}", self.message.trim_end_matches('.')), ..self }
    }
}

impl Fault {
    /// Whether the state may be other than it was read, so that reading it afresh and deciding again can help.
    pub fn calls_for_a_fresh_look(self) -> bool {
        matches!(self, Self::ReplyLost | Self::TimedOut | Self::Status(409 | 500 | 502..=504))
    }

    /// Whether it can pass by itself, so that a wait should go on.
    pub fn may_pass(self) -> bool {
        let is_server_trouble = matches!(self, Self::Throttled(_) | Self::Status(500 | 502..=504));
        is_server_trouble || matches!(self, Self::NotDelivered | Self::ReplyLost | Self::TimedOut)
    }

    /// Whether the server may still be working on the request, after we or a proxy gave up on it.
    pub fn may_land_late(self) -> bool {
        matches!(self, Self::TimedOut | Self::Status(504))
    }
}

impl From<Interrupted> for Error {
    fn from(interrupted: Interrupted) -> Self {
        Self { fault: Fault::Interrupted, message: interrupted.to_string() }
    }
}
