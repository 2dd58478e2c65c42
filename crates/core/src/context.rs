//! What belongs to one run, and not to the process: its stop flag, its known secrets, its I/O threads and its clients.
//!
//! Any value may be printed and any wait may be stopped, so a context is entered, not passed along. Threads inherit it
//! when they are started through [`crate::runtime`], and `clippy.toml` forbids starting them in any other way.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::{Arc, OnceLock, Weak};

use parking_lot::Mutex;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::sync::CancellationToken;

use crate::helpers::Helpers;
use crate::known_secrets::KnownSecrets;

const IO_THREADS: usize = 2;

thread_local! {
    static ENTERED: RefCell<Weak<Pass>> = const { RefCell::new(Weak::new()) };
    /// A thread that has entered no context, such as a unit test's, is a run by itself.
    static OF_THIS_THREAD: RunContext = RunContext::new();
}

#[derive(Clone)]
pub struct RunContext(Arc<Pass>);

/// One pass through the plays. A run that is held to a plan makes two.
struct Pass {
    kept: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
    run: Arc<Run>,
}

struct Run {
    stop: CancellationToken,
    secrets: KnownSecrets,
    helpers: Helpers,
    io: OnceLock<Runtime>,
    /// What the I/O threads enter.
    first_pass: Weak<Pass>,
}

impl RunContext {
    pub fn new() -> Self {
        Self(Arc::new_cyclic(|first_pass| {
            let run = Run {
                stop: CancellationToken::new(),
                secrets: KnownSecrets::default(),
                helpers: Helpers::default(),
                io: OnceLock::new(),
                first_pass: first_pass.clone(),
            };
            Pass { kept: Mutex::default(), run: Arc::new(run) }
        }))
    }

    pub fn current() -> Self {
        ENTERED.with_borrow(Weak::upgrade).map_or_else(|| OF_THIS_THREAD.with(Self::clone), Self)
    }

    /// The same run, with no client and nothing read yet.
    pub fn separate_pass(&self) -> Self {
        Self(Arc::new(Pass { kept: Mutex::default(), run: self.0.run.clone() }))
    }

    pub fn enter<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer = ENTERED.replace(Arc::downgrade(&self.0));
        let done = work();
        ENTERED.set(outer);
        done
    }

    /// This pass's one `T`, made on first use. It lets the crates above keep their clients and locks here.
    pub fn kept<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        let mut kept = self.0.kept.lock();
        let entry = kept.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(T::default()));
        entry.clone().downcast().expect("each entry has the type of its key")
    }

    pub(crate) fn stop_flag(&self) -> &CancellationToken {
        &self.0.run.stop
    }

    pub(crate) fn secrets(&self) -> &KnownSecrets {
        &self.0.run.secrets
    }

    pub(crate) fn helpers(&self) -> &Helpers {
        &self.0.run.helpers
    }

    pub(crate) fn io(&self) -> &Handle {
        let start = || {
            let first_pass = self.0.run.first_pass.clone();
            Builder::new_multi_thread()
                .worker_threads(IO_THREADS)
                .on_thread_start(move || ENTERED.set(first_pass.clone()))
                .enable_all()
                .build()
                .expect("the process can start threads")
        };
        self.0.run.io.get_or_init(start).handle()
    }
}

impl Default for RunContext {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        // Dropping the runtime would wait for its threads, and this may be one of them.
        if let Some(io) = self.io.take() {
            io.shutdown_background();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering};
    use std::time::Duration;

    use super::RunContext;
    use crate::runtime;
    use crate::value::secret;

    const SECRET: &str = "open-sesame";

    /// What the current run has been through.
    #[derive(Debug, PartialEq)]
    struct Traces {
        is_stopped: bool,
        knows_secret: bool,
        has_kept: bool,
    }

    const ALL: Traces = Traces { is_stopped: true, knows_secret: true, has_kept: true };
    const NONE: Traces = Traces { is_stopped: false, knows_secret: false, has_kept: false };

    fn leave_traces() {
        runtime::stop();
        secret::remember(SECRET);
        RunContext::current().kept::<AtomicBool>().store(true, Ordering::Relaxed);
    }

    fn traces() -> Traces {
        Traces {
            is_stopped: runtime::is_stopping(),
            knows_secret: secret::redact(SECRET) != SECRET,
            has_kept: RunContext::current().kept::<AtomicBool>().load(Ordering::Relaxed),
        }
    }

    #[test]
    fn two_runs_in_one_process_share_nothing() {
        let first = RunContext::new();
        let second = RunContext::new();
        first.enter(leave_traces);
        assert_eq!(first.enter(traces), ALL);
        assert_eq!(second.enter(traces), NONE);
        assert_eq!(traces(), NONE);
        assert!(first.enter(|| runtime::sleep(Duration::ZERO)).is_err());
        assert!(second.enter(|| runtime::sleep(Duration::ZERO)).is_ok());
    }

    #[test]
    fn a_run_inside_another_shares_nothing_with_it() {
        RunContext::new().enter(|| {
            leave_traces();
            assert_eq!(RunContext::new().enter(traces), NONE);
            assert_eq!(traces(), ALL);
        });
    }

    #[test]
    fn a_separate_pass_shares_all_but_what_is_kept() {
        let run = RunContext::new();
        run.enter(leave_traces);
        assert_eq!(run.separate_pass().enter(traces), Traces { has_kept: false, ..ALL });
    }

    #[test]
    fn threads_belong_to_the_run_that_starts_them() {
        let first = RunContext::new();
        let second = RunContext::new();
        first.enter(leave_traces);
        for (run, expected) in [(first, ALL), (second, NONE)] {
            run.enter(|| {
                assert_eq!(runtime::spawn(traces).unwrap().join().unwrap(), expected);
                let on_io_thread = runtime::handle().spawn(async { traces() });
                assert_eq!(runtime::handle().block_on(on_io_thread).unwrap(), expected);
            });
        }
    }
}
