//! The bridge between the engine's threads and asynchronous I/O. Every wait passes here, so that a task's `timeout`
//! and a signal can end it.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::runtime::Handle;

use crate::context::RunContext;
use crate::helpers::STACK_SIZE;

thread_local! {
    /// When the waits of this thread end, and the limit that this came from.
    static DEADLINE: Cell<Option<(Instant, Duration)>> = const { Cell::new(None) };
    static IGNORES_STOP: Cell<bool> = const { Cell::new(false) };
}

#[derive(Debug, Clone, thiserror::Error)]
pub enum Interrupted {
    #[error("Task failed: Timed out after {} second(s).", .0.as_secs())]
    TimedOut(Duration),
    #[error("the run was stopped")]
    Stopped,
}

pub fn handle() -> Handle {
    RunContext::current().io().clone()
}

/// Starts a thread that belongs to the current run.
#[expect(clippy::disallowed_methods)]
pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> std::io::Result<JoinHandle<T>> {
    let context = RunContext::current();
    std::thread::Builder::new().spawn(move || context.enter(work))
}

/// As [`spawn`], with the stack that templates and includes need.
#[expect(clippy::disallowed_methods)]
pub fn spawn_deep<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> std::io::Result<JoinHandle<T>> {
    let context = RunContext::current();
    std::thread::Builder::new().stack_size(STACK_SIZE).spawn(move || context.enter(work))
}

pub fn wait<T>(work: impl Future<Output = T>) -> Result<T, Interrupted> {
    let deadline = DEADLINE.get();
    let context = RunContext::current();
    context.io().block_on(async {
        let timed_out = async {
            let Some((at, limit)) = deadline else { return std::future::pending().await };
            tokio::time::sleep_until(at.into()).await;
            limit
        };
        tokio::select! {
            biased;
            () = context.stop_flag().cancelled(), if !IGNORES_STOP.get() => Err(Interrupted::Stopped),
            limit = timed_out => Err(Interrupted::TimedOut(limit)),
            done = work => Ok(done),
        }
    })
}

pub fn sleep(duration: Duration) -> Result<(), Interrupted> {
    wait(async { tokio::time::sleep(duration).await })
}

/// A duration from a user's number: negative is none, and anything past a year is a year.
pub fn seconds(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds.clamp(0.0, 365.0 * 86_400.0)).unwrap_or_default()
}

/// Runs `work` with every wait in it limited to `limit` in all.
pub fn with_time_limit<T>(limit: Option<Duration>, work: impl FnOnce() -> T) -> T {
    let outer = DEADLINE.get();
    let own = limit.map(|limit| (Instant::now() + limit, limit));
    let earliest = [own, outer].into_iter().flatten().min();
    DEADLINE.set(earliest);
    let done = work();
    DEADLINE.set(outer);
    done
}

/// Makes SIGINT and SIGTERM end every wait, now and later.
pub fn stop_on_signals() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let context = RunContext::current();
    let _inside = context.io().enter();
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let stop_flag = context.stop_flag().clone();
    tokio::spawn(async move {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        stop_flag.cancel();
    });
    Ok(())
}

pub fn stop() {
    RunContext::current().stop_flag().cancel();
}

/// For a write that is under way, and for clearing up: a stop does not end the waits in `work`.
pub fn despite_stop<T>(work: impl FnOnce() -> T) -> T {
    let outer = IGNORES_STOP.replace(true);
    let done = work();
    IGNORES_STOP.set(outer);
    done
}

pub fn is_stopping() -> bool {
    RunContext::current().stop_flag().is_cancelled()
}

/// Does `work` for each item, on up to `limit` threads, and gives the results in the items' order.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], limit: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.iter().enumerate());
    let done = Mutex::new(BTreeMap::new());
    let take = || queue.lock().next();
    let deadline = DEADLINE.get();
    let context = RunContext::current();
    let worker = || {
        DEADLINE.set(deadline);
        while let Some((index, item)) = take() {
            let result = work(item);
            done.lock().insert(index, result);
        }
    };
    // This thread works too, so the work gets done even if no other can be started.
    let helper_count = limit.min(items.len()).saturating_sub(1);
    context.helpers().join_in(helper_count, &|| context.enter(worker));
    done.into_inner().into_values().collect()
}

/// Does different pieces of work at once.
pub fn side_by_side(works: Vec<Box<dyn FnOnce() + Send + '_>>) {
    let waiting: Vec<_> = works.into_iter().map(|work| Mutex::new(Some(work))).collect();
    in_parallel(&waiting, waiting.len(), |slot| slot.lock().take().map(|work| work()));
}
