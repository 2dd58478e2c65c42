//! How a module fails.

use rackwright_clients as clients;
use rackwright_core::runtime::Interrupted;
use rackwright_core::value::{Gap, Map, map};

use crate::connection;

pub type Result<T> = std::result::Result<T, Failure>;

pub struct Failure {
    pub message: String,
    pub kind: FailureKind,
    /// More fields for the task's result.
    pub result: Box<Map>,
}

#[derive(Clone, PartialEq)]
pub enum FailureKind {
    Failed,
    /// The same task may succeed later, with nothing changed in what it was asked for.
    ForNow,
    Request(clients::Fault),
    Unreachable,
    /// The module did not get to run to its end, so `failed_when` and `until` have no result to judge.
    Aborted,
    /// A dry run cannot go on with this task. The message says what it waits on.
    Unknown,
}

impl Failure {
    fn of_kind(kind: FailureKind, message: impl ToString) -> Self {
        Self { message: message.to_string(), kind, result: Box::default() }
    }

    pub fn with(message: impl ToString, result: Map) -> Self {
        Self { result: Box::new(result), ..Self::of_kind(FailureKind::Failed, message) }
    }

    pub fn for_now(message: impl ToString) -> Self {
        Self::of_kind(FailureKind::ForNow, message)
    }

    /// A server's refusal counts too: its administrator can end that, and no status tells which ones nobody can.
    pub fn is_worth_retrying(&self) -> bool {
        matches!(self.kind, FailureKind::ForNow | FailureKind::Request(_) | FailureKind::Unreachable)
    }

    /// Someone else wrote first, so the state must be read again.
    pub fn conflict(message: impl ToString) -> Self {
        Self::of_kind(FailureKind::Request(clients::Fault::Status(409)), message)
    }

    /// For a fault of the task itself, which `failed_when` and `until` cannot make good.
    pub fn aborting(self) -> Self {
        if self.kind == FailureKind::Failed { Self { kind: FailureKind::Aborted, ..self } } else { self }
    }

    pub fn fault(&self) -> Option<clients::Fault> {
        if let FailureKind::Request(fault) = self.kind { Some(fault) } else { None }
    }
}

macro_rules! plain_failures {
    ($($source:ty),*) => {$(
        impl From<$source> for Failure {
            fn from(error: $source) -> Self {
                Self::of_kind(FailureKind::Failed, error)
            }
        }
    )*};
}
plain_failures!(String, &str, std::io::Error, rackwright_core::value::vault::VaultError);

impl From<rackwright_core::value::yaml::SyntaxError> for Failure {
    fn from(error: rackwright_core::value::yaml::SyntaxError) -> Self {
        format!("{}: {error}", error.position).into()
    }
}

impl From<Gap> for Failure {
    fn from(gap: Gap) -> Self {
        if let Gap::Unknown(why) = gap { Self::of_kind(FailureKind::Unknown, why) } else { gap.to_string().into() }
    }
}

impl From<Interrupted> for Failure {
    fn from(interrupted: Interrupted) -> Self {
        let mut result = map! { "changed" => false };
        if let Interrupted::TimedOut(limit) = interrupted {
            result.extend(map! { "timedout" => map! { "period" => limit.as_secs() } });
        }
        Self { kind: FailureKind::Aborted, ..Self::with(interrupted, result) }
    }
}

impl From<clients::Error> for Failure {
    fn from(error: clients::Error) -> Self {
        match error.fault {
            clients::Fault::Interrupted => Self::of_kind(FailureKind::Aborted, error),
            fault => Self::of_kind(FailureKind::Request(fault), error),
        }
    }
}

impl From<connection::Error> for Failure {
    fn from(error: connection::Error) -> Self {
        match error {
            connection::Error::Unreachable(why) => Self::of_kind(FailureKind::Unreachable, why),
            connection::Error::Failed(why) => why.into(),
            connection::Error::Denied(why) => Self::of_kind(FailureKind::Aborted, why),
            connection::Error::Interrupted(interrupted) => interrupted.into(),
        }
    }
}
