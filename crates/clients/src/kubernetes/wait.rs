//! Waiting for objects to reach a state.

use std::time::{Duration, Instant};

use http::Method;
use http_body_util::BodyExt;
use rackwright_core::runtime;
use rackwright_core::value::Value;

use super::{Cluster, Collection, Selector, transport_error, with_query};
use crate::{Access, Error, Result, cache};

/// A watch that has died silently is noticed after this long.
const LONGEST_WATCH: Duration = Duration::from_secs(60);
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
        let deadline = Instant::now() + timeout;
        let mut reported = String::new();
        loop {
            let look = || {
                self.find(api_version, kind, namespace)?
                    .map(|found| Ok::<_, Error>((found.list_with_version(selector)?, found)))
                    .transpose()
            };
            let (outcome, watchable) = match look() {
                Ok(Some(((objects, version), collection))) => (check(&objects), Some((collection, version))),
                Ok(None) => (check(&[]).map_err(|_| format!("the kind {kind} is not installed")), None),
                Err(error) if error.fault.may_pass() => (Err(error.to_string()), None),
                Err(error) => return Err(error),
            };
            let remaining = deadline.saturating_duration_since(Instant::now());
            match outcome {
                Err(seen) if !remaining.is_zero() && self.rehearsal.is_none() => {
                    if seen != reported {
                        tracing::info!(target: "progress", "waiting: {seen}");
                    }
                    reported = seen;
                }
                done => return Ok(done),
            }
            if watchable.is_none_or(|(collection, version)| {
                collection.await_change(selector, version, remaining.min(LONGEST_WATCH)).is_err()
            }) {
                runtime::sleep(PAUSE_WITHOUT_WATCH.min(deadline.saturating_duration_since(Instant::now())))?;
            }
            cache::outdate_reads();
        }
    }
}

impl Collection {
    /// Returns at the first event after `version`, or after `limit`.
    fn await_change(&self, selector: &Selector, version: String, limit: Duration) -> Result<()> {
        let target = with_query(
            &self.path(),
            &[selector.query(), vec![("watch", "true".into()), ("resourceVersion", version)]].concat(),
        );
        let first_event = async {
            let response = self.cluster.open(&Method::GET, &target, "application/json", String::new()).await?;
            let is_watching = response.status().is_success();
            let event = response
                .into_body()
                .frame()
                .await
                .transpose()
                .map_err(transport_error)?
                .and_then(|frame| frame.into_data().ok());
            event
                .filter(|event| is_watching && !event.starts_with(br#"{"type":"ERROR""#))
                .map(drop)
                .ok_or_else(|| Error::permanent("the watch ended"))
        };
        let bounded = async { tokio::time::timeout(limit, first_event).await.unwrap_or(Ok(())) };
        self.cluster.gate.send_once(Access::Read, &format!("GET {}{target}", self.cluster.url()), limit * 2, bounded)
    }
}
