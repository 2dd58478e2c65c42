//! Locks that outlive the task that took them.

use parking_lot::Mutex;
use rackwright_core::context::RunContext;

use crate::kubernetes::Lock;

#[derive(Default)]
struct Held(Mutex<Vec<(String, Lock)>>);

pub fn hold(key: String, lock: Lock) {
    RunContext::current().kept::<Held>().0.lock().push((key, lock));
}

pub fn release(key: &str) {
    RunContext::current().kept::<Held>().0.lock().retain(|(held, _)| held != key);
}

/// Releases every lock that the run still holds, when it is dropped.
pub struct Scope;

impl Drop for Scope {
    fn drop(&mut self) {
        RunContext::current().kept::<Held>().0.lock().clear();
    }
}
