//! The open sessions. One is shared by all that use the same target, a bastion above all.
//!
//! They stay open for the next task, as far as the limit on open files allows.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::BoxFuture;
use nix::sys::resource::{Resource, getrlimit};
use parking_lot::Mutex;

use super::login::PrivateKeys;
use super::session::Session;
use super::target::{Route, Target};
use super::trouble::Trouble;

/// Open files are left for the process itself, and for each task that runs: a local command has three pipes.
const FILES_OF_PROCESS: usize = 64;
const FILES_OF_TASK: usize = 4;
/// Two pipes, and a handle on the process.
const FILES_OF_PROXY: usize = 3;
/// As Ansible's `ControlPersist`.
const STALE_AFTER: Duration = Duration::from_secs(60);

/// It stays locked while its session is opened, so that others wait for that one.
type Slot = Arc<tokio::sync::Mutex<Option<Arc<Session>>>>;

/// The session of a target is not closed to make room while one of these exists.
#[derive(Clone, Default)]
pub struct Lease(Slot);

struct Entry {
    lease: Lease,
    last_leased: Instant,
}

impl Entry {
    fn is_idle(&self) -> bool {
        let Lease(slot) = &self.lease;
        // The sessions that lead through a bastion hold its own.
        let carries_no_other = |session: &Arc<Session>| Arc::strong_count(session) == 1;
        Arc::strong_count(slot) == 1 && slot.try_lock().is_ok_and(|open| open.as_ref().is_none_or(carries_no_other))
    }
}

pub struct Sessions {
    entries: Mutex<HashMap<Target, Entry>>,
    /// How many open files the sessions may have.
    room: usize,
    keys: PrivateKeys,
}

impl Sessions {
    pub fn for_forks(forks: usize) -> Self {
        let limit = getrlimit(Resource::RLIMIT_NOFILE).ok().and_then(|(soft, _)| usize::try_from(soft).ok());
        let limit = limit.unwrap_or(usize::MAX);
        let reserved = FILES_OF_PROCESS.saturating_add(forks.saturating_mul(FILES_OF_TASK));
        Self { entries: Mutex::default(), room: limit - reserved.min(limit / 2), keys: PrivateKeys::default() }
    }

    pub(super) fn lease(&self, target: &Target) -> Lease {
        let mut entries = self.entries.lock();
        if let Some(entry) = entries.get_mut(target) {
            entry.last_leased = Instant::now();
            return entry.lease.clone();
        }
        self.make_room(&mut entries, files_of(target));
        let lease = Lease::default();
        entries.insert(target.clone(), Entry { lease: lease.clone(), last_leased: Instant::now() });
        lease
    }

    fn make_room(&self, entries: &mut HashMap<Target, Entry>, wanted: usize) {
        if (entries.len() + 1) * FILES_OF_PROXY <= self.room {
            return;
        }
        let mut needed = wanted + entries.keys().map(files_of).sum::<usize>();
        while needed > self.room
            && let Some(target) = least_missed(entries)
        {
            entries.remove(&target);
            needed -= files_of(&target);
        }
    }

    pub(super) fn forget(&self, target: &Target) {
        self.entries.lock().remove(target);
    }

    /// The future is boxed because a bastion's session is got in the same way.
    pub(super) fn get<'a>(&'a self, target: &'a Target) -> BoxFuture<'a, Result<Arc<Session>, Trouble>> {
        Box::pin(async move {
            let Lease(slot) = self.lease(target);
            let mut slot = slot.lock().await;
            if let Some(open) = slot.as_ref().filter(|session| !session.is_closed()) {
                return Ok(open.clone());
            }
            let session = self.open(target).await?;
            Ok(slot.insert(Arc::new(session)).clone())
        })
    }

    async fn open(&self, target: &Target) -> Result<Session, Trouble> {
        let bastion = match &target.route {
            Route::Jump(bastion) => match self.get(bastion).await {
                Ok(session) => Some(session),
                Err(trouble) => return Err(Trouble::Said(format!("the bastion {}: {trouble}", bastion.host))),
            },
            Route::Direct | Route::Command(_) => None,
        };
        let keys = self.keys.of(target);
        match tokio::time::timeout(target.connect_timeout, Session::open(target, bastion, &keys)).await {
            Ok(opened) => opened,
            Err(_) => Err(Trouble::Said(format!("no login within {}s", target.connect_timeout.as_secs()))),
        }
    }
}

fn files_of(target: &Target) -> usize {
    match target.route {
        Route::Direct => 1,
        Route::Command(_) => FILES_OF_PROXY,
        Route::Jump(_) => 0,
    }
}

/// A stale session, or else the one used last. Each task goes through the hosts in the same order, so closing the
/// oldest would always close the one that is needed next.
fn least_missed(entries: &HashMap<Target, Entry>) -> Option<Target> {
    let idle = || entries.iter().filter(|(target, entry)| files_of(target) > 0 && entry.is_idle());
    let stale = idle().find(|(_, entry)| entry.last_leased.elapsed() > STALE_AFTER);
    let (target, _) = stale.or_else(|| idle().max_by_key(|(_, entry)| entry.last_leased))?;
    Some(target.clone())
}
