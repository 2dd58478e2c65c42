//! The way to the plugins that only Python has, through the user's own ansible-core.
//!
//! `interpreter` finds the Python, and the first request starts the `worker` on it. The worker forks a `lane` for each
//! request that is under way. While a lane works, it asks back for `variables` and for what is to be done on the
//! `host`. The other end is in `python/`. What makes a plugin look like a native one is in the `bridged` files of
//! `modules`, `template` and `inventory`.

mod catalogue;
mod error;
mod host;
mod interpreter;
mod lane;
mod message;
mod variables;
mod wire;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

pub use catalogue::{Kind, Lack, Plugin};
pub use error::Error;
pub(crate) use host::describe as describe_host;
pub(crate) use lane::Reach;
#[cfg(fuzzing)]
pub use message::fuzz;
use parking_lot::Mutex;
use rackwright_core::Environment;
use rackwright_core::value::Map;
use rackwright_core::value::json::Json;
use serde::de::DeserializeOwned;
use serde_json::json;
pub(crate) use variables::{Scope, Scopes};
pub(crate) use wire::{Crossed, encode};
use worker::Worker;

/// What lasts for the run.
#[derive(Default)]
pub struct State {
    /// Nothing until the first request, then the worker or why there is none.
    worker: Mutex<Option<Result<Arc<Worker>, String>>>,
    catalogue: catalogue::Catalogue,
    likeliest_python: OnceLock<PathBuf>,
}

#[derive(Clone, Copy)]
pub struct Bridge<'a> {
    pub state: &'a State,
    pub environment: &'a Environment,
    /// Ansible's settings by their upper-case names.
    pub settings: &'a Map,
}

impl Bridge<'_> {
    /// The one that would be tried first. Telling whether it has ansible-core would take starting it.
    pub(crate) fn likeliest_python(&self) -> &Path {
        self.state.likeliest_python.get_or_init(|| {
            let candidates = interpreter::candidates(self.environment).unwrap_or_default();
            candidates.into_iter().next().unwrap_or_else(|| "python3".into())
        })
    }

    /// Makes known the plugins beside a playbook or in a role.
    pub fn look_in(&self, folder: &Path) {
        self.state.catalogue.look_in(folder);
    }

    /// The plugin, or why it cannot be had and how to get it. `collections` are searched for a short name.
    pub fn find(&self, kind: Kind, name: &str, collections: &[String]) -> Result<Plugin, Lack> {
        self.search(kind, name, collections, false)
    }

    /// The same, and a module has its [`Plugin::options`] too, which takes reading its documentation.
    pub fn find_with_options(&self, kind: Kind, name: &str) -> Result<Plugin, Lack> {
        self.search(kind, name, &[], true)
    }

    fn search(&self, kind: Kind, name: &str, collections: &[String], wants_options: bool) -> Result<Plugin, Lack> {
        let request = json!({
            "do": "find",
            "kind": kind,
            "name": name,
            "collections": collections,
            "wants_options": wants_options,
        });
        self.state.catalogue.find(name, &request, || self.request(request.clone(), &Reach::default()))
    }

    /// Whether the project has a plugin that Ansible would take in place of its own of that name.
    pub fn overrides(&self, kind: Kind, name: &str) -> bool {
        let short_name = name.strip_prefix("ansible.legacy.").unwrap_or(name);
        self.state.catalogue.may_hold(kind, short_name, self.settings)
            && self.find(kind, name, &[]).is_ok_and(|plugin| !plugin.name.starts_with("ansible.builtin."))
    }

    pub(crate) fn request<T: DeserializeOwned>(&self, mut request: Json, reach: &Reach<'_>) -> Result<T, Error> {
        request["folders"] = self.state.catalogue.folders();
        let answer = self.worker()?.request(&request, reach)?;
        serde_json::from_value(answer)
            .map_err(|error| Error::Failed(format!("Python's answer makes no sense: {error}")))
    }

    /// One that has died is replaced, so that only the task that met its death fails.
    fn worker(&self) -> Result<Arc<Worker>, Error> {
        let mut slot = self.state.worker.lock();
        match &*slot {
            Some(Ok(worker)) if worker.is_usable() => return Ok(worker.clone()),
            Some(Err(why)) => return Err(Error::NoPython(why.clone())),
            _ => {}
        }
        let started = Worker::start(self.environment, self.settings).map(Arc::new);
        *slot = match &started {
            Ok(worker) => Some(Ok(worker.clone())),
            Err(Error::NoPython(why)) => Some(Err(why.clone())),
            Err(_) => None,
        };
        started
    }
}
