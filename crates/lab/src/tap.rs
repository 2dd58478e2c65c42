//! What every simulated request passes: the log, and the fault that has been asked for.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::mpsc::SyncSender;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

/// Told about each request: the service, the method and target, and the outcome.
pub type Log = Arc<dyn Fn(&str, &str, &str) + Send + Sync>;

#[derive(Clone)]
pub struct Tap {
    pub log: Log,
    pub fault: Arc<Mutex<Fault>>,
    /// Wakes the stand-in controllers.
    pub wrote: SyncSender<()>,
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
    pub fn lets_it_act(self) -> bool {
        matches!(self, Self::HangAfter | Self::DropReply | Self::Truncate)
    }
}

impl Tap {
    /// For the lab's own requests.
    pub fn bypassed(&self) -> Self {
        Self { log: Arc::new(|_, _, _| {}), fault: Arc::default(), wrote: self.wrote.clone() }
    }

    /// Gives what `act` made of the request, unless the fault keeps it from acting, and the fault's effect.
    pub fn pass<T>(
        &self,
        service: &str,
        request: &str,
        is_write: bool,
        act: impl FnOnce() -> (T, String),
    ) -> (Option<T>, Option<Effect>) {
        let effect = self.fault.lock().effect_on(&format!("{service} {request}"), is_write);
        let (answer, outcome) = effect.is_none_or(Effect::lets_it_act).then(act).unzip();
        (self.log)(service, request, &outcome.unwrap_or("fault".into()));
        if is_write {
            self.wrote.try_send(()).ok();
        }
        self.fault.lock().struck += u64::from(effect.is_some());
        (answer, effect)
    }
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
        self.effect.filter(|_| self.seen > self.skip && self.seen - self.skip <= self.times)
    }
}
