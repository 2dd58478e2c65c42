//! The one place that every request passes. It decides what may be sent, and what may be sent again.

use std::time::Duration;

use rackwright_core::change::Change;
use rackwright_core::{Environment, runtime};

use crate::cache;
use crate::error::{Error, Fault, Result};
use crate::retry::RetryPolicy;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Access {
    Read,
    /// Changes nothing but a session, so a dry run may send it.
    Login,
    /// Is sent again only if it certainly was not acted on.
    Write,
}

impl Access {
    fn may_repeat_after(self, fault: Fault) -> bool {
        match self {
            Self::Read | Self::Login => fault.may_pass(),
            Self::Write => matches!(fault, Fault::NotDelivered | Fault::Throttled(_)),
        }
    }
}

/// Leave to write. Every method that writes asks for one, and only the [`Gate`] makes one.
pub struct Permit(());

/// Asked before each change. It refuses what a reviewed plan does not hold.
pub type Review<'a> = &'a dyn Fn(&Change) -> std::result::Result<(), String>;

#[derive(Clone, Default)]
pub struct Gate {
    is_dry_run: bool,
    is_closed: bool,
    retries: RetryPolicy,
}

impl Gate {
    pub fn new(is_dry_run: bool) -> Self {
        Self { is_dry_run, ..Self::default() }
    }

    /// Lets nothing through, not even a read.
    pub fn closed() -> Self {
        Self { is_dry_run: true, is_closed: true, ..Self::default() }
    }

    pub fn with_settings(self, environment: &Environment) -> Result<Self> {
        Ok(Self { retries: RetryPolicy::from_environment(environment)?, ..self })
    }

    /// The same gate, for requests that are not worth a second try.
    pub fn impatient(&self) -> Self {
        Self { retries: RetryPolicy::NEVER, ..self.clone() }
    }

    /// The same gate, for a task whose author says that it must run even in a dry run.
    pub fn opened(&self) -> Self {
        Self { is_dry_run: false, ..self.clone() }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed
    }

    pub fn is_dry_run(&self) -> bool {
        self.is_dry_run
    }

    /// The pauses between tries, for a caller that has to look again before it sends again.
    pub fn pauses(&self) -> impl Iterator<Item = Duration> + use<> {
        self.retries.pauses()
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

    /// Refuses a request, or traces it as about to be sent. `label` is its method and URL.
    pub(crate) fn admit(&self, access: Access, label: &str) -> Result<()> {
        if self.is_closed || (access == Access::Write && self.is_dry_run) {
            return Err(Error::permanent(format!("{label}: refused, because this is a dry run")));
        }
        tracing::debug!("{label}");
        Ok(())
    }

    /// Sends once. `label` is the method and URL, and starts every error.
    pub fn send_once<T>(
        &self,
        access: Access,
        label: &str,
        timeout: Duration,
        attempt: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.admit(access, label)?;
        let exchange = || runtime::wait(within(timeout, attempt));
        let outcome = if access == Access::Write {
            // A stop falls between writes, so that it is known what was done.
            runtime::wait(async {})?;
            let outcome = runtime::despite_stop(exchange);
            cache::outdate_reads();
            outcome?
        } else {
            exchange()?
        };
        outcome.map_err(|error| Error { message: format!("{label}: {}", error.message), ..error })
    }

    /// Sends, and sends again where that is safe.
    pub fn send<T>(
        &self,
        access: Access,
        label: &str,
        timeout: Duration,
        attempt: impl AsyncFn() -> Result<T>,
    ) -> Result<T> {
        let send_once = || self.send_once(access, label, timeout, attempt());
        self.retries.repeat(|fault| access.may_repeat_after(fault), send_once)
    }
}

async fn within<T>(timeout: Duration, attempt: impl Future<Output = Result<T>>) -> Result<T> {
    match tokio::time::timeout(timeout, attempt).await {
        Ok(outcome) => outcome,
        Err(_) => Err(Error { fault: Fault::TimedOut, message: format!("no reply within {}s", timeout.as_secs_f64()) }),
    }
}
