//! `forks` and `throttle` under a free strategy, where hosts come to a task one by one.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use parking_lot::{FairMutex, Mutex};

use crate::playbook::Task;

pub struct Throttle {
    forks: Places,
    /// By a task's position: each host reads an included file for itself.
    of_tasks: Mutex<HashMap<String, Arc<Places>>>,
}

impl Throttle {
    pub fn new(forks: usize) -> Self {
        Self { forks: Places::new(forks), of_tasks: Mutex::default() }
    }

    /// Waits until a fork is free, and fewer than `most` hosts are in the task.
    pub fn in_turn<T>(&self, task: &Task, most: Option<usize>, work: impl FnOnce() -> T) -> T {
        let Some(most) = most else { return self.forks.in_turn(work) };
        let key = task.position.to_string();
        let of_task = self.of_tasks.lock().entry(key).or_insert_with(|| Arc::new(Places::new(most))).clone();
        of_task.in_turn(|| self.forks.in_turn(work))
    }
}

/// They go to those who have waited longest.
struct Places {
    queue: FairMutex<Queue>,
    give_back: Sender<()>,
}

struct Queue {
    never_taken: usize,
    given_back: Receiver<()>,
}

impl Places {
    fn new(count: usize) -> Self {
        let (give_back, given_back) = channel();
        Self { queue: FairMutex::new(Queue { never_taken: count.max(1), given_back }), give_back }
    }

    fn in_turn<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut queue = self.queue.lock();
        match queue.never_taken.checked_sub(1) {
            Some(left) => queue.never_taken = left,
            None => queue.given_back.recv().expect("`self` holds the sender"),
        }
        drop(queue);

        let done = work();
        self.give_back.send(()).expect("`self` holds the receiver");
        done
    }
}
