//! What a survey could not read.

use parking_lot::Mutex;
use rackwright_ansible::modules::Failure;

#[derive(Clone)]
pub struct Unread {
    pub what: String,
    pub why: String,
    /// False for a limit that the rest was read around.
    pub is_failure: bool,
}

#[derive(Default)]
pub struct Unreadable(Mutex<Vec<Unread>>);

impl Unreadable {
    pub fn noting<T>(&self, what: &str, read: Result<T, impl Into<Failure>>) -> Option<T> {
        read.map_err(|failure| self.add(what, failure.into().message, true)).ok()
    }

    pub fn limit(&self, what: &str, why: String) {
        self.add(what, why, false);
    }

    fn add(&self, what: &str, why: String, is_failure: bool) {
        self.0.lock().push(Unread { what: what.to_owned(), why, is_failure });
    }

    /// In an order that does not depend on which read ended first.
    pub fn all(&self) -> Vec<Unread> {
        let mut all = self.0.lock().clone();
        all.sort_by(|a, b| a.what.cmp(&b.what));
        all
    }
}
