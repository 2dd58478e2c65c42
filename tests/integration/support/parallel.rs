//! Doing a test's work side by side, without crowding out the other tests.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::process::Command;
use std::sync::LazyLock;

use parking_lot::{Mutex, MutexGuard};

use super::http::RUNTIME;
use super::process::program;

/// Works on up to `width` items at a time, and gives the results in the items' order. Tries them all before it fails.
pub fn side_by_side<T: Debug + Sync, R: Send>(items: &[T], width: usize, work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().next();
    let done = Mutex::new(Vec::new());
    let failed = Mutex::new(Vec::new());
    let worker = || {
        while let Some((index, item)) = next() {
            match catch_unwind(AssertUnwindSafe(|| work(item))) {
                Ok(result) => done.lock().push((index, result)),
                Err(_) => {
                    eprintln!("in {item:?}");
                    failed.lock().push(item);
                }
            }
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..width.min(items.len()) {
            scope.spawn(worker);
        }
    });
    let failed = failed.into_inner();
    assert!(failed.is_empty(), "{failed:?}");
    let mut done = done.into_inner();
    done.sort_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Gives `work`, and all that it starts, a low priority: bulk work then fills the time in which other tests wait, and
/// does not upset their time limits. It must not be what starts the hub that all tests share.
pub fn in_background<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    LazyLock::force(&RUNTIME);
    let at_low_priority = || {
        // Linux keeps a priority for each thread. If this one's is lower already, `renice` may refuse.
        let thread = nix::unistd::gettid().to_string();
        Command::new(program("renice")).args(["-n", "10", "-p", &thread]).output().unwrap();
        work()
    };
    std::thread::scope(|scope| scope.spawn(at_low_priority).join()).unwrap_or_else(|panic| resume_unwind(panic))
}

/// Held while dozens of jobs run at once, as two such crowds would make each other's requests time out.
pub fn await_room_for_a_crowd() -> MutexGuard<'static, ()> {
    static ROOM: Mutex<()> = Mutex::new(());
    ROOM.lock()
}
