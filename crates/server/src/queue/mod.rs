//! Which job runs when. Jobs that share a key run in the order of their launch, and others side by side.

mod notices;
mod recovery;
mod repetition;
mod review;
mod state;
mod terms;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub use notices::Hindrance;
use parking_lot::Mutex;
use rackwright_core::runtime;
use rackwright_core::value::Value;
pub use review::{Decision, Undecided};
use state::{Case, Followed, Running, Stage, State, Waiting};
use terms::Terms;
use tokio::sync::Notify;

use crate::error::Result;
use crate::executor::{self, End, Handle, Work};
use crate::log::Log;
use crate::options::Options;
use crate::organizations::Organization;
use crate::sealed;
use crate::selection::Selection;
use crate::settings::{Approval, Runner};
use crate::store::{Job, NewJob, Origin, Status, Store};
use crate::template::Template;
use crate::verdict::{Circumstances, Verdict, result_in_message};

pub struct Queue {
    pub store: Store,
    pub options: Options,
    /// Is told when a workflow may be able to go on.
    pub progress: Notify,
    state: Mutex<State>,
}

/// What is asked of a template.
#[derive(Default)]
pub struct Launch {
    pub variables: Value,
    pub is_check: bool,
    pub labels: BTreeSet<i64>,
    pub selection: Selection,
    pub origin: Origin,
    /// Empty for a schedule.
    pub user: String,
    /// Its plan goes to a reviewer, even if the same was denied a while ago.
    pub asks_anew: bool,
}

pub enum Refusal {
    Full,
    Draining,
}

impl Queue {
    pub fn new(store: Store, options: Options) -> Arc<Self> {
        Arc::new(Self { store, options, progress: Notify::new(), state: Mutex::default() })
    }

    pub fn template(&self, id: i64) -> Option<&Arc<Template>> {
        self.options.templates.iter().find(|template| template.id == id)
    }

    pub fn template_named(&self, name: &str) -> Option<&Arc<Template>> {
        self.options.templates.iter().find(|template| template.name == name)
    }

    pub fn organization(&self, id: i64) -> Option<&Organization> {
        self.options.organizations.iter().find(|organization| organization.id == id)
    }

    pub fn is_draining(&self) -> bool {
        self.state.lock().is_draining
    }

    pub fn launch(
        self: &Arc<Self>,
        template: &Arc<Template>,
        launch: &Launch,
    ) -> Result<std::result::Result<i64, Refusal>> {
        let launched = &launch.variables;
        let is_check = launch.is_check;
        let selection = launch.selection.or(&template.definition.selection);
        let shown = sealed::shown(launched);
        let has_secrets = shown != *launched;
        // A client launches again what a restart has lost. Nobody would do that for a workflow, or a reviewer.
        let is_reviewed = template.approval() != Approval::Never && !is_check;
        let is_to_seal = has_secrets && (launch.origin != Origin::Client || is_reviewed);
        let sealed = is_to_seal.then(|| sealed::seal(launched, &self.options.token)).transpose()?;
        let keys = self.keys_of(Some(template), launched, is_check);
        let resource = (self.options.roles.subjects)(&shown).into_iter().next().unwrap_or_default();
        let mut state = self.state.lock();
        if state.is_draining {
            return Ok(Err(Refusal::Draining));
        }
        if state.waiting.len() >= self.options.most_waiting {
            return Ok(Err(Refusal::Full));
        }
        let id = self.store.add(&NewJob {
            name: &template.name,
            job_template: template.id,
            job_type: if is_check { "check" } else { "run" },
            resource: &resource,
            extra_vars: &shown.to_json().to_string(),
            has_secrets,
            labels: &launch.labels,
            selection: &selection,
            origin: &launch.origin,
            launched_by: &launch.user,
            graph: None,
            sealed: sealed.as_deref(),
        })?;
        let waiting = if is_reviewed {
            let variables = launched.clone();
            self.to_plan(Case { id, template: template.clone(), variables, selection, asks_anew: launch.asks_anew })?
        } else {
            let work = Work::new(id, template, launched, is_check, &selection);
            Waiting { work, keys, terms: Terms::of(Some(template), launched), stage: Stage::Unreviewed }
        };
        state.waiting.push_back(waiting);
        self.dispatch(&mut state);
        Ok(Ok(id))
    }

    /// What the job is about, and the template if its jobs may not overlap. A plan waits for nothing.
    fn keys_of(&self, template: Option<&Arc<Template>>, variables: &Value, is_check: bool) -> Vec<String> {
        if is_check {
            return Vec::new();
        }
        let mut keys = (self.options.roles.subjects)(variables);
        if let Some(template) = template.map(|template| template.for_launch(variables))
            && !template.is_simultaneous()
        {
            keys.push(template.name.clone());
        }
        keys
    }

