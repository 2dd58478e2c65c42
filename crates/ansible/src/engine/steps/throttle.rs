//! `throttle` under a free strategy, where hosts come to a task one by one.

use std::collections::HashMap;

use parking_lot::{Condvar, Mutex};

use crate::playbook::Task;

#[derive(Default)]
pub struct Throttle {
    /// How many hosts are in each task, by its position: each host reads an included file for itself.
    inside: Mutex<HashMap<String, usize>>,
    has_room: Condvar,
}

impl Throttle {
    /// Waits until fewer than `most` hosts are in the task.
    pub fn in_turn<T>(&self, task: &Task, most: usize, work: impl FnOnce() -> T) -> T {
        let key = task.position.to_string();
        let mut inside = self.inside.lock();
        self.has_room.wait_while(&mut inside, |inside| inside.get(&key).is_some_and(|count| *count >= most));
        *inside.entry(key.clone()).or_default() += 1;
        drop(inside);

        let done = work();
        self.inside.lock().entry(key).and_modify(|count| *count -= 1);
        self.has_room.notify_all();
        done
    }
}
