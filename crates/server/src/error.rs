//! What can go wrong in the server.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the job store: {0}")]
    Store(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Request(#[from] rackwright_clients::Error),
    #[error("{0}")]
    Setting(String),
}

pub type Result<T> = std::result::Result<T, Error>;
