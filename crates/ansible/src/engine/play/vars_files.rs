//! `vars_files`. A file's name can depend on the host, and on its facts.

use std::sync::Arc;

use rackwright_core::value::{Gap, Map};

use super::keywords::render_on_host;
use crate::engine::batch::{Batch, NO_HOST};
use crate::playbook::{Problem, find_vars_file};

#[derive(Clone, Copy, PartialEq)]
pub enum Strictness {
    /// Before the facts are there: a file whose name cannot be told yet is passed over.
    Lenient,
    Strict,
}

pub fn load_vars_files(batch: &Batch<'_>, host: &str, strictness: Strictness) -> Result<(), Problem> {
    let is_lenient = strictness == Strictness::Lenient;
    let mut variables = Map::new();
    for entry in &batch.play.vars_files {
        let names = match render_on_host(batch, host, entry) {
            Ok(names) => names,
            Err(Gap::Undefined(_) | Gap::Unknown(_)) if is_lenient => continue,
            Err(gap) => return Err(Problem::invalid(gap, entry.position())),
        };
        match find_vars_file(&names, &batch.play.dir) {
            Some(path) => variables.extend(batch.run.library.variables(&path, entry.position())?),
            None if is_lenient && (host == NO_HOST || names != *entry) => {}
            None => return Err(Problem::missing(format!("the vars file {names:?} was not found"), entry.position())),
        }
        // The next file's name may use what this one sets.
        batch.loaded.lock().vars_files.insert(host.to_owned(), Arc::new(variables.clone()));
    }
    Ok(())
}
