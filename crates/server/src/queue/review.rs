//! A job that needs approval: it plans, waits for a reviewer, and then runs held to that plan.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use rackwright_core::change::Action;
use rackwright_core::plan::Plan;
use rackwright_core::value::json::Style;
use serde_json::json;

use super::Queue;
use super::state::{Case, Followed, Stage, State, UnderReview, Waiting};
use super::terms::Terms;
use crate::error::Result;
use crate::executor::{End, Handle, Work};
use crate::log::Log;
use crate::sealed;
use crate::settings::Approval;
use crate::store::{Review, ReviewState, Status, now, stamp};
use crate::users::digest_of;

const USUAL_TIMEOUT_SECONDS: u32 = 86_400;
/// A site that moves under every plan would otherwise keep a job going for ever.
const MOST_PLANS: usize = 10;
const MOST_DANGERS_TOLD: usize = 3;

pub struct Decision<'a> {
    pub approves: bool,
    pub user: &'a str,
    pub comment: &'a str,
    /// The id of the review that the user has read, if they say.
    pub review: Option<i64>,
}

pub enum Undecided {
    NotWaiting,
    /// The job has been planned again since.
    OtherPlan,
}

impl Queue {
    pub(super) fn to_plan(&self, case: Case) -> Result<Waiting> {
        let review = self.store.open_review(case.id)?;
        let work = Work::planning(case.id, review, &case.template, &case.variables, &case.selection);
        Ok(self.waiting(work, &case, Stage::Planning(case.clone())))
    }

    pub(super) fn to_run(&self, case: Case, review: &Review) -> Waiting {
        let work = Work::held_to(review, &case.template, &case.variables, &case.selection);
        self.waiting(work, &case, Stage::HeldToPlan(case.clone()))
    }

    fn waiting(&self, work: Work, case: &Case, stage: Stage) -> Waiting {
        let keys = self.keys_of(Some(&case.template), &case.variables, false);
        Waiting { work, keys, terms: Terms::of(Some(&case.template), &case.variables), stage }
    }

    pub(super) fn hold_for_review(&self, state: &mut State, case: Case, review: Review) {
        let key = (self.options.roles.subjects)(&case.variables).into_iter().next();
        state.under_review.insert(case.id, UnderReview { case, review, key });
    }

    /// Takes the job on from a process that has ended. False if that was the job's own end.
    pub(super) fn goes_on_to_review(
        self: &Arc<Self>,
        followed: &Followed,
        end: &End,
        handle: &Handle,
        log: &Log<'_>,
    ) -> Result<bool> {
        let has_left_its_plan = log.result.as_ref().is_some_and(|result| result.has_left_its_plan);
        let plan = log.plan.as_deref().and_then(|text| Plan::parse(text).ok());
        let (case, plan) = match (&followed.stage, plan) {
            (Stage::Planning(case), Some(plan)) if matches!(end, End::Exited(0, _)) => (case, Some(plan)),
            (Stage::HeldToPlan(case), _) if has_left_its_plan && self.store.reviews_of(case.id)?.len() < MOST_PLANS => {
                (case, None)
            }
            _ => return Ok(false),
        };
        // Before the next process can take the job's place in the store.
        self.clear_up(case.id);
        let mut state = self.state.lock();
        if handle.is_canceled() {
            return Ok(false);
        }
        match plan {
            Some(plan) => self.judge(&mut state, case.clone(), &plan)?,
            None => state.waiting.push_front(self.to_plan(case.clone())?),
        }
        state.running.remove(&case.id);
        self.dispatch(&mut state);
        Ok(true)
    }

    fn timeout_of(&self, case: &Case) -> SignedDuration {
        let seconds = case.template.choice.approval_timeout.or(self.options.approval_timeout);
        SignedDuration::from_secs(seconds.map_or(USUAL_TIMEOUT_SECONDS, u32::from).into())
    }

    fn judge(&self, state: &mut State, case: Case, plan: &Plan) -> Result<()> {
        let Some(planned) = self.store.last_review(case.id)? else { return Ok(()) };
        let mut review = Review { plan: json!(plan).to_string(), likeness: likeness_of(&case, plan), ..planned };
        let Some(reason) = reason_to_wait(case.template.approval(), plan) else {
            review.state = ReviewState::Passed;
            self.store.note_plan(&review)?;
            state.waiting.push_front(self.to_run(case, &review));
            return Ok(());
        };
        review.state = ReviewState::Waiting;
        review.reason = reason;
        review.expires = Some(stamp(Timestamp::now() + self.timeout_of(&case)));
        self.store.note_plan(&review)?;
        let earlier = self.store.last_decision(&review.likeness, &stamp(Timestamp::now() - self.timeout_of(&case)))?;
        if let Some(denial) = earlier.filter(|earlier| earlier.state == ReviewState::Denied && !case.asks_anew) {
            let Review { decided_by, job, comment, .. } = denial;
            let way_back = "A user who may approve and launch can ask anew, with Run again";
            let comment = format!("{decided_by} denied the same plan in job {job}. {way_back}. {comment}");
            // Under no name, so that the denial does not renew itself.
            self.store.note_decision(review.id, ReviewState::Denied, "", comment.trim())?;
            return self.turn_down(&case, comment.trim(), false);
        }
        self.tell_of_review(&review);
        self.hold_for_review(state, case, review);
        Ok(())
    }

