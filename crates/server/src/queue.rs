//! Which job runs when. Jobs that share a key run in the order of their launch, and others side by side.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rackwright_core::value::{Value, json, secret};

use super::executor::{self, End, Handle, Work};
use super::log::Log;
use super::settings::Runner;
use super::store::{Job, Query, Status, Store};
use super::templates::Template;
use super::{Options, Result, Roles};

/// The exit code of a run that a signal stopped.
const STOPPED: i32 = 99;

pub struct Queue {
    pub store: Store,
    pub options: Options,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Waiting>,
    running: HashMap<i64, (Vec<String>, Arc<Handle>)>,
    is_draining: bool,
    has_stopped: bool,
}

/// A launch's secrets are held here and nowhere else.
struct Waiting {
    work: Work,
    keys: Vec<String>,
}

pub enum Refusal {
    Full,
    Draining,
}

/// What the job is about, and the template if its jobs may not overlap. A plan waits for nothing.
fn keys_of(roles: Roles, template: Option<&Arc<Template>>, variables: &Value, is_check: bool) -> Vec<String> {
    if is_check {
        return Vec::new();
    }
    let mut keys = (roles.subjects)(variables);
    let template = template.map(|template| template.for_launch(variables));
    keys.extend(template.filter(|template| !template.is_simultaneous()).map(|template| template.name.clone()));
    keys
}

impl Queue {
    pub fn new(store: Store, options: Options) -> Arc<Self> {
        Arc::new(Self { store, options, state: Mutex::default() })
    }

    pub fn template(&self, id: i64) -> Option<&Arc<Template>> {
        self.options.templates.iter().find(|template| template.id == id)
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
        let (shown, keys) =
            (secret::without_secrets(launched), keys_of(self.options.roles, Some(template), launched, is_check));
        let resource = keys_of(self.options.roles, None, &shown, false).into_iter().next().unwrap_or_default();
        let mut state = self.state.lock();
        if state.is_draining || state.waiting.len() >= self.options.most_waiting {
            return Ok(Err(if state.is_draining { Refusal::Draining } else { Refusal::Full }));
        }
        let id = self.store.add(
            (template.id, &template.name),
            if is_check { "check" } else { "run" },
            &resource,
            &shown.to_json().to_string(),
            shown != *launched,
        )?;
        state.waiting.push_back(Waiting { work: Work::new(id, template, launched, is_check), keys });
        self.dispatch(&mut state);
        Ok(Ok(id))
    }

