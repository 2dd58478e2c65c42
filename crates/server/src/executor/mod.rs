//! Where a job runs.

mod kubernetes;
mod leases;
mod local;
mod manifests;
mod work;

pub use kubernetes::PLACE;
use rackwright_core::Environment;
pub use work::{End, Handle, PAUSE_AFTER_ERROR, REREAD_VARIABLE, REVIEWED_PLAN_VARIABLE, Work};

use crate::error::Result;
use crate::log::Log;
use crate::settings::{Runner, Settings};
use crate::store::Store;
use crate::template::Template;

pub enum Executor {
    Local,
    Kubernetes(Box<kubernetes::Jobs>),
}

impl Executor {
    pub fn kubernetes(settings: &Settings, environment: &Environment) -> Result<Self> {
        Ok(Self::Kubernetes(Box::new(kubernetes::Jobs::connect(&settings.kubernetes, environment)?)))
    }

    /// Returns when the work has ended.
    pub(crate) fn run(&self, work: Work, store: &Store, handle: &Handle, log: &mut Log<'_>) -> Result<End> {
        match self {
            Self::Local => local::run(work, store, handle, log),
            Self::Kubernetes(jobs) => jobs.run(work, store, handle, log),
        }
    }

    /// Before a job's end is told, so that the job which answers it does not find the Leases taken.
    pub(crate) fn release_leases(&self, id: i64, template: &Template) {
        if template.runner == Runner::BuiltIn {
            return;
        }
        let released = match self {
            Self::Local => local::release_leases(id, template),
            Self::Kubernetes(jobs) => jobs.release_leases(id),
        };
        if let Err(error) = released {
            tracing::warn!("cannot release the Leases of job {id}: {error}");
        }
    }

    /// Only once a job's end is stored: until then its Pod is the only record of it. Says whether all is gone.
    pub(crate) fn clear_up(&self, place: &str) -> bool {
        match (place.strip_prefix(PLACE), self) {
            (Some(name), Self::Kubernetes(jobs)) => jobs.remove(name),
            (Some(_), Self::Local) => false,
            (None, _) => true,
        }
    }

    /// For a job that an earlier server had put at `place`.
    pub(crate) fn resume(&self, place: &str, handle: &Handle, log: &mut Log<'_>) -> Result<End> {
        match (place.strip_prefix(PLACE), self) {
            (Some(name), Self::Kubernetes(jobs)) => Ok(jobs.follow(name, handle, log)),
            (Some(name), Self::Local) => {
                Ok(End::Lost(format!("the server now has another executor, and cannot follow the Job {name}")))
            }
            (None, _) => Ok(local::end_orphan(place)),
        }
    }
}