    pub fn decide(self: &Arc<Self>, id: i64, decision: &Decision<'_>) -> Result<std::result::Result<(), Undecided>> {
        let Decision { approves, user, comment, review: read } = *decision;
        let mut state = self.state.lock();
        let Some(UnderReview { case, review, .. }) = state.under_review.get(&id) else {
            return Ok(Err(Undecided::NotWaiting));
        };
        if read.is_some_and(|read| read != review.id) {
            return Ok(Err(Undecided::OtherPlan));
        }
        if approves {
            self.store.note_decision(review.id, ReviewState::Approved, user, comment)?;
            let approved = self.to_run(case.clone(), review);
            state.waiting.push_front(approved);
        } else {
            self.store.note_decision(review.id, ReviewState::Denied, user, comment)?;
            self.turn_down(case, format!("{user} denied the plan. {comment}").trim(), false)?;
        }
        state.under_review.remove(&id);
        self.dispatch(&mut state);
        Ok(Ok(()))
    }

    pub fn expire_reviews(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state.lock();
        let now = Some(now());
        let overdue = state.under_review.values().filter(|waiting| waiting.review.expires <= now);
        let overdue: Vec<(Case, i64)> = overdue.map(|waiting| (waiting.case.clone(), waiting.review.id)).collect();
        for (case, review) in overdue {
            self.store.note_decision(review, ReviewState::Expired, "", "")?;
            self.turn_down(&case, &format!("nobody approved the plan within {:#}", self.timeout_of(&case)), true)?;
            state.under_review.remove(&case.id);
            self.dispatch(&mut state);
            self.tell_of_end(case.id);
        }
        Ok(())
    }

    /// The newest operator reads from `osac_error` whether to launch a task again.
    pub(super) fn turn_down(&self, case: &Case, cause: &str, is_worth_retrying: bool) -> Result<()> {
        let mut artifacts = json!({});
        if Terms::of(None, &case.variables).needs_artifacts {
            artifacts["osac_error"] = json!({"message": cause, "retryable": is_worth_retrying});
        }
        self.store.note_result(case.id, cause, &artifacts.to_string())?;
        self.store.finish(case.id, Status::Failed, None)?;
        self.progress.notify_one();
        Ok(())
    }
}

fn reason_to_wait(approval: Approval, plan: &Plan) -> Option<String> {
    let dangers = plan.dangers();
    if dangers.is_empty() {
        let is_asked_for = approval == Approval::Always && !plan.changes.is_empty();
        return is_asked_for.then(|| "Every change by this template needs approval.".to_owned());
    }
    let told = dangers.iter().take(MOST_DANGERS_TOLD).cloned().collect::<Vec<_>>().join("; it ");
    let untold = dangers.len().saturating_sub(MOST_DANGERS_TOLD);
    Some(if untold > 0 { format!("The plan {told}; and {untold} more.") } else { format!("The plan {told}.") })
}

/// What is asked for, and what would be touched. A launch also has ids and times of its own, which are left out.
fn likeness_of(case: &Case, plan: &Plan) -> String {
    let shown = sealed::shown(&case.variables);
    let resource = shown["osac_job_vars"].get("resource").or(shown["ansible_eda"]["event"].get("payload"));
    let asked = match resource {
        Some(resource) => json!(
            [&resource["metadata"]["namespace"], &resource["metadata"]["name"], &resource["spec"]]
                .map(|part| part.to_json())
        ),
        None => {
            let mut own = shown.as_map().cloned().unwrap_or_default();
            own.retain(|name, _| !["awx_", "rackwright_"].iter().any(|start| name.to_string().starts_with(start)));
            json!(Style { sort_keys: true, ..Style::default() }.write(&own.into()))
        }
    };
    let touched = plan.changes.iter().map(|change| {
        let fields: Vec<_> =
            change.fields.iter().filter(|_| change.action == Action::Update).map(|own| &own.path).collect();
        json!([change.action, change.kind, change.name, fields])
    });
    digest_of(&json!([case.template.name, asked, touched.collect::<Vec<_>>()]).to_string())
}
