//! AAP's job API, so that the OSAC operator can launch rackwright's jobs as it does AAP's.
//!
//! Start with [`serve`], and then follow a launch. `api` takes it for a template of the [`Offer`], `queue` decides
//! when it runs, and an [`Executor`] runs it as a process or a Kubernetes Job. `log` turns its output into events,
//! which `store` keeps, and which `api` and `page` show. `conductor` launches the jobs of workflows and schedules.

mod api;
mod catalogue;
mod conductor;
mod definitions;
mod environment;
mod error;
mod executor;
mod graph;
mod inspection;
mod listener;
mod log;
mod offer;
mod options;
mod organizations;
mod page;
mod queue;
mod recurrence;
mod schedule;
mod sealed;
mod selection;
mod settings;
mod store;
mod template;
mod users;
mod verdict;
mod webhook;
mod workflow;

use std::time::Duration;

pub use catalogue::playbook_folder;
pub use definitions::{LISTS as CONFIG_AS_CODE_LISTS, PLACE_KEY};
pub use environment::{TOKEN_VARIABLE, of_config_as_code as environment_of_config_as_code};
pub use error::Error;
use error::Result;
pub use executor::Executor;
pub use executor::{REREAD_VARIABLE, REVIEWED_PLAN_VARIABLE};
use listener::Listener;
pub use offer::Offer;
pub use options::Options;
use queue::Queue;
use rackwright_core::runtime;
pub use sealed::Handover;
pub use settings::{Runner, Settings};
use store::Store;
pub use store::backup;
pub use template::{Roles, Template};
use tokio::signal::unix::{SignalKind, signal};
pub use users::Users;
pub use webhook::Webhook;

const PURGE_EVERY: Duration = Duration::from_secs(3600);

/// Returns when a signal has come and the jobs have drained.
pub fn serve(options: Options) -> Result<()> {
    let io = runtime::handle();
    let _inside = io.enter();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    options.check_approvals()?;
    let store = Store::open(&options.state_dir)?;
    let listener = Listener::bind(options.listen, options.tls.clone())?;
    let url = listener.url()?;
    let queue = Queue::new(store, options);
    let purge = || queue.store.purge(queue.options.retention_seconds);
    purge()?;
    queue.recover()?;
    conductor::start(&queue)?;
    io.spawn(axum::serve(listener, api::router(&queue)).into_future());
    tracing::info!("serving {} templates at {url}", queue.options.templates.len());
    let mut signalled = async || tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} };
    while io.block_on(tokio::time::timeout(PURGE_EVERY, signalled())).is_err() {
        if let Err(error) = purge() {
            tracing::warn!("{error}");
        }
    }
    queue.drain();
    Ok(())
}
