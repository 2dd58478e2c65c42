//! Reading a part of a job's log, at a cost that does not grow with the rest.

use std::ops::Range;

use rusqlite::params;

use super::{Event, Query, Store, Table};
use crate::error::Result;

impl Store {
    pub fn line_count(&self, job: i64) -> Result<i64> {
        let sql = "SELECT coalesce(max(end_line), 0) FROM events WHERE job = ?";
        Ok(self.connection.lock().query_row(sql, [job], |row| row.get(0))?)
    }

    /// Gives `take` each line with its colours, and the event that it is of. Lines count from 0.
    pub fn read_lines(&self, job: i64, wanted: Range<i64>, mut take: impl FnMut(&Event, i64, &str)) -> Result<()> {
        let connection = self.connection.lock();
        let sql = "SELECT * FROM events INDEXED BY events_by_line WHERE job = ? AND end_line > ? ORDER BY end_line";
        let mut statement = connection.prepare_cached(sql)?;
        for event in statement.query_map(params![job, wanted.start], Event::read)? {
            let event = event?;
            if event.start_line >= wanted.end {
                break;
            }
            let lines = (event.start_line..event.end_line).zip(event.stdout.split('\n'));
            lines.filter(|(number, _)| wanted.contains(number)).for_each(|(number, line)| take(&event, number, line));
        }
        Ok(())
    }

    /// With their colours.
    pub fn text_of_lines(&self, job: i64, wanted: Range<i64>) -> Result<String> {
        let mut text = String::new();
        self.read_lines(job, wanted, |_, _, line| text.extend([line, "\n"]))?;
        Ok(text)
    }

    /// The first of those that failed or changed something.
    pub fn events_of_note(&self, job: i64, most: i64) -> Result<Vec<Event>> {
        let mut query = Query::of("job", job);
        query.require_that("(failed OR changed)");
        query.limit = Some(most);
        self.select(&query)
    }

    /// `condition` is on the columns of an event.
    pub fn last_event(&self, job: i64, condition: &'static str) -> Result<Option<Event>> {
        let mut query = Query::of("job", job);
        query.require_that(condition);
        query.order_by("counter", true);
        query.limit = Some(1);
        Ok(self.select(&query)?.pop())
    }
}
