//! Why a request to Python gives no result.

use rackwright_core::runtime::Interrupted;

use crate::connection;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// With what was tried.
    #[error("{0}")]
    NoPython(String),
    /// The plugin has failed, or its process.
    #[error("{0}")]
    Failed(String),
    #[error("{0}")]
    Undefined(String),
    /// The plugin needs a value that only the real run has. Holds what that waits on.
    #[error("known after apply: {0}")]
    Unknown(String),
    /// A dry run has stopped the plugin. Holds what it was about to do.
    #[error("it would {0}")]
    HeldBack(String),
    #[error(transparent)]
    Connection(#[from] connection::Error),
    #[error(transparent)]
    Interrupted(#[from] Interrupted),
}
