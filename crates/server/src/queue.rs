//! Which job runs when. Jobs that share a key run in the order of their launch, and others side by side.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rackwright_core::runtime;
use rackwright_core::value::{Value, json, secret};

use crate::error::Result;
use crate::executor::{self, End, Handle, Work};
use crate::log::Log;
use crate::options::Options;
use crate::settings::Runner;
use crate::store::{Job, NewJob, Query, Status, Store};
use crate::template::Template;
use crate::verdict::{Circumstances, Verdict, result_in_message};

pub struct Queue {
    pub store: Store,
    pub options: Options,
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
}

struct Running {
    keys: Vec<String>,
    handle: Arc<Handle>,
}

pub enum Refusal {
    Full,
    Draining,
}

impl Queue {
    pub fn new(store: Store, options: Options) -> Arc<Self> {
        Arc::new(Self { store, options, state: Mutex::default() })
    }

    pub fn template(&self, id: i64) -> Option<&Arc<Template>> {
        self.options.templates.iter().find(|template| template.id == id)
    }

    pub fn template_named(&self, name: &str) -> Option<&Arc<Template>> {
        self.options.templates.iter().find(|template| template.name == name)
    }

    pub fn is_draining(&self) -> bool {
        self.state.lock().is_draining
    }

    pub fn launch(
        self: &Arc<Self>,
        template: &Arc<Template>,
        launched: &Value,
        is_check: bool,
    ) -> Result<std::result::Result<i64, Refusal>> {
        let shown = secret::without_secrets(launched);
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
            has_secrets: shown != *launched,
        })?;
        state.waiting.push_back(Waiting { work: Work::new(id, template, launched, is_check), keys });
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
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Takes up what an earlier server left.
    pub fn recover(self: &Arc<Self>) -> Result<()> {
        let mut state = self.state.lock();
        self.clear_up_after_ended_jobs()?;
        for job in self.store.select(&Query::of("status", Status::Running.word()))? {
            self.recover_running(&mut state, job);
        }
        for job in self.store.select(&Query::of("status", Status::Pending.word()))? {
            self.recover_waiting(&mut state, &job)?;
        }
        self.dispatch(&mut state);
        Ok(())
    }

    fn recover_running(self: &Arc<Self>, state: &mut State, job: Job) {
        let variables = json::parse(&job.extra_vars).unwrap_or_default();
        let template = self.template(job.job_template).map(|template| template.for_launch(&variables));
        let keys = self.keys_of(template.as_ref(), &variables, job.is_check());
        let place = job.place.unwrap_or_default();
        self.follow(state, job.id, keys, template, move |queue, handle, log| {
            if job.canceled_on.is_some() {
                handle.cancel();
            }
            log.resume()?;
            queue.options.executor.resume(&place, handle, log)
        });
    }

    fn recover_waiting(&self, state: &mut State, job: &Job) -> Result<()> {
        let template = match self.template(job.job_template) {
            Some(template) if !job.has_secrets => template,
            _ => {
                let cause = "the server restarted before the job began, and keeps no launch's secrets";
                return self.store.finish(job.id, Status::Error, Some(cause));
            }
        };
        let variables = json::parse(&job.extra_vars).unwrap_or_default();
        state.waiting.push_back(Waiting {
            keys: self.keys_of(Some(template), &variables, job.is_check()),
            work: Work::new(job.id, template, &variables, job.is_check()),
        });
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
            } else if let Some(Waiting { work, keys }) = state.waiting.remove(at) {
                self.follow(state, work.id, keys, Some(work.template.clone()), |queue, handle, log| {
                    queue.options.executor.run(work, &queue.store, handle, log)
                });
            }
        }
    }

    /// Sees a job to its end, on a thread of its own.
    fn follow(
        self: &Arc<Self>,
        state: &mut State,
        id: i64,
        keys: Vec<String>,
        template: Option<Arc<Template>>,
        work: impl FnOnce(&Self, &Handle, &mut Log<'_>) -> Result<End> + Send + 'static,
    ) {
        let handle = Arc::new(Handle::default());
        state.running.insert(id, Running { keys, handle: handle.clone() });
        let queue = self.clone();
        let started = runtime::spawn(move || {
            let mut log = Log::new(&queue.store, id);
            let end = work(&queue, &handle, &mut log).unwrap_or_else(|error| End::Lost(error.to_string()));
            if let Some(template) = &template {
                queue.options.executor.release_leases(id, template);
            }
            let makes_plans = template.is_none_or(|template| template.runner != Runner::Ansible);
            // The operator would poll for ever a job whose end was not stored.
            while let Err(error) = queue.finish(id, &end, &handle, &mut log, makes_plans) {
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

    fn finish(
        self: &Arc<Self>,
        id: i64,
        end: &End,
        handle: &Handle,
        log: &mut Log<'_>,
        makes_plans: bool,
    ) -> Result<()> {
        log.flush()?;
        if let Some(result) = log.result.clone().or_else(|| result_in_message(end)) {
            self.store.note_result(id, &result.cause, &result.artifacts)?;
        }
        let mut state = self.state.lock();
        let job = self.store.job(id)?;
        let circumstances = Circumstances {
            is_canceled: handle.is_canceled(),
            has_cause: job.as_ref().is_some_and(|job| !job.result_traceback.is_empty()),
            lacks_its_plan: makes_plans && !log.has_plan && job.as_ref().is_some_and(Job::is_check),
        };
        let Verdict { status, cause } = Verdict::of(end, &circumstances);
        self.store.finish(id, status, cause.as_deref())?;
        tracing::info!("job {id} has ended: {}", status.word());
        state.running.remove(&id);
        self.dispatch(&mut state);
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
