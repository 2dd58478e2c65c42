//! A job as a batch/v1 Job, with its variables in a Secret of the same name. Both go once its end is stored.

use std::time::{Duration, Instant};

use rackwright_clients::kubernetes::{Cluster, Collection, Credentials, LEASE, Patch, Selector};
use rackwright_clients::{self as clients, Gate};
use rackwright_core::Environment;
use rackwright_core::value::{Value, map};

use super::leases;
use super::manifests::{self, CONTAINER};
use super::work::{End, Handle, PAUSE_AFTER_ERROR, Work};
use crate::error::{Error, Result};
use crate::log::{Cursor, Log};
use crate::settings;
use crate::store::Store;

/// How a stored place starts.
pub const PLACE: &str = "kubernetes ";
/// A Pod that cannot be scheduled, or whose image cannot be pulled, would wait for ever.
const TIME_TO_START: Duration = Duration::from_secs(900);
/// A kubelet that is restarting has the log again by then.
const TIME_TO_READ_THE_END: Duration = Duration::from_secs(20);

pub struct Jobs {
    leases: Collection,
    jobs: Collection,
    pods: Collection,
    secrets: Collection,
    gate: Gate,
    /// For every job.
    patches: settings::Pod,
}

impl Jobs {
    pub fn connect(settings: &settings::Kubernetes, environment: &Environment) -> Result<Self> {
        let namespace = settings.namespace.clone().or(environment.first(&["POD_NAMESPACE"]));
        let has_image = settings.container.get("image").is_some();
        let Some(namespace) = namespace.filter(|_| has_image) else {
            let needs = "--executor kubernetes needs kubernetes.container.image in --settings, \
                         and kubernetes.namespace or POD_NAMESPACE";
            return Err(Error::Setting(needs.into()));
        };
        let gate = Gate::new(false).with_settings(environment)?;
        let cluster = Cluster::connect(&Credentials::default(), environment, &gate, None)?;
        let of = |version: &str, kind: &str| cluster.collection(version, kind, Some(&namespace));
        Ok(Self {
            leases: of(LEASE.0, LEASE.1)?,
            jobs: of("batch/v1", "Job")?,
            pods: of("v1", "Pod")?,
            secrets: of("v1", "Secret")?,
            gate,
            patches: settings::Pod {
                pod: settings.pod.clone(),
                container: settings.container.clone(),
                ..settings::Pod::default()
            },
        })
    }

    pub fn run(&self, work: Work, store: &Store, handle: &Handle, log: &mut Log<'_>) -> Result<End> {
        let name = format!("rackwright-job-{}", work.name);
        store.start(work.id, &format!("{PLACE}{name}"))?;
        let secret = manifests::secret(&name, &work);
        let job = manifests::job(&name, &work, &self.patches);
        // The launch's secrets are not kept while the Job runs.
        drop(work);
        self.create(&self.secrets, secret)?;
        self.create(&self.jobs, job)?;
        Ok(self.follow(&name, handle, log))
    }

    /// The name is this job's alone, so a conflict means that an earlier try has landed.
    fn create(&self, collection: &Collection, object: Value) -> clients::Result<()> {
        let mut pauses = self.gate.pauses();
        loop {
            match collection.create_unseen(&collection.gate().permit_upkeep(), &object) {
                Err(error) if error.fault == clients::Fault::Status(409) => return Ok(()),
                Err(error) if error.fault.may_pass() => std::thread::sleep(pauses.next().ok_or(error)?),
                done => return done,
            }
        }
    }

    /// Goes on through every error: the Job runs whether or not it can be seen.
    pub fn follow(&self, name: &str, handle: &Handle, log: &mut Log<'_>) -> End {
        handle.hand_over();
        let started = Instant::now();
        loop {
            let pause = match self.look(name, handle, started.elapsed() > TIME_TO_START, log) {
                Ok(Some(end)) => return end,
                Ok(None) => (started.elapsed() / 10).clamp(Duration::from_millis(200), Duration::from_secs(1)),
                Err(error) => {
                    tracing::warn!("cannot follow the Job {name}: {error}");
                    PAUSE_AFTER_ERROR
                }
            };
            std::thread::sleep(pause);
        }
    }

    fn read_log(&self, pod: &Value, enough: impl Future<Output = ()>, log: &mut Log<'_>) -> clients::Result<()> {
        let mut reader = Cursor::default();
        let name = pod["metadata"]["name"].to_string();
        self.pods.follow_log(&name, CONTAINER, enough, |line| log.take_in_if_new(&mut reader, line))
    }

