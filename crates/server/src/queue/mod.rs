//! Which job runs when. Jobs that share a key run in the order of their launch, and others side by side.

mod recovery;
mod terms;

use std::collections::{BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rackwright_core::runtime;
use rackwright_core::value::Value;
use terms::Terms;
use tokio::sync::Notify;

use crate::error::Result;
use crate::executor::{self, End, Handle, Work};
use crate::log::Log;
use crate::options::Options;
use crate::organizations::Organization;
use crate::sealed;
use crate::selection::Selection;
use crate::settings::Runner;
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

#[derive(Default)]
struct State {
    waiting: VecDeque<Waiting>,
    running: HashMap<i64, Running>,
    /// No more launches are taken.
    is_draining: bool,
    /// The drain's time is up: no more jobs are started.
    has_stopped: bool,
}

/// A launch's secrets are held here and nowhere else.
struct Waiting {
    work: Work,
    keys: Vec<String>,
    terms: Terms,
}

/// A job, to the thread that sees it to its end.
struct Followed {
    id: i64,
    keys: Vec<String>,
    /// `None` if a server that has been restarted no longer has it.
    template: Option<Arc<Template>>,
    terms: Terms,
}

struct Running {
    keys: Vec<String>,
    handle: Arc<Handle>,
}

/// What is asked of a template.
#[derive(Default)]
pub struct Launch {
    pub variables: Value,
    pub is_check: bool,
    pub labels: BTreeSet<i64>,
    pub selection: Selection,
    pub origin: Origin,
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
        // A client launches again what a restart has lost. Nobody would do that for a workflow.
        let is_to_seal = has_secrets && launch.origin != Origin::Client;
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
            graph: None,
            sealed: sealed.as_deref(),
        })?;
        let work = Work::new(id, template, launched, is_check, &selection);
        state.waiting.push_back(Waiting { work, keys, terms: Terms::of(Some(template), launched) });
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
    pub fn cancel(self: &Arc<Self>, id: i64) -> Result<bool> {
        let mut state = self.state.lock();
        if let Some(running) = state.running.get(&id) {
            running.handle.cancel();
            // A full store must not keep a job from being stopped.
            if let Err(error) = self.store.note_cancel(id) {
                tracing::warn!("{error}");
            }
        } else if let Some(at) = state.waiting.iter().position(|waiting| waiting.work.id == id) {
            self.store.note_cancel(id)?;
            self.store.finish(id, Status::Canceled, None)?;
            state.waiting.remove(at);
            self.dispatch(&mut state);
            self.progress.notify_one();
        } else if self.store.job(id)?.is_some_and(|job| job.is_workflow() && !job.status.has_ended()) {
            self.store.note_cancel(id)?;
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
        let mut at = 0;
        while state.running.len() < self.options.most_running && !state.has_stopped {
            let Some(next) = state.waiting.get(at) else { break };
            let must_wait = next.keys.iter().any(|key| taken.contains(key));
            taken.extend(next.keys.clone());
            if must_wait {
                at += 1;
            } else if let Some(Waiting { work, keys, terms }) = state.waiting.remove(at) {
                let job = Followed { id: work.id, keys, template: Some(work.template.clone()), terms };
                self.follow(state, job, |queue, handle, log| {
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
        state.running.insert(id, Running { keys: job.keys.clone(), handle: handle.clone() });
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
            queue.clear_up(id);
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
        let Verdict { status, cause } = Verdict::of(end, &circumstances);
        self.store.finish(id, status, cause.as_deref())?;
        tracing::info!("job {id} has ended: {}", status.word());
        state.running.remove(&id);
        self.dispatch(&mut state);
        self.progress.notify_one();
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
            if dependent.is_empty() && (state.waiting.is_empty() || state.has_stopped) {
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
