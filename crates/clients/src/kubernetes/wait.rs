//! Waiting for objects to reach a state.
//!
//! A wait starts with a plain list, which settles most. Only then are the objects watched. Whatever ends a watch, the
//! next step is a plain list again, so it is always the gate that retries, and that words an error.

use std::time::{Duration, Instant};

use rackwright_core::runtime;
use rackwright_core::value::Value;

use super::cluster::Cluster;
use super::collection::Collection;
use super::objects::Selector;
use super::watch::{News, Watch};
use crate::{Result, cache};

/// A watch that has died silently is noticed after this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const PAUSE_WITHOUT_WATCH: Duration = Duration::from_secs(1);

/// What was waited for, or what was seen last instead.
pub type Waited<T> = std::result::Result<T, String>;

impl Cluster {
    /// Checks again whenever the selected objects change, until `check` passes or the time is up. A rehearsal checks
    /// once. A server that is still starting, or a kind that is not installed yet, is waited for too.
    pub fn wait_for<T>(
        &self,
        (api_version, kind, namespace): (&str, &str, Option<&str>),
        selector: &Selector,
        timeout: Duration,
        mut check: impl FnMut(&[Value]) -> Waited<T>,
    ) -> Result<Waited<T>> {
        let mut wait = Wait::lasting(if self.rehearsal.is_some() { Duration::ZERO } else { timeout });
        let look = || -> Result<Option<(Collection, Vec<Value>)>> {
            let Some(collection) = self.find(api_version, kind, namespace)? else { return Ok(None) };
            let objects = collection.list(selector)?;
            Ok(Some((collection, objects)))
        };
        loop {
            let mut to_watch = None;
            let outcome = match look() {
                Ok(Some((collection, objects))) => {
                    to_watch = Some(collection);
                    check(&objects)
                }
                Ok(None) => check(&[]).map_err(|_| format!("the kind {kind} is not installed")),
                Err(error) if error.fault.may_pass() => Err(error.to_string()),
                Err(error) => return Err(error),
            };
            if wait.ends_with(&outcome) {
                return Ok(outcome);
            }
            if let Some(collection) = &to_watch {
                if let Some(outcome) = wait.follow(Watch::new(collection, selector), &mut check)? {
                    return Ok(outcome);
                }
            } else {
                wait.pause()?;
            }
            cache::outdate_reads();
        }
    }
}

struct Wait {
    deadline: Instant,
    /// What the user was last told.
    reported: String,
}

impl Wait {
    fn lasting(timeout: Duration) -> Self {
        Self { deadline: Instant::now() + timeout, reported: String::new() }
    }

    fn remaining(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Whether this outcome is the last. If not, the user is told what the wait is still for.
    fn ends_with<T>(&mut self, outcome: &Waited<T>) -> bool {
        let Err(seen) = outcome else { return true };
        if self.remaining().is_zero() {
            return true;
        }
        if *seen != self.reported {
            tracing::info!(target: "progress", "waiting: {seen}");
            self.reported.clone_from(seen);
        }
        false
    }

    /// The wait's last outcome, or `None` if the watch gives out before that.
    fn follow<T>(
        &mut self,
        mut watch: Watch<'_>,
        mut check: impl FnMut(&[Value]) -> Waited<T>,
    ) -> Result<Option<Waited<T>>> {
        loop {
            let objects = match watch.next(self.remaining().min(LONGEST_SILENCE))? {
                News::Objects(objects) => objects,
                News::Silence => return Ok(None),
                News::Broken => {
                    self.pause()?;
                    return Ok(None);
                }
            };
            cache::outdate_reads();
            let outcome = check(&objects);
            if self.ends_with(&outcome) {
                return Ok(Some(outcome));
            }
        }
    }

    fn pause(&self) -> Result<()> {
        Ok(runtime::sleep(PAUSE_WITHOUT_WATCH.min(self.remaining()))?)
    }
}