    /// False if the job has ended already.
    pub fn cancel(self: &Arc<Self>, id: i64, user: &str) -> Result<bool> {
        let mut state = self.state.lock();
        if let Some(running) = state.running.get(&id) {
            running.handle.cancel();
            // A full store must not keep a job from being stopped.
            if let Err(error) = self.store.note_cancel(id, user) {
                tracing::warn!("{error}");
            }
        } else if state.under_review.contains_key(&id) || state.waiting.iter().any(|waiting| waiting.work.id == id) {
            self.store.note_cancel(id, user)?;
            self.store.finish(id, Status::Canceled, None)?;
            state.waiting.retain(|waiting| waiting.work.id != id);
            state.under_review.remove(&id);
            self.dispatch(&mut state);
            self.progress.notify_one();
        } else if self.store.job(id)?.is_some_and(|job| job.is_workflow() && !job.status.has_ended()) {
            self.store.note_cancel(id, user)?;
            self.progress.notify_one();
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    fn clear_up(&self, id: i64) {
        let place = self.store.job(id).ok().flatten().and_then(|job| job.place);
        if place.is_some_and(|place| self.options.executor.clear_up(&place)) {
            // If this fails, the next server clears up once more.
            self.store.forget_place(id).ok();
        }
    }

    /// Starts each waiting job that shares no key with a running one, nor with one that has waited longer.
    fn dispatch(self: &Arc<Self>, state: &mut State) {
        let mut taken: HashSet<String> = state.running.values().flat_map(|running| running.keys.clone()).collect();
        taken.extend(state.under_review.values().filter_map(|waiting| waiting.key.clone()));
        let mut at = 0;
        while state.running.len() < self.options.most_running && !state.has_stopped {
            let Some(next) = state.waiting.get(at) else { break };
            let must_wait = next.keys.iter().any(|key| taken.contains(key));
            taken.extend(next.keys.clone());
            if must_wait {
                at += 1;
            } else if let Some(Waiting { work, keys, terms, stage }) = state.waiting.remove(at) {
                let heading = stage.heading();
                let job = Followed { id: work.id, keys, template: Some(work.template.clone()), terms, stage };
                self.follow(state, job, move |queue, handle, log| {
                    heading.map_or(Ok(()), |heading| log.begin_part(heading))?;
                    queue.options.executor.run(work, &queue.store, handle, log)
                });
            }
        }
    }

    /// Sees a job to its end, on a thread of its own.
    fn follow(
        self: &Arc<Self>,
        state: &mut State,
        job: Followed,
        work: impl FnOnce(&Self, &Handle, &mut Log<'_>) -> Result<End> + Send + 'static,
    ) {
        let id = job.id;
        let handle = Arc::new(Handle::default());
        let is_planning = matches!(job.stage, Stage::Planning(_));
        state.running.insert(id, Running { keys: job.keys.clone(), handle: handle.clone(), is_planning });
        let queue = self.clone();
        let started = runtime::spawn(move || {
            let mut log = Log::new(&queue.store, id);
            let timer = runtime::handle().spawn(time_out_after(job.terms.time_limit, handle.clone()));
            let end = work(&queue, &handle, &mut log).unwrap_or_else(|error| End::Lost(error.to_string()));
            timer.abort();
            if let Some(template) = &job.template {
                queue.options.executor.release_leases(id, template);
            }
            // The operator would poll for ever a job whose end was not stored.
            while let Err(error) = queue.finish(&job, &end, &handle, &mut log) {
                tracing::warn!("cannot store the end of job {id}: {error}");
                std::thread::sleep(executor::PAUSE_AFTER_ERROR);
            }
        });
        if let Err(error) = started {
            state.running.remove(&id);
            self.store.finish(id, Status::Error, Some(&format!("cannot start a thread: {error}"))).ok();
        }
    }

    fn finish(self: &Arc<Self>, followed: &Followed, end: &End, handle: &Handle, log: &mut Log<'_>) -> Result<()> {
        let id = followed.id;
        let makes_plans = followed.template.as_ref().is_none_or(|template| template.runner != Runner::Ansible);
        log.flush()?;
        if self.goes_on_to_review(followed, end, handle, log)? {
            return Ok(());
        }
        let result = log.result.clone().or_else(|| result_in_message(end));
        if let Some(result) = &result {
            self.store.note_result(id, &result.cause, &result.artifacts)?;
            if let Some(sealed) = &result.sealed_artifacts {
                self.store.note_sealed_artifacts(id, sealed)?;
            }
        }
        let mut state = self.state.lock();
        let job = self.store.job(id)?;
        let circumstances = Circumstances {
            is_canceled: handle.is_canceled(),
            has_timed_out: handle.has_timed_out(),
            has_cause: job.as_ref().is_some_and(|job| !job.result_traceback.is_empty()),
            lacks_its_plan: makes_plans && !log.has_plan && job.as_ref().is_some_and(Job::is_check),
            lacks_its_artifacts: followed.terms.needs_artifacts && result.is_none(),
        };
        let mut verdict = Verdict::of(end, &circumstances);
        if matches!(followed.stage, Stage::Planning(_)) && verdict.status == Status::Successful {
            verdict = Verdict::of_unused_plan(handle.is_canceled());
        }
        let Verdict { status, cause } = verdict;
        self.store.finish(id, status, cause.as_deref())?;
        tracing::info!("job {id} has ended: {}", status.word());
        state.running.remove(&id);
        self.dispatch(&mut state);
        drop(state);
        self.tell_of_end(id);
        self.clear_up(id);
        Ok(())
    }

    /// Takes no more launches, and returns when no job needs this server any longer.
    pub fn drain(&self) {
        self.state.lock().is_draining = true;
        tracing::info!("draining");
        let deadline = Instant::now() + self.options.drain;
        loop {
            let mut state = self.state.lock();
            state.has_stopped = Instant::now() >= deadline;
            let handles = state.running.values().map(|running| &running.handle);
            let dependent: Vec<_> = handles.filter(|handle| !handle.outlives_server()).collect();
            // With none running, those that wait do so behind a review.
            if dependent.is_empty() && (state.waiting.is_empty() || state.running.is_empty() || state.has_stopped) {
                return;
            }
            if state.has_stopped {
                dependent.iter().for_each(|handle| handle.stop.cancel());
            }
            drop(state);
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}

async fn time_out_after(limit: Option<Duration>, handle: Arc<Handle>) {
    if let Some(limit) = limit {
        tokio::time::sleep(limit).await;
        handle.time_out();
    }
}
