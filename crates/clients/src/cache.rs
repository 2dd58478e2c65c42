//! What a run keeps between requests: its clients, with their connections and sessions, and how old its reads are.

use std::any::Any;
use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use parking_lot::Mutex;
use rackwright_core::context::RunContext;

use crate::error::Result;

struct Clients<T>(Mutex<HashMap<String, Arc<T>>>);

impl<T> Default for Clients<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

#[derive(Default)]
struct Epoch(AtomicU64);

/// The run's client with this key, built on first use.
pub fn client<T: Any + Send + Sync>(key: &str, build: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
    let clients = RunContext::current().kept::<Clients<T>>();
    if let Some(known) = clients.0.lock().get(key) {
        return Ok(known.clone());
    }
    // Building may send a request, so it happens outside the lock.
    let built = Arc::new(build()?);
    Ok(clients.0.lock().entry(key.to_owned()).or_insert(built).clone())
}

/// What was read in an earlier epoch may be out of date.
pub(crate) fn epoch() -> u64 {
    RunContext::current().kept::<Epoch>().0.load(Ordering::SeqCst)
}

pub fn outdate_reads() {
    RunContext::current().kept::<Epoch>().0.fetch_add(1, Ordering::SeqCst);
}
