//! What people are told of the queue: why a job waits, and by webhook that one needs them.

use super::Queue;
use crate::error::Result;
use crate::store::{Job, Query, Review, Status};

/// Why a job that is pending has not begun.
pub enum Hindrance {
    Planning,
    Reviewer,
    /// It is about the same resource, or of a template that runs one job at a time.
    Job(i64),
    AllPlacesTaken(usize),
}

impl Queue {
    pub fn hindrance_of(&self, job: &Job) -> Option<Hindrance> {
        let state = self.state.lock();
        if job.status != Status::Pending {
            return None;
        }
        if state.under_review.contains_key(&job.id) {
            return Some(Hindrance::Reviewer);
        }
        if state.running.get(&job.id).is_some_and(|running| running.is_planning) {
            return Some(Hindrance::Planning);
        }
        let at = state.waiting.iter().position(|waiting| waiting.work.id == job.id)?;
        let shares = |keys: &[String]| keys.iter().any(|key| state.waiting[at].keys.contains(key));
        let reviewed = state.under_review.iter().filter(|(_, other)| shares(other.key.as_slice())).map(|(id, _)| *id);
        let running = state.running.iter().filter(|(_, other)| shares(&other.keys)).map(|(id, _)| *id);
        let earlier = state.waiting.range(..at).filter(|other| shares(&other.keys)).map(|other| other.work.id);
        let ahead = reviewed.chain(running).chain(earlier).next();
        Some(ahead.map_or(Hindrance::AllPlacesTaken(self.options.most_running), Hindrance::Job))
    }

    pub(super) fn tell_of_review(&self, review: &Review) {
        tracing::info!("job {} waits for a reviewer", review.job);
        if let (Some(webhook), Ok(Some(job))) = (&self.options.webhook, self.store.job(review.job)) {
            webhook.tell("waiting", &job, &review.reason);
        }
    }

    /// For a job whose end is stored.
    pub fn tell_of_end(&self, id: i64) {
        self.progress.notify_one();
        if let (Some(webhook), Ok(Some(job))) = (&self.options.webhook, self.store.job(id))
            && matches!(job.status, Status::Failed | Status::Error)
            && !self.repeats_a_failure(&job).unwrap_or_default()
        {
            webhook.tell("failed", &job, &job.result_traceback);
        }
    }

    /// The operator launches a failed job again and again.
    fn repeats_a_failure(&self, job: &Job) -> Result<bool> {
        let mut query = Query::of("job_template", job.job_template);
        query.require("resource = ?", &job.resource);
        query.require("id < ?", job.id);
        query.order_by("id", true);
        query.limit = Some(1);
        let before = self.store.select::<Job>(&query)?.pop();
        Ok(before.is_some_and(|before| before.result_traceback == job.result_traceback))
    }
}
