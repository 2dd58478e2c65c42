//! The plans that jobs have made for review, and what was decided.

use rusqlite::params;

use super::{Job, Query, Review, ReviewState, Status, Store, now};
use crate::error::Result;

impl Store {
    /// The oldest first.
    pub fn reviews_of(&self, job: i64) -> Result<Vec<Review>> {
        self.select(&Query::of("job", job))
    }

    pub fn last_review(&self, job: i64) -> Result<Option<Review>> {
        let mut query = Query::of("job", job);
        query.order_by("id", true);
        query.limit = Some(1);
        Ok(self.select(&query)?.pop())
    }

    /// As JSON: the last one that it has made for review, or a check job's.
    pub fn plan_of(&self, job: &Job) -> Result<Option<String>> {
        if !job.is_check() {
            return Ok(self.last_review(job.id)?.map(|review| review.plan).filter(|plan| !plan.is_empty()));
        }
        let event = self.last_event(job.id, r#"event_data LIKE '{"plan":%'"#)?;
        let data = event.and_then(|event| serde_json::from_str::<serde_json::Value>(&event.event_data).ok());
        Ok(data.map(|data| data["plan"].to_string()))
    }

    /// The job is pending again, and is to be planned. Gives the review's id.
    pub fn open_review(&self, job: i64) -> Result<i64> {
        self.void_open_review(job)?;
        self.write_durably(|transaction| {
            let pending = Status::Pending.word();
            transaction.execute("UPDATE jobs SET status = ?, started = NULL WHERE id = ?", params![pending, job])?;
            let planning = ReviewState::Planning.word();
            transaction.execute("INSERT INTO reviews (job, state) VALUES (?, ?)", params![job, planning])?;
            Ok(transaction.last_insert_rowid())
        })
    }

    pub(super) fn void_open_review(&self, job: i64) -> Result<()> {
        let sql = "UPDATE reviews SET state = 'void' WHERE job = ? AND state IN ('planning', 'waiting')";
        self.execute(sql, params![job])
    }

    pub fn note_plan(&self, review: &Review) -> Result<()> {
        let Review { id, state, plan, likeness, reason, expires, .. } = review;
        let sql = "UPDATE reviews SET state = ?, plan = ?, likeness = ?, reason = ?, expires = ? WHERE id = ?";
        self.execute(sql, params![state.word(), plan, likeness, reason, expires, id])
    }

    /// It is on the disk before the reviewer is told so.
    pub fn note_decision(&self, review: i64, state: ReviewState, user: &str, comment: &str) -> Result<()> {
        let sql = "UPDATE reviews SET state = ?, decided = ?, decided_by = ?, comment = ? WHERE id = ?";
        self.write_durably(|transaction| {
            transaction.execute(sql, params![state.word(), now(), user, comment, review])
        })?;
        Ok(())
    }

    /// A reviewer's last word on plans of this likeness, if it came after `since`.
    pub fn last_decision(&self, likeness: &str, since: &str) -> Result<Option<Review>> {
        let mut query = Query::of("likeness", likeness);
        query.require_that("state IN ('approved', 'denied') AND decided_by != ''");
        query.require("decided > ?", since);
        Ok(self.select(&query)?.pop())
    }
}
