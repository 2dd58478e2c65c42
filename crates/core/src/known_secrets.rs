//! The text of each secret that a run has met.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::RwLock;

/// A secret is looked up by its first bytes, so a search takes no longer for there being many.
pub const SHORTEST: usize = size_of::<u32>();

#[derive(Default)]
pub struct KnownSecrets {
    index: RwLock<Index>,
    /// Until then, no number needs looking up.
    has_a_number: AtomicBool,
}

#[derive(Default)]
struct Index {
    texts: BTreeSet<String>,
    lengths_by_start: BTreeMap<u32, BTreeSet<usize>>,
}

impl KnownSecrets {
    /// One that is shorter than [`SHORTEST`] is not kept.
    pub fn add(&self, secret: &str) {
        let Some(start) = start_of(secret.as_bytes()) else { return };
        if secret.parse::<f64>().is_ok() {
            self.has_a_number.store(true, Ordering::Relaxed);
        }
        let mut index = self.index.write();
        index.texts.insert(secret.to_owned());
        index.lengths_by_start.entry(start).or_default().insert(secret.len());
    }

    pub fn contains(&self, text: &str) -> bool {
        self.index.read().texts.contains(text)
    }

    pub fn has_a_number(&self) -> bool {
        self.has_a_number.load(Ordering::Relaxed)
    }

    pub fn spans_in(&self, text: &str) -> Vec<Range<usize>> {
        let index = self.index.read();
        let mut spans = Vec::new();
        if index.texts.is_empty() {
            return spans;
        }
        for (at, window) in text.as_bytes().windows(SHORTEST).enumerate() {
            let Some(lengths) = start_of(window).and_then(|start| index.lengths_by_start.get(&start)) else { continue };
            let candidates = lengths.iter().map(|length| at..at + length);
            spans.extend(candidates.filter(|span| text.get(span.clone()).is_some_and(|it| index.texts.contains(it))));
        }
        spans
    }
}

fn start_of(bytes: &[u8]) -> Option<u32> {
    bytes.first_chunk().copied().map(u32::from_ne_bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_that_start_alike_or_overlap_are_all_found() {
        let known = KnownSecrets::default();
        for secret in ["pass-1", "pass-12", "abab", "größe"] {
            known.add(secret);
        }
        assert_eq!(known.spans_in("x pass-12 pass-2"), [2..8, 2..9]);
        assert_eq!(known.spans_in("ababab"), [0..4, 2..6]);
        assert_eq!(known.spans_in("pass-ü größe größe"), [8..15, 16..23]);
    }
}