    /// The Pod goes afterwards, so this is the last chance.
    fn read_to_the_end(&self, pod: &Value, log: &mut Log<'_>) {
        let started = Instant::now();
        while let Err(error) = self.read_log(pod, std::future::pending(), log) {
            if started.elapsed() > TIME_TO_READ_THE_END {
                log.take_in(&format!("[the rest of the log cannot be read: {error}]"));
                return;
            }
            std::thread::sleep(PAUSE_AFTER_ERROR);
        }
    }

    /// Takes in what is new, and stops the Job if it is to stop. `None` while it has not ended.
    fn look(&self, name: &str, handle: &Handle, is_overdue: bool, log: &mut Log<'_>) -> Result<Option<End>> {
        let is_to_stop = handle.stop.is_cancelled();
        let job = self.jobs.get(name)?;
        let pods = self.pods.list(&Selector::label_is("batch.kubernetes.io/job-name", name)?)?;
        let pod = pods.last().cloned().unwrap_or_default();
        let state = container_state(&pod);
        if let Some(ended) = state.get("terminated") {
            self.read_to_the_end(&pod, log);
            let code = ended["exitCode"].as_int().unwrap_or(1) as i32;
            let message = ended.get("message").or(ended.get("reason")).map(Value::to_string);
            return Ok(Some(End::Exited(code, message)));
        }
        let is_idle = pods.iter().all(|pod| pod["status"]["phase"].as_str() == Some("Failed"));
        let Some(job) = job else { return Ok(is_idle.then(|| End::Lost(format!("the Job {name} is gone")))) };
        let phase = pod["status"]["phase"].as_str().unwrap_or("not made");
        let is_stuck = is_overdue && ["Pending", "not made"].contains(&phase);
        if (is_to_stop || is_stuck) && !job["spec"]["suspend"].truthy() {
            let reason = state["waiting"]["reason"].as_str().unwrap_or_default();
            tracing::info!("stopping the Job {name}, whose Pod is {phase} {reason}");
            self.suspend(name)?;
        }
        if state.get("running").is_some() {
            if is_to_stop {
                self.read_log(&pod, std::future::pending(), log)?;
            } else {
                self.read_log(&pod, handle.stop.cancelled(), log)?;
            }
        }
        Ok(if is_idle { end_by_conditions(name, &job, &pod) } else { None })
    }

    /// A suspended Job's controller stops its Pod gently, and makes no other.
    fn suspend(&self, name: &str) -> Result<()> {
        let patch = Patch::Merge(map! { "spec" => map! { "suspend" => true } }.into());
        self.jobs.patch(&self.gate.permit_upkeep(), name, &patch)?;
        Ok(())
    }

    pub fn release_leases(&self, id: i64) -> clients::Result<()> {
        leases::release(&self.leases, id)
    }

    /// Says whether both are gone.
    pub fn remove(&self, name: &str) -> bool {
        let options = map! { "propagationPolicy" => "Background" }.into();
        let mut is_gone = true;
        for collection in [&self.secrets, &self.jobs] {
            while let Err(error) = collection.delete(&collection.gate().permit_upkeep(), name, &options) {
                tracing::warn!("cannot delete the {}: {error}", collection.describe(name));
                if !error.fault.may_pass() {
                    is_gone = false;
                    break;
                }
                std::thread::sleep(PAUSE_AFTER_ERROR);
            }
        }
        is_gone
    }
}

/// Null until the kubelet has reported on the job's container.
fn container_state(pod: &Value) -> Value {
    let statuses = pod["status"]["containerStatuses"].listed();
    let own = statuses.iter().find(|status| status["name"].as_str() == Some(CONTAINER));
    own.map(|status| status["state"].clone()).unwrap_or_default()
}

/// For a Job that has no live Pod, nor one that tells how it ended.
fn end_by_conditions(name: &str, job: &Value, pod: &Value) -> Option<End> {
    let conditions = job["status"]["conditions"].listed();
    let condition = |kind: &str| {
        conditions.iter().find(|own| own["type"].as_str() == Some(kind) && own["status"].as_str() == Some("True"))
    };
    if condition("Complete").is_some() {
        Some(End::Exited(0, None))
    } else if let Some(failed) = condition("Failed") {
        let why = pod["status"].get("message").unwrap_or(&failed["message"]);
        Some(End::Lost(format!("the Job {name} has failed: {why}")))
    } else if condition("Suspended").is_some() {
        Some(End::Lost(format!("the Job {name} was suspended, or its Pod did not start within {TIME_TO_START:?}")))
    } else {
        None
    }
}
