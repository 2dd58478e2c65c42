//! How long a fault that can pass is sat through, and with which pauses.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use rackwright_core::{Environment, runtime};

use crate::error::{Error, Fault, Result};

const USUAL_BUDGET: Duration = Duration::from_secs(30);

#[derive(Clone, Copy)]
pub struct RetryPolicy {
    /// Counts from the first failure.
    budget: Duration,
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { budget: USUAL_BUDGET }
    }
}

impl RetryPolicy {
    pub const NEVER: Self = Self { budget: Duration::ZERO };

    pub fn from_environment(environment: &Environment) -> Result<Self> {
        let Some(setting) = environment.first(&["RACKWRIGHT_RETRY_SECONDS"]) else { return Ok(Self::default()) };
        let seconds = setting.parse().map_err(|_| Error::permanent("RACKWRIGHT_RETRY_SECONDS must be a number"))?;
        Ok(Self { budget: runtime::seconds(seconds) })
    }

    /// Back-off with jitter, until the budget is spent.
    pub fn pauses(self) -> impl Iterator<Item = Duration> {
        let growing = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(3))
            .without_max_times()
            .with_jitter();
        let mut first_failure = None;
        growing.build().take_while(move |_| first_failure.get_or_insert_with(Instant::now).elapsed() < self.budget)
    }

    /// Makes attempts until one succeeds, one fails in a way that rules out another, or the budget is spent.
    pub fn repeat<T>(self, allows_another: impl Fn(Fault) -> bool, attempt: impl Fn() -> Result<T>) -> Result<T> {
        let mut pauses = self.pauses();
        loop {
            let error = match attempt() {
                Ok(done) => return Ok(done),
                Err(error) => error,
            };
            let asked_by_server = match error.fault {
                Fault::Throttled(pause) => pause,
                _ => Duration::ZERO,
            };
            if !allows_another(error.fault) || asked_by_server > self.budget {
                return Err(error);
            }
            let Some(pause) = pauses.next() else { return Err(error) };
            tracing::info!("{error}; trying again");
            runtime::sleep(pause.max(asked_by_server))?;
        }
    }
}
