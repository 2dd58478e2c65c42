//! What earlier jobs of a workflow hand to a later one.

use std::collections::BTreeSet;

use rackwright_core::value::secret::Secret;
use rackwright_core::value::{Map, Value, json};

use crate::error::Result;
use crate::sealed;
use crate::store::{Job, Store};

#[derive(Default)]
pub struct Artifacts {
    pub values: Map,
    /// Of those that their jobs did not show in full.
    pub secret_names: BTreeSet<String>,
}

impl Artifacts {
    /// A later job's outrank an earlier one's. False if the job has artifacts, and they cannot be had in full.
    pub fn add_those_of(&mut self, job: &Job, store: &Store, password: &Secret) -> Result<bool> {
        let shown = Value::from(shown_by(job));
        let Some(sealed) = store.sealed_artifacts(job.id)? else { return Ok(!shown.truthy()) };
        let Some(whole) = sealed::open(&sealed, password) else { return Ok(false) };
        for (name, value) in whole.as_map().into_iter().flatten() {
            let text = name.to_string();
            if shown.get(&text) == Some(value) {
                self.secret_names.remove(&text);
            } else {
                self.secret_names.insert(text);
            }
            self.values.insert(name.clone(), value.clone());
        }
        Ok(true)
    }
}

/// Without their secrets.
pub fn shown_by(job: &Job) -> Map {
    json::parse(&job.artifacts).unwrap_or_default().as_map().cloned().unwrap_or_default()
}
