//! Why a host cannot be reached.

#[derive(Debug, thiserror::Error)]
pub enum Trouble {
    #[error("{0}")]
    Said(String),
    #[error(transparent)]
    Ssh(#[from] russh::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}
