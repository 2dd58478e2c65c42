//! What a server does with the jobs that an earlier one left.

use std::sync::Arc;

use rackwright_core::runtime;
use rackwright_core::value::{Value, json};

use super::Queue;
use super::state::{Case, Followed, Stage, State, Waiting};
use super::terms::Terms;
use crate::error::Result;
use crate::executor::{self, Work};
use crate::sealed;
use crate::settings::Approval;
use crate::store::{Job, Query, ReviewState, Status};

impl Queue {
    pub fn recover(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state.lock();
        self.clear_up_after_ended_jobs()?;
        for job in self.left(Status::Running)? {
            self.recover_running(&mut state, job)?;
        }
        for job in self.left(Status::Pending)? {
            self.recover_waiting(&mut state, &job)?;
        }
        self.dispatch(&mut state);
        Ok(())
    }

    /// A workflow needs no recovery: all that it knows is in the store.
    fn left(&self, status: Status) -> Result<Vec<Job>> {
        let mut query = Query::of("status", status.word());
        query.require_that("graph IS NULL");
        self.store.select(&query)
    }

    /// With their secrets. `None` if those are lost.
    pub fn variables_of(&self, job: &Job) -> Result<Option<Value>> {
        if !job.has_secrets {
            return Ok(json::parse(&job.extra_vars).ok());
        }
        let kept = self.store.sealed_variables(job.id)?;
        Ok(kept.and_then(|kept| sealed::open(&kept, &self.options.token)))
    }

    fn recover_running(self: &Arc<Self>, state: &mut State, job: Job) -> Result<()> {
        let variables = json::parse(&job.extra_vars).unwrap_or_default();
        let template = self.template(job.job_template).map(|template| template.for_launch(&variables));
        let keys = self.keys_of(template.as_ref(), &variables, job.is_check());
        let mut terms = Terms::of(template.as_deref(), &variables);
        terms.time_limit = terms.time_limit.map(|limit| limit.saturating_sub(job.elapsed()));
        let reviewed = self.store.last_review(job.id)?.and(self.case_of(&job)?);
        let stage = reviewed.map_or(Stage::Unreviewed, Stage::HeldToPlan);
        let place = job.place.unwrap_or_default();
        self.follow(state, Followed { id: job.id, keys, template, terms, stage }, move |queue, handle, log| {
            if job.canceled_on.is_some() {
                handle.cancel();
            }
            log.resume()?;
            queue.options.executor.resume(&place, handle, log)
        });
        Ok(())
    }

    /// `None` if its template, or its secrets, are lost.
    fn case_of(&self, job: &Job) -> Result<Option<Case>> {
        let template = self.template(job.job_template).cloned();
        let case = |(template, variables)| Case {
            id: job.id,
            template,
            variables,
            selection: job.selection(),
            asks_anew: false,
        };
        Ok(template.zip(self.variables_of(job)?).map(case))
    }

    fn recover_waiting(&self, state: &mut State, job: &Job) -> Result<()> {
        // A process that was planning for a review. It changes nothing, so it can simply be cut short.
        self.clear_up(job.id);
        let Some(case) = self.case_of(job)? else {
            let cause = "the server restarted before the job began, and keeps no launch's secrets";
            return self.store.finish(job.id, Status::Error, Some(cause));
        };
        if job.canceled_on.is_some() {
            return self.store.finish(job.id, Status::Canceled, None);
        }
        let needs_approval = case.template.approval() != Approval::Never && !job.is_check();
        match self.store.last_review(job.id)? {
            Some(review) => match review.state {
                ReviewState::Waiting => self.hold_for_review(state, case, review),
                ReviewState::Approved | ReviewState::Passed => state.waiting.push_back(self.to_run(case, &review)),
                ReviewState::Planning | ReviewState::Void => state.waiting.push_back(self.to_plan(case)?),
                ReviewState::Denied => self.turn_down(&case, "the plan was denied", false)?,
                ReviewState::Expired => self.turn_down(&case, "nobody approved the plan in time", true)?,
            },
            None if needs_approval => state.waiting.push_back(self.to_plan(case)?),
            None => state.waiting.push_back(Waiting {
                keys: self.keys_of(Some(&case.template), &case.variables, job.is_check()),
                terms: Terms::of(Some(&case.template), &case.variables),
                work: Work::new(job.id, &case.template, &case.variables, job.is_check(), &case.selection),
                stage: Stage::Unreviewed,
            }),
        }
        Ok(())
    }

    /// An earlier server may have been killed between storing a job's end and removing its Job and Secret.
    fn clear_up_after_ended_jobs(self: &Arc<Self>) -> Result<()> {
        let mut with_a_place = Query::default();
        with_a_place.require("finished IS NOT NULL AND place LIKE ?", format!("{}%", executor::PLACE));
        let ids: Vec<i64> = self.store.select::<Job>(&with_a_place)?.iter().map(|job| job.id).collect();
        let queue = self.clone();
        runtime::spawn(move || ids.into_iter().for_each(|id| queue.clear_up(id)))?;
        Ok(())
    }
}
