//! The one place that every request passes: time-outs, retries, and the dry run's refusal to write.

use std::time::{Duration, Instant};

use backon::{BackoffBuilder, ExponentialBuilder};
use rackwright_core::change::Change;
use rackwright_core::{Environment, runtime};

use super::{Error, Fault, Result};
use crate::cache;

/// How long a fault that can pass is sat through, unless `RACKWRIGHT_RETRY_SECONDS` says otherwise.
const RETRY_BUDGET: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Access {
    Read,
    /// Changes nothing but a session, so a dry run may send it.
    Login,
    /// Is sent again only if it certainly was not acted on.
    Write,
}

/// Leave to write. Every method that writes asks for one, and only the [`Gate`] makes one.
pub struct Permit(());

/// Asked before each change. It refuses what a reviewed plan does not hold.
pub type Review<'a> = &'a dyn Fn(&Change) -> std::result::Result<(), String>;

#[derive(Clone, Default)]
pub struct Gate {
    dry_run: bool,
    offline: bool,
    retry_budget: Option<Duration>,
}

impl Gate {
    pub fn new(dry_run: bool) -> Self {
        Self { dry_run, ..Self::default() }
    }

    pub fn with_settings(self, environment: &Environment) -> Result<Self> {
        let seconds = environment.first(&["RACKWRIGHT_RETRY_SECONDS"]).map(|seconds| seconds.parse()).transpose();
        Ok(Self {
            retry_budget: seconds
                .map_err(|_| Error::permanent("RACKWRIGHT_RETRY_SECONDS must be a number"))?
                .map(runtime::seconds),
            ..self
        })
    }

    /// The same gate, for requests that are not worth a second try.
    pub fn impatient(&self) -> Self {
        Self { retry_budget: Some(Duration::ZERO), ..self.clone() }
    }

    /// Back-off with jitter, until the retry budget is spent. It counts from the first failure.
    pub fn pauses(&self) -> impl Iterator<Item = Duration> + use<> {
        let (budget, mut started) = (self.retry_budget.unwrap_or(RETRY_BUDGET), None);
        let growing = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_delay(Duration::from_secs(3))
            .without_max_times()
            .with_jitter();
        growing.build().take_while(move |_| started.get_or_insert_with(Instant::now).elapsed() < budget)
    }

    /// Leave to make these changes, once `review` has passed every one of them.
    pub fn permit<'c>(
        &self,
        changes: impl IntoIterator<Item = &'c Change>,
        review: Review<'_>,
    ) -> std::result::Result<Permit, String> {
        changes.into_iter().try_for_each(review)?;
        Ok(Permit(()))
    }

    /// Leave for writes that no plan lists: locks, tokens, probes and the job server's own objects.
    pub fn permit_upkeep(&self) -> Permit {
        Permit(())
    }

    /// Lets nothing through, not even a read.
    pub fn closed() -> Self {
        Self { dry_run: true, offline: true, ..Self::default() }
    }

    /// The same gate, for a task whose author says that it must run even in a dry run.
    pub fn opened(&self) -> Self {
        Self { dry_run: false, ..self.clone() }
    }

    pub fn is_closed(&self) -> bool {
        self.offline
    }

    pub fn is_dry_run(&self) -> bool {
        self.dry_run
    }

    /// Sends once. `label` is the method and URL, and starts every error.
    pub fn send_once<T>(
        &self,
        access: Access,
        label: &str,
        timeout: Duration,
        attempt: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if self.offline || (access == Access::Write && self.dry_run) {
            return Err(Error::permanent(format!("{label}: refused, because this is a dry run")));
        }
        tracing::debug!("{label}");
        let exchange = || runtime::wait(async { tokio::time::timeout(timeout, attempt).await });
        let outcome = if access == Access::Write {
            // A stop falls between writes, so that it is known what was done.
            runtime::wait(async {})?;
            let outcome = runtime::despite_stop(exchange);
            cache::outdate_reads();
            outcome
        } else {
            exchange()
        };
        let no_reply =
            |_| Err(Error { fault: Fault::TimedOut, message: format!("no reply within {}s", timeout.as_secs_f64()) });
        outcome?
            .unwrap_or_else(no_reply)
            .map_err(|error| Error { message: format!("{label}: {}", error.message), ..error })
    }

    /// Sends, and sends again with back-off and jitter where that is safe.
    pub fn send<T>(
        &self,
        access: Access,
        label: &str,
        timeout: Duration,
        attempt: impl AsyncFn() -> Result<T>,
    ) -> Result<T> {
        let mut pauses = self.pauses();
        loop {
            let error = match self.send_once(access, label, timeout, attempt()) {
                Err(error) => error,
                done => return done,
            };
            let is_safe = matches!(error.fault, Fault::NotDelivered | Fault::Throttled(_))
                || (access != Access::Write && error.fault.may_pass());
            let asked = if let Fault::Throttled(wait) = error.fault { wait } else { Duration::ZERO };
            let is_affordable = asked <= self.retry_budget.unwrap_or(RETRY_BUDGET);
            let Some(pause) = pauses.next().filter(|_| is_safe && is_affordable).map(|pause| pause.max(asked)) else {
                return Err(error);
            };
            tracing::info!("{error}; trying again");
            runtime::sleep(pause)?;
        }
    }
}
