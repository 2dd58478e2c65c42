//! The text of each secret that a run has met.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

#[derive(Default)]
pub struct KnownSecrets {
    texts: RwLock<BTreeSet<String>>,
    /// Until then, no number needs looking up.
    has_a_number: AtomicBool,
}

impl KnownSecrets {
    pub fn add(&self, secret: &str) {
        if secret.parse::<f64>().is_ok() {
            self.has_a_number.store(true, Ordering::Relaxed);
        }
        self.texts.write().insert(secret.to_owned());
    }

    pub fn contains(&self, text: &str) -> bool {
        self.texts.read().contains(text)
    }

    pub fn has_a_number(&self) -> bool {
        self.has_a_number.load(Ordering::Relaxed)
    }

    pub fn spans_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut spans = Vec::new();
        for secret in self.texts.read().iter() {
            if secret.len() <= text.len() && text.contains(secret) {
                spans.extend(text.match_indices(secret).map(|(at, found)| at..at + found.len()));
            }
        }
        spans
    }
}
