//! Where a job runs.

mod kubernetes;
mod local;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

pub use kubernetes::PLACE;
pub use local::environment_of;
use rackwright_clients as clients;
use rackwright_clients::kubernetes::{Collection, Selector};
use rackwright_core::Environment;
use rackwright_core::value::{Value, map};
use tokio_util::sync::CancellationToken;

use super::log::Log;
use super::settings::Runner;
use super::store::Store;
use super::templates::Template;
use super::{Result, Settings};

pub const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(2);
/// A job that is told to stop finishes the write that it has sent, which NICo can take 65 s over.
const TIME_TO_STOP: Duration = Duration::from_secs(90);

pub enum Executor {
    Local,
    Kubernetes(Box<kubernetes::Jobs>),
}

pub struct Work {
    pub id: i64,
    pub template: Arc<Template>,
    /// JSON.
    variables: String,
    is_check: bool,
}

/// What the queue and a job's thread tell each other.
#[derive(Default)]
pub struct Handle {
    pub stop: CancellationToken,
    /// The stop is a user's, not a shutdown's.
    pub is_canceled: AtomicBool,
    is_handed_over: AtomicBool,
}

pub enum End {
    /// The exit code, and the termination message.
    Exited(i32, Option<String>),
    Lost(String),
}

impl Work {
    pub fn new(id: i64, template: &Arc<Template>, launched: &Value, is_check: bool) -> Self {
        let template = template.for_launch(launched);
        Self { id, variables: template.variables(launched, id).to_json().to_string(), template, is_check }
    }
}

/// Those that a job has taken and not given back.
fn release_leases(leases: &Collection, id: i64) -> clients::Result<()> {
    for lease in leases.list(&Selector::label_is("osac.openshift.io/aap-job-id", &format!("job-{id}"))?)? {
        let only_this_one = map! { "preconditions" => map! { "uid" => &lease["metadata"]["uid"] } }.into();
        leases.delete(&leases.gate().permit_upkeep(), &lease["metadata"]["name"].to_string(), &only_this_one)?;
    }
    Ok(())
}

impl Handle {
    pub fn outlives_server(&self) -> bool {
        self.is_handed_over.load(Ordering::Relaxed)
    }
}

impl Executor {
    pub fn kubernetes(settings: &Settings, environment: &Environment) -> Result<Self> {
        Ok(Self::Kubernetes(Box::new(kubernetes::Jobs::connect(&settings.kubernetes, environment)?)))
    }

    /// Returns when the work has ended.
    pub fn run(&self, work: Work, store: &Store, handle: &Handle, log: &mut Log<'_>) -> Result<End> {
        match self {
            Self::Local => local::run(work, store, handle, log),
            Self::Kubernetes(jobs) => jobs.run(work, store, handle, log),
        }
    }

    /// Before a job's end is told, so that the job which answers it does not find the Leases taken.
    pub fn release_leases(&self, id: i64, template: &Template) {
        let released = match self {
            _ if template.runner == Runner::BuiltIn => Ok(()),
            Self::Local => local::release_leases(id, template),
            Self::Kubernetes(jobs) => release_leases(&jobs.leases, id),
        };
        released.unwrap_or_else(|error| tracing::warn!("cannot release the Leases of job {id}: {error}"));
    }

    /// Only once a job's end is stored: until then its Pod is the only record of it. Says whether all is gone.
    pub fn clear_up(&self, place: &str) -> bool {
        match (place.strip_prefix(kubernetes::PLACE), self) {
            (Some(name), Self::Kubernetes(jobs)) => jobs.remove(name),
            (name, _) => name.is_none(),
        }
    }

    /// For a job that an earlier server had put at `place`.
    pub fn resume(&self, place: &str, handle: &Handle, log: &mut Log<'_>) -> Result<End> {
        match (place.strip_prefix(kubernetes::PLACE), self) {
            (Some(name), Self::Kubernetes(jobs)) => Ok(jobs.follow(name, handle, log)),
            (Some(name), Self::Local) => {
                Ok(End::Lost(format!("the server now has another executor, and cannot follow the Job {name}")))
            }
            (None, _) => Ok(local::end_orphan(place)),
        }
    }
}
