//! Recurrence rules as AAP takes them: a `DTSTART`, and `RRULE`s and `EXRULE`s of RFC 5545, apart by spaces.
//!
//! A rule counts on the wall clock of its time zone. A time that the zone skips is left out, and one that it has
//! twice counts once.

mod parse;
mod rule;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, TimeZone};
use rule::Rule;

/// More than a year of minutes. If that many times in a row are excluded, all are taken to be.
const MOST_EXCLUDED: usize = 600_000;

pub struct Recurrence {
    zone: TimeZone,
    included: Vec<Rule>,
    excluded: Vec<Rule>,
}

impl Recurrence {
    /// `None` if it has run out.
    pub fn next_after(&self, time: Timestamp) -> Option<Timestamp> {
        let local = self.zone.to_datetime(time);
        self.included.iter().filter_map(|rule| self.next_of(rule, local, time)).min()
    }

    fn next_of(&self, rule: &Rule, local: DateTime, after: Timestamp) -> Option<Timestamp> {
        let mut exclusions: Vec<_> = self.excluded.iter().map(|rule| rule.times_after(local).peekable()).collect();
        let mut is_excluded = |candidate: DateTime| {
            exclusions.iter_mut().any(|times| {
                while times.next_if(|time| *time < candidate).is_some() {}
                times.peek() == Some(&candidate)
            })
        };
        let candidates = rule.times_after(local).take(MOST_EXCLUDED).filter(|candidate| !is_excluded(*candidate));
        candidates.filter_map(|candidate| self.instant_of(candidate)).find(|instant| *instant > after)
    }

    fn instant_of(&self, local: DateTime) -> Option<Timestamp> {
        let instant = self.zone.to_ambiguous_timestamp(local);
        if matches!(instant.offset(), AmbiguousOffset::Gap { .. }) { None } else { instant.earlier().ok() }
    }
}
