//! Waiting for the world to catch up. A dry run does not wait: it notes what the run will wait for.

use std::time::Instant;

use rackwright_clients::cache;
use rackwright_clients::kubernetes::Waited;
use rackwright_core::runtime::{self, seconds};

use super::failure::{Failure, Result};
use super::journal::{Effect, Journal};
use super::mode::Mode;

pub struct Waiter<'a> {
    pub(super) mode: Mode,
    pub(super) journal: &'a Journal<'a>,
}

impl Waiter<'_> {
    /// Looks until `look` passes or `timeout` seconds are up, ever less often down to every `pause` seconds. A dry run
    /// looks once.
    pub fn poll<T>(&self, timeout: f64, pause: f64, mut look: impl FnMut() -> Result<Waited<T>>) -> Result<Waited<T>> {
        let started = Instant::now();
        let mut reported = String::new();
        loop {
            let outcome = look()?;
            let left = seconds(timeout).saturating_sub(started.elapsed());
            match outcome {
                Err(seen) if self.mode == Mode::Apply && !left.is_zero() => {
                    if seen != reported {
                        tracing::info!(target: "progress", "waiting: {seen}");
                    }
                    reported = seen;
                }
                done => return Ok(done),
            }
            let growing_pause = started.elapsed() / 2 + seconds(0.02);
            runtime::sleep(growing_pause.min(seconds(pause)).min(left))?;
            cache::outdate_reads();
        }
    }

    /// The end of a wait for `what`. A dry run defers a wait that is not met; a real run fails with what it last saw.
    pub fn waited<T>(&self, what: &str, seconds: f64, outcome: Waited<T>) -> Result<Option<T>> {
        match outcome {
            Ok(found) => Ok(Some(found)),
            Err(seen) if self.mode == Mode::Apply => {
                Err(Failure::for_now(format!("Timed out after {seconds}s waiting for {what}. Last seen: {seen}")))
            }
            Err(seen) => {
                self.journal.report(Effect::Deferred(format!("{what} (now: {seen})")));
                Ok(None)
            }
        }
    }
}
