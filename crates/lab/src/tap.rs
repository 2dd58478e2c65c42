//! What every simulated request passes: the log, and the fault that has been asked for.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Told about each request: the service, the method and target, and the outcome.
pub type Log = Arc<dyn Fn(&str, &str, &str) + Send + Sync>;

#[derive(Clone)]
pub struct Tap {
    log: Log,
    pub fault: Arc<Mutex<Fault>>,
    wake: SyncSender<()>,
}

/// Lets `skip` of the matching requests pass, and strikes the next `times`.
#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fault {
    effect: Option<Effect>,
    /// Text that `<service> <METHOD> <target>` has to hold.
    matching: String,
    writes_only: bool,
    /// Only every other time that the same request comes: each then fails once, and its retry passes.
    each_once: bool,
    #[serde(skip)]
    just_struck: HashSet<String>,
    /// For which every request is held back, whether or not it matches.
    delay_seconds: f64,
    skip: u64,
    times: u64,
    /// The matching requests so far.
    seen: u64,
    /// How many of them have met the effect.
    struck: u64,
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// Neither acts nor answers.
    Hang,
    /// Acts, and never answers.
    HangAfter,
    /// Never answers, and acts only after these seconds.
    Late(f64),
    /// Hangs up without acting.
    Reset,
    /// Acts, and hangs up.
    DropReply,
    /// Acts, and hangs up in the middle of the reply.
    Truncate,
    /// A proxy's HTML page with this status.
    Status(u16),
    /// A 429 with these seconds as `Retry-After`.
    Throttle(u32),
    /// Netris's envelope for a 500, with status 200.
    FailureInside200,
}

impl Effect {
    fn lets_it_act(self) -> bool {
        matches!(self, Self::HangAfter | Self::DropReply | Self::Truncate)
    }
}

impl Tap {
    pub fn new(log: Log, wake: SyncSender<()>) -> Self {
        Self { log, fault: Arc::default(), wake }
    }

    pub fn without_faults(&self) -> Self {
        Self::new(self.log.clone(), self.wake.clone())
    }

    /// For the lab's own requests, which meet no log and no fault.
    pub fn bypassed(&self) -> Self {
        Self::new(Arc::new(|_, _, _| {}), self.wake.clone())
    }

    pub fn log(&self, service: &str, request: &str, outcome: &str) {
        (self.log)(service, request, outcome);
    }

    pub fn wake_controllers(&self) {
        // If the channel is full, they are about to wake anyway.
        self.wake.try_send(()).ok();
    }

    /// Lets the service `act` on a request, unless the fault keeps it from acting. `act` gives its answer, and the
    /// outcome to log.
    pub async fn pass<T>(
        &self,
        service: &str,
        request: &str,
        is_write: bool,
        act: impl Future<Output = (T, String)>,
    ) -> Passed<T> {
        let delay = Duration::try_from_secs_f64(self.fault.lock().delay_seconds).unwrap_or_default();
        if !delay.is_zero() {
            tokio::time::sleep(delay).await;
        }
        let effect = self.fault.lock().effect_on(&format!("{service} {request}"), is_write);
        let answer = if effect.is_none_or(Effect::lets_it_act) {
            let (answer, outcome) = act.await;
            self.log(service, request, &outcome);
            Some(answer)
        } else {
            self.log(service, request, "fault");
            None
        };
        if is_write {
            self.wake_controllers();
        }
        // Counted last, so that whoever sees the count also sees what was done.
        if effect.is_some() {
            self.fault.lock().struck += 1;
        }
        Passed { answer, effect }
    }
}

/// What became of a request.
pub struct Passed<T> {
    /// `None` if the service did not act.
    pub answer: Option<T>,
    pub effect: Option<Effect>,
}

impl Fault {
    fn effect_on(&mut self, request: &str, is_write: bool) -> Option<Effect> {
        if !request.contains(&self.matching) || (self.writes_only && !is_write) {
            return None;
        }
        if self.each_once && !self.just_struck.insert(request.to_owned()) {
            self.just_struck.remove(request);
            return None;
        }
        self.seen += 1;
        let is_due = self.seen > self.skip && self.seen - self.skip <= self.times;
        if is_due { self.effect } else { None }
    }
}
