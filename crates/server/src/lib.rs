//! AAP's job API, and what stands behind it: templates, a queue, two executors and a store.

mod api;
mod executor;
mod listener;
mod log;
mod page;
mod queue;
mod settings;
mod store;
mod templates;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

pub use executor::Executor;
use queue::Queue;
use rackwright_core::value::Value;
use rackwright_core::value::secret::Secret;
use rackwright_core::{Environment, runtime};
pub use settings::Settings;
use store::Store;
pub use templates::templates;
use tokio::signal::unix::{SignalKind, signal};

pub const TOKEN_VARIABLE: &str = "RACKWRIGHT_TOKEN";
const PURGE_EVERY: Duration = Duration::from_secs(3600);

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

type Result<T> = std::result::Result<T, Error>;

/// What the program knows of its built-in roles.
#[derive(Clone, Copy)]
pub struct Roles {
    /// Whether a role can do the job of a launch with these variables.
    pub covers: fn(role: &str, variables: &Value, &Environment) -> bool,
    /// The objects that a launch is about, its own resource first. Jobs about one object take turns.
    pub subjects: fn(variables: &Value) -> Vec<String>,
}

pub struct Options {
    pub listen: SocketAddr,
    /// The certificate chain's file, and the key's.
    pub tls: Option<(PathBuf, PathBuf)>,
    pub token: Secret,
    pub roles: Roles,
    pub templates: Vec<Arc<templates::Template>>,
    pub state_dir: PathBuf,
    pub executor: Executor,
    pub most_running: usize,
    pub most_waiting: usize,
    pub retention_seconds: f64,
    pub drain: Duration,
}

/// Returns when a signal has come and the jobs have drained.
pub fn serve(options: Options) -> Result<()> {
    let io = runtime::handle();
    let _inside = io.enter();
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let store = Store::open(&options.state_dir)?;
    let listener = listener::Listener::bind(options.listen, options.tls.clone())?;
    let (url, queue) = (listener.url()?, Queue::new(store, options));
    queue.store.purge(queue.options.retention_seconds)?;
    queue.recover()?;
    runtime::handle().spawn(axum::serve(listener, api::router(queue.clone())).into_future());
    tracing::info!("serving {} templates at {url}", queue.options.templates.len());
    let mut signalled = async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
    while runtime::handle().block_on(tokio::time::timeout(PURGE_EVERY, signalled())).is_err() {
        queue.store.purge(queue.options.retention_seconds).unwrap_or_else(|error| tracing::warn!("{error}"));
    }
    queue.drain();
    Ok(())
}