    /// False if the job has ended already.
    pub fn cancel(self: &Arc<Self>, id: i64) -> Result<bool> {
        let mut state = self.state.lock();
        if let Some((_, handle)) = state.running.get(&id) {
            handle.is_canceled.store(true, Ordering::Relaxed);
            handle.stop.cancel();
            // A full store must not keep a job from being stopped.
            self.store.note_cancel(id).unwrap_or_else(|error| tracing::warn!("{error}"));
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
        let (mut state, launched) = (self.state.lock(), |job: &Job| json::parse(&job.extra_vars).unwrap_or_default());
        self.clear_up_after_ended_jobs()?;
        for job in self.store.select::<Job>(&Query::of("status", Status::Running.word()))? {
            let variables = launched(&job);
            let template = self.template(job.job_template).map(|template| template.for_launch(&variables));
            let keys = keys_of(self.options.roles, template.as_ref(), &variables, job.job_type == "check");
            let place = job.place.unwrap_or_default();
            self.follow(&mut state, job.id, keys, template, move |queue, handle, log| {
                if job.canceled_on.is_some() {
                    handle.is_canceled.store(true, Ordering::Relaxed);
                    handle.stop.cancel();
                }
                log.resume()?;
                queue.options.executor.resume(&place, handle, log)
            });
        }
        for job in self.store.select::<Job>(&Query::of("status", Status::Pending.word()))? {
            let (variables, is_check) = (launched(&job), job.job_type == "check");
            match self.template(job.job_template).filter(|_| !job.has_secrets) {
                Some(template) => state.waiting.push_back(Waiting {
                    keys: keys_of(self.options.roles, Some(template), &variables, is_check),
                    work: Work::new(job.id, template, &variables, is_check),
                }),
                None => self.store.finish(
                    job.id,
                    Status::Error,
                    Some("the server restarted before the job began, and keeps no launch's secrets"),
                )?,
            }
        }
        self.dispatch(&mut state);
        Ok(())
    }

    /// An earlier server may have been killed between storing a job's end and removing its Job and Secret.
    fn clear_up_after_ended_jobs(self: &Arc<Self>) -> Result<()> {
        let mut with_a_place = Query::default();
        with_a_place.conditions.push(("finished IS NOT NULL AND place LIKE ?".into(), format!("{}%", executor::PLACE)));
        let ids: Vec<i64> = self.store.select::<Job>(&with_a_place)?.iter().map(|job| job.id).collect();
        let queue = self.clone();
        rackwright_core::runtime::spawn(move || ids.into_iter().for_each(|id| queue.clear_up(id)))?;
        Ok(())
    }

    fn clear_up(&self, id: i64) {
        let place = self.store.job(id).ok().flatten().and_then(|job| job.place);
        if place.is_some_and(|place| self.options.executor.clear_up(&place)) {
            // If this fails, the next server clears up once more.
            self.store.forget_place(id).ok();
        }
    }

    fn dispatch(self: &Arc<Self>, state: &mut State) {
        let mut taken: HashSet<String> = state.running.values().flat_map(|(keys, _)| keys.clone()).collect();
        let mut at = 0;
        while let Some(next) =
            state.waiting.get(at).filter(|_| state.running.len() < self.options.most_running && !state.has_stopped)
        {
            let is_free = next.keys.iter().all(|key| !taken.contains(key));
            taken.extend(next.keys.clone());
            match is_free.then(|| state.waiting.remove(at)).flatten() {
                Some(Waiting { work, keys }) => {
                    self.follow(state, work.id, keys, Some(work.template.clone()), |queue, handle, log| {
                        queue.options.executor.run(work, &queue.store, handle, log)
                    })
                }
                None => at += 1,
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
        let (queue, handle) = (self.clone(), Arc::new(Handle::default()));
        state.running.insert(id, (keys, handle.clone()));
        let started = rackwright_core::runtime::spawn(move || {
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
        // A Pod's termination message has the artifacts too, for when its log is out of reach.
        let of_message = match end {
            End::Exited(0, Some(message)) => {
                message.strip_prefix("successful: ").filter(|text| json::parse(text).is_ok())
            }
            _ => None,
        };
        if let Some((cause, artifacts)) = log.result.clone().or(of_message.map(|text| (String::new(), text.to_owned())))
        {
            self.store.note_result(id, &cause, &artifacts)?;
        }
        let mut state = self.state.lock();
        let job = self.store.job(id)?;
        let has_cause = job.as_ref().is_some_and(|job| !job.result_traceback.is_empty());
        let lacks_its_plan = makes_plans && !log.has_plan && job.is_some_and(|job| job.job_type == "check");
        let is_canceled = handle.is_canceled.load(Ordering::Relaxed);
        let (status, cause) = match end {
            End::Exited(0, _) if lacks_its_plan => {
                (Status::Error, Some("the job has ended, but its plan could not be read from its log".into()))
            }
            End::Exited(0, _) => (Status::Successful, None),
            _ if is_canceled => (Status::Canceled, Some(String::new())),
            End::Exited(STOPPED, _) => (
                Status::Error,
                Some("the job was stopped: by a signal, by its server's shutdown, or as it lost its lease".into()),
            ),
            End::Exited(..) if has_cause => (Status::Failed, None),
            End::Exited(1..=4, Some(message)) => (Status::Failed, Some(message.clone())),
            End::Exited(code, message) => (
                Status::Error,
                Some(format!(
                    "the job's process ended with the code {code} {}",
                    message.as_deref().unwrap_or_default()
                )),
            ),
            End::Lost(why) => (Status::Error, Some(secret::redact(why))),
        };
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
        let (deadline, mut has_stopped) = (Instant::now() + self.options.drain, false);
        loop {
            let mut state = self.state.lock();
            has_stopped |= Instant::now() >= deadline;
            state.has_stopped = has_stopped;
            let own: Vec<_> =
                state.running.values().map(|(_, handle)| handle).filter(|handle| !handle.outlives_server()).collect();
            if own.is_empty() && (state.waiting.is_empty() || has_stopped) {
                return;
            }
            own.iter().filter(|_| has_stopped).for_each(|handle| handle.stop.cancel());
            drop(state);
            std::thread::sleep(Duration::from_millis(20));
        }
    }
}
