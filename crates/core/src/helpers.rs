//! The threads that help with work done side by side. They are kept for the whole run.

use parking_lot::Mutex;
use rayon_core::{ThreadPool, ThreadPoolBuilder};

/// Templates and includes recurse; their depth limits are chosen to fit in this.
pub const STACK_SIZE: usize = 256 << 20;

/// Each is a pool of one thread. In a larger pool, a thread that waits would take up another's work, which may in turn
/// wait for what the first one holds.
#[derive(Default)]
pub struct Helpers {
    idle: Mutex<Vec<ThreadPool>>,
}

impl Helpers {
    /// Runs `work` on this thread and on up to `count` others, and waits for them all.
    pub fn join_in(&self, count: usize, work: &(dyn Fn() + Sync)) {
        let hired: Vec<_> = (0..count).map_while(|_| self.hire()).collect();
        work_with(&hired, work);
        self.idle.lock().extend(hired);
    }

    /// `None` if the process can start no more threads.
    fn hire(&self) -> Option<ThreadPool> {
        let idle = self.idle.lock().pop();
        idle.or_else(|| ThreadPoolBuilder::new().num_threads(1).stack_size(STACK_SIZE).build().ok())
    }
}

fn work_with(helpers: &[ThreadPool], work: &(dyn Fn() + Sync)) {
    let Some((first, others)) = helpers.split_first() else { return work() };
    first.in_place_scope(|scope| {
        scope.spawn(|_| work());
        work_with(others, work);
    });
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Barrier;

    use super::*;

    #[test]
    fn the_same_threads_help_again_and_all_work_at_once() {
        let helpers = Helpers::default();
        let threads = Mutex::new(HashSet::new());
        let all_are_there = Barrier::new(4);
        for _ in 0..3 {
            helpers.join_in(3, &|| {
                all_are_there.wait();
                threads.lock().insert(std::thread::current().id());
            });
        }
        assert_eq!(threads.lock().len(), 4);
    }
}
